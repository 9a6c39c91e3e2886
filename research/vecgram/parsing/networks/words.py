"""What the networks are told of each word: its vector, and some trainable rows."""

import collections
import dataclasses
import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from vecgram.errors import VecgramError
from vecgram.parsing.grammars.signatures import folded, signatures
from vecgram.parsing.treebanks.trees import unescaped
from vecgram.vectors.table import Vectors, unit

NOTHING, BOUNDARY = 0, 1  # The first rows. NOTHING is never trained.
_ENDINGS = 3
_COMMON = 3  # A signature gets a row if this many distinct words have it.


class Tokens(NamedTuple):
    """Sentences end to end, with boundary tokens around each."""

    vectors: Any  # [tokens, D]; zero for a word that has none.
    rows: Any  # [tokens, 5]: the word's own row, then its signatures'.


def standardised(vectors: Vectors | None) -> Vectors:
    """Centred, and with entries of about size 1, so that one rate suits vectors from any tool."""
    if vectors is None:
        return Vectors([], np.zeros((0, 1)))
    if not isinstance(vectors.matrix, np.ndarray):
        raise VecgramError("--vectors must be dense. `vecgram svd` without --explicit makes such.")
    rows = unit(vectors.matrix)
    return Vectors(vectors.words, unit(rows - rows.mean(0)) * rows.shape[1] ** 0.5)


@dataclasses.dataclass(eq=False)
class Words:
    vectors: Vectors
    names: list[str]  # Of the trainable rows. A signature's has a space in it, as no word's can.
    gap: int  # Boundary tokens between sentences.

    @classmethod
    def of(
        cls, sentences: Sequence[Sequence[str]], vectors: Vectors, frozen: bool, gap: int
    ) -> "Words":
        """With a row for each training word, unless it has a vector and those are `frozen`."""
        words = cls(vectors, [], gap)
        seen = dict.fromkeys(word for sentence in sentences for word in sentence)
        own = (key for key, _ in map(words._key, seen) if not (frozen and key in vectors))
        classes = collections.Counter(c for w in seen for c in signatures(w, False, _ENDINGS))
        common = [name for name, count in classes.items() if count >= _COMMON]
        return cls(vectors, ["", " ", *common, *dict.fromkeys(own)], gap)

    def _key(self, word: str) -> tuple[str, int]:
        """The form that has a vector, and its index; or the lower case, and −1."""
        plain = unescaped(word)
        for form in (word, plain, plain.lower()):
            if form in self.vectors.index:
                return form, self.vectors.index[form]
        return folded(plain), -1

    @functools.cached_property
    def _ids(self) -> Any:
        index = {name: i for i, name in enumerate(self.names)}

        @functools.lru_cache(maxsize=1 << 17)
        def ids(word: str) -> list[int]:
            key, vector = self._key(word)
            names = [key, *signatures(word, False, _ENDINGS), *[""] * _ENDINGS][: _ENDINGS + 2]
            return [vector, *(index.get(name, NOTHING) for name in names)]

        return ids

    def ids(self, sentence: Sequence[str]) -> np.ndarray:
        """[words, 6]: the vector's index or −1, then the rows."""
        return np.array(list(map(self._ids, sentence)), np.int32)

    def room(self, words: Any, sentences: int) -> Any:
        return words + (sentences + 1) * self.gap + 1  # The gap after the last word.

    def tokens(self, sentences: Sequence[np.ndarray], size: int) -> tuple[Tokens, np.ndarray]:
        """`size` tokens from the `ids` of some sentences, and where each sentence starts."""
        starts = np.cumsum([self.gap, *(len(ids) + self.gap for ids in sentences)])[:-1]
        ids = np.zeros((size, _ENDINGS + 3), np.int32)
        ids[:, :2] = -1, BOUNDARY
        for start, sentence in zip(starts, sentences, strict=True):
            ids[start : start + len(sentence)] = sentence
        vectors, known = np.zeros((size, self.vectors.matrix.shape[1]), np.float32), ids[:, 0] >= 0
        vectors[known] = self.vectors.matrix[ids[known, 0]]
        return Tokens(vectors, ids[:, 1:]), starts

    def coverage(self, sentences: Sequence[Sequence[str]]) -> float:
        """The share of tokens that have a vector."""
        return float(np.mean([self._ids(word)[0] >= 0 for words in sentences for word in words]))
