import bz2
import collections
import gzip
import itertools
import lzma
import tarfile
import zipfile

import numpy as np
import pytest
from conftest import CASES

import vecgram
from vecgram import VecgramError
from vecgram.data import blocks, store, text
from vecgram.data.subsampling import Subsampler, keep_probability

TEXT = "red fox runs\nred hen sits\n\nblue fox naps\n"
LINES = [["red", "fox", "runs"], ["red", "hen", "sits"], ["blue", "fox", "naps"]]


def read(source, **settings):
    return vecgram.read_corpus(source, **{"min_count": 1} | settings)


def counts(corpus):
    return dict(zip(corpus.words, corpus.counts.tolist(), strict=True))


def streamed_pairs(stream, epoch=0):
    """Every (word, context, offset) that training would see."""
    found, w = collections.Counter(), stream.window
    for index in range(stream.rounds):
        ids, lines, centers, _ = stream.round(epoch, index)
        assert len(ids) <= stream.max_blocks
        for b, count in enumerate(centers):
            for t, o in itertools.product(range(w, w + count), range(-w, w + 1)):
                if o and lines[b, t] == lines[b, t + o]:
                    found[
                        stream.text.corpus.words[ids[b, t]],
                        stream.text.corpus.words[ids[b, t + o]],
                        o,
                    ] += 1
    return found


@pytest.mark.parametrize(
    ("name", "tokens", "types", "lines", "pairs", "some_counts", "some_pairs"),
    [
        ("one-long-line.txt.gz", 25020, 12, 1, 50038, {"amber": 10}, {("amber", "lantern"): 19}),
        ("no-final-newline.txt", 9, 7, 3, 12, {}, {("fox", "naps"): 1, ("runs", "red"): 0}),
        ("bom-crlf.txt", 8, 5, 2, 12, {"the": 3, "kettle": 2, "sings": 1, "hears": 1}, {}),
        ("literal-unk.txt", 15, 8, 3, 24, {"<unk>": 3}, {}),
        ("two-topics.txt", 1600, 16, 200, 2800, {}, {}),
        ("tiny-vocabulary.txt.gz", 40000, 4, 2000, 76000, {"a": 34000}, {("a", "a"): 56000}),
    ],
)
def test_awkward_files(name, tokens, types, lines, pairs, some_counts, some_pairs):
    corpus = read(CASES / "corpus" / name)
    assert (corpus.tokens, len(corpus.words), corpus.lines) == (tokens, types, lines)
    assert some_counts.items() <= counts(corpus).items()
    found = streamed_pairs(blocks.BlockStream(Subsampler(corpus, np.ones(types), 0), 32, 1, 5000))
    assert found.total() == pairs
    for pair, count in some_pairs.items():
        assert found[*pair, 1] + found[*pair, -1] == count


@pytest.mark.parametrize("seed", range(8))
def test_blocks_hold_each_pair_of_the_subsampled_text_once(seed):
    rng = np.random.default_rng(seed)
    lengths = rng.choice([0, 1, 3, 40, 900], 12)
    corpus = read([[f"w{i}" for i in rng.zipf(1.5, n)] for n in [*lengths, 500]], min_count=2)
    keep = keep_probability(corpus.counts, [1e-5, 1e-2][seed % 2])
    window, size = int(rng.integers(1, 7)), int(rng.integers(1, 40))
    stream = blocks.BlockStream(
        Subsampler(corpus, keep, seed), size, window, int(rng.integers(20, 400)), 3
    )
    ids, places = stream.text.kept(3, 0, corpus.tokens)
    line = np.searchsorted(corpus.store.line_ends, places, "right")
    expected = collections.Counter(
        (corpus.words[ids[i]], corpus.words[ids[j]], j - i)
        for i in range(len(ids))
        for j in range(max(0, i - window), min(len(ids), i + window + 1))
        if i != j and line[i] == line[j]
    )
    assert expected
    assert streamed_pairs(stream, 3) == expected
    assert streamed_pairs(stream, 4) != expected


def test_subsampling_keeps_the_stated_share():
    corpus = read(CASES / "corpus" / "tiny-vocabulary.txt.gz")
    keep = keep_probability(corpus.counts, 1e-2)
    np.testing.assert_allclose(keep[:2], [(0.01 / 0.85) ** 0.5 + 0.01 / 0.85, 0.2**0.5 + 0.2])
    assert keep_probability(corpus.counts, 1e-2, "paper")[1] == pytest.approx(0.2**0.5)
    ids, _ = Subsampler(corpus, keep, 0).kept(0, 0, corpus.tokens)
    np.testing.assert_allclose(np.bincount(ids), keep * corpus.counts, rtol=0.06)


def test_unknown_token():
    path = CASES / "corpus" / "literal-unk.txt"
    assert counts(read(path, min_count=2)) == {"the": 3, "<unk>": 3, "sold": 2, "N": 2, "nets": 2}
    mapped = read(path, min_count=2, unknown="<unk>")
    assert counts(mapped) == {"<unk>": 6, "the": 3, "sold": 2, "N": 2, "nets": 2}
    assert next(iter(mapped)) == ["the", "<unk>", "sold", "N", "<unk>"]
    assert counts(read(path, max_words=1, unknown="?")) == {"?": 12, "the": 3}


