"""What the network is told of each word: its given vector, its own row and its features' rows."""

import collections
import dataclasses
import functools
import itertools
import operator
import re
from collections.abc import Container, Iterable, Sequence
from typing import Any

import numpy as np

from vecgram.data.trees import unescaped
from vecgram.tagging.reading import Sentence
from vecgram.vectors.lookup import NOTHING, Lookup
from vecgram.vectors.table import Vectors

_NUMBER = re.compile(r"\d+")
_LETTERS = re.compile(r"[^\W\d_]+")


def folded(word: str) -> str:
    """In lower case, and with 0 for each number, as in SENNA."""
    return word.lower() if word.isalpha() else _NUMBER.sub("0", unescaped(word).lower())


def capitals(word: str) -> str:
    """SENNA's four classes."""
    if word.islower() or word.lower() == word:
        return "nocaps"
    return "allcaps" if word.isupper() else "initcap" if word[0].isupper() else "hascap"


def shape(word: str) -> str:
    """Of a folded word: 0-year-old is 0-a-a."""
    return "a" if word.isalpha() else _LETTERS.sub("a", word)[:8]


@dataclasses.dataclass(eq=False)
class Features(Lookup):
    capitals: bool
    suffix: int
    shape: bool
    columns: int

    @classmethod
    def of(cls, s: Any, sentences: Sequence[Sentence], vectors: Vectors) -> "Features":
        """With a row for all that the training sentences have."""
        columns = len(sentences[0].features)
        empty = cls(vectors, [], s.capitals, s.suffix, s.shape, columns)
        words = dict.fromkeys(word for sentence in sentences for word in sentence.words)
        values = empty.spelling(list(words))
        for i in range(columns):
            values[f"column{i}"] = [y for x in sentences if x.features for y in x.features[i]]
        names = (f"{feature} {x}" for feature in values for x in dict.fromkeys(values[feature]))
        return empty.with_rows(words, s.frozen, names)

    @property
    def count(self) -> int:
        """The rows of a word."""
        return 1 + self.capitals + self.suffix + self.shape + self.columns

    def forms(self, word: str) -> tuple[str, ...]:
        if word.isalpha():
            return word, word.lower()
        return word, unescaped(word), unescaped(word).lower(), folded(word)

    def spelling(self, words: Sequence[str]) -> dict[str, Iterable[str]]:
        """For each feature of spelling, each word's value."""
        plain, found = list(map(folded, words)), dict[str, Iterable[str]]()
        for n in range(1, self.suffix + 1):
            found[f"last{n}"] = map(operator.itemgetter(slice(-n, None)), plain)
        if self.capitals:
            found["capitals"] = map(capitals, words)
        if self.shape:
            found["shape"] = map(shape, plain)
        return found

    @functools.cached_property
    def _by_feature(self) -> dict[str, dict[str, int]]:
        """A row's name is its feature's, a space, and the value."""
        found: dict[str, dict[str, int]] = collections.defaultdict(dict)
        for name, row in self.rows.items():
            if " " in name:
                feature, value = name.split(" ", 1)
                found[feature][value] = row
        return found

    def _rows(self, feature: str, values: Iterable[str]) -> np.ndarray:
        found = map(self._by_feature[feature].get, values, itertools.repeat(NOTHING))
        return np.fromiter(found, np.int32)

    def values(self, column: int) -> Container[str]:
        """Those that an extra column had in training."""
        return self._by_feature[f"column{column}"]

    def strange_columns(self, sentences: Sequence[Sentence]) -> list[int]:
        """The extra columns, from 0, most of whose values training never saw."""
        columns = zip(*(sentence.features for sentence in sentences), strict=True)
        found = (self._column(i, parts) == NOTHING for i, parts in enumerate(columns))
        return [i for i, unknown in enumerate(found) if unknown.mean() > 0.5]

    def _column(self, i: int, parts: Iterable[Sequence[str]]) -> np.ndarray:
        return self._rows(f"column{i}", itertools.chain.from_iterable(parts))

    def types(self, sentences: Sequence[Sentence]) -> tuple[np.ndarray, np.ndarray]:
        """The distinct tokens, and each token's place among them.

        The first is [1 + count, types]: the vector's index or −1, then the rows. Sentences without
        extra columns, as those of a further task are, get NOTHING for them.
        """
        words, at = _distinct(sentence.words for sentence in sentences)
        spelling = itertools.starmap(self._rows, self.spelling(words).items())
        found = np.vstack([self.find(words).T, *spelling])
        for i in range(len(sentences[0].features)):
            column = self._column(i, (sentence.features[i] for sentence in sentences))
            pairs, at = np.unique(at * len(self.names) + column, return_inverse=True)
            before, rows = np.divmod(pairs, len(self.names))
            found = np.vstack([found.take(before, 1), rows], dtype=np.int32)
        return np.pad(found, ((0, 1 + self.count - len(found)), (0, 0))), at

    def ids(self, sentences: Sequence[Sentence]) -> np.ndarray:
        """[1 + count, tokens]: each token's column of `types`."""
        return np.take(*self.types(sentences), 1)


def _distinct(parts: Iterable[Sequence[str]]) -> tuple[list[str], np.ndarray]:
    """The distinct strings, and each string's place among them."""
    places: dict[str, int] = collections.defaultdict(itertools.count().__next__)
    at = np.fromiter(map(places.__getitem__, itertools.chain.from_iterable(parts)), np.intp)
    return list(places), at
