import gzip
import pickle

import numpy as np
import pytest
from conftest import CASES
from gensim.models import KeyedVectors

import vecgram
from vecgram import VecgramError, Vectors, load_vectors
from vecgram.vectors import reading


def case(name, **settings):
    return load_vectors(CASES / "vectors" / name, **settings)


def random_vectors(count=40, dim=7):
    rng = np.random.default_rng(0)
    matrix = rng.normal(size=(count, dim)) * 10.0 ** rng.integers(-12, 12, (count, dim))
    matrix[0, :2] = np.frombuffer(b"\n \n  \n\n ", "<f4")  # Separators inside the payload.
    return Vectors([f"wörd{i}" for i in range(count)], matrix)


def test_unicode_spaces():
    vectors = case("unicode-spaces.vec")
    assert vectors.words == ["pear", "\u00a0", "pear\u00a0tree", "\u3000", "\u0085", "plum"]
    np.testing.assert_allclose(vectors["plum"], [-0.000015, 0.25, 2])


def test_no_header():
    vectors = case("no-header.txt")
    assert vectors.words == ["1999", '"', "#", "nan", "null"]
    assert vectors["1999"].tolist() == [0.5, 0.25, -1]


def test_cut_character(caplog):
    vectors = case("cut-utf8.bin")
    assert vectors.words == ["дом", "a" + 48 * "ж" + "\ufffd", "лес"]
    assert vectors.matrix.tolist() == [[1, 2], [3, 4], [5, 6]]
    assert "cut-utf8.bin, entry 2" in caplog.text
    with pytest.raises(VecgramError, match=r"cut-utf8\.bin, entry 2"):
        case("cut-utf8.bin", errors="strict")


def test_duplicate_word(caplog):
    vectors = case("duplicate-word.vec")
    assert vectors.words == ["oak", "elm", "ash"]
    assert vectors.matrix.tolist() == [[1, 0], [0, 1], [1, 1]]
    assert "duplicate-word.vec, line 4" in caplog.text


def test_space_in_word(tmp_path):
    vectors = case("space-in-word.vec")
    assert vectors.words == ["tea", "ice cream", "jam"]
    assert vectors["ice cream"].tolist() == [0.5, 0.25]
    with pytest.raises(VecgramError, match="'ice cream'"):
        vecgram.save_vectors(vectors, tmp_path / "out.bin")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(("name", "line"), [("short-last-row.vec", 4), ("diverged.vec", 3)])
def test_broken_rows(name, line):
    with pytest.raises(VecgramError, match=f"{name}, line {line}"):
        case(name)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (b"3 1\na 1\n", "says 3 rows, but the file has 1"),
        (b"1 1\na 1\nb 2\n", "says 1 rows, but the file has 2"),
        (b"1000000000000 2\na 1 2\n", "says 1000000000000 rows"),
        (b"1 1000000000000\na 1 2\n", "dimensions must be"),
        (b"2 2\na 1 2 3\nb 1 2 3\n", "line 2: expected 2 numbers, found 3"),
        (b"2 2\na 1\nb 1 2\n", "line 2: expected 2 numbers, found 1"),
        (b"a 1 2\n\nb 1 x\n", "line 3: expected 2 numbers, but 'x'"),
        (b"a 1 2\nb 1 1e99\n", "line 2 holds a NaN or infinite"),
        (b"a 0,5 0,25\n", "line 1: .*decimal points"),
        (b"caf\xe9 1 2\n", "line 1 is not valid utf-8.*--encoding"),
        (b"2 1\na \0\0\x80?\nb \0\0", "entry 2 is cut short: the header says 2 .* 1 are whole"),
        (b"1 1\na \0\0\x80?\nb \0\0\x80?", "says 1 rows, but the file has 2"),
        (b"1 1\na \0\0\xc0\x7f\n", "entry 1 holds a NaN"),
        ((793712314).to_bytes(4, "little") + bytes(99), "fastText model"),
        (pickle.dumps({}), "pickle"),
    ],
)
def test_bad_files(tmp_path, content, message):
    (tmp_path / "bad").write_bytes(content)
    with pytest.raises(VecgramError, match=message):
        load_vectors(tmp_path / "bad")


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("\ufeff2 2\r\n\r\na 1 2 \r\n<unk> 3 4\r\n\r\n", "utf-8"),
        ("a\t1\t2\n<unk>  3  4", "utf-8"),
        ("1 2\na 1 2\n<unk> 3 4\n", "utf-8"),
        ("2 2\ra 1 2\r<unk> 3 4\r", "utf-8"),
        ("2 2\na 1 2\n<unk> 3 4\n", "utf-16"),
    ],
)
def test_text_as_people_save_it(tmp_path, text, encoding):
    (tmp_path / "v").write_bytes(text.encode(encoding))
    vectors = load_vectors(tmp_path / "v", encoding=encoding)
    assert (vectors.words, vectors.matrix.tolist()) == (["a", "<unk>"], [[1, 2], [3, 4]])


