"""Chunks, and the ways to spell them with a label for each word: IOB1, IOB2, IOBES and kin."""

import collections
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

# A spelling is four letters: for a chunk of one word, and for a first, an inner and a last word.
SPELLINGS = {"iob": "BBII", "iobes": "SBIE"}
LABEL = re.compile(r"O|[BIESLUM](-.+)?")
_OPENS, _CLOSES = "BSU", "ESLUO"


class Chunk(NamedTuple):
    type: str
    start: int
    end: int  # The position after its last word.


def _continues(before: str, label: str) -> bool:
    return before[0] not in _CLOSES and label[0] not in _OPENS + "O" and before[2:] == label[2:]


def chunks(labels: Sequence[str]) -> list[Chunk]:
    """By conlleval's rules: an I that continues nothing opens a chunk, and is not an error."""
    found: list[Chunk] = []
    before = "O"
    for i, label in enumerate(labels):
        if _continues(before, label):
            found[-1] = found[-1]._replace(end=i + 1)
        elif label != "O":
            found.append(Chunk(label[2:], i, i + 1))
        before = label
    return found


def _places(chunk: Chunk) -> list[int]:
    """For each of its words, which letter of a spelling it takes."""
    length = chunk.end - chunk.start
    return [0] if length == 1 else [1, *[2] * (length - 2), 3]


def spelled(found: Iterable[Chunk], length: int, spelling: str) -> list[str]:
    """The inverse of `chunks`. As in IOB1, a B parts two chunks that would run together."""
    labels = ["O"] * length
    for chunk in found:
        ending = f"-{chunk.type}" if chunk.type else ""
        labels[chunk.start : chunk.end] = [spelling[place] + ending for place in _places(chunk)]
        if chunk.start and _continues(labels[chunk.start - 1], labels[chunk.start]):
            labels[chunk.start] = "B" + ending
    return labels


def respelled(labels: Sequence[str], spelling: str) -> list[str]:
    return spelled(chunks(labels), len(labels), spelling)


def spelling_of(sentences: Iterable[Sequence[str]]) -> str:
    """The letters that these labels use most."""
    letters = [collections.Counter({letter: 0}) for letter in SPELLINGS["iob"]]
    for labels in sentences:
        for chunk in chunks(labels):
            for place, label in zip(_places(chunk), labels[chunk.start : chunk.end], strict=True):
                letters[place][label[0]] += 1
    return "".join(counts.most_common(1)[0][0] for counts in letters)


def mark_chunks(labels: Iterable[str]) -> bool:
    """Whether most of the distinct labels look like a chunk's. The others are then mistakes."""
    distinct = set(labels) - {"O"}
    return 2 * sum(bool(LABEL.fullmatch(label.upper())) for label in distinct) > len(distinct)


def well_formed(tags: Sequence[str], scheme: str) -> np.ndarray:
    """[K + 1, K + 1]: whether tag j may follow tag i. The last stands for a sentence's ends."""

    def may_follow(before: str, tag: str) -> bool:
        must_continue = tag[0] in "IE" or (scheme == "iobes" and before[0] in "BI")
        return scheme == "plain" or not must_continue or _continues(before, tag)

    return np.array([[may_follow(a, b) for b in [*tags, "O"]] for a in [*tags, "O"]])
