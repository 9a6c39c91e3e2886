"""From files to documents: lines, paragraphs, whole files, or a column of a table."""

import csv
import io
import itertools
import os
import pathlib
import re
from collections.abc import Iterable, Iterator
from typing import Any

from vecgram import files
from vecgram.data import sources, tables
from vecgram.data.corpus import Corpus, Store, TextSettings, text_reader
from vecgram.data.text import TextReader
from vecgram.errors import VecgramError, did_you_mean, log
from vecgram.settings import REQUIRED, redefault, setting

_MANY_FILES = 20
_SAMPLE = 200  # Lines that a table's layout is judged by.
_MAX_FIELD = 1 << 28
_TEXT_COLUMN = re.compile(
    r"(\w+[ _])?(text|body|content|doc|document|article|abstract|review|message|comment|sentence"
    r"|summary|description|tweet|post)s?",
    re.IGNORECASE,
)


class DocumentSettings(TextSettings):
    corpus: Any = redefault(
        TextSettings,
        "corpus",
        REQUIRED,
        "Documents: a text, .csv or .tsv file (compressed or not), a folder, or a glob.",
    )
    tokenizer: Any = redefault(TextSettings, "tokenizer", "words")
    document: str | None = setting(
        None,
        "What a document is. Default: a row in .csv and .tsv files, a file where there are "
        f"{_MANY_FILES} or more, and otherwise a line.",
        kind=str,
        choices=("line", "paragraph", "file", "row"),
        identity=False,
    )
    column: Any = setting(
        None,
        "A table's column of text, by name or by number from 1. Default: the longest.",
        kind=object,
        identity=False,
    )


def _lines(texts: Iterable[str]) -> Iterator[str]:
    rest: list[str] = []
    for text in texts:
        first, *others = text.split("\n")
        rest.append(first)
        for line in others:
            yield "".join(rest)
            rest = [line]


def _paragraphs(lines: Iterable[str]) -> Iterator[str]:
    groups = itertools.groupby(lines, lambda line: bool(line.strip()))
    return (" ".join(group) for filled, group in groups if filled)


def _layout(sample: list[str]) -> dict[str, Any]:
    """The csv module's options under which most of these lines have one number of columns."""

    def agreement(options: dict[str, Any]) -> float:
        widths, reader = [], csv.reader(io.StringIO("\n".join(sample)), **options)
        try:
            for fields in reader:
                widths += [len(fields)] * any(fields)
        except csv.Error:
            if reader.line_num < len(sample):  # The sample may end inside a quoted field.
                return 0
        usual = max(widths, key=widths.count, default=1)
        return widths.count(usual) / len(widths) if usual > 1 else 0

    quoted = [{"delimiter": mark, "strict": True} for mark in "\t;|,"]
    layouts = [quoted[0], {"delimiter": "\t", "quoting": csv.QUOTE_NONE}, *quoted[1:]]
    shares = list(map(agreement, layouts))
    if tabs := [layout for layout, share in zip(layouts[:2], shares, strict=False) if share > 0.5]:
        return tabs[0]  # Prose has no tabs, but may well have a comma in each line.
    return layouts[shares.index(max(shares))] if max(shares) > 0.5 else {"delimiter": "\0"}


def _rows(name: str, lines: Iterator[str]) -> Iterator[tables.Row]:
    sample = list(itertools.islice(lines, _SAMPLE))
    layout = _layout(sample)
    if layout["delimiter"] in "\t\0" and not any(re.search(r'(^|\t)"', line) for line in sample):
        layout["quoting"] = csv.QUOTE_NONE  # A later text that opens with a quote is just text.
    reader, line = csv.reader((x + "\n" for x in itertools.chain(sample, lines)), **layout), 1
    try:
        for fields in reader:
            if any(field.strip() for field in fields):
                yield line, fields
            line = reader.line_num + 1
    except csv.Error as error:
        raise VecgramError(
            f"{name}, line {line}: a quote is not closed properly ({error})."
        ) from None


