"""A report's tables as cells of text, which each format then escapes and lays out."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from vecgram.studies.findings import Estimate, Report, Row
from vecgram.studies.notes import count

NOTHING = "–"


class Cell(NamedTuple):
    text: str
    order: float | str | None = None  # What it sorts by. None goes last.
    style: str = ""  # A verdict, or "incomplete".


class Table(NamedTuple):
    title: str
    header: list[str]
    rows: list[list[Cell]]
    left: int  # How many columns are text, and so go to the left.


def headline(report: Report) -> str:
    rows = report["settings"]
    finished, planned = sum(x["finished"] for x in rows), sum(x["planned"] for x in rows)
    return f"{count(len(rows), 'setting')}, {finished:,} of {count(planned, 'run')} finished"


def number_format(report: Report, name: str) -> str:
    """One for a whole column: two digits of its narrowest interval, and three to six in all."""
    results = [row["scores"][name] for row in report["settings"] if name in row["scores"]]
    largest = max((abs(x["mean"]) for x in results), default=0) or 1
    if not 1e-4 <= largest < 1e12:
        return ".2e"
    margins = [margin for x in results if (margin := _margin(x))]
    whole = math.floor(math.log10(largest)) + 1
    wanted = 1 - math.floor(math.log10(min(margins))) if margins else 4 - whole
    return f",.{max(0, 3 - whole, min(wanted, 6 - max(whole, 1)))}f"


def _margin(x: Estimate) -> float | None:
    return x["interval"][1] - x["mean"] if x["interval"] else None


def _estimate(x: Estimate, form: str, sign: str = "") -> str:
    text = f"{x['mean']:{sign}{form}}"
    if (margin := _margin(x)) is None:
        return text
    shown = f"{margin:{form}}"
    return f"{text} ± {shown if shown.strip('0.') else f'{margin:.0e}'}"  # Never ± 0.000.


def duration(seconds: float) -> str:
    for unit, size, start in (("h", 3600, 7200), ("min", 60, 300)):
        if seconds >= start:
            return f"{seconds / size:,.1f} {unit}"
    return f"{seconds:.3g} s"


def _runs(have: int, planned: int) -> Cell:
    text = f"{have} of {planned}"
    return Cell(text, have) if have == planned else Cell(f"(!) {text}", have, "incomplete")


def _names(row: Row, factors: Sequence[str]) -> list[Cell]:
    values = (row["values"].get(factor) for factor in factors)
    named = [Cell(NOTHING) if x is None else Cell(x, x) for x in values]
    return [Cell(f"#{row['number']}", row["number"]), *named]


def _mean(row: Row, name: str, form: str, counted: bool) -> Cell:
    """`counted` if the table says elsewhere how many runs have this score."""
    if not (x := row["scores"].get(name)):
        return Cell(NOTHING)
    runs = _runs(len(x["seeds"]), row["planned"])
    mark = f" {runs.text}" if runs.style and not counted else ""
    return Cell(_estimate(x, form) + mark, x["mean"], runs.style)


def _costs(row: Row) -> list[Cell]:
    seconds, peak = row["seconds"], row["peak_bytes"]
    return [
        Cell(NOTHING) if seconds is None else Cell(duration(seconds), seconds),
        Cell(f"{peak / 1e6:,.0f} MB", peak) if peak else Cell(NOTHING),
    ]


def overview(report: Report, names: Sequence[str]) -> Table:
    """Every setting with its rank, runs and cost, and its means of the scores in `names`."""
    factors, rank_by = report["factors"], report["rank_by"]
    forms = {name: number_format(report, name) for name in names}

    def cells(row: Row) -> list[Cell]:
        rank = [Cell(str(row["rank"] or NOTHING), row["rank"])] if rank_by else []
        means = [_mean(row, name, form, False) for name, form in forms.items()]
        runs = _runs(row["finished"], row["planned"])
        return [*_names(row, factors), *rank, runs, *means, *_costs(row)]

    scores = [name + " (ranks)" * (name == rank_by) for name in names]
    header = ["setting", *factors, *["rank"] * bool(rank_by), "runs", *scores, "time", "memory"]
    title = f"Settings, ranked by {rank_by}" if rank_by else "Settings"
    return Table(title, header, [cells(row) for row in report["settings"]], 1 + len(factors))


def _comparison(row: Row, name: str, form: str) -> list[Cell]:
    base, result = row["baseline"], row["scores"].get(name)
    if base == row["number"]:
        return [Cell("")] * 3 + [Cell("baseline", "baseline")]
    against = Cell(f"#{base}" if base else NOTHING, base)
    if not (x := result and result["difference"]):
        return [against, *[Cell(NOTHING)] * 3]
    if len(x["seeds"]) < row["planned"]:
        against = Cell(f"#{base} (!) {count(len(x['seeds']), 'seed')}", base, "incomplete")
    p = NOTHING if x["p"] is None else "<0.001" if x["p"] < 0.001 else f"{x['p']:.3f}"
    return [
        against,
        Cell(_estimate(x, form, "+"), x["mean"], x["verdict"]),
        Cell(p, x["p"]),
        Cell(x["verdict"], x["verdict"], x["verdict"]),
    ]


def score_table(report: Report, name: str, factors: Sequence[str]) -> Table:
    form, compared = number_format(report, name), len(report["settings"]) > 1

    def cells(row: Row) -> list[Cell]:
        have = len(row["scores"][name]["seeds"]) if name in row["scores"] else 0
        own = [*_names(row, factors), _runs(have, row["planned"]), _mean(row, name, form, True)]
        return own + _comparison(row, name, form) if compared else own

    header = ["setting", *factors, "runs", "mean"]
    header += ["against", "difference", "p", "verdict"] if compared else []
    ranks = "; it ranks the settings" if name == report["rank_by"] else ""
    title = f"{name} ({report['scores'][name]} is better{ranks})"
    return Table(title, header, [cells(row) for row in report["settings"]], 1 + len(factors))


def score_tables(report: Report, longest_name: float = math.inf) -> list[Table]:
    """Settings go by their numbers alone if their values need more than `longest_name` columns."""
    rows, factors = report["settings"], report["factors"]
    needed = sum(2 + max(len(x), *(len(row["values"].get(x, "")) for row in rows)) for x in factors)
    shown = factors if needed <= longest_name else []
    return [score_table(report, name, shown) for name in report["scores"]]


def problems(report: Report) -> list[str]:
    """A sentence for each setting and cause."""
    labels = {row["number"]: row["label"] for row in report["settings"]}
    groups: dict[tuple[int, str, str], list[tuple[int, str]]] = {}
    for x in report["problems"]:
        groups.setdefault((x["setting"], x["state"], x["cause"]), []).append(
            (x["seed"], x["folder"])
        )
    return [
        f"#{number} {labels[number]}, seed{'s' * (len(runs) > 1)} "
        f"{', '.join(str(seed) for seed, _ in runs)}: {state}"
        f"{f' in {runs[0][1]}' * (state == 'failed')}. {cause}"
        for (number, state, cause), runs in groups.items()
    ]


def lists(report: Report) -> dict[str, list[str]]:
    """The sentences that go with the tables, by heading."""
    found = {"Runs without results": problems(report), "Notes": report["notes"]}
    return {title: lines for title, lines in found.items() if lines}
