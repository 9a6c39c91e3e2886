"""The default classifier beside scikit-learn's linear SVM, both as whole commands."""

import functools
import gzip
import pathlib
from typing import Any

from vecgram.threads import cores

from .harness import Bench, Measured, mean, measured, rows


def _score(test: pathlib.Path, predicted: pathlib.Path) -> list[float]:
    """Micro-averaged F1 in percent, which with one label a text is the accuracy."""
    with gzip.open(test, "rt") as file:
        truth = [set(line.split("\t")[0].split(",")) for line in file]
    found = [set(line.split(",")) for line in predicted.read_text().splitlines()]
    pairs = list(zip(truth, found, strict=True))
    return [200 * sum(len(a & b) for a, b in pairs) / sum(len(a) + len(b) for a, b in pairs)]


def classifier(name: str, b: Bench) -> Any:
    train, test = (b.data / "classification" / name / f"{x}.tsv.gz" for x in ("train", "test"))

    def svm() -> Measured:
        output = b.scratch / "peer.predicted"
        done = b.run_peer("sklearn_svm", train=train, test=test, output=output, workers=cores())
        return measured(f"{name}, scikit-learn", done, _score(test, output))

    score = functools.partial(_score, test, b.workdir / "test.predicted")
    ours = b.ours(name, "classifier", score, corpus=None, train=train, test=test)
    peer = mean([svm() for _ in range(b.seeds)])
    good = ours.scores[0] >= peer.scores[0] - 0.5
    return rows((f"{name} (micro F1)", "scikit-learn"), ours, peer, 2, good)


JOBS = {
    name: functools.partial(classifier, name)
    for name in ("movie_reviews", "reuters-r8", "reuters-multilabel")
}
