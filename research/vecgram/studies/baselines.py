"""Which setting each one is compared with."""

import contextlib
from collections.abc import Mapping, Sequence

from vecgram.errors import VecgramError, did_you_mean
from vecgram.studies.record import Sweep, label

Values = Mapping[str, str]


def _meaning(value: str) -> object:
    """The same for 2 and 2.0, and for True and true."""
    with contextlib.suppress(ValueError):
        if (number := float(value)) == number:  # NaN equals nothing.
            return number
    return value.lower() if value.lower() in ("true", "false") else value


def _value(sweep: Sweep, factor: str, given: str) -> str:
    known = list(dict.fromkeys(x.values[factor] for x in sweep.settings if factor in x.values))
    if same := [x for x in known if x == given] or [
        x for x in known if _meaning(x) == _meaning(given)
    ]:
        return same[0]
    listed = ", ".join(map(repr, known[:20])) + (" and more" if len(known) > 20 else "")
    hint = " Repeat the flag for each factor." if "," in given and "=" in given else ""
    raise VecgramError(f"--baseline: {factor} is never {given!r}; it is {listed}.{hint}")


def named(sweep: Sweep, flags: Sequence[object]) -> dict[str, str]:
    """The factors' values, spelt as in the sweep, that FACTOR=VALUE flags name."""
    values: dict[str, str] = {}
    for flag in flags:
        if not isinstance(flag, str) or "=" not in flag:
            raise VecgramError(f"--baseline must be FACTOR=VALUE, such as window=2, not {flag!r}.")
        factor, given = flag.split("=", 1)
        if factor not in sweep.factors:
            raise VecgramError(
                f"--baseline: {factor!r} is not a factor; the sweep varies "
                f"{', '.join(sweep.factors) or 'only the seed'}."
                + did_you_mean(factor, sweep.factors)
            )
        value = _value(sweep, factor, given)
        if values.setdefault(factor, value) != value:
            raise VecgramError(f"--baseline gives {factor} two values.")
    return values


def _counterpart(values: Values, candidates: Mapping[int, Values], baseline: Values) -> int | None:
    """The one that agrees in all else. A factor that only one of the two has cannot disagree."""
    wanted = {**values, **baseline}
    agreeing = [i for i, x in candidates.items() if all(wanted.get(k, x[k]) == x[k] for k in x)]
    return min(agreeing, key=lambda i: len(wanted.keys() ^ candidates[i].keys()), default=None)


def assign(sweep: Sweep, baseline: Values) -> list[int | None]:
    """For each setting, the index of its baseline, which is its own if it is one."""
    settings = [x.values for x in sweep.settings]
    if not baseline:
        return [0] * len(settings)
    candidates = {i: x for i, x in enumerate(settings) if baseline.items() <= x.items()}
    if not candidates:
        raise VecgramError(f"--baseline: no setting has {label(baseline)}.")
    if len(candidates) == 1:
        return [*candidates] * len(settings)
    return [
        i if i in candidates else _counterpart(x, candidates, baseline)
        for i, x in enumerate(settings)
    ]
