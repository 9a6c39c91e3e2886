"""Times whole commands beside gensim and fastText, scores the vectors, and prints the tables.

`make benchmark` installs the peers and runs this. docs/results.md states the method.
"""

import functools
import gzip
import json
import os
import pathlib
import shutil
import statistics
import sys
import tempfile
from typing import Any, NamedTuple

from vecgram.experiments import script
from vecgram.launch import local

import vecgram
from vecgram.reports.tables import table
from vecgram.settings import Settings, setting
from vecgram.training.compiler import cores

ROOT = pathlib.Path(__file__).parents[1]
CANDIDATES = 30_000
TOLERANCE = 0.015
SIMILARITY = {"WS-353": "EN-WS-353-ALL", "MEN": "EN-MEN-TR-3k", "SimLex": "EN-SIMLEX-999"}
# Set on some machines for the sake of old OpenBLAS builds; they slow the peers' NumPy and SciPy.
_SLOW_BLAS = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")


class Job(NamedTuple):
    flags: dict[str, Any]
    peer: str  # A function in peers.py, or another job.
    peer_settings: dict[str, Any]
    target: float


# The peers' other defaults are the standard settings. Their rates equal ours, but for CBOW with
# negative sampling; docs/results.md says how they were chosen.
_TREE = {"hs": 1, "negative": 0}
JOBS = {
    "skipgram": Job({}, "gensim_train", {"sg": 1, "alpha": 0.05}, 8),
    "margin": Job({"objective": f"{ROOT}/examples/margin_loss.py:margin"}, "skipgram", {}, 0.8),
    "cbow": Job({"model": "cbow"}, "gensim_train", {"alpha": 0.05}, 2.5),
    "skipgram-hs": Job(
        {"objective": "hierarchical"}, "gensim_train", {"sg": 1, "alpha": 0.025, **_TREE}, 2
    ),
    "cbow-hs": Job(
        {"model": "cbow", "objective": "hierarchical"}, "gensim_train", {"alpha": 0.05, **_TREE}, 2
    ),
    "subwords": Job({"subwords": True, "epochs": 1}, "fasttext_train", {"epoch": 1, "t": 1e-3}, 4),
}


class BenchmarkSettings(Settings):
    data: str = setting(
        str(ROOT.parent / "shared" / "data"), "The folder with corpora/, wordsim/ and analogy/."
    )
    job: Any = setting((), f"Run only this. Repeatable. One of: {', '.join(JOBS)}, files.")
    seeds: int = setting(3, "Our runs of each job.", low=1)


class Measured(NamedTuple):
    seconds: float
    gigabytes: float
    scores: list[float]


