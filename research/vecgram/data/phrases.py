"""Joining frequent pairs of words into phrases, as word2phrase does."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from vecgram import files
from vecgram.data import sources
from vecgram.data.corpus import Corpus, CorpusSettings, Store, open_corpus
from vecgram.data.text import Chunk
from vecgram.errors import log
from vecgram.settings import command, setting


class PhraseSettings(CorpusSettings):
    output: Any = setting(
        None, "Write the joined text here; .gz, .bz2 and .xz compress it.", kind=object
    )
    threshold: float = setting(100.0, "Join a pair whose score is above this.", low=0)
    passes: int = setting(1, "Each further pass can join phrases into longer ones.", low=1, high=10)


def _pair_keys(ranks: np.ndarray, line_ends: np.ndarray, size: int) -> np.ndarray:
    """a·size + b for each token a and its successor b; -1 across a line end or for a rare word."""
    keys = ranks[:-1] * np.int64(size) + ranks[1:]
    keys[(ranks[:-1] >= size) | (ranks[1:] >= size)] = -1
    keys[line_ends[(line_ends > 0) & (line_ends < len(ranks))] - 1] = -1
    return keys


def _slices(store: Store, size: int) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """Ranks, line ends and a key per token, the last of which looks into the next slice."""
    start = 0
    for ranks, line_ends in store.slices():
        start += len(ranks)
        following = store.read(start, start + 1) if start < store.tokens else np.array([size])
        yield ranks, line_ends, _pair_keys(np.append(ranks, following), line_ends, size)


def _count_pairs(store: Store, size: int) -> tuple[np.ndarray, np.ndarray]:
    """Sorted distinct keys, and their counts."""
    runs: list[tuple[np.ndarray, np.ndarray]] = []

    def merge_last_two() -> None:
        keys, counts = (np.concatenate(part) for part in zip(runs.pop(), runs.pop(), strict=True))
        order = np.argsort(keys, kind="stable")  # Two sorted runs: linear time.
        keys = keys[order]
        starts = np.flatnonzero(np.diff(keys, prepend=-1))
        runs.append((keys[starts], np.add.reduceat(counts[order], starts)))

    for _, _, keys in _slices(store, size):
        runs.append(np.unique(keys[keys >= 0], return_counts=True))
        while len(runs) > 1 and len(runs[-2][0]) < 2 * len(runs[-1][0]):
            merge_last_two()
    while len(runs) > 1:
        merge_last_two()
    return runs[0]


def phrase_score(pair: Any, first: Any, second: Any, tokens: int, min_count: int) -> Any:
    """(count(ab) − δ)·N / (count(a)·count(b)). Mikolov et al. (2013b), eq. 6, times N."""
    return (pair - min_count) / first / second * tokens


def _leftmost(joinable: np.ndarray) -> np.ndarray:
    """The joins that a scan from the left makes: every other one in a run of neighbours."""
    run_start = np.diff(joinable, prepend=-2) != 1
    return joinable[(joinable - joinable[run_start][np.cumsum(run_start) - 1]) % 2 == 0]


def _joined_chunks(store: Store, size: int, chosen: np.ndarray) -> Iterator[Chunk]:
    words = store.words + [f"{store.words[k // size]}_{store.words[k % size]}" for k in chosen]
    phrase_keys = pa.array(chosen)
    taken = False  # Whether the last slice's final phrase took this slice's first token.
    for ranks, line_ends, keys in _slices(store, size):
        phrase = pc.index_in(keys, phrase_keys).fill_null(-1).to_numpy()
        joins = _leftmost(np.flatnonzero(phrase[taken:] >= 0) + taken)
        ids = ranks.copy()
        ids[joins] = len(store.words) + phrase[joins]
        gone = np.append(np.zeros(int(taken), int), joins + 1)
        taken = bool(len(gone) and gone[-1] == len(ids))
        ids = np.delete(ids, gone[: len(gone) - taken])
        used = np.flatnonzero(present := np.bincount(ids) > 0)
        local = (np.cumsum(present) - 1)[ids]
        yield Chunk([words[i] for i in used], local, line_ends - np.searchsorted(gone, line_ends))


def join_phrases(store: Store, min_count: int, threshold: float) -> Store:
    """One pass: the text with each pair that scores above `threshold` joined as a_b."""
    size = max(1, int(np.count_nonzero(store.counts >= min_count)))
    keys, counts = _count_pairs(store, size)
    first, second = store.counts[keys // size], store.counts[keys % size]
    chosen = keys[phrase_score(counts, first, second, store.tokens, min_count) > threshold]
    return Store.temporary(_joined_chunks(store, size, chosen))


def write_corpus(store: Store, path: files.PathLike) -> None:
    """Writes all tokens as text, a space between them, with the lines as they were."""
    size = len(store.words)
    pieces = pa.array([*(word + end for end in " \n" for word in store.words), "\n"])
    with files.atomic_write(path) as file:
        for ranks, line_ends in store.slices():
            empty = np.diff(line_ends, prepend=0) == 0
            ids = ranks.copy()
            ids[line_ends[~empty] - 1] += size
            text = pieces.take(np.insert(ids, line_ends[empty], 2 * size))
            file.write(text.buffers()[2][: pc.sum(pc.binary_length(text)).as_py()])


@command(PhraseSettings)
def phrases(s: PhraseSettings) -> Corpus:
    """Joins phrases, and returns a corpus to train on. Rare words stay in the written text."""
    if s.output is not None:
        files.check_output(s.output, sources.input_files(s.corpus))
    corpus = open_corpus(s)
    store = corpus.store
    for _ in range(s.passes):
        store = join_phrases(store, corpus.min_count, s.threshold)
    log.info(f"Made {corpus.tokens - store.tokens:,} joins in {corpus.tokens:,} tokens.")
    if s.output is not None:
        write_corpus(store, s.output)
    return Corpus(store, corpus.min_count, corpus.max_words, corpus.unknown)
