"""Resamples test items, with the same draws for every run that was scored on the same ones."""

import collections
import zlib
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from vecgram.items import Items
from vecgram.vectors.statistics import Statistic, resampled_counts, weighted_spearman

K = TypeVar("K", bound=Hashable)
HELD_BYTES = 1 << 25  # Of items at a time, however large the sweep.


class Resampled(NamedTuple):
    deviations: np.ndarray  # [resamples]: the score on each resample, less that on all the items.
    counted: int  # How many of the items the score counts.
    key: str


def _ratio(columns: Sequence[np.ndarray]) -> Statistic:
    """Σa / Σb"""
    stacked = np.concatenate(columns)

    def ratio(counts: np.ndarray) -> np.ndarray:
        sums = stacked @ counts
        return sums[::2] / sums[1::2]

    return ratio


def _perplexity(columns: Sequence[np.ndarray]) -> Statistic:
    """exp(−Σa / Σb)"""
    ratio = _ratio(columns)
    return lambda counts: np.exp(-ratio(counts))


def _spearman(columns: Sequence[np.ndarray]) -> Statistic:
    """ρ(a, b) where a is not NaN"""
    known = [~np.isnan(a) for a, _ in columns]
    rhos = [weighted_spearman(*x[:, kept]) for x, kept in zip(columns, known, strict=True)]
    return lambda counts: np.array([f(counts[kept]) for f, kept in zip(rhos, known, strict=True)])


# From several runs' columns to a function from counts [items, samples] to scores [runs, samples].
FORMULAS: dict[str, Callable[[Sequence[np.ndarray]], Statistic]] = {
    "ratio": _ratio,
    "perplexity": _perplexity,
    "spearman": _spearman,
}


def _counted(items: Items) -> int:
    a, b = items.columns
    return int(np.count_nonzero(~np.isnan(a) if items.formula == "spearman" else b))


def _on_one_test_set(runs: Sequence[Items], resamples: int) -> list[Resampled]:
    formula, columns, key = runs[0]
    n, statistic = columns.shape[1], FORMULAS[formula]([run.columns for run in runs])
    rng = np.random.default_rng(zlib.crc32(key.encode()))  # Other test sets get other draws.
    with np.errstate(all="ignore"):
        scores = np.hstack([statistic(counts) for counts in resampled_counts(n, resamples, rng)])
        deviations = scores - statistic(np.ones((n, 1)))
    # A resample of a tiny test set may have no score, as when it is one pair over and over.
    deviations[~np.isfinite(deviations)] = 0
    return [Resampled(x, _counted(run), key) for x, run in zip(deviations, runs, strict=True)]


def _in_groups(held: dict[K, Items], resamples: int) -> dict[K, Resampled]:
    groups = collections.defaultdict(list)
    for name, items in held.items():
        groups[items.formula, items.key, items.columns.shape].append(name)
    found: dict[K, Resampled] = {}
    for names in groups.values():
        found.update(zip(names, _on_one_test_set([held[x] for x in names], resamples), strict=True))
    return found


def resample(named: Iterable[tuple[K, Items]], resamples: int) -> dict[K, Resampled]:
    """The draws depend on the test set alone, so a run's result does not depend on the others."""
    found: dict[K, Resampled] = {}
    held, size = {}, 0
    for name, items in named:
        held[name], size = items, size + items.columns.nbytes
        if size > HELD_BYTES:
            found |= _in_groups(held, resamples)
            held, size = {}, 0
    return found | _in_groups(held, resamples)
