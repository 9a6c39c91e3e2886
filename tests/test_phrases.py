import collections
import gzip
import itertools

import numpy as np
import pytest

import vecgram
from vecgram.data.corpus import Store


def literal_pass(lines, min_count, threshold):
    words = collections.Counter(itertools.chain(*lines))
    pairs = collections.Counter(pair for line in lines for pair in itertools.pairwise(line))

    def joins(a, b):
        score = (pairs[a, b] - min_count) / words[a] / words[b] * words.total()
        return min(words[a], words[b]) >= min_count and score > threshold

    for line in lines:
        joined, i = [], 0
        while i < len(line):
            size = 2 if i + 1 < len(line) and joins(line[i], line[i + 1]) else 1
            joined.append("_".join(line[i : i + size]))
            i += size
        yield joined


@pytest.mark.parametrize("slice_size", [1, 7, 1 << 21])
@pytest.mark.parametrize("seed", range(3))
def test_against_a_literal_scan(tmp_path, monkeypatch, seed, slice_size):
    monkeypatch.setattr(Store.slices, "__defaults__", (slice_size,))
    rng = np.random.default_rng(seed)
    units = ["new york", "new york times", "ha ha ha", *"abcdefgh", "rare", "new"]
    lines = [" ".join(rng.choice(units, rng.integers(0, 9))).split() for _ in range(60)]
    expected = lines
    for _ in range(2):
        expected = list(literal_pass(expected, 4, 1.5))
    output = tmp_path / "joined.txt.gz"
    corpus = vecgram.phrases(lines, min_count=4, threshold=1.5, passes=2, output=output)
    assert "new_york_times" in corpus.words
    assert gzip.decompress(output.read_bytes()).decode() == "".join(
        " ".join(line) + "\n" for line in expected
    )


def test_nothing_to_join():
    assert list(vecgram.phrases(["a", "a b"], min_count=1)) == [["a"], ["a", "b"]]


def test_the_input_is_not_overwritten(tmp_path):
    (tmp_path / "text").write_text("a b")
    with pytest.raises(vecgram.VecgramError, match="also the input"):
        vecgram.phrases(f"{tmp_path}/*", output=tmp_path / "text")
