"""The n-grams of a text, counted by sorting.

An n-gram's key is its prefix's index among the (n − 1)-grams, joined to its last word. Each order
is kept sorted by key, so a history's continuations lie side by side, and an n-gram's occurrences
need only be sorted among those of its prefix: small sorts that stay in cache, on any core.
"""

import functools
import itertools
from typing import Any, NamedTuple

import numpy as np

from vecgram import threads
from vecgram.language_models.text import END

_PIECE = 1 << 16  # Occurrences sorted at a time.


def joined(prefixes: Any, words: Any) -> np.ndarray:
    return np.left_shift(prefixes, 32, dtype=np.int64) | words


def prefixes(keys: np.ndarray) -> np.ndarray:
    return keys >> 32


def last_words(keys: np.ndarray) -> np.ndarray:
    return keys & 0xFFFFFFFF


class Counts(NamedTuple):
    """One order's n-grams. Unigrams are the whole vocabulary, and have prefix and suffix 0."""

    keys: np.ndarray
    counts: np.ndarray
    suffixes: np.ndarray  # The index, one order down, of each without its first word.


def _pieces(counts: np.ndarray) -> list[tuple[slice, slice]]:
    """Stretches of n-grams, each with the stretch of their occurrences."""
    firsts = np.append(0, np.cumsum(counts))
    cuts = np.unique([*np.searchsorted(firsts, np.arange(0, firsts[-1], _PIECE)), len(counts)])
    return [(slice(a, b), slice(firsts[a], firsts[b])) for a, b in itertools.pairwise(cuts)]


def _owners(counts: np.ndarray, grams: slice) -> np.ndarray:
    return np.repeat(np.arange(grams.start, grams.stop), counts[grams])


def _extended(
    ids: np.ndarray, shorter: Counts, ends: np.ndarray, ending_at: np.ndarray, piece: Any
) -> tuple[np.ndarray, ...]:
    """The fields of `Counts` for a piece's n-grams with one more word, and their `ends`."""
    owners = _owners(shorter.counts, piece[0])
    going_on = last_words(shorter.keys[owners]) != END
    ends = ends[piece[1]][going_on] + 1
    keys = joined(owners[going_on], ids.take(ends))
    order = keys.argsort()
    keys, ends = keys[order], ends[order]
    firsts = np.flatnonzero(np.diff(keys, prepend=-1))
    counts = np.diff(firsts, append=len(keys)).astype(np.int32)
    return keys[firsts], counts, ending_at.take(ends[firsts]), ends


def _next_order(ids: np.ndarray, shorter: Counts, ends: np.ndarray) -> tuple[Counts, np.ndarray]:
    """`ends` lists where the occurrences of the first n-gram end, then the second's, and so on."""
    pieces, ending_at = _pieces(shorter.counts), np.zeros(len(ids), np.int32)

    def mark(piece: tuple[slice, slice]) -> None:
        ending_at[ends[piece[1]]] = _owners(shorter.counts, piece[0])

    list(threads.in_threads(mark, pieces))
    parts = threads.in_threads(functools.partial(_extended, ids, shorter, ends, ending_at), pieces)
    *fields, ends = map(np.concatenate, zip(*parts, strict=True))
    return Counts(*fields), ends


def count(ids: np.ndarray, words: int, order: int) -> list[Counts]:
    """The n-grams of each order up to `order`, or to the longest sentence's length."""
    unigrams = np.bincount(ids, minlength=words).astype(np.int32)
    found = [Counts(np.arange(words), unigrams, np.zeros(words, np.int32))]
    ends = last_words(np.sort(joined(ids, np.arange(len(ids))))).astype(np.int32)
    while len(found) < order:
        longer, ends = _next_order(ids, found[-1], ends)
        if not len(ends):
            break
        found.append(longer)
    return found
