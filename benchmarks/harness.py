"""What all jobs share: cold runs of whole commands, the scores of vectors, and the table's rows."""

import functools
import gzip
import json
import os
import pathlib
import shutil
import statistics
import sys
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from vecgram.launch import local

import vecgram

ROOT = pathlib.Path(__file__).parents[1]
CANDIDATES = 30_000
TOLERANCE = 0.015
SIMILARITY = ("EN-WS-353-ALL", "EN-MEN-TR-3k", "EN-SIMLEX-999")
# Set on some machines for the sake of old OpenBLAS builds; they slow the peers' NumPy and SciPy.
_SLOW_BLAS = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")
ONE_CORE = {"preexec_fn": lambda: os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})}


class Measured(NamedTuple):
    seconds: float
    gigabytes: float
    scores: Sequence[float] = ()


def measured(label: str, finished: local.Finished, scores: Sequence[float] = ()) -> Measured:
    print(f"{label}: {finished.seconds:.1f} s", *(f"{x:.4f}" for x in scores), file=sys.stderr)
    return Measured(finished.seconds, finished.private_bytes / 1e9, scores)


def mean(runs: Sequence[Measured]) -> Measured:
    seconds, gigabytes, scores = zip(*runs, strict=True)
    means = [statistics.mean(column) for column in zip(*scores, strict=True)]
    return Measured(statistics.mean(seconds), max(gigabytes), means)


def within_tolerance(ours: Measured, peer: Measured) -> bool:
    return all(a >= b - TOLERANCE for a, b in zip(ours.scores, peer.scores, strict=True))


def rows(
    names: tuple[str, str], ours: Measured, peer: Measured | None, target: float, good: bool = True
) -> list[list[str]]:
    """Our row with its verdict, and the peer's. `good` says whether our quality is enough."""

    def cells(m: Measured) -> list[str]:
        return [f"{m.seconds:.2f}", f"{m.gigabytes:.2f}", " ".join(f"{x:.4f}" for x in m.scores)]

    if peer is None:
        return [[names[0], *cells(ours), "", f"{target}×", "no peer"]]
    ratio = peer.seconds / ours.seconds
    misses = ["speed"] * (ratio < target) + ["quality"] * (not good)
    verdict = [f"{ratio:.2f}×", f"{target}×", f"MISSED: {', '.join(misses)}" if misses else "met"]
    return [[names[0], *cells(ours), *verdict], [f"  {names[1]}", *cells(peer), "", "", ""]]


def scored_row(
    label: str, m: Measured | None, scores: list[float], target: float | None = None
) -> list[str]:
    cost = [f"{m.seconds:.2f}", f"{m.gigabytes:.2f}"] if m else ["", ""]
    verdict = (
        ["", ""]
        if target is None
        else [f"{target:.2f}", "met" if scores[0] >= target else "MISSED: quality"]
    )
    return [label, *cost, " ".join(f"{x:.2f}" for x in scores), "", *verdict]


class Bench:
    def __init__(
        self,
        data: pathlib.Path,
        scratch: pathlib.Path,
        seeds: int,
        glove: pathlib.Path | None,
        stanford: str | None,
    ):
        self.data, self.scratch, self.seeds, self.glove = data, scratch, seeds, glove
        self.stanford = stanford
        self.corpus = data / "corpora" / "english.txt.gz"
        self.questions = data / "analogy" / "questions-words.txt"
        self.workdir = scratch / "run"
        self._known: dict[str, Any] = {}

    @functools.cached_property
    def plain_corpus(self) -> pathlib.Path:
        """For the peers, and not counted in their time."""
        with gzip.open(self.corpus) as packed, (self.scratch / "corpus.txt").open("wb") as plain:
            shutil.copyfileobj(packed, plain)
        return self.scratch / "corpus.txt"

    def once(self, name: str, measure: Callable[[], Any]) -> Any:
        """For what two jobs need."""
        if name not in self._known:
            self._known[name] = measure()
        return self._known[name]

    def run(self, arguments: list[Any], cold: bool = True, **options: Any) -> local.Finished:
        if cold:
            shutil.rmtree(self.scratch / "cache", ignore_errors=True)
        env = {name: value for name, value in os.environ.items() if name not in _SLOW_BLAS}
        env["XDG_CACHE_HOME"] = str(self.scratch / "cache")
        return local.run(list(map(str, arguments)), env, **options)

    def run_peer(self, name: str, **arguments: Any) -> local.Finished:
        peers = pathlib.Path(__file__).with_name("peers.py")
        return self.run([sys.executable, "-P", peers, name, json.dumps(arguments, default=str)])

    def ours(
        self, label: str, command: str, score: Callable[[], Sequence[float]], **flags: Any
    ) -> Measured:
        """The mean over the seeds of a command that fills `workdir`."""

        def one(seed: int) -> Measured:
            shutil.rmtree(self.workdir, ignore_errors=True)
            given = {"corpus": self.corpus, "workdir": self.workdir, "seed": seed} | flags
            finished = self.run(local.command_line(command, given))
            return measured(f"{label}, seed {seed}", finished, score())

        return self.once(label, lambda: mean([one(seed) for seed in range(self.seeds)]))

    def vector_scores(self, vectors: pathlib.Path | None = None) -> list[float]:
        found = vecgram.evaluate(
            vectors or self.workdir,
            similarity=[self.data / "wordsim" / f"{name}.txt" for name in SIMILARITY],
            analogy=self.questions,
            candidates=CANDIDATES,
            resamples=0,
        )
        analogy = found["analogy"]["questions-words"]["3cosadd"]["accuracy"]
        return [analogy, *(found["similarity"][name]["spearman"] for name in SIMILARITY)]


def skipgram_vectors(b: Bench) -> pathlib.Path:
    flags = {"corpus": b.corpus, "workdir": b.scratch / "vectors"}
    b.once("skip-gram vectors", lambda: b.run(local.command_line("word2vec", flags)))
    return flags["workdir"]
