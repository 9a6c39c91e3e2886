"""What a report finds, as plain data. Every format is written from this alone."""

from typing import TypedDict


class Estimate(TypedDict):
    mean: float
    interval: list[float] | None  # None where nothing varies, which is not certainty.
    seeds: list[int]
    items: str  # "paired" if all the runs had the same test items; else "unpaired" or "none".


class Difference(Estimate):
    p: float | None  # Corrected for the number of comparisons, as is the interval.
    uncorrected: list[float] | None  # The interval if this were the only comparison.
    verdict: str  # "better", "worse", "unclear", or "untested" if there is no interval.


class Result(Estimate):
    values: list[float]  # By seed, as are the curves.
    curves: list[list[tuple[float, float]]]  # (epoch, value)
    difference: Difference | None


class Row(TypedDict):
    """A setting."""

    number: int  # From 1, in the sweep's order.
    label: str
    values: dict[str, str]
    baseline: int | None  # The number of the setting that it is compared with; a baseline's own.
    rank: int | None
    planned: int  # Seeds.
    finished: int
    seconds: float | None  # The mean over the seeds.
    peak_bytes: int | None  # The largest.
    scores: dict[str, Result]  # Those that it has.
    losses: dict[str, list[list[tuple[float, float]]]]  # Curves, by name and then by seed.


class Problem(TypedDict):
    setting: int
    seed: int
    folder: str
    state: str  # "missing", "failed" or "damaged".
    cause: str


class Report(TypedDict):
    name: str
    factors: list[str]
    scores: dict[str, str]  # Whether "higher" or "lower" is better.
    rank_by: str | None
    comparisons: dict[str, int]  # By score: the number that its differences are corrected for.
    settings: list[Row]  # By rank, then in the sweep's order.
    problems: list[Problem]
    notes: list[str]
