"""Readers of word-similarity and analogy files, in their authors' layouts or a spreadsheet's."""

import csv
import math
import pathlib
import re
from collections.abc import Callable
from typing import NamedTuple

from vecgram import files
from vecgram.errors import VecgramError, log

Row = tuple[int, list[str]]  # A line's number and fields.

_MAX_SIZE = 1 << 26
_MAX_HEADING = 8  # Lines of title and header above the data.
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?", re.ASCII | re.IGNORECASE)
_SCORE_COLUMN = re.compile(r"score|sim|mean|rating|human|gold|related", re.IGNORECASE)
_WORD_COLUMN = re.compile(r"(?:word|term|w)[ _]?([1-4])|(target|answer|expected)", re.IGNORECASE)
_SECTION_COLUMN = re.compile(r"type|section|category|relation", re.IGNORECASE)


class Pair(NamedTuple):
    first: str
    second: str
    score: float


class Question(NamedTuple):
    section: str
    words: tuple[str, ...]  # a, a*, b, b*


def _lines(path: pathlib.Path, encoding: str) -> list[tuple[int, str]]:
    """The numbered lines that are neither blank nor comments."""
    text = ""
    for name, file in files.members(path):
        if text:
            raise VecgramError(f"{path} holds several files; unpack the one that you want.")
        for block in files.text_blocks(name, file, encoding, _MAX_SIZE):
            if len(text := text + block) >= _MAX_SIZE:
                raise VecgramError(f"{path} has over {_MAX_SIZE:,} characters: not a test set?")
    if bad := files.UNDECODED.search(text):
        line = text.count("\n", 0, bad.start()) + 1
        raise VecgramError(
            f"{path}, line {line} is not valid {encoding}. Name its encoding with --test_encoding."
        )
    lines = enumerate(text.split("\n"), 1)
    return [(n, line) for n, line in lines if line.strip(' \t,;|"') and not re.match("#+ ", line)]


def _split(line: str, separator: str) -> list[str]:
    if separator == " ":
        return re.findall(r"\S+", line, re.ASCII)
    try:
        fields = next(csv.reader([line], delimiter=separator, skipinitialspace=True, strict=True))
    except csv.Error:  # A bare quote is a word.
        fields = line.split(separator)
    fields = [field.strip(" \t") for field in fields]
    while fields and not fields[-1]:
        fields.pop()
    return fields


def _table(lines: list[tuple[int, str]], fits: Callable[[list[str]], bool]) -> list[Row]:
    """The lines split at the separator under which most of them look like data."""
    sample = [line for _, line in lines[:200]]
    separator = max("\t;|, ", key=lambda s: sum(fits(_split(line, s)) for line in sample))
    rows = [(number, _split(line, separator)) for number, line in lines]
    # A file typed by hand may have spaces for a tab here and there.
    return [
        (
            number,
            _split(line, " ")
            if separator == "\t" and not fits(fields) and fits(_split(line, " "))
            else fields,
        )
        for (number, fields), (_, line) in zip(rows, lines, strict=True)
    ]


def _is_number(field: str) -> bool:
    return bool(_NUMBER.fullmatch(field))


def _is_pair(fields: list[str]) -> bool:
    return any(map(_is_number, fields[2:])) or (len(fields) == 3 and _is_number(fields[0]))


def _pair_columns(header: list[str], data: list[Row]) -> tuple[int, int, int] | None:
    """The two word columns and the score's."""
    width = max(len(fields) for _, fields in data)
    filled = [[row[i] for _, row in data if i < len(row) and row[i]] for i in range(min(width, 64))]
    columns = [i for i, cells in enumerate(filled) if 2 * len(cells) > len(data)]
    numeric = [i for i in columns if 2 * sum(map(_is_number, filled[i])) >= len(filled[i])]
    words = [i for i in columns if i not in numeric]
    labelled = [i for i in words if i < len(header) and _WORD_COLUMN.fullmatch(header[i])]
    words = labelled if len(labelled) == 2 else words
    if len(words) < 2:  # Numerals as words.
        words = columns[:2]
    scores = [i for i in numeric if i not in words[:2]]
    named = [i for i in scores if i < len(header) and _SCORE_COLUMN.search(header[i])]
    scores = named or [i for i in scores if i > words[1]] or scores
    return (words[0], words[1], scores[0]) if scores else None


