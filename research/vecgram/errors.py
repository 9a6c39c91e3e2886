"""The errors that users can cause, and the logger for what is skipped or repaired."""

import difflib
import logging
import os
from collections.abc import Iterable

log = logging.getLogger("vecgram")


class VecgramError(ValueError):
    """Bad input or settings. The message names the cause; commands print it with no traceback."""


class Diverged(VecgramError):
    """Training left the range of sensible numbers."""


class UnknownWord(VecgramError, KeyError):
    """A word has no vector."""

    __str__ = VecgramError.__str__  # KeyError would put the message in quotes.


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """A sentence that lists close spellings of `name`, or "" if there is none."""
    close = difflib.get_close_matches(name, known, n=5, cutoff=0.7)
    return f" Did you mean {', '.join(close)}?" if close else ""


def check_memory(size: int) -> None:
    """Refuses a model of `size` bytes that this machine cannot hold."""
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    if size > memory:
        raise VecgramError(
            f"These settings need about {size / 1e9:,.1f} GB of memory, and this machine has "
            f"{memory / 1e9:,.1f} GB."
        )
