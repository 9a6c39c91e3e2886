"""The `mixtures` command: the topics of new documents."""

import os
from typing import Any

import numpy as np

from vecgram import files
from vecgram.data import sources
from vecgram.data.documents import DocumentSettings
from vecgram.settings import REQUIRED, Settings, command, redefault, setting
from vecgram.topic_models.models import TopicModel
from vecgram.topic_models.storage import load_topics


class MixtureSettings(Settings):
    run: Any = setting(REQUIRED, "The folder of a `vecgram topics` run.", kind=object)
    input: Any = setting(
        "/dev/stdin", "Documents: a text, .csv or .tsv file, a folder, or a glob.", kind=object
    )
    output: Any = setting(
        None, "The file to write, a line per document. Default: standard output.", kind=object
    )
    tokenizer: Any = redefault(
        DocumentSettings, "tokenizer", None, "Needed only if the run had a FILE.py:NAME."
    )
    document: str | None = redefault(
        DocumentSettings, "document", None, "What a document is. Default: as in the run."
    )
    column: Any = redefault(
        DocumentSettings, "column", None, "A table's column of text. Default: as in the run."
    )
    separator: str | None = redefault(DocumentSettings, "separator", None)
    header: bool | None = redefault(DocumentSettings, "header", None)
    encoding: str = redefault(DocumentSettings, "encoding", "utf-8")
    errors: str = redefault(DocumentSettings, "errors", "strict")


def write_rows(file: Any, rows: np.ndarray) -> None:
    np.savetxt(file, rows, "%.6g", "\t")


@command(MixtureSettings)
def mixtures(s: MixtureSettings) -> np.ndarray:
    """[documents, topics], also written to `output` if there is one."""
    model = s.run if isinstance(s.run, TopicModel) else load_topics(s.run)
    if s.output is not None:
        inputs = [s.run] * isinstance(s.run, str | os.PathLike) + [s.input]
        files.check_output(s.output, [x for given in inputs for x in sources.input_files(given)])
    reading = {k: v for k, v in vars(s).items() if k not in ("run", "input", "output")}
    rows = model.mixtures(s.input, **reading)
    if s.output is not None:
        with files.atomic_write(s.output) as file:
            write_rows(file, rows)
    return rows
