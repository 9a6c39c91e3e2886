"""What a sweep of short runs costs beyond their training."""

import itertools
import json
import shutil
import statistics
from typing import Any

from vecgram.launch import local

from vecgram import threads

from .harness import Bench

_TARGET = 1.5
_TOKENS = 200_000  # With the default five epochs, a core trains for about a second.
_SWEEPS = {
    "4 rates × 6 seeds": ["--grid=learning_rate=0.02,0.03,0.04,0.05", "--seeds=6"],
    "4 windows × 2 rates × 3 seeds": ["--grid=window=3,4,5,6", "--grid=learning_rate=0.025,0.05"],
}


def overhead(bench: Bench) -> list[list[str]]:
    """The whole command, with a cold cache, over the sum of its runs' training times per core."""
    corpus, rows = bench.scratch / "short.txt", []
    with bench.plain_corpus.open() as text:
        ends = itertools.accumulate(len(line.split()) for line in text)
        lines = sum(1 for _ in itertools.takewhile(_TOKENS.__gt__, ends))
        text.seek(0)
        corpus.write_text("".join(itertools.islice(text, lines)))
    for name, factors in _SWEEPS.items():
        shutil.rmtree(bench.workdir, ignore_errors=True)
        sweep = local.command_line("sweep", {"command": "word2vec", "workdir": bench.workdir})
        seconds = bench.run([*sweep, *factors, "--", f"--corpus={corpus}"]).seconds
        results: list[Any] = list(bench.workdir.glob("runs/*/*/results.json"))
        times = [json.loads(path.read_text())["train_seconds"] for path in results]
        ratio = seconds / (sum(times) / min(threads.cores(), len(times)))
        spread = (
            f"{len(times)} runs train {sum(times):.1f} s; median {statistics.median(times):.2f}"
        )
        verdict = [f"{ratio:.2f}×", f"<{_TARGET}×", "met" if ratio < _TARGET else "MISSED: speed"]
        rows.append([f"sweep, {name}", f"{seconds:.2f}", "", spread, *verdict])
    return rows


JOBS = {"sweep": overhead}
