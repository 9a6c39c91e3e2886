"""Text to tag: a sentence a line, columns, or lists in memory."""

import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from vecgram.data import streams, tables
from vecgram.data.tables import Line
from vecgram.errors import VecgramError
from vecgram.tagging import layout, reading
from vecgram.tagging.layout import Layout, Wanted
from vecgram.tagging.reading import Sentence

_TAG = re.compile(r"O|[A-Z]-.+|[A-Z][A-Z$]+")


def from_memory(sentences: Iterable[Any], count: int) -> list[Sentence]:
    """Each is a string, a list of words, or a list of tuples of a word and `count` features."""
    if isinstance(sentences, str) or not isinstance(sentences, Iterable):
        raise VecgramError("Expected a list of sentences. Put a single one in a list.")
    found, wanted = [], Wanted(needed=count)
    layouts: dict[int, Layout] = {}
    for i, sentence in enumerate(sentences, 1):
        words = tables.split(sentence, " ") if isinstance(sentence, str) else sentence
        words = list(words) if isinstance(words, Iterable) else [words]
        if reading.all_of(str, words) and not count and "" not in words:
            found.append(reading.checked_length(Sentence(words, source=f"Sentence {i}")))
        elif words:
            rows = list(zip(words)) if isinstance(words[0], str) else words
            found.append(reading.from_rows(rows, f"Sentence {i}", wanted, layouts))
        else:
            found.append(Sentence([]))
    return found


def _has_columns(sample: Sequence[Line], own: Layout, tags: Sequence[str]) -> bool:
    """Whether the lines are a word each: alone, before a tab, or before what looks like a tag."""
    lines = [line for _, line in sample if line.strip()]
    if own.heading or own.conllu:
        return True
    if own.width == 1:
        return all(len(tables.split(line, " ")) == 1 for line in lines)
    rows = [layout.fields(line, own.separator, own.quoted) for line in lines]
    last = [row[-1] for row in rows if len(row) == own.width]
    if own.separator == "\t":
        return 2 * len(last) > len(lines)
    # A sentence may end in a full stop, which is also a tag.
    tagged = sum(bool(_TAG.fullmatch(x)) or (x in tags and x[0].isalpha()) for x in last)
    return len(lines) > 1 and 2 * tagged > len(lines)


def _from_lines(name: str, lines: Iterable[Line]) -> list[Sentence]:
    split = ((tables.split(line, " "), f"{name}, line {number}") for number, line in lines)
    return [
        reading.checked_length(Sentence(words, source=where)) for words, where in split if words
    ]


def from_stream(
    name: str, blocks: streams.Blocks, format: str, wanted: Wanted, tags: Sequence[str]
) -> Iterator[tuple[list[Sentence], str]]:
    """The sentences of each block, and the separator to write their columns with."""
    first = next((block for block in blocks if layout.sample(block)), [])
    if not (sample := layout.sample(first)):
        return
    own, blocks = layout.own_layout(sample), itertools.chain([first], blocks)
    if format == "auto":
        format = "columns" if _has_columns(sample, own, tags) else "lines"
    if format == "lines" and wanted.needed:
        raise VecgramError(
            f"The tagger was trained with {wanted.needed} feature column(s), so it needs a word a "
            f"line, with its features. If {name} has those, pass --format=columns."
        )
    if format == "lines":
        yield from ((_from_lines(name, block), "\t") for block in blocks)
        return
    reader = reading.ColumnReader(name, layout.chosen(f"{name}, line {sample[0][0]}", own, wanted))
    separator = " " if own.separator == " " else "\t"
    yield from ((list(reader.read(block)), separator) for block in blocks)
    yield reader.finish(), separator