class Bench:
    def __init__(self, s: BenchmarkSettings, scratch: pathlib.Path):
        self.data, self.seeds, self.scratch = pathlib.Path(s.data), s.seeds, scratch
        self.corpus = self.data / "corpora" / "english.txt.gz"
        self.questions = self.data / "analogy" / "questions-words.txt"
        self.vectors = scratch / "run" / "vectors.bin"
        self.ours = functools.cache(self._ours)
        with gzip.open(self.corpus) as packed, (scratch / "corpus.txt").open("wb") as plain:
            shutil.copyfileobj(packed, plain)  # For the peers, and not counted in their time.

    def run(self, arguments: list[str]) -> local.Finished:
        shutil.rmtree(self.scratch / "cache", ignore_errors=True)
        env = {name: value for name, value in os.environ.items() if name not in _SLOW_BLAS}
        return local.run(arguments, env | {"XDG_CACHE_HOME": str(self.scratch / "cache")})

    def run_peer(self, name: str, **arguments: Any) -> local.Finished:
        peers = str(pathlib.Path(__file__).with_name("peers.py"))
        return self.run([sys.executable, peers, name, json.dumps(arguments, default=str)])

    def measure(self, label: str, finished: local.Finished, vectors: pathlib.Path) -> Measured:
        pairs = [self.data / "wordsim" / f"{name}.txt" for name in SIMILARITY.values()]
        found = vecgram.evaluate(
            vectors, similarity=pairs, analogy=self.questions, candidates=CANDIDATES, resamples=0
        )
        scores = [found["analogy"]["questions-words"]["3cosadd"]["accuracy"]]
        scores += [found["similarity"][name]["spearman"] for name in SIMILARITY.values()]
        print(f"{label}: {finished.seconds:.1f} s,", *(f"{x:.3f}" for x in scores), file=sys.stderr)
        return Measured(finished.seconds, finished.private_bytes / 1e9, scores)

    def _ours(self, name: str) -> Measured:
        runs = []
        for seed in range(self.seeds):
            shutil.rmtree(self.vectors.parent, ignore_errors=True)
            flags = {"corpus": self.corpus, "workdir": self.vectors.parent, "seed": seed}
            finished = self.run(local.command_line("word2vec", flags | JOBS[name].flags))
            runs.append(self.measure(f"{name}, seed {seed}", finished, self.vectors))
        seconds, gigabytes, scores = zip(*runs, strict=True)
        means = [statistics.mean(column) for column in zip(*scores, strict=True)]
        return Measured(statistics.mean(seconds), max(gigabytes), means)

    def training_rows(self, name: str) -> list[list[str]]:
        job, ours = JOBS[name], self.ours(name)
        if job.peer in JOBS:
            peer, good = self.ours(job.peer), True  # Another objective: only speed compares.
        else:
            threads = {"workers" if job.peer == "gensim_train" else "thread": cores()}
            paths = {"corpus": self.scratch / "corpus.txt", "output": self.scratch / "peer.bin"}
            finished = self.run_peer(job.peer, **paths, **threads, **job.peer_settings)
            peer = self.measure(f"{name}, peer", finished, paths["output"])
            good = all(a >= b - TOLERANCE for a, b in zip(ours.scores, peer.scores, strict=True))

        def cells(m: Measured) -> list[str]:
            return [f"{m.seconds:.1f}", f"{m.gigabytes:.2f}", *(f"{x:.3f}" for x in m.scores)]

        verdict = _verdict(peer.seconds / ours.seconds, job.target, good)
        label = job.peer.removesuffix("_train")
        return [[name, *cells(ours), *verdict], [f"  {label}", *cells(peer), "", "", ""]]

    def file_rows(self) -> list[list[str]]:
        if not self.vectors.exists():
            vecgram.word2vec(self.corpus, workdir=self.vectors.parent, epochs=1)
        text, results = self.scratch / "vectors.txt", self.scratch / "results.json"
        vecgram.convert(self.vectors, output=text)
        flags = {"vectors": self.vectors, "candidates": CANDIDATES}
        scoring = local.command_line(
            "evaluate", flags | {"analogy": self.questions, "results": results}
        )
        loading = "import sys, vecgram; vecgram.load_vectors(sys.argv[1])"
        ours = [self.run(scoring), self.run([sys.executable, "-c", loading, str(text)])]
        peers = [
            self.run_peer("gensim_analogies", questions=self.questions, **flags),
            self.run_peer("gensim_load", vectors=text),
        ]
        accuracy = json.loads(results.read_text())["analogy"]["questions-words"]["3cosadd"][
            "accuracy"
        ]
        same = abs(accuracy - float(peers[0].output.split()[-1])) < 2e-4  # Near ties may differ.
        jobs = [("analogy scoring", 3, same), ("loading text vectors", 2, True)]
        return [
            [name, f"{a.seconds:.2f}", f"{b.seconds:.2f}", *_verdict(b.seconds / a.seconds, *goal)]
            for (name, *goal), a, b in zip(jobs, ours, peers, strict=True)
        ]


def _verdict(ratio: float, target: float, good: bool) -> list[str]:
    misses = ["speed"] * (ratio < target) + ["quality"] * (not good)
    return [f"{ratio:.2f}×", f"{target}×", f"MISSED: {', '.join(misses)}" if misses else "met"]


def main(s: BenchmarkSettings) -> None:
    jobs = s.job or (*JOBS, "files")
    if unknown := set(jobs) - {*JOBS, "files"}:
        raise vecgram.VecgramError(f"No such job: {', '.join(unknown)}.")
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(s, pathlib.Path(scratch))
        rows = [row for name in jobs if name in JOBS for row in bench.training_rows(name)]
        header = ["job", "seconds", "GB", "analogy", *SIMILARITY, "speed", "target", ""]
        tables = [[header, *rows]] if rows else []
        if "files" in jobs:
            tables.append([["job", "seconds", "gensim", "speed", "target", ""], *bench.file_rows()])
    print(*map(table, tables), sep="\n\n")


if __name__ == "__main__":
    script.run(BenchmarkSettings, main)
