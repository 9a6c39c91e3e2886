"""From a sweep's settings to its runs, each checked, and each in a folder named by what it is."""

import hashlib
import json
import pathlib
import re
from typing import Any, NamedTuple

from vecgram import flags
from vecgram.errors import VecgramError, log
from vecgram.settings import Spec, specs
from vecgram.studies import record

from . import factors
from .commands import settings_of
from .factors import BASE, VARIANT, Point
from .inputs import Inputs, Stamps
from .settings import SweepSettings
from .stages import SKIPPED, as_text, flag_name, locate, read_stages, routed

# Changing these calls for no work on a finished run.
_UNSEEN = ("progress", "checkpoint_seconds", "checkpoint_epochs", "memory")
_OWN = ("seed", "workdir")  # Of one run, and not of its setting.
_REFUSED = {
    "coordinator": "each run stays on one host",
    "stop_after": "it compares finished runs, so use --epochs",
}


class Job(NamedTuple):
    run: record.Run
    values: dict[str, Any]  # The command's settings.
    label: str
    after: record.Run | None  # The run whose vectors it needs.
    stamps: Stamps  # Of the files that its key was made from.


class _Step(NamedTuple):
    """One stage of one setting, for any seed."""

    command: str
    values: dict[str, Any]
    point: Point  # The factors that apply to it, or to a stage before it.
    trained: str  # A hash of what decides the model.
    scored: str  # And of what decides its results.
    stamps: Stamps


def _hash(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:12]


def _slug(command: str, point: Point) -> str:
    parts = [
        f"{name}={value.rpartition('/')[2]}" if name != VARIANT else value
        for name, value in point.items()
        if name != "command"
    ]
    return re.sub(r"[^\w.=-]+", "_", "-".join([command, *parts]), flags=re.ASCII)[:80]