def test_bad_bytes(caplog, tmp_path):
    path = CASES / "corpus" / "latin1-line.txt"
    with pytest.raises(VecgramError, match=r"latin1-line\.txt, line 3 .*--encoding"):
        read(path)
    for _ in range(2):  # The second comes from the cache, and must still report.
        caplog.clear()
        corpus = read(path, errors="replace")
        assert (corpus.tokens, corpus.repairs) == (12, 1)
        assert "1 repair" in caplog.text
    (tmp_path / "wide.txt").write_text("café noir\r\n", "utf-16")
    assert read(tmp_path / "wide.txt", encoding="utf-16").words == ["café", "noir"]


def test_every_kind_of_source_gives_the_same_corpus(tmp_path):
    first, second = "red fox runs\nred hen sits", "blue fox naps"
    for suffix, module in {"gz": gzip, "bz2": bz2, "XZ": lzma}.items():
        (tmp_path / f"all.{suffix}").write_bytes(module.compress(TEXT.encode()))
    (tmp_path / "odd [1] name.txt").write_text(TEXT.replace("\n", "\r"))
    folder = tmp_path / "parts"
    (folder / "deeper").mkdir(parents=True)
    (folder / "a.txt").write_text(first)
    (folder / "deeper" / "b.txt").write_text("\ufeff" + second)
    (folder / ".DS_Store").write_bytes(b"\xff\0")
    with zipfile.ZipFile(tmp_path / "all.zip", "w") as archive:
        archive.writestr("b.gz", gzip.compress(second.encode()))
        archive.writestr("a", first)
        archive.writestr("__MACOSX/._a", b"\xff")
    with tarfile.open(tmp_path / "all.tar.gz", "w:gz") as archive:
        archive.add(folder, "./parts")
    sources = [*tmp_path.iterdir(), f"{folder}/**/*.txt", LINES, iter(TEXT.splitlines(True))]
    corpora = [read(source) for source in [*sources, [first, LINES[2]]]]
    assert all(list(corpus) == LINES for corpus in corpora)
    assert len({corpus.store.fingerprint for corpus in corpora}) == 1


@pytest.mark.parametrize("seed", range(5))
def test_block_boundaries_change_nothing(tmp_path, monkeypatch, seed):
    monkeypatch.setattr(text, "BLOCK", 32)
    rng = np.random.default_rng(seed)
    pieces = ["a", "bé ", "語\u00a0 ", " ", "\t", "\n", "\r\n"]
    content = "".join(rng.choice(pieces, 2000, p=[0.3, 0.3, 0.2, 0.1, 0.06, 0.02, 0.02])).encode()
    (tmp_path / "text").write_bytes(content)
    expected = [[token.decode() for token in line.split()] for line in content.split(b"\n")]
    assert list(read(tmp_path / "text")) == [line for line in expected if line]
    (tmp_path / "text").write_bytes(content + b"\xff")
    with pytest.raises(VecgramError, match=f"line {len(expected)} "):
        read(tmp_path / "text")


def test_tokenizers(tmp_path):
    line = ["Rome's CAFE\u0301, 2 हिन्दी!"]
    assert list(read(line, tokenizer="words")) == [["rome", "s", "café", "2", "हिन्दी"]]
    assert list(read(["中文 ab", "c"], tokenizer="characters")) == [list("中文ab"), ["c"]]
    assert list(read(["a-b c"], tokenizer=lambda line: line.split("-"))) == [["a", "b c"]]
    (tmp_path / "text").write_text("a-b+c")
    for mark, words in {"-": ["a", "b+c"], "+": ["a-b", "c"]}.items():
        (tmp_path / "mine.py").write_text(f"def cut(line):\n    return line.split('{mark}')")
        assert read(tmp_path / "text", tokenizer=f"{tmp_path}/mine.py:cut").words == words


def test_cache_goes_by_content_and_settings(tmp_path, monkeypatch):
    encodings, write = [], store.write_store
    monkeypatch.setattr(store, "write_store", lambda *a: encodings.append(write(*a)))
    for name in "ab":
        (tmp_path / name).write_text("One one")
    read(tmp_path / "a"), read(tmp_path / "b", max_words=1)
    assert len(encodings) == 1
    assert read(tmp_path / "a", tokenizer="words").words == ["one"]
    (tmp_path / "a").write_text("Two two")
    assert read(tmp_path / "a").words == ["Two", "two"]


@pytest.mark.parametrize(
    ("name", "content", "settings", "message"),
    [
        ("a.txt", b"", {}, "a.txt is empty"),
        ("a.txt", b" \n\r\n", {}, "a.txt is empty"),
        ("a.txt", b"a b a", {"min_count": 3}, "min_count=3 leaves an empty vocabulary"),
        ("a.gz", b"plain text", {}, "a.gz is damaged"),
        ("a.gz", gzip.compress(b"a b " * 999)[:-12], {}, "a.gz is damaged"),
        ("a.zip", b"plain text", {}, "a.zip is damaged"),
        ("a.txt", "a b c".encode("utf-16-le"), {}, "utf-16-le"),
        ("a.txt", b"a", {"encoding": "klingon"}, "not a known text encoding"),
        ("a.txt", b"a", {"tokenizer": "word"}, "--tokenizer must be"),
        ("a.txt", b"a", {"tokenizer": str.lower}, "list of strings"),
        pytest.param("a.txt", b"x" * (text.BLOCK + 1), {}, "line 1: a token of over", id="long"),
    ],
)
def test_bad_input(tmp_path, name, content, settings, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(VecgramError, match=message):
        read(tmp_path / name, **settings)


def test_real_corpus(shared):
    corpus = vecgram.read_corpus(shared / "corpora" / "english.txt.gz")
    assert (corpus.tokens, corpus.lines, len(corpus.words)) == (19_004_092, 243_513, 77_959)
    assert len(corpus.store.words) == 267_061
