"""Spearman's correlation and accuracy, with bootstrap intervals over the test items."""

import numpy as np

Interval = tuple[float, float] | None


def _ranks(values: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """[samples, n]: each item's rank when item i is drawn counts[:, i] times. Ties share one."""
    _, group, sizes = np.unique(values, return_inverse=True, return_counts=True)
    drawn = np.add.reduceat(counts[:, np.argsort(group)], np.cumsum(sizes) - sizes, 1)
    return (np.cumsum(drawn, 1) - (drawn - 1) / 2)[:, group]


def _spearman(x: np.ndarray, y: np.ndarray, counts: np.ndarray) -> np.ndarray:
    a, b = (_ranks(values, counts) - (len(x) + 1) / 2 for values in (x, y))
    ab, aa, bb = (np.einsum("sn,sn,sn->s", counts, *pair) for pair in ((a, b), (a, a), (b, b)))
    with np.errstate(invalid="ignore"):
        return ab / np.sqrt(aa * bb)


def _interval(samples: np.ndarray) -> Interval:
    samples = samples[np.isfinite(samples)]
    if not len(samples):
        return None
    low, high = np.quantile(samples, [0.025, 0.975]).tolist()
    return low, high


def spearman(x: np.ndarray, y: np.ndarray, resamples: int) -> tuple[float | None, Interval]:
    """Spearman's ρ and its 95% percentile interval; None where a side does not vary."""
    n, rng = len(x), np.random.default_rng(0)
    if n < 2 or np.isnan(rho := _spearman(x, y, np.ones((1, n)))[0]):
        return None, None
    samples, batch = [np.zeros(0)], max(1, (1 << 17) // n)
    for done in range(0, resamples, batch):
        size = min(batch, resamples - done)
        draws = rng.integers(n, size=(size, n)) + n * np.arange(size)[:, None]
        counts = np.bincount(draws.ravel(), minlength=size * n).reshape(size, n)
        samples.append(_spearman(x, y, counts.astype(float)))
    return float(rho), _interval(np.concatenate(samples))


def accuracy(correct: int, total: int, resamples: int) -> tuple[float | None, Interval]:
    """The share correct and its 95% percentile interval; None if there are no items."""
    if not total:
        return None, None
    # Resampling right and wrong answers with replacement is a binomial draw.
    draws = np.random.default_rng(0).binomial(total, correct / total, resamples)
    return correct / total, _interval(draws / total)
