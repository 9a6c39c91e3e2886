"""From --variant, --grid, --ablate and --random to the settings that a sweep tries."""

import itertools
import math
import random
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from vecgram.errors import VecgramError
from vecgram.settings import CODE, Spec, checked

from .settings import MAX_RUNS, SweepSettings
from .stages import Stage, as_text, locate

BASE = "default"  # As a value: the base recipe's own.
VARIANT = "variant"
_RANGE = re.compile(r"(log:)?([-+.\de]+?)\.\.([-+.\de]+)", re.IGNORECASE)

Point = dict[str, str]  # A value for each factor.


class Variant(NamedTuple):
    command: str | None
    arguments: list[str]


def _listed(flag: str, given: Sequence[Any]) -> dict[str, list[str]]:
    """Each factor's values as typed. Only `\\,` is special: it is a comma within a value."""
    found: dict[str, list[str]] = {}
    for item in given:
        if isinstance(item, Mapping):
            for name, held in item.items():
                values = held if isinstance(held, list | tuple | range) else [held]
                found.setdefault(name, []).extend(BASE if x is None else as_text(x) for x in values)
            continue
        name, equals, text = as_text(item).partition("=")
        if not equals:
            raise VecgramError(f"Write --{flag}=NAME=A,B and not --{flag}={item}.")
        values = [x.replace("\\,", ",") for x in re.split(r"(?<!\\),", text)]
        found.setdefault(name.strip().lstrip("-"), []).extend(values)
    for name, values in found.items():
        if not values or not all(map(str.strip, values)):
            raise VecgramError(f"--{flag} has an empty value for {name}.")
    return found


def variants(s: SweepSettings) -> dict[str, Variant]:
    found = {}
    for text in map(as_text, s.variant):
        label, colon, rest = (part.strip() for part in text.partition(":"))
        if not (label and colon) or " --" in f" {label}":
            raise VecgramError(f"Write --variant='LABEL: COMMAND --flag=value', not {text!r}.")
        if label in found:
            raise VecgramError(f"Two variants are called {label!r}.")
        try:
            words = shlex.split(rest)
        except ValueError as error:
            raise VecgramError(f"In --variant={text!r}: {error}.") from None
        command = words.pop(0) if words and not words[0].startswith("-") else None
        found[label] = Variant(command, words)
    return found


def first_commands(s: SweepSettings) -> list[str]:
    """All that the first stage may run."""
    named = [s.command, *(variant.command for variant in variants(s).values())]
    for flag in ("grid", "ablate", "random"):
        named += map(str.strip, _listed(flag, getattr(s, flag)).get("command", []))
    if not (commands := [name for name in dict.fromkeys(named) if name not in (None, BASE)]):
        raise VecgramError("--command is required.")
    return list(map(str, commands))


def _tidied(flag: str, spec: Spec, values: Sequence[str]) -> list[str]:
    """Space around a number or a choice means nothing; around a path, it may."""
    free = spec.kind in (object, tuple, CODE, str) and not spec.choices and flag != "command"
    return list(dict.fromkeys(values if free else map(str.strip, values)))


def _draw(flag: str, spec: Spec, values: Sequence[str], u: float) -> str:
    """The value at quantile u. Real numbers keep three digits more than the range needs."""
    span = _RANGE.fullmatch(values[0]) if len(values) == 1 and spec.kind in (int, float) else None
    if not span:
        return values[int(u * len(values))]
    try:
        low, high = (checked(flag, spec.kind(end), spec) for end in span.group(2, 3))
    except ValueError as error:
        raise VecgramError(f"In --random={flag}={values[0]}: {error}") from None
    if not low < high or (span[1] and low <= 0):
        need = "0 < LOW < HIGH" if span[1] else "LOW < HIGH"
        raise VecgramError(f"--random={flag}={values[0]} needs {need}.")
    top = high + (spec.kind is int)
    x = low * (top / low) ** u if span[1] else low + u * (top - low)
    if spec.kind is int:
        return str(min(high, math.floor(x)))
    digits = 3 + max(0, int(math.log10(max(-low, high) / (high - low))))
    return str(min(high, max(low, float(f"{x:.{digits}g}"))))


def _trials(s: SweepSettings, stages: Sequence[Stage], ranges: Mapping[str, Any]) -> list[Point]:
    """A draw depends on its trial and factor alone, so more trials extend the same search."""

    def value(name: str, trial: int) -> str:
        u = random.Random(f"{s.search_seed} {name} {trial}").random()
        return _draw(*locate(stages, name)[1:], ranges[name], u)

    return [{name: value(name, i) for name in ranges} for i in range(s.trials if ranges else 1)]


def undrawn(s: SweepSettings) -> Iterator[Point]:
    """The values that --random lists, to be checked whether or not a trial has them."""
    for name, values in _listed("random", s.random).items():
        yield from ({name: value} for value in values if len(values) > 1)


def points(s: SweepSettings, stages: Sequence[Stage]) -> list[Point]:
    """Variants × the grid × (the base, then each ablation) × the trials."""
    grid, ablated, ranges = (
        {
            name: _tidied(*locate(stages, name)[1:], values)
            for name, values in _listed(flag, getattr(s, flag)).items()
        }
        for flag in ("grid", "ablate", "random")
    )
    places = [locate(stages, name)[:2] for name in (*grid, *ablated, *ranges)]
    if twice := [place[1] for place in places if places.count(place) > 1]:
        raise VecgramError(f"--{twice[0]} is varied in two ways.")
    grid = ({VARIANT: list(variants(s))} if s.variant else {}) | grid
    base = dict.fromkeys(ablated, BASE)
    axes = [[{name: value} for value in values] for name, values in grid.items()]
    axes.append([base, *(base | {name: x} for name, values in ablated.items() for x in values)])
    axes.append(_trials(s, stages, ranges))
    if (runs := math.prod(map(len, axes)) * s.seeds * len(stages)) > MAX_RUNS:
        raise VecgramError(f"This sweep has {runs:,} runs, and the limit is {MAX_RUNS:,}.")
    return [
        {name: value for part in parts for name, value in part.items()}
        for parts in itertools.product(*axes)
    ]
