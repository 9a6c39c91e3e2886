"""From each setting's scores by seed to its mean, and to its difference from its baseline."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from vecgram.studies import inference
from vecgram.studies.bootstrap import Resampled
from vecgram.studies.findings import Difference, Estimate


class Measure(NamedTuple):
    """One run's score."""

    value: float
    resampled: Resampled | None = None
    scale: object = None


class Evidence(NamedTuple):
    """An estimate that still lacks its level."""

    mean: float
    errors: list[inference.Error]
    seeds: list[int]
    items: str


BySeed = Mapping[int, Measure]


def _sample(measures: Sequence[Measure]) -> inference.Sample:
    values = np.array([x.value for x in measures], float)
    resampled = [x.resampled for x in measures if x.resampled]
    if len(resampled) < len(measures):
        return inference.Sample(values)
    deviations = np.array([x.deviations for x in resampled])
    return inference.Sample(values, deviations, min(x.counted for x in resampled))


def evidence(own: BySeed, baseline: BySeed | None = None) -> Evidence | None:
    """For the mean of `own`, or of own − baseline over the seeds that both have."""
    sides = [own] if baseline is None else [own, baseline]
    if not (seeds := [seed for seed in own if seed in sides[-1]]):
        return None
    if any(own[seed].scale != sides[-1][seed].scale for seed in seeds):
        return None
    first, *other = (_sample([side[seed] for seed in seeds]) for side in sides)
    sample = first.minus(*other) if other else first
    keys = {x.key for side in sides for seed in seeds if (x := side[seed].resampled)}
    items = "none" if sample.deviations is None else "paired" if len(keys) == 1 else "unpaired"
    return Evidence(float(sample.values.mean()), inference.errors(sample), seeds, items)


def estimate(x: Evidence, comparisons: int = 1) -> Estimate:
    margin = inference.margin(x.errors, comparisons)
    interval = None if margin is None else [x.mean - margin, x.mean + margin]
    return Estimate(mean=x.mean, interval=interval, seeds=x.seeds, items=x.items)


def difference(x: Evidence, comparisons: int, better: str) -> Difference:
    p = inference.p_value(x.mean, x.errors, comparisons)
    direction = "better" if (x.mean > 0) == (better == "higher") else "worse"
    verdict = "untested" if p is None else direction if p < inference.ALPHA else "unclear"
    alone = estimate(x)["interval"]
    return {**estimate(x, comparisons), "p": p, "uncorrected": alone, "verdict": verdict}


def differences(
    found: Mapping[str, Sequence[Evidence | None]], better: Mapping[str, str], family: str
) -> tuple[dict[str, list[Difference | None]], dict[str, int]]:
    """By score: each setting's corrected difference, and how many tests it is corrected for."""
    counts = {name: sum(bool(x and x.errors) for x in column) for name, column in found.items()}
    if family == "report":
        counts = dict.fromkeys(counts, sum(counts.values()))
    return {
        name: [difference(x, counts[name] or 1, better[name]) if x else None for x in column]
        for name, column in found.items()
    }, counts
