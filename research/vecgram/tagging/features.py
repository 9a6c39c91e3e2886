"""What the network is told of each word: its given vector, its own row and its features' rows."""

import dataclasses
import itertools
import re
from collections.abc import Iterable, Sequence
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
        names = [name for column in empty.spelling(list(words)) for name in column]
        for i in range(columns):
            values = (value for x in sentences if x.features for value in x.features[i])
            names += [f"column{i} {value}" for value in dict.fromkeys(values)]
        return empty.with_rows(words, s.frozen, names)

    @property
    def count(self) -> int:
        """The rows of a word."""
        return 1 + self.capitals + self.suffix + self.shape + self.columns

    def forms(self, word: str) -> tuple[str, ...]:
        if word.isalpha():
            return word, word.lower()
        return word, unescaped(word), unescaped(word).lower(), folded(word)

    def spelling(self, words: Sequence[str]) -> list[list[str]]:
        """For each feature of spelling, the name of each word's row."""
        plain = list(map(folded, words))
        found = [[f"last{n} {word[-n:]}" for word in plain] for n in range(1, self.suffix + 1)]
        if self.capitals:
            found.append([f"capitals {capitals(word)}" for word in words])
        if self.shape:
            found.append([f"shape {shape(word)}" for word in plain])
        return found

    def _rows(self, names: Iterable[str]) -> np.ndarray:
        return np.fromiter(map(self.rows.get, names, itertools.repeat(NOTHING)), np.int32)

    def ids(self, sentences: Sequence[Sentence]) -> np.ndarray:
        """[1 + count, tokens]: the vector's index or −1, then the rows.

        Sentences without extra columns, as those of a further task are, get NOTHING for them.
        """
        words, at = _distinct(sentence.words for sentence in sentences)
        found = np.zeros((1 + self.count, len(at)), np.int32)
        of_words = np.vstack([self.find(words).T, *map(self._rows, self.spelling(words))])
        found[: len(of_words)] = of_words.take(at, 1)
        for i in range(len(sentences[0].features)):
            values, at = _distinct(sentence.features[i] for sentence in sentences)
            found[i - self.columns] = self._rows(f"column{i} {x}" for x in values).take(at)
        return found


def _distinct(parts: Iterable[Sequence[str]]) -> tuple[list[str], np.ndarray]:
    """The distinct strings, and each string's place among them."""
    strings = list(itertools.chain.from_iterable(parts))
    places = dict(zip(dict.fromkeys(strings), itertools.count()))
    return list(places), np.fromiter(map(places.__getitem__, strings), np.intp, len(strings))
