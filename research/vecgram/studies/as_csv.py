"""A report as CSV: a line for each setting and score, at full precision."""

import csv
import io
from collections.abc import Mapping
from typing import Any

from vecgram.reports.tables import inert
from vecgram.studies.findings import Report, Row

_SETTING = ("rank", "planned", "finished", "seconds", "peak_bytes", "baseline")
_ESTIMATE = ("mean", "low", "high", "seeds", "items")
_COLUMNS = (
    *_SETTING,
    "score",
    *_ESTIMATE,
    *(f"difference_{name}" for name in _ESTIMATE),
    "p",
    "verdict",
    "problems",
)


def _estimate(x: Mapping[str, Any] | None) -> list[Any]:
    if not x:
        return [None, None, None, 0, None]
    return [x["mean"], *(x["interval"] or (None, None)), len(x["seeds"]), x["items"]]


def _figures(row: Row, name: str) -> list[Any]:
    result = row["scores"].get(name)
    difference = result["difference"] if result else None
    test = [difference["p"], difference["verdict"]] if difference else [None, None]
    return [name, *_estimate(result), *_estimate(difference), *test]


def comma_separated(report: Report) -> str:
    factors, own = report["factors"], ("setting", "label", *_COLUMNS)
    lines = [[*own[:2], *(f"factor_{x}" if x in own else x for x in factors), *_COLUMNS]]
    for row in report["settings"]:
        start: list[Any] = [row["number"], row["label"], *map(row["values"].get, factors)]
        start += map(row.get, _SETTING)
        problems = " ".join(
            f"Seed {x['seed']}: {x['state']}. {x['cause']}"
            for x in report["problems"]
            if x["setting"] == row["number"]
        )
        lines += [[*start, *_figures(row, name), problems] for name in report["scores"] or [""]]
    csv.writer(text := io.StringIO()).writerows(map(inert, line) for line in lines)
    return text.getvalue()
