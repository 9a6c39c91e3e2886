"""Labelled texts: from tables, JSON lines, fastText's format, trees, folders or Python."""

import dataclasses
import itertools
import json
import os
import pathlib
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from vecgram import files
from vecgram.classification.layout import Layout, find_columns, read_table
from vecgram.classification.recognition import find_table
from vecgram.data import columns, sources, treebank, trees
from vecgram.data.columns import SAMPLE, TEXT_NAME
from vecgram.data.corpus import TextSettings, text_reader
from vecgram.data.documents import (
    DocumentSettings,
    Reading,
    read_documents,
    report_repairs,
    whole_lines,
)
from vecgram.errors import VecgramError, log

_TREE = re.compile(r"\s*\([^\s()]+ (\([^\s()]+ |[^\s()]+\)\s*$)")
_MARKED = re.compile(r"(?<!\S)__label__(\S+)")
_TABLE_SUFFIXES = (".csv", ".tsv", ".jsonl")
_PEEK, _PEEKED_FILES = 1 << 18, 20  # The characters and files that folders are judged by.
_TICKS = dict.fromkeys(("1", "1.0", "true", "yes", "x"), True)
_TICKS |= dict.fromkeys(("0", "0.0", "false", "no", ""), False)


class Example(NamedTuple):
    label: str | list[str]  # As written: one cell, or several labels that are already apart.
    text: Any  # A string, or in Python a list of tokens.
    where: str


def _is_missing(value: Any) -> bool:
    return value is None or (isinstance(value, float) and value != value)


def _label(value: Any) -> str | list[str]:
    if isinstance(value, str):
        return str(value)
    value = value.tolist() if hasattr(value, "tolist") else value  # NumPy's scalars and arrays.
    if isinstance(value, list | tuple | set | frozenset):
        return sorted(map(str, value))
    return "" if _is_missing(value) else str(value)


def _example(layout: Layout, header: Sequence[str], row: Sequence[Any], where: str) -> Example:
    text = "" if _is_missing(row[layout.text]) else row[layout.text]
    if len(layout.labels) == 1:
        return Example(_label(row[layout.labels[0]]), text, where)
    ticks = {i: _TICKS.get(str(_label(row[i])).strip().lower()) for i in layout.labels}
    for i in (i for i, tick in ticks.items() if tick is None):
        raise VecgramError(
            f"{where}: with several label columns each holds 0 or 1, not {str(row[i])[:40]!r}."
        )
    return Example([header[i] if header else str(i + 1) for i in ticks if ticks[i]], text, where)


def _json_records(name: str, lines: list[str]) -> Iterator[tuple[Any, str]]:
    for number, line in enumerate(lines, 1):
        if line.strip():
            try:
                record = json.loads(line)
            except (ValueError, RecursionError):
                record = None
            if not isinstance(record, dict):
                raise VecgramError(f"{name}, line {number}: expected a whole JSON object a line.")
            yield record, f"{name}, line {number}"


def _marked(name: str, lines: list[str]) -> Iterator[Example]:
    for number, line in enumerate(lines, 1):
        if line.strip():
            labels = _MARKED.findall(line)
            label = labels if len(labels) > 1 else "".join(labels)
            yield Example(label, _MARKED.sub("", line), f"{name}, line {number}")


def _trees(name: str, lines: list[str]) -> Iterator[Example]:
    """Each sentence, with the label of its root."""
    for tree in treebank.parse_brackets("\n".join(lines), name):
        labels = [bracket.label for bracket in tree.brackets[:1]] + tree.tags
        yield Example("".join(labels[:1]), trees.unescaped(" ".join(tree.words)), tree.where)


def _format(lines: Iterable[str]) -> str:
    first = next(filter(str.strip, lines), "")
    if _TREE.match(first):
        return "trees"
    if re.match(r'\s*\[?\s*\{\s*"', first) or first.strip() in ("[", "{"):
        return "json"
    return "fasttext" if first.lstrip().startswith("__label__") else "table" if first else "empty"


def _named_as_table(name: str) -> bool:
    return files.plain_name(name).lower().endswith(_TABLE_SUFFIXES)


def _holds_examples(path: pathlib.Path, encoding: str) -> bool:
    """Whether the file's start is in one of the formats that carry their own labels."""
    for name, file in files.members(path):
        lines = next(files.text_blocks(name, file, encoding, _PEEK), "").split("\n")
        marked = _format(lines) not in ("table", "empty")
        return marked or _named_as_table(name) or find_table(lines) is not None
    return False


