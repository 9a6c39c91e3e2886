"""From counts to probabilities: maximum likelihood, add-k and modified Kneser-Ney.

All three are one interpolation. A method says what count each n-gram keeps, and what count its
history frees for the order below:

    p(w | h) = (kept(hw) + freed(h) · p(w | h′)) / (Σ_x kept(hx) + freed(h))

where h′ is h without its oldest word, and below the unigrams lies the uniform distribution.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from vecgram.errors import log
from vecgram.language_models import counting
from vecgram.language_models.counting import Counts
from vecgram.language_models.ngrams import Level
from vecgram.language_models.text import START

FALLBACK = (0.5, 1.0, 1.5)  # KenLM's discounts for text that is too small to estimate them.
# For each order: what each n-gram keeps, and what it adds to its history's freed count.
Shares = Iterator[tuple[np.ndarray, np.ndarray]]


def _whole(orders: list[Counts]) -> Iterator[int]:
    """For each order, how many n-grams have all the history that the model would use.

    Below the top they are those that begin with <s>, and these sort first.
    """
    count = START + 1
    for longer in orders[1:]:
        yield count
        count = int(np.searchsorted(longer.keys, counting.joined(count, 0)))
    yield len(orders[-1].keys)


def adjusted_counts(orders: list[Counts]) -> Iterator[np.ndarray]:
    """a(x): the number of distinct words seen before x, or its count if its history is whole."""
    for n, (level, whole) in enumerate(zip(orders, _whole(orders), strict=True), 1):
        before = orders[n].suffixes if n < len(orders) else np.zeros(0, int)
        counts = np.bincount(before, minlength=len(level.keys))
        counts[:whole] = level.counts[:whole]
        if n == 1:
            counts[START] = 0
        yield counts


def discounts(counts: np.ndarray) -> np.ndarray | None:
    """D_j = j − (j + 1)·Y·n_{j+1}/n_j for j = 1, 2, 3, with Y = n_1/(n_1 + 2·n_2).

    n_j n-grams have the count j. Chen and Goodman (1998), eq. 26. None if they are out of range.
    """
    n, j = np.bincount(np.minimum(counts, 5), minlength=5)[1:5], np.arange(1, 4)
    if not n[:3].all():
        return None
    found = j - (j + 1) * n[0] / (n[0] + 2 * n[1]) * n[1:] / n[:3]
    return found if (found > 0).all() else None


def kneser_ney(orders: list[Counts], discount: float | None, smooth_unigrams: bool) -> Shares:
    """An n-gram keeps a − D_a and frees D_a, where D_3 serves all higher counts."""
    too_small = []
    for n, counts in enumerate(adjusted_counts(orders), 1):
        fixed = discount if n > 1 or smooth_unigrams else 0.0
        chosen: Any = discounts(counts) if fixed is None else [fixed] * 3
        if chosen is None:
            chosen = FALLBACK
            too_small.append(str(n))
        freed = np.array([0, *chosen]).take(counts, mode="clip")
        yield counts - freed, freed
    if too_small:
        log.warning(
            f"The text is too small or too regular to estimate discounts at order "
            f"{', '.join(too_small)}; using {FALLBACK}. --discount sets another."
        )


def add_k(orders: list[Counts], k: float, outcomes: int) -> Shares:
    """(c(hw) + k) / (c(h) + k·V): k·V is freed, and the orders below stay uniform."""
    for n, (level, whole) in enumerate(zip(orders, _whole(orders), strict=True), 1):
        kept = level.counts.astype(np.float64)
        kept[whole:] = 0
        if n == 1:
            kept[START] = 0
        first_of_history = np.diff(counting.prefixes(level.keys), prepend=-1) > 0
        yield kept, k * outcomes * first_of_history


def _log10(values: np.ndarray) -> np.ndarray:
    with np.errstate(divide="ignore"):
        return np.log10(values).astype(np.float32)


def interpolated(orders: list[Counts], shares: Shares, outcomes: np.ndarray) -> list[Level]:
    """The back-off form: each listed n-gram's p, and γ(h) = freed(h) / total(h) for the rest.

    `outcomes` [words] is true for those that the uniform distribution covers.
    """
    p = np.array([1 / outcomes.sum()])
    log_p: list[np.ndarray] = []
    log_backoffs = []
    for level, (kept, freed) in zip(orders, shares, strict=True):
        history = counting.prefixes(level.keys)
        freed = np.bincount(history, freed, len(p))
        total = np.bincount(history, kept, len(p)) + freed
        unseen = total == 0
        freed[unseen] = total[unseen] = 1
        p = p.take(level.suffixes)
        p *= freed.take(history) if log_p else freed * outcomes
        p += kept
        p /= total.take(history)
        log_p.append(_log10(p))
        log_backoffs.append(_log10(freed / total))
    backoffs = [*log_backoffs[1:], np.zeros(0, np.float32)]
    return [Level(x.keys, *logs) for x, *logs in zip(orders, log_p, backoffs, strict=True)]


def estimate(ids: np.ndarray, words: int, order: int, s: Any) -> list[Level]:
    orders = counting.count(ids, words, order)
    outcomes = orders[0].counts > 0 if s.closed else np.ones(words, bool)
    outcomes[START] = False
    if s.smoothing == "kneser_ney":
        shares = kneser_ney(orders, s.discount, s.smooth_unigrams)
    else:
        shares = add_k(orders, s.k if s.smoothing == "add_k" else 0, int(outcomes.sum()))
    return interpolated(orders, shares, outcomes)
