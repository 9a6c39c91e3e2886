"""Counting and GloVe beside Stanford's C tools, and the SVD beside scikit-learn's."""

import json
import pathlib
import shutil
from typing import Any

import scipy.sparse
from vecgram.launch import local

import vecgram
from vecgram.threads import cores

from .harness import ROOT, Bench, Measured, measured, rows, within_tolerance

_TOOLS = ("vocab_count", "cooccur", "shuffle", "glove")


def tools(folder: str | None) -> pathlib.Path | None:
    """Where in an installed Stanford GloVe its programs are."""
    if folder is None:
        return None
    for path in (pathlib.Path(folder).absolute() / part for part in ("build", "bin", "")):
        if all((path / tool).is_file() for tool in _TOOLS):
            return path
    raise vecgram.VecgramError(f"--glove={folder} does not hold {', '.join(_TOOLS)}.")


def _stanford(b: Bench, tool: str) -> Measured:
    """One of their programs at the settings of their demo, after those whose output it reads."""
    vocabulary = ["-vocab-file", "vocab_count.out"]
    source, flags = {
        "vocab_count": (b.plain_corpus, ["-min-count", 5]),
        "cooccur": (b.plain_corpus, ["-memory", 4, "-window-size", 15, *vocabulary]),
        "shuffle": ("cooccur.out", ["-memory", 4]),
        "glove": ("shuffle.out", ["-input-file", "shuffle.out", *vocabulary, "-x-max", 10]),
    }[tool]
    if tool == "glove":
        flags += ["-vector-size", 50, "-iter", 15, "-threads", cores(), "-save-file", "stanford"]
    if tool != _TOOLS[0]:
        _stanford(b, _TOOLS[_TOOLS.index(tool) - 1])

    def run() -> Measured:
        with (
            (b.scratch / source).open("rb") as given,
            (b.scratch / f"{tool}.out").open("wb") as out,
        ):
            finished = b.run([b.glove / tool, *flags], stdin=given, stdout=out, cwd=b.scratch)
        return measured(f"Stanford's {tool}", finished)

    return b.once(f"stanford {tool}", run)


def _in_turn(b: Bench, *names: str) -> Measured:
    runs = [_stanford(b, name) for name in names]
    return Measured(sum(run.seconds for run in runs), max(run.gigabytes for run in runs))


def counting(b: Bench) -> Any:
    """We go from the text to their shuffled file; their vocabulary count is left out."""
    flags = {"corpus": b.corpus, "output": b.scratch / "counts"}
    ours = measured("counting", b.run(local.command_line("cooccur", flags)))
    size = (b.scratch / "counts" / "cooccurrence.bin").stat().st_size
    shutil.rmtree(b.scratch / "counts")
    peer = b.glove and _in_turn(b, "cooccur", "shuffle")
    same = not peer or size == (b.scratch / "shuffle.out").stat().st_size
    return rows(("counting", "Stanford"), ours, peer, 2, same)


def glove(b: Bench) -> Any:
    ours, peer = b.ours("glove", "glove", b.vector_scores), None
    if b.glove:
        peer = _in_turn(b, *_TOOLS)._replace(scores=b.vector_scores(b.scratch / "stanford.txt"))
    return rows(("glove", "Stanford"), ours, peer, 5, not peer or within_tolerance(ours, peer))


def huber(b: Bench) -> Any:
    """Another objective, so only the speed compares."""
    objective = f"{ROOT}/examples/huber_glove.py:huber"
    ours = b.ours("huber", "glove", b.vector_scores, objective=objective)
    return rows(("huber", "glove"), ours, b.ours("glove", "glove", b.vector_scores), 0.9)


def svd(b: Bench) -> Any:
    """We start from the text, and the peer from our PPMI matrix. The score is the error."""
    ours = b.ours(
        "svd", "svd", lambda: [json.loads((b.workdir / "results.json").read_text())["error"]]
    )
    matrix = vecgram.svd(b.corpus, explicit=True, progress=False).matrix
    scipy.sparse.save_npz(b.scratch / "ppmi.npz", matrix, compressed=False)
    del matrix
    finished = b.run_peer("sklearn_svd", matrix=b.scratch / "ppmi.npz", rank=300)
    peer = measured("svd, scikit-learn", finished, [float(finished.output.split()[-1])])
    return rows(("svd (error)", "scikit-learn"), ours, peer, 2, ours.scores[0] <= peer.scores[0])


JOBS = {"counting": counting, "glove": glove, "huber": huber, "svd": svd}