def _class_folders(paths: list[pathlib.Path], encoding: str) -> dict[pathlib.Path, str]:
    """Each document's label, which is its folder. Empty if the files are shards of a data set."""
    root = pathlib.Path(os.path.commonpath([path.parent.absolute() for path in paths]))
    parts = {path: path.absolute().relative_to(root).parts for path in paths}
    inner = [path for path in paths if len(parts[path]) > 1]
    sample = inner[:: 1 + len(inner) // _PEEKED_FILES]
    if 2 * sum(_holds_examples(path, encoding) for path in sample) >= len(sample):
        return {}
    labels = {path: parts[path][0] for path in inner if not _named_as_table(path.name)}
    if others := [path for path in paths if path not in labels]:
        log.warning(f"Left out {len(others)} table(s) or file(s) in no label's folder: {others[0]}")
    return labels


@dataclasses.dataclass
class Reader:
    """Reads the training part first, and then the others by its example."""

    s: Any
    layout: Layout | None = None
    reading: Reading = dataclasses.field(default_factory=dict)  # For `classify` to follow.

    def _follow(self, layout: Layout) -> None:
        if self.layout is None:
            self.layout = layout
            self.reading.setdefault("text_name", layout.names[layout.text])

    def _records(self, name: str, records: Iterable[tuple[Any, str]]) -> list[Example]:
        """Of mappings from a column's name to its cell."""
        records = list(records)
        keys = list(records[0][0])
        header = list(map(str, keys))
        names = [key.strip().lower() for key in header]
        sample = [[str(record.get(key, "")) for key in keys] for record, _ in records[:SAMPLE]]
        layout = Layout(names, *find_columns(name, names, sample, self.s, self.layout), [])
        self._follow(layout)
        for (record, where), i in itertools.product(records, (layout.text, *layout.labels)):
            if keys[i] not in record:
                raise VecgramError(f"{where} has no {keys[i]!r}.")
        return [_example(layout, header, [x.get(key) for key in keys], at) for x, at in records]

    def _file(self, name: str, lines: list[str]) -> Iterable[Example]:
        kind = _format(lines)
        if kind == "json":
            return self._records(name, _json_records(name, lines))
        if kind != "table":
            return (_trees if kind == "trees" else _marked)(name, lines)
        layout, header, rows = read_table(name, lines, self.s, self.layout)
        self._follow(layout)
        return (_example(layout, header, row, f"{name}, line {number}") for number, row in rows)

    def _files(self, source: files.PathLike) -> Iterator[Example]:
        reader = text_reader(TextSettings(source, encoding=self.s.encoding, errors=self.s.errors))
        paths = sources.find_files(source)
        if folders := _class_folders(paths, self.s.encoding):
            self.reading.setdefault("document", "file")
            if self.s.progress:
                log.info(
                    f"{source}: each of {len(folders):,} files is a text, and its folder the label."
                )
        for path in folders or paths:
            for name, file in files.members(path):
                lines = list(whole_lines(reader.texts(name, file)))
                if folders:
                    yield Example(folders[path], " ".join(lines), name)
                else:
                    yield from self._file(name, lines)
        report_repairs(reader)

    def _in_memory(self, name: str, data: Any) -> list[Example]:
        if isinstance(data, Mapping) or hasattr(data, "columns"):
            keys = list(getattr(data, "columns", data))
            if len({len(data[key]) for key in keys}) > 1:
                raise VecgramError(f"The columns of {name} differ in length.")
            rows = zip(*(data[key] for key in keys), strict=True)
            data = [dict(zip(keys, row, strict=True)) for row in rows]
        if not isinstance(data, Iterable):
            raise VecgramError(f"{name} must be a path or (label, text) pairs, not {data!r:.40}.")
        items = [(item, f"{name}, item {i}") for i, item in enumerate(data, 1)]
        if items and all(isinstance(item, Mapping) for item, _ in items):
            return self._records(name, items)
        for item, where in items:
            if not isinstance(item, tuple | list) or len(item) != 2:
                raise VecgramError(f"{where} is not a (label, text) pair: {item!r:.60}")
        return [Example(_label(label), text, where) for (label, text), where in items]

    def read(self, source: Any, name: str) -> list[Example]:
        """`name` stands for data in memory in messages."""
        if isinstance(source, str | os.PathLike):
            examples, name = list(self._files(source)), os.fspath(source)
        else:
            examples = self._in_memory(name, source)
        self._follow(Layout([""], 0, [], []))  # If it was no table.
        if not examples:
            raise VecgramError(f"{name} is empty: it holds no labelled texts.")
        for example in examples:
            if not isinstance(example.text, str | list | tuple):
                raise VecgramError(f"{example.where}: {example.text!r:.40} is not a text.")
        return examples


def _json_text(record: dict[str, Any], where: str, wanted: str, usual: str) -> str:
    texts = {key.strip().lower(): x for key, x in record.items() if isinstance(x, str)}
    for key in [wanted] if wanted else [usual, *filter(TEXT_NAME.fullmatch, texts)]:
        if key in texts:
            return texts[key]
    raise VecgramError(f"{where} has no text named {wanted or usual or 'text'!r}. See --column.")


def _unlabelled(
    name: str, lines: list[str], s: DocumentSettings, usual: str, labels: set[str]
) -> Iterable[str]:
    """The texts of one file. Its suffix may say nothing, as a pipe has none."""
    if (kind := _format(lines)) == "json":
        wanted = str(s.column or "").lower()
        return (_json_text(*found, wanted, usual) for found in _json_records(name, lines))
    if kind in ("trees", "fasttext"):
        return (x.text for x in (_trees if kind == "trees" else _marked)(name, lines))
    column = s.column
    if not s.separator and (table := find_table(lines, usual, labels)):
        header = table.header if s.header is None else s.header
        s = dataclasses.replace(s, separator=table.separator, header=header)
        column = table.text if column is None else column
        # Titles, and a header that joined files repeat, become blank to keep the line numbers.
        top, *rest = lines[table.start - 1 :]
        lines = [""] * (table.start - 1) + [top] + ["" if header and x == top else x for x in rest]
    if s.separator or column is not None or _named_as_table(name):
        return columns.read_column(name, lines, column, s, usual)
    return lines


def new_texts(s: DocumentSettings, like: Reading, labels: Iterable[str]) -> list[str]:
    """The documents in files. They may be in a format for training; its labels are passed over."""
    reader, usual, known = text_reader(s), like.get("text_name", ""), set(labels)
    documents, reading = read_documents(s, like, reader)
    paths = sources.find_files(s.corpus)
    by_file = reading["document"] == "file"
    if s.document or (by_file and not all(_holds_examples(x, s.encoding) for x in paths)):
        texts = list(documents)
    else:
        read = ((x[0], list(whole_lines(reader.texts(*x)))) for x in files.all_members(paths))
        texts = [text for file in read for text in _unlabelled(*file, s, usual, known)]
    report_repairs(reader)
    return texts