class Planner:
    def __init__(self, s: SweepSettings, folder: pathlib.Path):
        self.s, self.folder, self.inputs = s, folder, Inputs()
        self.variants = factors.variants(s)
        self.stages = read_stages(factors.first_commands(s), s.flags)
        self.points = factors.points(s, self.stages)
        self.optional = {name for x in self.points for name in x if x[name] == BASE}
        bases = [flags.given(stage.known, stage.arguments) for stage in self.stages]
        first = next((base["seed"] for base in bases if "seed" in base), 0)
        self.seeds = range(first, first + s.seeds)
        # A setting keeps its folder when other factors join it, and change its label.
        self.names = {x.name.rpartition("-")[2]: x.name for x in folder.glob("runs/*")}

    def _command(self, point: Point) -> str:
        own = self.variants[point[VARIANT]].command if VARIANT in point else None
        if own and "command" in point:
            raise VecgramError("Vary the command by --variant or as a factor, not by both.")
        varied = point.get("command", BASE)
        if (command := own or (self.s.command if varied == BASE else varied)) is None:
            raise VecgramError("--command is required.")
        return command

    def _chosen(self, i: int, own: dict[str, Spec], point: Point) -> tuple[list[str], Point]:
        """The arguments that `point` adds to stage i, and the flag of each factor that applies."""
        variant = self.variants.get(point.get(VARIANT, ""))
        routes = [routed(self.stages, x) for x in variant.arguments] if variant else []
        bundled = [argument for at, argument in routes if at == i]
        flags.given(own, bundled)  # A variant's flags must all be its command's.
        places = {name: locate(self.stages, name)[:2] for name in point if name != VARIANT}
        known = (*own, "flagfile")
        mine = {name: flag for name, (at, flag) in places.items() if at == i and flag in known}
        named = {flag_name(argument) for argument in bundled} - {"flagfile"}
        if lost := [x for name, x in mine.items() if x in named and name not in self.optional]:
            raise VecgramError(f"--{lost[0]} is varied in two ways: a variant sets it too.")
        varied = [f"--{flag}={point[name]}" for name, flag in mine.items() if point[name] != BASE]
        # Later flags win, and a recipe must not undo what the label says.
        return sorted(bundled + varied, key=lambda x: flag_name(x) != "flagfile"), mine

    def _labels(self, point: Point, mine: Point, s: Any) -> Point:
        labels = {name: point[name] for name in (VARIANT, "command") if name in point}
        if labels.get("command") == BASE:
            labels["command"] = str(self.s.command)
        for name, flag in mine.items():
            value = getattr(s, flag, None) if point[name] == BASE else point[name]
            labels[name] = as_text(value) if isinstance(value, str | int | float) else BASE
        return labels

    def _step(self, i: int, command: str, point: Point, before: _Step | None) -> _Step:
        own, stage = specs(settings_of(command)), self.stages[i]
        chosen, mine = self._chosen(i, own, point)
        given = flags.given(stage.known | own, stage.arguments + chosen)
        given = {"checkpoint_epochs": False} | given | {"workdir": ".", "seed": self.seeds[-1]}
        values: dict[str, Any] = {name: value for name, value in given.items() if name in own}
        if before and "vectors" in values:
            raise VecgramError("A later stage gets its --vectors from the stage before.")
        if refused := [name for name in _REFUSED if name in values]:
            raise VecgramError(f"A sweep takes no --{refused[0]}: {_REFUSED[refused[0]]}.")
        later = {"vectors": before.trained} if before else {}
        s = flags.build(settings_of(command), values | later)
        found, stamps = self.inputs.described(s, frozenset([*later, "workdir"]))
        found = {name: x for name, x in found.items() if x is not None and name not in _OWN}
        varied = {*mine.values(), *map(flag_name, chosen)}
        trained = {name: x for name, x in found.items() if own[name].trains or name in varied}
        scored = {name: x for name, x in found.items() if name not in _UNSEEN}
        labels = (before.point if before else {}) | self._labels(point, mine, s)
        hashes = _hash(command, trained), _hash(command, trained, scored)
        return _Step(command, values, labels, *hashes, stamps)

    def steps(self, point: Point) -> list[_Step]:
        steps: list[_Step] = []
        try:
            for i, stage in enumerate(self.stages):
                if (command := stage.name or self._command(point)) != SKIPPED:
                    steps.append(self._step(i, command, point, steps[-1] if steps else None))
                else:
                    self._chosen(i, {}, point)
        except VecgramError as error:
            where = f"With {record.label(point)}: " if point else ""
            raise VecgramError(f"{where}{error}") from None
        return steps

    def jobs(self, steps: list[_Step], seed: int) -> list[Job]:
        jobs: list[Job] = []
        for step in steps:
            slug = f"{_slug(step.command, step.point)}-{step.trained}"
            place = f"runs/{self.names.setdefault(step.trained, slug)}/seed-{seed}"
            folder, own = self.folder / place, specs(settings_of(step.command))
            values = step.values | {"seed": seed, "workdir": str(folder)}
            for name in (name for name in values if own[name].writes):
                values[name] = str(folder / pathlib.Path(step.values[name]).name)
            after = jobs[-1].run if jobs else None
            values |= {"vectors": str(self.folder / after.folder)} if after else {}
            shown = {name: x for name, x in step.point.items() if name != "command"}
            label = f"{step.command}, {record.label(shown | {'seed': str(seed)})}"
            jobs.append(
                Job(record.Run(place, step.command, step.scored), values, label, after, step.stamps)
            )
        return jobs


def plan(
    s: SweepSettings, folder: pathlib.Path
) -> tuple[list[str], list[record.Setting], list[Job]]:
    """The factors, the settings, and the distinct runs. Nothing is written."""
    planner = Planner(s, folder)
    points = planner.points
    settings: dict[str, record.Setting] = {}
    jobs: dict[str, Job] = {}
    for point in points:
        steps = planner.steps(point)
        values = {name: steps[-1].point[name] for name in point if name in steps[-1].point}
        chains = {seed: planner.jobs(steps, seed) for seed in planner.seeds}
        runs = {seed: [job.run for job in chain] for seed, chain in chains.items()}
        kept = settings.setdefault(steps[-1].trained, record.Setting(values, runs))
        if kept.values != values:
            log.warning(f"{record.label(values)} is the same as {record.label(kept.values)}.")
        for job in (job for chain in chains.values() for job in chain):
            jobs.setdefault(job.run.folder, job)
    for change in factors.undrawn(s):
        planner.steps(points[0] | change)
    return list(points[0]), list(settings.values()), list(jobs.values())
