"""Sentences as the network reads them: each word's vector, rows and letters, packed in lanes."""

import collections
import dataclasses
import functools
from typing import Any, NamedTuple

import numpy as np

from vecgram.data import packing
from vecgram.data.trees import unescaped
from vecgram.parsing.parsers import Sentences
from vecgram.parsing.spans.network import Tokens
from vecgram.parsing.words import Words
from vecgram.vectors.lookup import BOUNDARY

BOUNDARIES = 2  # Tokens that a sentence has beside its words.
_NO_LETTER, _UNKNOWN_LETTER = 0, 1


class Lanes(NamedTuple):
    """Some sentences, packed. Word type 0 is a boundary."""

    ids: np.ndarray  # [types, 6]: see `Words.ids`.
    letters: np.ndarray  # [types, 2·characters]
    packed: packing.Packed  # Of types.
    lane: np.ndarray  # For each sentence.
    first: np.ndarray  # For each sentence, its first gap in that lane.
    lengths: np.ndarray  # [lanes + 1, length]: each sentence's at its first gap, and 0 elsewhere.


@dataclasses.dataclass(eq=False)
class Reader:
    words: Words
    alphabet: str
    characters: int  # Read at each end of a word.

    @classmethod
    def of(cls, words: Words, sentences: Sentences, characters: int) -> "Reader":
        """A letter that only one word has is unknown, so that unknown letters are trained for."""
        types = {unescaped(word) for sentence in sentences for word in sentence}
        counts = collections.Counter(letter for word in types for letter in set(word))
        return cls(words, "".join(sorted(x for x, n in counts.items() if n > 1)), characters)

    @functools.cached_property
    def _codes(self) -> dict[str, int]:
        return {letter: i for i, letter in enumerate(self.alphabet, _UNKNOWN_LETTER + 1)}

    @property
    def letters(self) -> int:
        return len(self.alphabet) + _UNKNOWN_LETTER + 1

    def _spelled(self, word: str) -> list[int]:
        text, code, size = unescaped(word), self._codes.get, self.characters
        fill = [_NO_LETTER] * (size - len(text))
        first, last = ([code(x, _UNKNOWN_LETTER) for x in y[:size]] for y in (text, text[::-1]))
        return first + fill + last + fill

    def lanes(self, sentences: Sentences, order: Any, shape: packing.Shape) -> Lanes:
        """The sentences, each put in that `order` into the fullest lane with room for it."""
        types = {"": 0}
        tokens = [types.setdefault(w, len(types)) for words in sentences for w in ("", *words, "")]
        ids, letters = self.words.ids(list(types)), [*map(self._spelled, types)]
        ids[0] = -1, BOUNDARY, *[0] * (ids.shape[1] - 2)
        sizes = np.array(list(map(len, sentences)))
        starts = np.cumsum([0, *(sizes + BOUNDARIES)])
        packed = packing.pack(np.array(tokens), starts, order, shape)
        begins = np.nonzero((np.diff(packed.places, prepend=-1) != 0) & (packed.places >= 0))
        lane, first = np.stack(begins)[:, np.argsort(packed.texts[packed.texts >= 0])]
        lengths = np.zeros_like(packed.words)
        lengths[lane, first] = sizes
        return Lanes(ids, np.array(letters, np.int32), packed, lane, first, lengths)

    def tokens(self, lanes: Lanes, chosen: np.ndarray) -> tuple[Tokens, np.ndarray]:
        """For [..., lanes] numbers of lanes: the tokens, and the [..., gaps] `lengths`."""
        types, sentences, _ = packing.step_of(lanes.packed, chosen)
        ids = lanes.ids[types := np.maximum(types, 0)]
        tokens = Tokens(
            self.words.fixed(ids[..., 0]), ids[..., 1:], lanes.letters[types], sentences
        )
        return tokens, lanes.lengths[chosen].reshape(*chosen.shape[:-1], -1)

    def example(self, dim: int, time: int = 4, lanes: int = 1) -> Tokens:
        """Of the shapes that the network gets."""
        widths = self.words.vectors.matrix.shape[1:], (1, dim), (2 * self.characters,), ()
        return Tokens(
            *(np.zeros((time, lanes, *x), y) for x, y in zip(widths, "ffii", strict=True))
        )


def within(lengths: Any, widths: int, xp: Any = np) -> Any:
    """[widths, gaps]: whether a span is within a sentence. `xp` is NumPy or jax.numpy."""
    gap, width = xp.arange(len(lengths)), xp.arange(widths)[:, None]
    return (width > 0) & (gap + width <= xp.maximum.accumulate(gap + lengths))
