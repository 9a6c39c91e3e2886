"""Telling a table from lines of prose, which may well hold commas, by its content alone."""

import re
import statistics
from collections.abc import Collection, Sequence
from typing import NamedTuple

from vecgram.classification.layout import LABEL_NAMES, find_separator
from vecgram.data import columns
from vecgram.data.columns import SAMPLE, TEXT_NAME
from vecgram.data.tables import MAX_HEADING
from vecgram.errors import VecgramError


class Table(NamedTuple):
    separator: str  # By its name, as --separator has it.
    start: int  # The number of its first line, below any titles.
    header: bool | None  # Whether that line is one, if this is plain.
    text: int | None = None  # The text's column from 1, if no header is known.


def _is_spaced(fields: list[str]) -> bool:
    """As prose is, after a comma."""
    return any(field.startswith(" ") for field in fields[1:])


def _is_header(fields: list[str], text_name: str, labels: Collection[str]) -> bool:
    names = [name for field in fields if (name := field.strip(' "').lower())]
    if text_name not in names and any(field.strip() in labels for field in fields):
        return False  # Data, with a label such as "review".
    text = text_name in names or any(map(TEXT_NAME.fullmatch, names))
    label = any(pattern.fullmatch(name) for pattern in LABEL_NAMES for name in names)
    return (text and label) if _is_spaced(fields) else (text or label)


def _holds_labels(cells: Sequence[str], labels: Collection[str] | None) -> bool:
    """If the labels are not known, short values that recur will do."""
    firsts = [re.split("[|;,]", cell)[0].strip() for cell in cells]
    if labels is None:
        return 1 < len(set(firsts)) <= len(cells) / 2 and all(0 < len(x) <= 40 for x in firsts)
    known = sum(a.strip() in labels or b in labels for a, b in zip(cells, firsts, strict=True))
    return 2 * known > len(cells)


def find_table(
    lines: list[str], text_name: str = "", labels: Collection[str] | None = None
) -> Table | None:
    """A table has rows of one width, and a header with a known name or a column of labels."""
    if not any(map(str.strip, lines := lines[: 10 * SAMPLE])):
        return None
    try:
        separator = find_separator("", lines)
    except VecgramError:
        alone = text_name and lines[0].strip(' "').lower() == text_name
        return Table("none", 1, True) if alone else None
    try:
        rows = columns.split_rows("", lines, separator)
    except VecgramError:  # If it is a table, its reader will say where the stray quote is.
        rows = [(number, line.split(separator)) for number, line in enumerate(lines, 1) if line]
    name = next(name for name, x in columns.SEPARATORS.items() if x == separator)
    width = max(statistics.multimode(len(fields) for _, fields in rows), default=0)
    data = [x for _, x in rows if len(x) == width > 1 and (separator == "\t" or not _is_spaced(x))]
    headers = [
        (columns.filled(fields), -number)
        for i, (number, fields) in enumerate(rows[:MAX_HEADING])
        if len(fields) > 1
        and _is_header(fields, text_name, labels or ())
        and 2 * sum(len(x) == width for _, x in rows[i:]) > len(rows) - i
    ]
    if headers:  # The first of the fullest, as a title or a row of groups may hold a name too.
        return Table(name, -max(headers)[1], True)
    cells = list(zip(*data, strict=True)) if 2 * len(data) > len(rows) else []
    for at in (i for i, column in enumerate(cells) if _holds_labels(column, labels)):
        text = max(set(range(width)) - {at}, key=lambda i: sum(map(len, cells[i])))
        start, first = next((row for row in rows if columns.filled(row[1]) > 1), rows[0])
        is_data = len(first) == width and _holds_labels([first[at]], labels)
        return Table(name, start, False if is_data else None, text + 1)
    return None
