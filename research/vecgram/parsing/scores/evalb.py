"""The `evalb` command: a parser's trees against gold trees."""

import dataclasses
from collections.abc import Sequence
from typing import Any

from vecgram import files
from vecgram.data import sources
from vecgram.data.treebank import read_trees, tree_files
from vecgram.data.trees import Tree
from vecgram.errors import VecgramError
from vecgram.parsing.scores import breakdowns
from vecgram.parsing.scores.parameter_files import Parameters, read_parameters
from vecgram.parsing.scores.parser_output import read_parses
from vecgram.parsing.scores.scoring import Comparison, Scores, compare
from vecgram.parsing.scores.significance import paired_test
from vecgram.parsing.scores.strict_scoring import Dropped, compare_strictly
from vecgram.settings import REQUIRED, Settings, check_encoding, command, setting

RESULTS_FORMAT = 1
Sentences = dict[int, Comparison | Dropped]  # By number, from 1.


class EvalbSettings(Settings):
    gold: Any = setting(
        REQUIRED, "The right trees: a file, folder, glob or sections (wsj:23).", kind=object
    )
    test: Any = setting(REQUIRED, "A parser's trees for the same sentences.", kind=object)
    baseline: Any = setting(
        None, "A second parser's trees: tests whether the two differ in F1.", kind=object
    )
    params: Any = setting(
        None, "Follow the EVALB program with this .prm file. Sentences may drop out.", kind=object
    )
    labelled: bool = setting(True, "A bracket must have the right label, as well as span.")
    max_length: int | None = setting(
        None,
        "Score only sentences of up to this many words, punctuation included.",
        kind=int,
        low=1,
    )
    by_label: bool = setting(False, "Print the scores of each label.")
    by_length: bool = setting(False, "Print the scores by sentence length.")
    resamples: int = setting(10_000, "Random swaps in the paired test.", low=1, high=10**7)
    seed: int = setting(0, "Seed of the paired test.", low=0, high=2**32 - 1)
    encoding: str = setting("utf-8", "The encoding of the files.")
    results: Any = setting(None, "Also write the scores to this JSON file.", kind=object)


def _scored(sentences: Sentences) -> list[Comparison]:
    return [c for c in sentences.values() if isinstance(c, Comparison)]


def _up_to(sentences: Sentences, length: int | None) -> Sentences:
    return {i: c for i, c in sentences.items() if length is None or c.length <= length}


def _totals(sentences: Sentences) -> Scores:
    dropped = [c for c in sentences.values() if isinstance(c, Dropped)]
    skipped, totals = sum(c.skipped for c in dropped), breakdowns.summary(_scored(sentences))
    return totals | {
        "sentences": len(sentences),
        "unparsed": totals["unparsed"] + skipped,
        "dropped": len(dropped),
        "error_sentences": len(dropped) - skipped,
    }


def _scores(sentences: Sentences, labelled: bool, cutoff: int) -> Scores:
    return _totals(sentences) | {
        "cutoff": {"max_length": cutoff} | _totals(_up_to(sentences, cutoff)),
        "by_label": breakdowns.by_label(_scored(sentences)) if labelled else {},
        "by_length": breakdowns.by_length(_scored(sentences)),
        "dropped_sentences": [
            {"sentence": i, "reason": c.reason}
            for i, c in sentences.items()
            if isinstance(c, Dropped)
        ],
    }


def _compared(source: Any, gold: Sequence[Tree], p: Parameters, s: EvalbSettings) -> Sentences:
    test = read_parses(source, gold, s.encoding)
    found: Sequence[Comparison | Dropped] = (
        compare(gold, test, labelled=s.labelled)
        if s.params is None
        else compare_strictly(gold, test, p)
    )
    sentences = _up_to(dict(enumerate(found, 1)), s.max_length)
    if not sentences:
        raise VecgramError(f"No sentence is as short as --max_length={s.max_length}.")
    return sentences


def _significance(first: Sentences, second: Sentences, s: EvalbSettings) -> Scores:
    """Over the sentences that dropped out for neither parser."""
    both = [i for i in first if not any(isinstance(x[i], Dropped) for x in (first, second))]
    a, b = (_scored({i: x[i] for i in both}) for x in (first, second))
    return paired_test(a, b, s.resamples, s.seed) | {"seed": s.seed}


@command(EvalbSettings)
def evalb(s: EvalbSettings) -> Scores:
    """Bracket scores in percent. docs/trees.md gives the rules and describes the result."""
    check_encoding(s.encoding)
    if s.by_label and not s.labelled:
        raise VecgramError("--by_label needs labels; leave out --nolabelled.")
    if s.results is not None:
        inputs = [path for source in (s.gold, s.test, s.baseline) for path in tree_files(source)]
        files.check_output(s.results, inputs + sources.input_files(s.params))
    p = Parameters() if s.params is None else read_parameters(s.params, s.encoding)
    p = dataclasses.replace(p, labeled=s.labelled and bool(p.labeled))
    gold = read_trees(s.gold, clean=False, encoding=s.encoding)
    sentences = _compared(s.test, gold, p, s)
    protocol = {
        "params": s.params and str(s.params),
        "labelled": bool(p.labeled),
        "max_length": s.max_length,
    }
    scores = {"format": RESULTS_FORMAT, "protocol": protocol}
    scores |= _scores(sentences, bool(p.labeled), p.cutoff_len)
    if s.baseline is not None:
        other = _compared(s.baseline, gold, p, s)
        scores["baseline"] = _scores(other, bool(p.labeled), p.cutoff_len)
        scores["significance"] = _significance(sentences, other, s)
    if s.results is not None:
        files.write_json(s.results, scores)
    return scores
