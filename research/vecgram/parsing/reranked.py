"""A span parser whose likeliest trees are reranked by a CVG or a PCFG."""

import collections
import copy
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import scipy.special

from vecgram.data.trees import Tree
from vecgram.errors import VecgramError
from vecgram.parsing.grammars.deriving import Deriver
from vecgram.parsing.parsers import Parse, Parser, Sentences
from vecgram.parsing.spans import decoding

CANDIDATES = 50
_WEIGHTS = 1, 1.0, 0.2  # Chosen on the WSJ sample's development part.
_WORDS = 1000  # Reranked at a time, for the usual number of candidates.


def expected_gains(trees: Sequence[Tree], scores: np.ndarray) -> np.ndarray:
    """`decoding.gains` of whole trees, under a softmax over just these."""
    brackets = [
        [(span, x) for span, chain in tree.chains().items() for x in decoding.numbered(chain)]
        for tree in (Tree(x.words, x.tags, x.brackets[1:]) for x in trees)
    ]
    marginals: dict[Any, float] = collections.defaultdict(float)
    for own, p in zip(brackets, scipy.special.softmax(scores).tolist(), strict=True):
        for bracket in own:
            marginals[bracket] += p
    return np.array([sum(marginals[x] - decoding.THRESHOLD for x in own) for own in brackets])


class RerankedParser(Parser):
    """s(y) = `_WEIGHTS` · [log P(y), the CVG's network, its PCFG]."""

    name = "span"

    def __init__(self, span: Any, other: Any):
        if other.name not in ("cvg", "pcfg"):
            raise VecgramError(f"--reranker must be a cvg or pcfg run, not {other.name}.")
        super().__init__(span.conventions)
        self.span, self.other, self.decoding = copy.copy(span), other, span.decoding
        self.span.decoding = "best"
        grammar = getattr(other, "base", other).pcfg.grammar
        tags = {kind.category for kind in grammar.kinds if kind.is_tag}
        if 2 * len(tags & {*span.trained.tags}) <= len(span.trained.tags):
            raise VecgramError(
                "The reranker has other tags than the parser. Train both on one treebank."
            )
        self._deriver = Deriver(grammar)

    def confidences(self, trees: Any) -> list[list[float]]:
        return self.span.confidences(trees)

    def grammar_scores(self, lists: Sequence[Sequence[Tree]]) -> Iterator[np.ndarray]:
        """[2, candidates] for each list: the network's scores, and the PCFG's."""
        forests = self._deriver.forests(lists)
        if self.other.name == "pcfg":
            return (np.stack([0 * x.scores, x.scores]) for x in forests)
        composed = self.other.composed([trees[0].words for trees in lists], forests)
        return (
            np.stack([both - self.other.pcfg_weight * x.scores, x.scores])
            for x, (_, both) in zip(forests, composed, strict=True)
        )

    def candidates(self, sentences: Sentences, k: int) -> list[tuple[list[Tree], np.ndarray]]:
        """For each sentence, k trees and their [3, k] scores. One that is too long for the
        reranker has zeros for its two.
        """
        found = [
            ([x.tree for x in parses], np.pad([[x.score for x in parses]], ((0, 2), (0, 0))))
            for parses in self.span.k_best(sentences, k)
        ]
        fitting = [x for x in found if len(x[0][0].words) <= self.other.conventions.max_length]
        part = np.cumsum([len(trees[0].words) for trees, _ in fitting]) * k // (_WORDS * CANDIDATES)
        for number in np.unique(part):
            chosen = [fitting[i] for i in np.flatnonzero(part == number)]
            for (_, scores), others in zip(
                chosen, self.grammar_scores([x for x, _ in chosen]), strict=True
            ):
                scores[1:] = others
        return found

    def ranked(self, trees: Sequence[Tree], parts: np.ndarray) -> list[Parse]:
        scores = scipy.special.log_softmax(_WEIGHTS @ parts)
        scores = expected_gains(trees, scores) if self.decoding == "min_risk" else scores
        return [Parse(trees[i], float(scores[i])) for i in np.argsort(-scores, kind="stable")]

    def _search(self, sentences: Sentences, k: int) -> list[list[Parse]]:
        return [self.ranked(*x)[:k] for x in self.candidates(sentences, max(k, CANDIDATES))]
