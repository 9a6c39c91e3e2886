"""The lines of an --input, as they come."""

import codecs
import io
import itertools
import os
import pathlib
import sys
from collections.abc import Callable, Iterator
from typing import Any

from vecgram import files
from vecgram.data import sources
from vecgram.data.tables import Line
from vecgram.errors import VecgramError

_BLOCK = 1 << 18  # Bytes read at a time: enough for batches of like length.
Blocks = Iterator[list[Line]]


def _lines(name: str, read: Callable[[int], bytes], encoding: str) -> Blocks:
    """The whole lines in what each `read` gives, so that a pipe is answered without waiting."""
    decoder = codecs.getincrementaldecoder(encoding)("surrogateescape")
    decode = io.IncrementalNewlineDecoder(decoder, translate=True).decode
    held, numbers, block = [""], itertools.count(1), b"?"
    while block:
        with files.reporting_damage(name):
            block = read(_BLOCK)
        try:
            *ended, rest = (
                (decode(block, not block) + "\n" * (not block)).replace("\ufeff", "").split("\n")
            )
        except UnicodeError as error:
            raise VecgramError(f"{name} is not {encoding} text: {error}") from None
        if ended:
            ended[0], held = "".join([*held, ended[0]]), []
        held.append(rest)
        lines = [(next(numbers), line) for line in ended]
        for i, (number, line) in enumerate(lines):
            if "\0" in line or files.UNDECODED.search(line):
                yield lines[:i]
                raise VecgramError(
                    f"{name}, line {number} is not {encoding} text. Name the file's encoding with "
                    "--encoding (such as cp1252 or utf-16)."
                )
        yield lines


def inputs(source: files.PathLike | None, encoding: str) -> Iterator[tuple[str, Blocks]]:
    """The name and numbered lines of each file of `source`, or of standard input for None."""
    if source is None:
        if sys.stdin is None:
            raise VecgramError("Standard input is closed. Name a file with --input.")
        yield "Standard input", _lines("Standard input", sys.stdin.buffer.read1, encoding)  # type: ignore[union-attr]
    for path in sources.input_files(source):
        for name, file in files.members(path):
            yield name, _lines(name, file.read if path.is_file() else file.read1, encoding)  # type: ignore[attr-defined]


def check_output(s: Any) -> None:
    """Refuses an --output that cannot be written, or that is the --input or a run's model."""
    if s.output is not None:
        given = s.run, getattr(s, "reranker", None)
        runs = [pathlib.Path(x).expanduser() for x in given if isinstance(x, str | os.PathLike)]
        own = [x for run in runs for x in (run, run / "model.npz", run / "run.json") if x.is_file()]
        files.check_output(s.output, own + sources.input_files(s.input))
