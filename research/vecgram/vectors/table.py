"""A table of word vectors, and nearest-neighbour queries on it."""

import functools
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from vecgram.errors import UnknownWord, VecgramError, did_you_mean
from vecgram.vectors.subwords import Subwords

METHODS = ("3cosadd", "3cosmul")
EPSILON = 1e-3  # Of 3CosMul, as in Levy and Goldberg (2014).
_SUGGEST_FROM = 100_000  # Close spellings come from the first words only: more takes seconds.


def unit(vectors: Any) -> Any:
    """Scaled to length 1. A zero vector stays zero, and sparse rows stay sparse."""
    norms = np.sqrt((vectors * vectors).sum(-1))[..., None]
    scaled = vectors / np.where(norms > 0, norms, 1)
    return scaled if isinstance(scaled, np.ndarray) else scaled.tocsr()


def relation(method: str, a: np.ndarray, a_star: np.ndarray, epsilon: float) -> np.ndarray:
    """The part of an analogy's scores that does not depend on b. See `analogy_scores`."""
    return a_star - a if method == "3cosadd" else a_star / (a + epsilon)


def analogy_scores(method: str, relation: np.ndarray, b: np.ndarray) -> np.ndarray:
    """The score of each x for a : a* :: b : x, from its `shifted` cosines s with the three.

    3CosAdd is s(x, a*) − s(x, a) + s(x, b); 3CosMul is s(x, a*)·s(x, b) / (s(x, a) + ε).
    Levy and Goldberg (2014), eqs. 3 and 4.
    """
    return relation + b if method == "3cosadd" else relation * b


def shifted(method: str, cosines: np.ndarray, signed: bool) -> np.ndarray:
    """3CosMul needs similarities that are not negative: (cos + 1) / 2 if they are `signed`."""
    return (cosines + 1) / 2 if method == "3cosmul" and signed else cosines


class Vectors:
    """Words, and a float32 matrix with a row for each."""

    def __init__(self, words: Sequence[str], matrix: Any, subwords: Subwords | None = None):
        self.words, self.subwords = list(words), subwords
        self.matrix = self._stored(matrix)
        if self.matrix.ndim != 2 or self.matrix.shape[0] != len(self.words):
            raise VecgramError(f"{len(words)} words do not fit a matrix of {self.matrix.shape}.")

    @staticmethod
    def _stored(matrix: Any) -> Any:
        return np.asanyarray(matrix, np.float32)

    def _row(self, i: int) -> np.ndarray:
        return self.matrix[i]

    def _squared_norms(self) -> np.ndarray:
        return np.einsum("ij,ij->i", self.matrix, self.matrix)  # Copies no rows.

    @property
    def signed(self) -> bool:
        """Whether cosines may be negative."""
        return True

    @functools.cached_property
    def index(self) -> dict[str, int]:
        return {word: i for i, word in enumerate(self.words)}

    def first(self, count: int | None) -> "Vectors":
        """The first `count` words, or all."""
        if count is None or count >= len(self):
            return self
        return self.like(self.words[:count], self.matrix[:count], self.subwords)

    @staticmethod
    def like(words: Sequence[str], matrix: Any, subwords: Subwords | None = None) -> "Vectors":
        """Plain vectors of this kind, dense or sparse."""
        return Vectors(words, matrix, subwords)

    @functools.cached_property
    def _norms(self) -> np.ndarray:
        norms = np.sqrt(self._squared_norms())
        return np.where(norms > 0, norms, 1)

    def __len__(self) -> int:
        return len(self.words)

    def __contains__(self, word: str) -> bool:
        return word in self.index

    def __repr__(self) -> str:
        return f"<Vectors of {len(self):,} words, {self.matrix.shape[1]} dimensions>"

    def __getitem__(self, word: str) -> np.ndarray:
        """The word's row or, for an unseen word of a subword model, the mean of its n-grams."""
        if word in self.index:
            return self._row(self.index[word])
        vector = self.subwords.vector(word) if self.subwords else None
        if vector is None:
            cased = [w for w in (word.lower(), word.title(), word.upper()) if w in self]
            hint = did_you_mean(cased[0] if cased else word, cased + self.words[:_SUGGEST_FROM])
            raise UnknownWord(f"{word!r} is not in the vocabulary.{hint}")
        return vector

    def cosines(self, vector: np.ndarray) -> np.ndarray:
        """The cosine of every row with `vector`."""
        return np.asarray(self.matrix @ unit(np.asarray(vector, np.float32)) / self._norms)

    def similarity(self, first: str, second: str) -> float:
        return float(unit(self[first]) @ unit(self[second]))

    def _best(self, scores: np.ndarray, count: int, skip: Iterable[str]) -> list[tuple[str, float]]:
        skipped = {self.index[word] for word in skip if word in self}
        most = min(len(scores), count + len(skipped))
        top = np.sort(np.argpartition(-scores, most - 1)[:most])
        top = top[np.argsort(-scores[top], kind="stable")].tolist()
        return [(self.words[i], float(scores[i])) for i in top if i not in skipped][:count]

    def nearest(self, word: str | np.ndarray, count: int = 10) -> list[tuple[str, float]]:
        """The (word, cosine) of the nearest neighbours of a word, less itself, or of a vector."""
        if isinstance(word, str):
            return self._best(self.cosines(self[word]), count, [word])
        return self._best(self.cosines(word), count, [])

    def analogy(
        self, a: str, a_star: str, b: str, count: int = 10, method: str = "3cosadd"
    ) -> list[tuple[str, float]]:
        """The best (word, score) answers to "a is to a* as b is to what?"."""
        if method not in METHODS:
            raise VecgramError(f"The method must be {' or '.join(METHODS)}, not {method!r}.")
        s = [shifted(method, self.cosines(self[word]), self.signed) for word in (a, a_star, b)]
        scores = analogy_scores(method, relation(method, s[0], s[1], EPSILON), s[2])
        return self._best(scores, count, [a, a_star, b])
