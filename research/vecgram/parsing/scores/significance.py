"""Whether two parsers' F1 differ by more than chance: paired approximate randomisation."""

from collections.abc import Iterator, Sequence

import numpy as np

from vecgram.parsing.scores.scoring import Comparison, Scores

_BLOCK = 1 << 20  # Random numbers held at once.


def _counts(sentences: Sequence[Comparison]) -> np.ndarray:
    """[sentences, 2]: the numerator and denominator that each adds to F1."""
    rows = [(2 * len(c.matched), len(c.gold) + len(c.test)) for c in sentences]
    return np.array(rows, float).reshape(-1, 2)


def _f1(totals: np.ndarray) -> np.ndarray:
    return 100 * totals[..., 0] / np.maximum(totals[..., 1], 1)


def _all_swaps(changes: np.ndarray) -> Iterator[np.ndarray]:
    moved = np.zeros((1, 2))
    for change in changes:
        moved = np.concatenate([moved, moved + change])
    yield moved


def _random_swaps(changes: np.ndarray, resamples: int, seed: int) -> Iterator[np.ndarray]:
    # Many sentences have the same change, and only how many of them swap matters.
    kinds, sizes = np.unique(changes, axis=0, return_counts=True)
    random, step = np.random.default_rng(seed), max(1, _BLOCK // len(kinds))
    for done in range(0, resamples, step):
        yield random.binomial(sizes, 0.5, (min(step, resamples - done), len(kinds))) @ kinds


def paired_test(
    first: Sequence[Comparison], second: Sequence[Comparison], resamples: int, seed: int = 0
) -> Scores:
    """The two-sided p of the gap in pooled F1, if each sentence's two parses could have swapped.

    It is exact where there are no more than `resamples` ways to swap.
    """
    a, b = _counts(first), _counts(second)
    changes = (b - a)[(a != b).any(1)]
    a, b = a.sum(0), b.sum(0)
    gap, exact = float(_f1(a) - _f1(b)), 2 ** len(changes) <= resamples
    swaps = _all_swaps(changes) if exact else _random_swaps(changes, resamples, seed)
    # A tie counts as reaching the gap, whatever the rounding.
    hits = sum(int((abs(_f1(a + x) - _f1(b - x)) >= abs(gap) - 1e-11).sum()) for x in swaps)
    return {
        "f1_difference": gap,
        # The observed assignment is one of the draws, so p is never 0.
        "p_value": hits / 2 ** len(changes) if exact else (hits + 1) / (resamples + 1),
        "exact": exact,
        "resamples": resamples,
        "sentences": len(first),
        "differing": len(changes),
    }