@pytest.mark.parametrize("suffix", ["", ".gz", ".bz2", ".xz"])
@pytest.mark.parametrize("format", ["binary", "text", "glove"])
def test_round_trip_keeps_every_bit(tmp_path, monkeypatch, format, suffix):
    monkeypatch.setattr(reading, "_BLOCK", 50)
    vectors, path = random_vectors(), tmp_path / f"v{suffix}"
    vecgram.save_vectors(vectors, path, format)
    peer = KeyedVectors.load_word2vec_format(
        str(path), binary=format == "binary", no_header=format == "glove"
    )
    assert peer.index_to_key == vectors.words
    np.testing.assert_array_equal(peer.vectors, vectors.matrix)
    for limit in (None, 3, 40, 99):
        for mmap in (False, True):
            loaded = load_vectors(path, limit=limit, mmap=mmap)
            assert loaded.words == vectors.words[:limit]
            np.testing.assert_array_equal(loaded.matrix, vectors.matrix[:limit])
            assert isinstance(loaded.matrix, np.memmap) == mmap


def test_a_limit_reads_no_further(tmp_path):
    (tmp_path / "v.gz").write_bytes(gzip.compress(b"3 1\na 1\nb 2\nc oops\n"))
    assert load_vectors(tmp_path / "v.gz", limit=2).words == ["a", "b"]


def test_a_mapped_file_is_converted_again_when_it_changes(tmp_path):
    for value in (1, 2):
        vecgram.save_vectors(Vectors(["a"], [[value]]), tmp_path / "v.bin")
        assert load_vectors(tmp_path / "v.bin", mmap=True).matrix.tolist() == [[value]]


@pytest.mark.parametrize("format", ["binary", "text"])
def test_damaged_files_give_a_result_or_our_own_error(tmp_path, format):
    rng, path = np.random.default_rng(0), tmp_path / "v"
    vecgram.save_vectors(random_vectors(4, 3), path, format)
    whole, refused = path.read_bytes(), 0
    for _ in range(300):
        damaged = bytearray(whole[: rng.choice([len(whole), rng.integers(1, len(whole))])])
        damaged[rng.integers(len(damaged))] = rng.choice([*b"\n \0-9", rng.integers(256)])
        path.write_bytes(damaged)
        try:
            assert np.isfinite(load_vectors(path).matrix).all()
        except VecgramError:
            refused += 1
    assert 100 < refused < 300


def test_projector(tmp_path):
    vecgram.convert(CASES / "vectors" / "unicode-spaces.vec", output=tmp_path, format="projector")
    labels = (tmp_path / "metadata.tsv").read_text().split("\n")[:-1]
    assert len([label for label in labels if label.strip()]) == 6
    expected = case("unicode-spaces.vec").matrix
    np.testing.assert_array_equal(
        np.loadtxt(tmp_path / "tensors.tsv", "f4", delimiter="\t"), expected
    )
    assert "tensors.tsv" in (tmp_path / "projector_config.pbtxt").read_text()


@pytest.mark.parametrize(
    ("name", "shape"),
    {
        "word2vec-c.txt": (1692, 10),
        "word2vec-c.bin": (1692, 10),
        "glove-unicode-space.txt": (2449, 10),
        "fasttext-unicode-space.vec": (2449, 10),
        "gensim/test_glove.txt": (76, 50),
        "gensim/euclidean_vectors.bin": (2747, 10),
        "gensim/lee_fasttext.vec": (1762, 10),
        "gensim/crime-and-punishment.vec": (291, 5),
        "gensim/high_precision.kv.txt": (2, 2),
        "gensim/w2v_keyedvectors_load_test.modeldata": (2, 3),
    }.items(),
)
def test_other_tools_files(shared, name, shape):
    assert load_vectors(shared / "vectors" / name).matrix.shape == shape


def test_other_tools_awkward_files(shared):
    folder = shared / "vectors"
    for name in ("word2vec-c-cp852.txt", "word2vec-c-cp852.bin"):
        vectors = load_vectors(folder / name, encoding="cp852")
        assert vectors.matrix.shape == (140, 10) and "má" in vectors
        with pytest.raises(VecgramError, match="--encoding"):
            load_vectors(folder / name)
    with pytest.raises(VecgramError, match="says 3 rows, but the file has 1"):
        load_vectors(folder / "gensim" / "pretrained.vec")
    for name in ("cp852_fasttext.bin", "non_ascii_fasttext.bin"):
        with pytest.raises(VecgramError, match="fastText model file"):
            load_vectors(folder / "gensim" / name)
