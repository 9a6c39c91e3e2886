"""A treebank's PCFG: relative frequencies of its binarised trees' rules."""

import collections
import dataclasses
import functools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from vecgram.data.trees import Tree, unescaped
from vecgram.parsing.grammars.binarising import PART, PHRASE, START, TAG, Binariser, Symbol
from vecgram.parsing.grammars.lexicon import Lexicon


class Kind(NamedTuple):
    """A node without its annotation."""

    category: str
    labels: tuple[str, ...]  # The brackets that it opens.
    is_tag: bool = False


@dataclasses.dataclass(eq=False)
class Grammar:
    symbols: list[Symbol]  # In order of layer, so the tags come first.
    kinds: list[Kind]
    rules: np.ndarray  # [rules, 4]: parent, left, right (−1 for none), kind.
    counts: np.ndarray  # [rules]
    lexicon: Lexicon

    @functools.cached_property
    def tag_kinds(self) -> np.ndarray:
        index = {kind: i for i, kind in enumerate(self.kinds)}
        return np.array([index[Kind(x.label, (), True)] for x in self.symbols if x.layer == TAG])

    @property
    def log_probabilities(self) -> np.ndarray:
        """[rules]: log P(rule | parent)."""
        totals = np.bincount(self.rules[:, 0], self.counts)[self.rules[:, 0]]
        with np.errstate(divide="ignore"):
            return np.log(self.counts / np.maximum(totals, 1))

    def of_phrases(self) -> "Grammar":
        """With a root that is any phrase or word, as often as the treebank has it."""
        start, entries = self.symbols.index(START), self.lexicon.entries
        below = [i for i, x in enumerate(self.symbols) if x.layer in (TAG, PHRASE) and x.label]
        seen = np.bincount(
            np.append(self.rules[:, 0], entries[:, 1]), np.append(self.counts, entries[:, 3])
        )
        kept, new = self.rules[:, 0] != start, [(start, i, -1, len(self.kinds)) for i in below]
        rules = np.vstack([self.rules[kept], new]).astype(np.int32)
        counts = np.append(self.counts[kept], seen[below])
        return Grammar(self.symbols, [*self.kinds, Kind("", ())], rules, counts, self.lexicon)


def _shortened(counts: collections.Counter[Symbol], rare: int) -> dict[Symbol, Symbol]:
    """For each symbol, the one that stands for it: a rare part forgets its earliest siblings."""
    short = {symbol: symbol for symbol in counts}
    for size in range(max(len(symbol.context) for symbol in counts), 1, -1):
        seen: collections.Counter[Symbol] = collections.Counter()
        for symbol, count in counts.items():
            seen[short[symbol]] += count
        for symbol, now in short.items():
            if now.layer == PART and len(now.context) == size and seen[now] < rare:
                short[symbol] = now._replace(context=(now.context[0], *now.context[2:]))
    return short


class Counted:
    """The rules and words of some trees, from which a grammar of any subset can be had."""

    def __init__(self, trees: Sequence[Tree], binarise: Binariser, rare: int, endings: int):
        rules: dict[tuple, int] = collections.defaultdict(lambda: len(rules))
        entries: dict[tuple, int] = collections.defaultdict(lambda: len(entries))
        self._uses: list[tuple[np.ndarray, np.ndarray]] = []
        for tree in trees:
            tags, productions = binarise(tree)
            tagged = enumerate(zip(map(unescaped, tree.words), tags, strict=True))
            found = [rules[p[:4]] for p in productions], [entries[*x, i == 0] for i, x in tagged]
            self._uses.append((np.array(found[0]), np.array(found[1])))
        seen = collections.Counter({tag: 0 for _, tag, _ in entries})
        for rule, count in zip(rules, self._counts(0, range(len(trees))).tolist(), strict=False):
            seen[rule[0]] += count
        short = _shortened(seen, rare)
        self.symbols = sorted(set(short.values()))
        number = {symbol: i for i, symbol in enumerate(self.symbols)}
        ids = {symbol: number[short[symbol]] for symbol in short} | {None: -1}

        tags = [symbol for symbol in self.symbols if symbol.layer == TAG]
        kinds = [Kind(parent.label, labels) for parent, _, _, labels in rules]
        self.kinds = sorted({*kinds, *(Kind(tag.label, (), True) for tag in tags)})
        kind_ids = {kind: i for i, kind in enumerate(self.kinds)}
        table = [[*map(ids.get, r[:3]), kind_ids[k]] for r, k in zip(rules, kinds, strict=True)]
        self.rules, self._merged = np.unique(np.array(table, np.int32), axis=0, return_inverse=True)

        self.words = list(dict.fromkeys(word for word, _, _ in entries))
        word_ids = {word: i for i, word in enumerate(self.words)}
        self._entries = np.array([(word_ids[w], ids[tag], first) for w, tag, first in entries])
        self._tag_of = np.unique([repr(tag[:3]) for tag in tags], return_inverse=True)[1]
        self._endings = endings

    def _counts(self, part: int, chosen: Sequence[int], size: int = 0) -> np.ndarray:
        return np.bincount(np.concatenate([self._uses[i][part] for i in chosen]), minlength=size)

    def grammar(self, chosen: Sequence[int] | None = None) -> Grammar:
        """The PCFG of the `chosen` trees, or of all. All such grammars number things alike."""
        chosen = range(len(self._uses)) if chosen is None else chosen
        counts = np.bincount(self._merged, self._counts(0, chosen, len(self._merged)))
        entries = np.column_stack([self._entries, self._counts(1, chosen, len(self._entries))])
        lexicon = Lexicon(
            self.words, entries[entries[:, 3] > 0].astype(np.int32), self._tag_of, self._endings
        )
        return Grammar(self.symbols, self.kinds, self.rules, counts.astype(np.int32), lexicon)