def _find_column(name: str, top: list[list[str]], wanted: Any) -> tuple[int, int]:
    """The text's column, and the number of rows of title and header above the data."""
    width = max(map(len, top), key=[len(fields) for fields in top].count)
    wanted = "" if wanted is None else str(wanted).strip().lower()
    heading = [[field.strip().lower() for field in fields] for fields in top[: tables.MAX_HEADING]]
    if wanted and not wanted.isdecimal():
        for i, fields in enumerate(heading):
            if wanted in fields:
                return fields.index(wanted), i + 1
        hint = did_you_mean(wanted, itertools.chain(*heading))
        raise VecgramError(f"{name} has no column named {wanted!r}.{hint}")
    if wanted and not 1 <= int(wanted) <= width:
        raise VecgramError(f"--column={wanted}, but {name} has columns 1 to {width}.")
    sizes = [sum(len(row[i]) for row in top if i < len(row)) for i in range(width)]
    column = int(wanted) - 1 if wanted else sizes.index(max(sizes))
    cells = [fields[column] if len(fields) >= width else "" for fields in heading]
    headers = (i + 1 for i, cell in enumerate(cells) if _TEXT_COLUMN.fullmatch(cell))
    return column, next(headers, next((i for i, row in enumerate(heading) if len(row) >= width), 0))


def _cells(name: str, lines: Iterator[str], wanted: Any) -> Iterator[str]:
    csv.field_size_limit(max(_MAX_FIELD, csv.field_size_limit()))
    rows = _rows(name, lines)
    if not (top := list(itertools.islice(rows, _SAMPLE))):
        return
    column, start = _find_column(name, [fields for _, fields in top], wanted)
    width = max((len(fields) for _, fields in top[max(0, start - 1) : start + 1]), default=1)
    log.info(
        f"{name}: the text is column {column + 1}, from line {top[min(start, len(top) - 1)][0]}."
    )
    for number, fields in itertools.chain(top[start:], rows):
        if any(fields[width:]) and column < width - 1:
            raise VecgramError(f"{name}, line {number}: {len(fields)} columns, not {width}.")
        # A separator left unquoted in a last column is part of its text.
        yield " ".join(fields[column : None if column == width - 1 else column + 1])


def _is_table(name: str) -> bool:
    return files.plain_name(name).lower().endswith((".csv", ".tsv"))


def _in_files(paths: list[pathlib.Path], reader: TextReader, s: Any) -> Iterator[str]:
    def members() -> Iterator[Any]:
        return (member for path in paths for member in files.members(path))

    # A pipe can be opened only once.
    many = all(map(pathlib.Path.is_file, paths)) and any(
        itertools.islice(members(), _MANY_FILES - 1, None)
    )
    for name, file in members():
        lines = _lines(reader.texts(name, file))
        table = _is_table(name) or s.column is not None
        unit = s.document or ("row" if table else "file" if many else "line")
        if unit == "row":
            yield from _cells(name, lines, s.column)
        elif unit == "file":
            yield " ".join(lines)
        else:
            yield from _paragraphs(lines) if unit == "paragraph" else lines


def encode_documents(s: DocumentSettings) -> Store:
    """A store with a line for each document, empty ones included."""
    if isinstance(s.corpus, Corpus):
        return s.corpus.store
    reader = text_reader(s)
    if isinstance(s.corpus, str | os.PathLike):
        documents = _in_files(sources.find_files(s.corpus), reader, s)
    elif isinstance(s.corpus, Iterable):
        documents = iter(s.corpus)
    else:
        raise VecgramError(f"Documents are a path or an iterable of texts, not {s.corpus!r}.")
    lines = (text.replace("\n", " ") if isinstance(text, str) else text for text in documents)
    encoded = Store.temporary(reader.read_lines(lines), lambda: reader.repairs)
    if encoded.repairs:
        log.warning(f"Bad bytes replaced by U+FFFD: {encoded.repairs:,} repair(s).")
    return encoded
