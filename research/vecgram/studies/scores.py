"""Which scores a report shows and ranks by. All goes by their names, so any command fits."""

import re
from collections.abc import Mapping, Sequence

from vecgram.errors import VecgramError, did_you_mean

_HEADLINE = re.compile(r"(^|_)((dev|test)_(f1|accuracy|perplexity)|npmi|diversity)$")
_DEVELOPMENT = {"dev", "devel", "development", "val", "valid", "validation"}
_LOSSES = ("loss", "error")


def _words(name: str) -> list[str]:
    return re.findall("[a-z]+", name.lower()) or [""]


def is_loss(name: str) -> bool:
    return _words(name)[-1] in _LOSSES


def better(name: str) -> str:
    return "lower" if _words(name)[-1] in (*_LOSSES, "perplexity", "seconds") else "higher"


def _is_test(name: str) -> bool:
    return "test" in _words(name)


def is_development(name: str) -> bool:
    return not _DEVELOPMENT.isdisjoint(_words(name)) and not _is_test(name)


def _check(flag: str, name: str, known: Sequence[str]) -> None:
    if known and name not in known:  # Before any run has finished, there is no telling.
        hint = did_you_mean(name, known) or f" They have {', '.join(known)}."
        raise VecgramError(f"--{flag}: no run has a score named {name!r}.{hint}")


def choose(
    has_items: Mapping[str, bool], metrics: Sequence[str], rank_by: str | None
) -> tuple[list[str], str | None]:
    """The scores to show, and which of them ranks, out of all the runs' numeric results."""
    known = list(has_items)
    for name in metrics:
        _check("metric", name, known)
    if rank_by is not None:
        if _is_test(rank_by):
            raise VecgramError(
                f"--rank_by={rank_by} is a test score, and choosing by it would flatter the "
                "winner. Rank by a score on development data."
            )
        _check("rank_by", rank_by, known)
    usual = [name for name in known if has_items[name] or _HEADLINE.search(name)]
    shown = list(metrics) or usual or list(filter(is_loss, known))
    if rank_by is None:
        rank_by = next(filter(is_development, [*shown, *usual]), None)
    return list(dict.fromkeys([rank_by, *shown] if rank_by else shown)), rank_by
