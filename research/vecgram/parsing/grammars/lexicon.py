"""The scores of a word's tags, for known and unknown words alike."""

import dataclasses
import functools
from collections.abc import Sequence

import numpy as np

from vecgram.data.trees import unescaped
from vecgram.parsing.grammars.signatures import folded, signatures

RARE = 5  # Words seen at most this often stand in for the unknown.
# Pseudo-counts of the broader estimate: for a signature, a word, and a word's place in the tree.
_SIGNATURE_PRIOR, _WORD_PRIOR, _PLACE_PRIOR = 3.0, 0.4, 2.0


class _Counts:
    """How often each key was seen with each column. An unknown key was never seen."""

    def __init__(self, keys: Sequence[str], columns: np.ndarray, counts: np.ndarray, width: int):
        self.index = {key: i for i, key in enumerate(dict.fromkeys(keys))}
        rows = np.array([self.index[key] for key in keys], int)
        cells, cell = np.unique(rows * width + columns, return_inverse=True)
        self.columns, self.counts, self.width = cells % width, np.bincount(cell, counts), width
        self.first = np.searchsorted(cells, np.arange(len(self.index) + 2) * width)

    def __getitem__(self, keys: Sequence[str]) -> np.ndarray:
        rows = np.array([self.index.get(key, len(self.index)) for key in keys], int)
        sizes = self.first[rows + 1] - self.first[rows]
        cells = np.arange(sizes.sum()) + np.repeat(self.first[rows + 1] - sizes.cumsum(), sizes)
        found = np.zeros((len(keys), self.width), np.float32)
        found[np.repeat(np.arange(len(keys)), sizes), self.columns[cells]] = self.counts[cells]
        return found


def _smoothed(counts: np.ndarray, broader: np.ndarray, prior: float) -> np.ndarray:
    return (counts + prior * broader) / (counts.sum(1, keepdims=True) + prior)


@dataclasses.dataclass(eq=False)
class Lexicon:
    """Counts of words with tag symbols. A tag has a symbol for each place that it was seen in."""

    words: list[str]
    entries: np.ndarray  # [entries, 4]: word, symbol, whether it began the sentence, count.
    tag_of: np.ndarray  # [symbols]
    endings: int  # The letters in the narrowest signature.

    @functools.cached_property
    def _tables(self) -> tuple[np.ndarray, _Counts, _Counts, _Counts]:
        word, symbol, first, count = self.entries.T
        tag, tags = self.tag_of[symbol], self.tag_of.max() + 1
        written = [self.words[i] for i in word.tolist()]
        rare = np.flatnonzero(np.bincount(word, count)[word] <= RARE)
        classes = [signatures(written[i], first[i], self.endings) for i in rare.tolist()]
        of_class = np.repeat(rare, list(map(len, classes)))
        return (
            np.bincount(symbol, count, len(self.tag_of)).astype(np.float32) + 0.1,
            _Counts([c for found in classes for c in found], tag[of_class], count[of_class], tags),
            _Counts(list(map(folded, written)), tag, count, tags),
            _Counts(written, symbol, count, len(self.tag_of)),
        )

    def likeliest(self, words: Sequence[str]) -> np.ndarray:
        """Each word's most probable symbol."""
        return (self.scores([words]) + np.log(self._tables[0])).argmax(1)

    def scores(self, sentences: Sequence[Sequence[str]]) -> np.ndarray:
        """[tokens, symbols]: log P(symbol | word) − log P(symbol), which by Bayes' rule is
        log P(word | symbol) less a term that all of a sentence's trees share.

        P(tag | word) backs off to the word in any case or spelling, then to its signatures.
        P(symbol | tag, word) backs off to P(symbol | tag).
        """
        totals, by_signature, by_lower_case, by_word = self._tables
        tokens = [(unescaped(w), i == 0) for words in sentences for i, w in enumerate(words)]
        types = {token: i for i, token in enumerate(dict.fromkeys(tokens))}
        words, member = [w for w, _ in types], np.eye(by_signature.width, dtype="f")[self.tag_of]
        tag_totals = totals @ member
        classes = [signatures(*token, self.endings) for token in types]
        p = tag_totals / tag_totals.sum()
        for n in range(self.endings + 1):
            p = _smoothed(
                by_signature[["".join(c[n : n + 1]) for c in classes]], p, _SIGNATURE_PRIOR
            )
        counts = by_word[words]
        tag_counts = counts @ member
        other_cases = by_lower_case[list(map(folded, words))] - tag_counts
        # Within a sentence, "Bush" is told from "bush" by its capital.
        trust = np.array([first or not w.istitle() for w, first in types])[:, None]
        share = np.where(trust, 4, 0.3) / (other_cases.sum(1, keepdims=True) + 1)
        p = _smoothed(tag_counts, _smoothed(other_cases * share, p, 1), _WORD_PRIOR)
        usual = totals / tag_totals[self.tag_of]
        place = (counts + _PLACE_PRIOR * usual) / (tag_counts[:, self.tag_of] + _PLACE_PRIOR)
        scores = np.log(p[:, self.tag_of] * place * (totals.sum() / totals))
        return scores[[types[token] for token in tokens]]