def read_pairs(path: pathlib.Path, encoding: str = "utf-8") -> list[Pair]:
    """Rated pairs. The score is the column so named, or else the first numbers after the words."""
    rows = _table(_lines(path, encoding), _is_pair)
    start = next((i for i, row in enumerate(rows[: _MAX_HEADING + 1]) if _is_pair(row[1])), None)
    # WordSim-353's sets head each rater's column with a number.
    if start is not None and sum(bool(_WORD_COLUMN.fullmatch(f)) for f in rows[start][1]) == 2:
        start += bool(any(_SCORE_COLUMN.search(f) for f in rows[start][1]))
    header = rows[start - 1][1] if start else []
    columns = start is not None and rows[start:] and _pair_columns(header, rows[start:])
    if not columns:
        where = f"{path}, line {rows[0][0]}" if rows else str(path)
        raise VecgramError(f"{where}: expected lines of two words and a score.")
    if start:
        log.info(f"{path}: skipped the heading, up to line {rows[start - 1][0]}.")
    pairs = []
    for number, fields in rows[start:]:
        if fields == header:
            continue
        first, second, score = (fields[i] if i < len(fields) else "" for i in columns)
        value = float(score.replace(",", ".")) if _is_number(score) else math.nan
        if not (first and second and math.isfinite(value)):
            found = " ".join(fields)[:60]
            raise VecgramError(f"{path}, line {number}: expected two words and a score: {found!r}")
        if (
            header
            and len(fields) == len(header) + 1 == 4
            and score.isdigit()
            and fields[3].isdigit()
        ):
            raise VecgramError(
                f"{path}, line {number} has more fields than the header. If {score},{fields[3]} "
                "is one number, write it with a decimal point."
            )
        pairs.append(Pair(first, second, value))
    if all(re.fullmatch(".+-[nvj]", word) for pair in pairs for word in pair[:2]):
        log.info(f"{path}: removed the part-of-speech suffixes -n, -v and -j.")
        pairs = [Pair(first[:-2], second[:-2], score) for first, second, score in pairs]
    return pairs


def _question_columns(header: list[str]) -> list[int]:
    """Where a header has the four words, or [] if these fields are no such header."""
    if [field.lower() for field in header] in (list("abcd"), ["a", "a*", "b", "b*"]):
        return [0, 1, 2, 3]
    matches = ((i, _WORD_COLUMN.fullmatch(field)) for i, field in enumerate(header))
    columns = {int(match[1] or 4): i for i, match in matches if match}
    return [columns[k] for k in sorted(columns)] if len(columns) == 4 else []


def read_questions(path: pathlib.Path, encoding: str = "utf-8") -> list[Question]:
    """Analogies: four words a line under `: section` lines, or a table with a header."""
    lines = _lines(path, encoding)
    sections = {
        n: line.strip(' \t,;"')[1:].strip()
        for n, line in lines
        if re.match(r'[ \t"]*:', line) and len(line.split()) != 4
    }
    rows = _table(lines, lambda fields: len(fields) >= 4)
    starts = (
        i
        for i, (n, row) in enumerate(rows[: _MAX_HEADING + 1])
        if n in sections or _question_columns(row)
    )
    start = next(starts, 0)
    if any(len(fields) == 4 for _, fields in rows[:start]) and rows[start][0] in sections:
        start = 0  # Questions, not a title, above the first section.
    if start:
        log.info(f"{path}: skipped the heading, up to line {rows[start - 1][0]}.")
    header = rows[start][1] if rows and _question_columns(rows[start][1]) else []
    columns = _question_columns(header) or [0, 1, 2, 3]
    label = next((i for i, field in enumerate(header) if _SECTION_COLUMN.fullmatch(field)), None)
    section, questions = "all", []
    for number, fields in rows[start:]:
        if number in sections:
            section = sections[number] or section
        elif fields != header:
            words = tuple(fields[i] for i in columns if i < len(fields) and fields[i])
            if len(words) != 4 or len(fields) > max(4, len(header)):
                found = " ".join(fields)[:60]
                raise VecgramError(f"{path}, line {number}: expected four words: {found!r}")
            labelled = label is not None and label < len(fields) and fields[label]
            questions.append(Question(labelled or section, words))
    if not questions:
        raise VecgramError(f"{path} holds no analogy questions.")
    return questions
