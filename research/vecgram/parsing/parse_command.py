"""The `parse` command: text in, a tree for each sentence out."""

import itertools
import os
import re
from collections.abc import Iterator
from typing import IO, Any

from vecgram import files
from vecgram.data import sources, streams
from vecgram.errors import VecgramError, log
from vecgram.parsing.parsers import Parse, Parser, split
from vecgram.settings import CODE, REQUIRED, Settings, check_encoding, command, setting

_TREES = 20_000  # Held at a time.
_DOUBTS = {  # Each is voiced once.
    re.compile(r"[a-z]{4}[,;?!](\s|$)|[a-z]{4}\.$"): "has punctuation joined to a word",
    re.compile(r"\S[^\S\t-\r ]\S"): "has a Unicode space, which stays within its word",
}
Lines = list[tuple[str, Any]]  # Where each is from, and its text or words.


class TextSettings(Settings):
    run: Any = setting(REQUIRED, "The folder of a `vecgram parser` run.", kind=object)
    input: Any = setting(
        None,
        "A file, folder or glob with a sentence a line, its words between spaces. Default: "
        "standard input.",
        kind=object,
    )
    raw: bool = setting(
        False, "The input is plain prose: split its lines into sentences and words."
    )
    encoding: str = setting("utf-8", "The input's encoding.")
    composition: Any = setting(None, "Needed only if the run had a FILE.py:NAME.", kind=CODE)


class ParseSettings(TextSettings):
    output: Any = setting(
        None, "The file to write, a tree a line. Default: standard output.", kind=object
    )
    k: int | None = setting(
        None, "Write each sentence's k best trees, with scores.", kind=int, low=1, high=1000
    )


def open_parser(s: TextSettings) -> Parser:
    from vecgram.parsing.storage import load_parser  # `--help` needs no JAX.

    check_encoding(s.encoding)
    if not isinstance(s.run, Parser | str | os.PathLike):
        raise VecgramError(f"--run must be a path or a parser, not {type(s.run).__name__}.")
    return s.run if isinstance(s.run, Parser) else load_parser(s.run, s.composition)


def _blocks(s: TextSettings) -> Iterator[Lines]:
    if s.input is None or sources.input_files(s.input):
        for name, blocks in streams.inputs(s.input, s.encoding):
            yield from ([(f"{name}, line {n}", line) for n, line in block] for block in blocks)
    else:
        numbered = ((f"Sentence {i}", line) for i, line in enumerate(s.input, 1))
        while block := list(itertools.islice(numbered, 2048)):
            yield block


def sentences(s: TextSettings, parser: Parser) -> Iterator[Lines]:
    """Blocks of the input's sentences, as lists of words. An empty line is no sentence."""
    doubts = {} if s.raw else dict(_DOUBTS)
    for block in _blocks(s):
        found: Lines = []
        for where, line in block:
            if isinstance(line, str):
                for pattern in [pattern for pattern in doubts if pattern.search(line)]:
                    log.warning(f"{where} {doubts.pop(pattern)}. For plain prose, add --raw.")
                if s.raw or line.isspace():
                    found += [(where, words) for words in parser.tokenize(line) if words]
                    continue
            found += [(where, words)] if (words := split(line, where)) else []
        if found:
            yield found


def parsed(s: ParseSettings) -> Iterator[list[list[Parse]]]:
    parser, k = open_parser(s), s.k or 1
    for block in sentences(s, parser):
        for first in range(0, len(block), _TREES // k):
            where, words = zip(*block[first : first + _TREES // k], strict=True)
            yield parser.k_best(words, k, where)


def write(s: ParseSettings, file: IO[bytes], block: list[list[Parse]]) -> None:
    """A tree a line. With `k`, a score and a tab come first, and an empty line ends a list."""
    for parses in block:
        scored = (f"{'-inf' if x is None else f'{x:.4f}'}\t{tree}\n" for tree, x in parses)
        file.write((("".join(scored) if s.k else str(parses[0].tree)) + "\n").encode())
    file.flush()


@command(ParseSettings)
def parse(s: ParseSettings) -> list[Any]:
    """Each sentence's tree or, with `k`, its list of (tree, score); also written to `output`."""
    streams.check_output(s)
    found = [parses for block in parsed(s) for parses in block]
    if s.output is not None:
        with files.atomic_write(s.output) as file:
            write(s, file, found)
    return found if s.k else [parses[0].tree for parses in found]
