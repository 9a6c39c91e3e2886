"""The trained span parser."""

import dataclasses
import functools
import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import jax
import numpy as np

from vecgram.data import treebank
from vecgram.data.trees import escaped
from vecgram.parsing.grammars.binarising import unbinarised
from vecgram.parsing.parsers import Conventions, Parse, Parser, Sentences
from vecgram.parsing.spans import chart, decoding, inputs
from vecgram.parsing.spans.trained import Batch, Starts, Trained, compiled


class SpanParser(Parser):
    """Scores each span as a bracket, with no grammar, and names the brackets and the words."""

    name = "span"

    def __init__(self, conventions: Conventions, trained: Trained, decoding: str):
        super().__init__(conventions)
        self.trained, self.decoding = trained, decoding

    @functools.cached_property
    def _membership(self) -> tuple[dict[Any, int], np.ndarray]:
        return decoding.membership(self.trained.labels)

    def _worth(self, batch: Batch, every: bool) -> tuple[Any, np.ndarray]:
        """Some spans, and for each label what it would add to a tree's score there.

        Any bracket can be left out, so the best tree has none that would take something away.
        """
        risk, wanted = self.decoding == "min_risk", inputs.within(batch.lengths, len(batch.scores))
        if not every:
            wanted &= batch.marginals > decoding.THRESHOLD if risk else batch.scores > 0
        labels = self.trained.classify(batch, *(spans := np.nonzero(wanted)))
        if risk:
            return spans, decoding.gains(batch.marginals[spans], labels, self._membership[1])
        return spans, batch.scores[spans][:, None] + labels

    def _derivations(self, batch: Batch, starts: Iterable[int], k: int) -> Iterator[Any]:
        """For each sentence, up to k (total, labelled spans)."""
        spans, worth = self._worth(batch, k > 1)
        best, row = np.full_like(batch.scores, -1), np.zeros(batch.scores.shape, np.int32)
        best[spans], row[spans] = worth.max(1), np.arange(len(worth))
        if k > 1:
            inside = np.asarray(compiled(chart.inside, chart.best)(best, batch.lengths))
            for at in starts:
                own = np.s_[: batch.lengths[at] + 1, at : at + batch.lengths[at]]
                trees = decoding.ranked(inside[own], best[own], worth, row[own])
                yield list(itertools.islice(trees, k))
            return
        totals, taken = jax.device_get(compiled(chart.marginals, chart.best)(best, batch.lengths))
        start, width = np.nonzero(taken.T)
        found = np.column_stack([start, start + width, worth[row[width, start]].argmax(1)])
        for at in starts:
            first, last = np.searchsorted(start, (at, at + batch.lengths[at]))
            yield [(float(totals[at]), (found[first:last] - (at, at, 0)).tolist())]

    def _search(self, sentences: Sentences, k: int) -> list[list[Parse]]:
        trained, root = self.trained, self.conventions.root

        def parses(batch: Batch, starts: Starts) -> Iterator[list[Parse]]:
            found = self._derivations(batch, starts.values(), k)
            for (i, at), trees in zip(starts.items(), found, strict=True):
                words = sentences[i]
                tags = [trained.tags[x] for x in batch.tags[at + 1 : at + 1 + len(words)].tolist()]
                shift = float(batch.log_partitions[at]) if self.decoding == "best" else 0
                named = ([(trained.labels[x], i, j) for i, j, x in spans] for _, spans in trees)
                yield [
                    Parse(unbinarised(words, tags, spans, root), total - shift)
                    for spans, (total, _) in zip(named, trees, strict=True)
                ]

        return self.trained.each(sentences, parses)

    def marginals(self, sentences: Sentences) -> list[np.ndarray]:
        """For each list of words, [width, start]: the probability that a span has a bracket."""

        def tables(batch: Batch, starts: Starts) -> Iterator[np.ndarray]:
            for at in starts.values():
                own = batch.marginals[: batch.lengths[at] + 1, at : at + batch.lengths[at]]
                yield own * inputs.within(batch.lengths[at:][: own.shape[1]], len(own))

        return self.trained.each(sentences, tables)

    def _probabilities(self, sentences: Sentences, asked: Sequence[Any]) -> list[np.ndarray]:
        """Of each sentence's [brackets, 3] starts, ends and kinds."""

        def of_batch(batch: Batch, starts: Starts) -> list[np.ndarray]:
            start, end, kind = np.vstack([asked[i] + (at, at, 0) for i, at in starts.items()]).T
            marginals, labels = (
                batch.marginals[end - start, start],
                self.trained.classify(batch, end - start, start),
            )
            table = decoding.probabilities(marginals, labels, self._membership[1])
            ends = np.cumsum([len(asked[i]) for i in starts])
            return np.split(table[np.arange(len(kind)), kind].clip(0, 1), ends[:-1])

        return self.trained.each(sentences, of_batch)

    def confidences(self, trees: Any) -> list[list[float]]:
        kinds, pieces, asked, places = self._membership[0], [], [], []
        found: list[np.ndarray] = []
        for tree in (x.cleaned() for x in treebank.in_memory(treebank.as_items(trees))):
            wraps = tree.brackets[:1] == [(self.conventions.root, 0, len(tree.words))]
            inner = dataclasses.replace(tree, brackets=tree.brackets[wraps:])
            rows = [
                (*span, kinds.get(kind, -1))
                for span, chain in inner.chains().items()
                for kind in decoding.numbered(chain)
            ]
            brackets, roots = np.array(rows, int).reshape(-1, 3), len(tree.brackets) - len(rows)
            found.append(np.append(np.ones(roots), np.zeros(len(rows))))
            for first, last in self.pieces(len(tree.words)):
                within = (brackets >= (first, 0, 0)).all(1) & (brackets[:, 1] <= last)
                pieces.append(list(map(escaped, tree.words[first:last])))
                asked.append(brackets[within] - (first, first, 0))
                places.append((found[-1], roots + np.flatnonzero(within)))
        for (own, at), values in zip(places, self._probabilities(pieces, asked), strict=True):
            own[at] = values
        return [own.tolist() for own in found]
