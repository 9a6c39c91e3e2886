"""What a sweep leaves in its folder: the plan, and beside each run how its last attempt ended."""

import contextlib
import json
import pathlib
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, TypeVar

from vecgram import files
from vecgram.errors import VecgramError

FORMAT = 1
T = TypeVar("T")


class Run(NamedTuple):
    """One command. Settings that agree on an early stage share its runs."""

    folder: str  # Relative to the sweep's.
    command: str
    key: str  # A hash of all that its results depend on.


class Setting(NamedTuple):
    values: dict[str, str]  # By factor. A factor that does not apply to it is left out.
    runs: dict[int, list[Run]]  # By seed: its stages, in order.


class Sweep(NamedTuple):
    factors: list[str]
    settings: list[Setting]  # In the user's order. An ablation has its base first.
    cores: int  # For each run, as are the GPUs.
    gpus: int


class Attempt(NamedTuple):
    key: str
    error: str | None  # Why it failed.
    seconds: float  # From start to end, with reading, scoring and saving.
    peak_bytes: int  # Of resident memory that no file backs.


def label(values: Mapping[str, str]) -> str:
    return ", ".join(f"{name}={value}" for name, value in values.items()) or "base"


def _read(path: pathlib.Path, make: Callable[..., T]) -> T:
    try:
        found = json.loads(path.read_text())
        if found.pop("format") == FORMAT:
            return make(**found)
    except (ValueError, KeyError, TypeError, AttributeError):
        raise VecgramError(f"{path} is damaged.") from None
    raise VecgramError(f"{path} was written by a newer vecgram.")


def write_sweep(folder: pathlib.Path, sweep: Sweep) -> None:
    settings = [
        {"values": x.values, "runs": {k: [r._asdict() for r in v] for k, v in x.runs.items()}}
        for x in sweep.settings
    ]
    record = {"format": FORMAT, **sweep._asdict(), "settings": settings}
    files.write_json(folder / "sweep.json", record)


def read_sweep(folder: pathlib.Path) -> Sweep:
    def setting(values: dict[str, str], runs: dict[str, list[Any]]) -> Setting:
        return Setting(values, {int(k): [Run(**run) for run in v] for k, v in runs.items()})

    def sweep(settings: list[Any], **rest: Any) -> Sweep:
        return Sweep(settings=[setting(**x) for x in settings], **rest)

    if not (folder / "sweep.json").is_file():
        raise VecgramError(f"{folder} is not the folder of a sweep: it has no sweep.json.")
    return _read(folder / "sweep.json", sweep)


def write_attempt(folder: pathlib.Path, attempt: Attempt) -> None:
    files.write_json(folder / "attempt.json", {"format": FORMAT, **attempt._asdict()})


def read_attempt(folder: pathlib.Path) -> Attempt | None:
    path = folder / "attempt.json"
    return _read(path, Attempt) if path.is_file() else None


def forget_failure(folder: pathlib.Path) -> None:
    """Also of a record that is damaged."""
    with contextlib.suppress(VecgramError):
        if (attempt := read_attempt(folder)) is None or attempt.error is None:
            return
    (folder / "attempt.json").unlink()


def last_attempt(sweep_folder: pathlib.Path, run: Run) -> Attempt | None:
    """None if the run is still to do: never started, stopped on the way, or since changed."""
    folder = sweep_folder / run.folder
    if (attempt := read_attempt(folder)) is None:
        return None
    whole = attempt.error is not None or (folder / "results.json").is_file()
    return attempt if attempt.key == run.key and whole else None
