"""Perplexity: exp(−Σ ln p / N), over all N words and line ends."""

from typing import Any

import numpy as np

from vecgram import items
from vecgram.errors import log
from vecgram.language_models.text import UNKNOWN, Text


def _perplexity(log_p: np.ndarray) -> float | None:
    """None stands for infinity, which JSON lacks."""
    with np.errstate(over="ignore"):
        value = float(np.exp(-log_p.mean(dtype=np.float64)))
    return value if np.isfinite(value) else None


def perplexity(text: Text, log_p: np.ndarray) -> items.Scored | None:
    """With the sentences as its items."""
    if (value := _perplexity(log_p)) is None:
        return None
    sums = text.by_sentence(log_p)
    return items.scored(value, "perplexity", sums, text.lengths, text.fingerprint)


def check_zeros(name: str, text: Text, log_p: np.ndarray) -> None:
    if (zero := np.isneginf(log_p)).any():
        line = text.lines[np.flatnonzero(text.by_sentence(zero))[0]] + 1
        unknown = np.count_nonzero(text.predicted[zero] == UNKNOWN)
        log.warning(
            f"The perplexity of {name} is infinite: {zero.sum():,} of {len(zero):,} tokens have "
            f"probability 0, the first in line {line:,}. Unknown words are {unknown:,} of them."
        )


def of_part(part: str, text: Text, log_p: np.ndarray) -> dict[str, Any]:
    """The results for the development or the test text."""
    check_zeros(f"--{part}", text, log_p)
    known = text.predicted != UNKNOWN
    return {
        f"{part}_perplexity": perplexity(text, log_p),
        f"{part}_known_words_perplexity": _perplexity(log_p[known]),
        f"{part}_tokens": len(log_p),
        f"{part}_unknown_tokens": int(np.count_nonzero(~known)),
        f"{part}_impossible_tokens": int(np.isneginf(log_p).sum()),
    }
