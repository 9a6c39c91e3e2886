"""Bracket scores in detail: crossings, and scores by label and by length."""

import collections
from collections.abc import Sequence

from vecgram.parsing.scores.scoring import Comparison, Scores, measures, percent, pooled

_BAND = 10  # Sentence lengths are grouped in tens.


def crossings(c: Comparison) -> int:
    """How many test brackets partly overlap a gold one."""
    opening = collections.defaultdict(list)
    for _, start, end in c.gold:
        opening[start].append((start, end))
    # Gold brackets nest, so only the innermost one around each fencepost need be tried.
    stack, around = [(-1, c.words + 1)], []
    for post in range(c.words + 1):
        while stack[-1][1] == post:
            stack.pop()
        around.append(stack[-1])
        stack += opening.get(post, ())
    return sum(around[start][1] < end or around[end][0] > start for _, start, end in c.test)


def summary(sentences: Sequence[Comparison]) -> Scores:
    """The pooled scores, with EVALB's crossing measures over the sentences that have a parse."""
    crossed = [crossings(c) for c in sentences if not c.unparsed]
    return pooled(sentences) | {
        "mean_crossing": sum(crossed) / max(len(crossed), 1),
        "no_crossing": percent(crossed.count(0), len(crossed)),
        "two_or_less_crossing": percent(sum(n <= 2 for n in crossed), len(crossed)),
    }


def by_label(sentences: Sequence[Comparison]) -> dict[str, Scores]:
    """The commonest gold label comes first."""
    matched = collections.Counter(span[0] for c in sentences for span in c.matched)
    gold = collections.Counter(span[0] for c in sentences for span in c.gold)
    test = collections.Counter(span[0] for c in sentences for span in c.test)
    labels = sorted(gold | test, key=lambda x: (-gold[x], -test[x], x))
    return {x: measures(matched[x], gold[x], test[x]) for x in labels}


def by_length(sentences: Sequence[Comparison]) -> dict[str, Scores]:
    bands = collections.defaultdict(list)
    for c in sentences:
        bands[max(c.length - 1, 0) // _BAND * _BAND].append(c)
    return {f"{low + 1}-{low + _BAND}": pooled(bands[low]) for low in sorted(bands)}
