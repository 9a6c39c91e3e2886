"""Spearman's correlation and accuracy, with bootstrap intervals over the test items."""

from collections.abc import Callable, Iterator

import numpy as np

Interval = tuple[float, float] | None
Statistic = Callable[[np.ndarray], np.ndarray]  # Of counts [items, samples].


def resampled_counts(n: int, resamples: int, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """Batches of [n, samples]: how often each of n items is drawn, in n draws with replacement."""
    batch = max(1, (1 << 16) // n)  # Small enough for the processor's cache.
    for done in range(0, resamples, batch):
        size = min(batch, resamples - done)
        draws = size * rng.integers(n, size=(size, n)) + np.arange(size)[:, None]
        yield np.bincount(draws.ravel(), minlength=n * size).reshape(n, size).astype(float)


def _ranker(values: np.ndarray) -> Statistic:
    """Twice each item's centred rank: the draws below it less those above. Ties share one."""
    order = np.argsort(values)
    first, last = (np.searchsorted(values[order], values, side) for side in ("left", "right"))

    def ranks(counts: np.ndarray) -> np.ndarray:
        below = np.zeros((len(values) + 1, counts.shape[1]))
        np.cumsum(counts.take(order, 0), 0, out=below[1:])
        below -= below[-1] / 2
        return below.take(first, 0) + below.take(last, 0)

    return ranks


def weighted_spearman(x: np.ndarray, y: np.ndarray) -> Statistic:
    """ρ as a function of how often each item is drawn; NaN where a side does not vary."""
    rank_x, rank_y = _ranker(x), _ranker(y)

    def rho(counts: np.ndarray) -> np.ndarray:
        a, b = rank_x(counts), rank_y(counts)
        ab, aa, bb = (np.einsum("ns,ns,ns->s", counts, *pair) for pair in ((a, b), (a, a), (b, b)))
        with np.errstate(invalid="ignore"):
            return ab / np.sqrt(aa * bb)

    return rho


def _interval(samples: np.ndarray) -> Interval:
    samples = samples[np.isfinite(samples)]
    if not len(samples):
        return None
    low, high = np.quantile(samples, [0.025, 0.975]).tolist()
    return low, high


def spearman(x: np.ndarray, y: np.ndarray, resamples: int) -> tuple[float | None, Interval]:
    """Spearman's ρ and its 95% percentile interval; None where a side does not vary."""
    n, statistic = len(x), weighted_spearman(x, y)
    if n < 2 or np.isnan(rho := statistic(np.ones((n, 1)))[0]):
        return None, None
    samples = map(statistic, resampled_counts(n, resamples, np.random.default_rng(0)))
    return float(rho), _interval(np.concatenate([np.zeros(0), *samples]))


def accuracy(correct: int, total: int, resamples: int) -> tuple[float | None, Interval]:
    """The share correct and its 95% percentile interval; None if there are no items."""
    if not total:
        return None, None
    # Resampling right and wrong answers with replacement is a binomial draw.
    draws = np.random.default_rng(0).binomial(total, correct / total, resamples)
    return correct / total, _interval(draws / total)
