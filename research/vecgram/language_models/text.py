"""Text as a language model sees it: word ids, with a marker at both ends of each sentence."""

import dataclasses
import functools
import os
from typing import Any

import numpy as np

from vecgram.data.corpus import Corpus, CorpusSettings, open_corpus
from vecgram.errors import VecgramError, log

START, END, UNKNOWN = range(3)  # START is a context only: it is never predicted.
SPECIAL = ("<s>", "</s>", "<unk>")
SPECIAL_IDS = {word: i for i, word in enumerate(SPECIAL)} | {"<UNK>": UNKNOWN}  # As in KenLM.
_MOST_TOKENS = 2**30  # With their markers, their places still fit in 32 bits.


class Vocabulary:
    """`SPECIAL`, then the other words."""

    def __init__(self, words: list[str]):
        self.words = words

    @classmethod
    def of(cls, corpus: Corpus) -> "Vocabulary":
        return cls([*SPECIAL, *(word for word in corpus.words if word not in SPECIAL_IDS)])

    def __len__(self) -> int:
        return len(self.words)

    @functools.cached_property
    def index(self) -> dict[str, int]:
        return {word: i for i, word in enumerate(self.words)} | SPECIAL_IDS

    def ids(self, words: list[str]) -> np.ndarray:
        index = self.index
        return np.array([index.get(word, UNKNOWN) for word in words], np.int32)


@dataclasses.dataclass(frozen=True)
class Text:
    ids: np.ndarray  # START, a sentence's words, END; and so on.
    lines: np.ndarray  # [sentences]: the line that each is from, counted from 0.
    line_count: int
    fingerprint: str

    @property
    def predicted(self) -> np.ndarray:
        """The tokens that a model is scored on: words and line ends."""
        return self.ids[self.ids != START]

    @property
    def lengths(self) -> np.ndarray:
        """[sentences]: their predicted tokens."""
        return np.diff(np.flatnonzero(self.ids == END), prepend=-1) - 1

    def by_sentence(self, values: np.ndarray) -> np.ndarray:
        """The sums of a value for each predicted token."""
        lengths = self.lengths
        return np.add.reduceat(values, np.cumsum(lengths) - lengths, dtype=np.float64)

    def only(self, sentences: np.ndarray) -> "Text":
        """From a mask."""
        ids = self.ids[np.repeat(sentences, self.lengths + 1)]
        return Text(ids, self.lines[sentences], self.line_count, f"part of {self.fingerprint}")


def histories(ids: np.ndarray, places: np.ndarray, width: int) -> np.ndarray:
    """[places, width]: the tokens before each place, and START for those before its sentence."""
    back = ids[np.maximum(places[:, None] - np.arange(1, width + 1), 0)]
    return np.where(np.logical_and.accumulate(back != START, 1), back, START)[:, ::-1]


def _name(source: Any) -> str:
    return str(source) if isinstance(source, str | os.PathLike) else "The text"


def read(source: Any, min_count: int = 1, **options: Any) -> Corpus:
    """`options` are those of `CorpusSettings`."""
    corpus = open_corpus(CorpusSettings(source, min_count=min_count, **options))
    if corpus.tokens + 2 * corpus.lines > _MOST_TOKENS:
        raise VecgramError(
            f"{_name(source)} has {corpus.tokens:,} tokens; the limit is {_MOST_TOKENS:,}, with "
            "two more for each line."
        )
    if set(corpus.store.words) <= set(SPECIAL[:UNKNOWN]):
        raise VecgramError(f"{_name(source)} holds nothing but <s> and </s>.")
    return corpus


def encode(corpus: Corpus, vocabulary: Vocabulary) -> Text:
    """A line is a sentence. A literal <s> or </s> also ends one, and an empty one is none."""
    store, line_ends = corpus.store, corpus.store.line_ends
    ids = vocabulary.ids(store.words)[store.read(0, store.tokens)]
    markers = np.flatnonzero(ids < UNKNOWN)
    cuts = np.unique(np.concatenate([[0], line_ends, markers, markers + 1]))
    words = ids[cuts[:-1]] >= UNKNOWN
    starts, lengths = cuts[:-1][words], np.diff(cuts)[words]
    lines = np.searchsorted(line_ends, starts, "right")
    if inner := np.count_nonzero(np.diff(lines) == 0):
        log.warning(f"<s> or </s> within a line was read as a sentence's end, {inner:,} time(s).")
    ends = np.cumsum(lengths)
    places = np.stack([ends - lengths, ends], 1).ravel()
    ids = np.insert(np.delete(ids, markers), places, np.tile([START, END], len(ends)))
    return Text(ids, lines, len(line_ends), store.fingerprint)
