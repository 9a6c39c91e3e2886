"""Early stopping: the best epoch by a development score, and when to give up on a better."""

from collections.abc import Sequence
from typing import Any

History = Sequence[dict[str, Any]]


def best_epoch(history: History, score: str) -> int:
    """From 1; the first of equals. A perplexity or a loss is best when lowest."""
    sign = -1 if score.endswith(("perplexity", "loss")) else 1
    return 1 + max(range(len(history)), key=lambda i: sign * history[i][score])


def stalled(history: History, score: str | None, s: Any) -> bool:
    if score is None or not history or not s.patience:
        return False
    return len(history) - best_epoch(history, score) >= s.patience
