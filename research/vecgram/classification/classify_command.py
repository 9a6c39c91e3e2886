"""The `classify` command: the labels of new texts."""

import csv
import io
from typing import Any

import numpy as np

from vecgram import files
from vecgram.classification.labels import Labels
from vecgram.classification.models import Classifier
from vecgram.classification.storage import load_classifier
from vecgram.data import streams
from vecgram.data.documents import DocumentSettings
from vecgram.reports.tables import inert
from vecgram.settings import REQUIRED, Settings, command, redefault, setting

_OWN = ("run", "input", "output", "scores")


class ClassifySettings(Settings):
    run: Any = setting(REQUIRED, "The folder of a `vecgram classifier` run.", kind=object)
    input: Any = setting(
        "/dev/stdin", "Texts: a line each, a .csv or .tsv table, a folder, or a glob.", kind=object
    )
    output: Any = setting(
        None, "The file to write, a line for each text. Default: standard output.", kind=object
    )
    scores: bool = setting(False, "Write a table that also has each label's score.")
    tokenizer: Any = redefault(
        DocumentSettings, "tokenizer", None, "Needed only if the run had a FILE.py:NAME."
    )
    document: str | None = redefault(DocumentSettings, "document", None)
    column: Any = redefault(
        DocumentSettings, "column", None, "A table's column of text. Default: as in the run."
    )
    separator: str | None = redefault(DocumentSettings, "separator", None)
    header: bool | None = redefault(DocumentSettings, "header", None)
    encoding: str = redefault(DocumentSettings, "encoding", "utf-8")
    errors: str = redefault(DocumentSettings, "errors", "strict")


def _table(labels: Labels, predicted: list[Any], scores: np.ndarray) -> str:
    writer = csv.writer(text := io.StringIO(), delimiter="\t", lineterminator="\n")
    writer.writerow(map(inert, ["label", *labels.names]))
    for label, row in zip(predicted, scores.tolist(), strict=True):
        writer.writerow([inert(labels.lines([label])[:-1]), *(f"{x:.6g}" for x in row)])
    return text.getvalue()


def labelled(s: ClassifySettings) -> tuple[list[Any], str]:
    """Each text's label, and the text to write."""
    model = s.run if isinstance(s.run, Classifier) else load_classifier(s.run)
    bags = model.read(s.input, **{name: x for name, x in vars(s).items() if name not in _OWN})
    logits, labels = model.logits(bags), model.labels
    predicted = labels.written(labels.decide(logits))
    text = _table(labels, predicted, model.shown(logits)) if s.scores else labels.lines(predicted)
    return predicted, text


@command(ClassifySettings)
def classify(s: ClassifySettings) -> list[Any]:
    """A label, or a list of them, for each text of `input`: a path, or an iterable of texts."""
    streams.check_output(s)
    predicted, text = labelled(s)
    if s.output is not None:
        files.write_text(s.output, text)
    return predicted
