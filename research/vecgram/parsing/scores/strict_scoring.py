"""Comparing trees as the EVALB program does, where sentences can drop out."""

import collections
import itertools
import re
from collections.abc import Sequence
from typing import NamedTuple

from vecgram.data.trees import Tree
from vecgram.errors import VecgramError
from vecgram.parsing.scores.parameter_files import Pairs, Parameters
from vecgram.parsing.scores.scoring import Comparison, Span, check_alignment

_QUOTES = ("'", '"', "/")  # The only words to which QUOTE_LABEL applies.


class Dropped(NamedTuple):
    """A sentence that counts in no total."""

    length: int
    skipped: bool  # It has no parse. Otherwise it is what EVALB calls an error sentence.
    reason: str


def _same(a: str, b: str, equal: Pairs) -> bool:
    return a == b or (a, b) in equal


def _restore_quotes(trees: tuple[Tree, Tree], kept: list[list[bool]], p: Parameters) -> None:
    """Marks as kept each quote that only one tree deletes, where both have it in one place."""

    def quotes(side: int) -> list[int]:
        pairs = enumerate(zip(trees[side].words, trees[side].tags, strict=True))
        return [i for i, (word, tag) in pairs if word in _QUOTES and tag in p.quote_label]

    places = [list(itertools.accumulate(marks, initial=0)) for marks in kept]
    for j, i in itertools.product(quotes(1), quotes(0)):
        if places[0][i] == places[1][j] and kept[0][i] != kept[1][j]:
            kept[0][i] = kept[1][j] = True
            places = [list(itertools.accumulate(marks, initial=0)) for marks in kept]


def _spans(tree: Tree, kept: list[bool], p: Parameters) -> list[Span]:
    place = list(itertools.accumulate(kept, initial=0))
    deleted = p.delete_label | {a for a, b in p.eq_label if b in p.delete_label}
    cut = ((re.split("[-=]", x)[0], place[start], place[end]) for x, start, end in tree.brackets)
    return [(x if p.labeled else "", s, e) for x, s, e in cut if s < e and x not in deleted]


def _match(gold: list[Span], test: list[Span], equal: Pairs) -> tuple[list[Span], list[Span]]:
    """The matched brackets, and `test` with those under their gold labels.

    EQ_LABEL need not be transitive, so order matters: each gold bracket takes the first that fits.
    """
    free = collections.defaultdict(list)  # The positions in `test` of each bracket, the first last.
    for i in reversed(range(len(test))):
        free[test[i]].append(i)
    matched, renamed = [], test.copy()
    for label, start, end in gold:
        fits = [free[x, start, end] for x in (label, *(b for a, b in equal if a == label))]
        if first := min(filter(None, fits), key=lambda places: places[-1], default=None):
            matched.append((label, start, end))
            renamed[first.pop()] = matched[-1]
    return matched, renamed


def _compare(gold: Tree, test: Tree, p: Parameters) -> Comparison | Dropped:
    length = sum(tag not in p.delete_label_for_length for tag in gold.tags)
    kept = [[tag not in p.delete_label for tag in tree.tags] for tree in (gold, test)]
    if not any(kept[1]):
        return Dropped(length, True, "the test tree has no words to score")
    if sum(kept[0]) != sum(kept[1]):
        _restore_quotes((gold, test), kept, p)
    wanted, found = (
        list(itertools.compress(zip(tree.words, tree.tags, strict=True), marks))
        for tree, marks in zip((gold, test), kept, strict=True)
    )
    if len(wanted) != len(found):
        return Dropped(length, False, f"{len(wanted)} gold and {len(found)} test words are left")
    right = 0
    for (word, tag), (test_word, test_tag) in zip(wanted, found, strict=True):
        if not _same(word, test_word, p.eq_word):
            return Dropped(length, False, f"{word[:40]!r} is {test_word[:40]!r} in the test tree")
        right += _same(tag, test_tag, p.eq_label)
    spans = _spans(gold, kept[0], p)
    matched, test_spans = _match(spans, _spans(test, kept[1], p), p.eq_label)
    return Comparison(length, spans, test_spans, matched, len(wanted), right)


def compare_strictly(
    gold: Sequence[Tree], test: Sequence[Tree], p: Parameters
) -> list[Comparison | Dropped]:
    """Each sentence by EVALB's rules: a tree loses words by its own tags."""
    if len(gold) != len(test):
        check_alignment(*([tree.without_traces() for tree in trees] for trees in (gold, test)))
    sentences = [_compare(g, t, p) for g, t in zip(gold, test, strict=True)]
    errors = [(i, c) for i, c in enumerate(sentences) if isinstance(c, Dropped) and not c.skipped]
    if len(errors) > p.max_error + 1:  # EVALB stops one error later than its limit says.
        i, first = errors[0]
        places = "; ".join(filter(None, (gold[i].where, test[i].where)))
        raise VecgramError(
            f"{len(errors):,} sentences do not line up, and MAX_ERROR is {p.max_error}. The first "
            f"is sentence {i + 1}{places and f' ({places})'}: {first.reason}. Raise MAX_ERROR, or "
            "leave out --params so that tagging errors drop no sentence."
        )
    return sentences
