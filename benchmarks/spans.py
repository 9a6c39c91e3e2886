"""The span parser beside Berkeley's reference figures, and joined with the grammars."""

import functools
import pathlib
import sys
from typing import Any

import numpy as np
from vecgram.launch import local

import vecgram
from vecgram.data.trees import Tree

from .harness import ONE_CORE, Bench, Measured, measured, rows, scored_row
from .parsing import NAMES, trained, treebank, write
from .pruning import pruned_tree

# F1, sentences a second on one core of another machine, and the F1 that we want beyond it.
BERKELEY = {"wsj": (85.6, 21, 1), "gum": (82.1, 15, 2), "craft": (82.8, 15, 2)}
THRESHOLDS = (0.01, 0.03, 0.1, 0.3)
_LOADED = """
import sys, timeit, vecgram
parser, lines = vecgram.load_parser(sys.argv[1]), list(open(sys.argv[2]))
parser.parse(lines)
print(timeit.timeit(lambda: parser.parse(lines), number=1))
"""


def _test(b: Bench, name: str) -> list[Tree]:
    """The trees that Berkeley's parser was scored on."""
    return vecgram.read_trees(treebank(b, name, "test"))[:: 10 if name == "craft" else 1]


def _parsed(b: Bench, gold: list[Tree], label: str, **flags: Any) -> Measured:
    """A whole command on one core, with nothing compiled."""
    text, output = write(b.scratch / "text", (" ".join(x.words) for x in gold)), b.scratch / "out"
    done = b.run(local.command_line("parse", flags | {"input": text, "output": output}), **ONE_CORE)
    return measured(label, done, [vecgram.evalb(gold, output)["f1"]])


def _calibration(b: Bench, folder: pathlib.Path, gold: list[Tree]) -> list[list[str]]:
    _parsed(b, gold, "parse --confidence", run=folder, confidence=True)
    said, right = np.array(
        [
            (float(x.label.rpartition("=")[2]), plain in wanted.phrases)
            for wanted, tree in zip(
                gold, vecgram.read_trees(b.scratch / "out", clean=False), strict=True
            )
            for x, plain in zip(tree.phrases, tree.cleaned().phrases, strict=True)
        ]
    ).T
    bins = np.digitize(said, (0.6, 0.8, 0.9, 0.99))
    parts = ([100 * x[bins == i].mean() for i in np.unique(bins)] for x in (said, right))
    labels = "  confidence in five bands", "  brackets that are right"
    return [scored_row(label, None, x) for label, x in zip(labels, parts, strict=True)]


def beside_berkeley(name: str, b: Bench) -> Any:
    (folder, cost, results), gold = trained(b, name, "span"), _test(b, name)
    (f1, rate, gain), whole = BERKELEY[name], _parsed(b, gold, "parse", run=folder)
    timed = b.run([sys.executable, "-c", _LOADED, folder, b.scratch / "text"], **ONE_CORE)
    loaded, theirs = Measured(float(timed.output.split()[-1]), 0), Measured(len(gold) / rate, 0)
    every = [results["test_f1"], results["test_tag_accuracy"], results["dev_f1"]]
    return [
        scored_row(f"{NAMES[name]}: span (F1, tags, dev F1)", cost, every),
        scored_row(f"  parse, {len(gold):,} sentences", whole, [*whole.scores], f1 + gain),
        *rows(("  once loaded", "Berkeley, by its reference rate"), loaded, theirs, 10),
        *_calibration(b, folder, gold),
    ]


def objectives(name: str, b: Bench) -> Any:
    """F1 with each decoding."""
    found, gold = [], _test(b, name)
    for flags in ({}, {"objective": "crf"}, {"objective": "max_margin"}):
        folder, cost, _ = trained(b, name, "span", **flags)
        parsed = [_parsed(b, gold, x, run=folder, decoding=x) for x in ("min_risk", "best")]
        label = f"{NAMES[name]}: span, {flags.get('objective', 'softmax_margin')} (min_risk, best)"
        found.append(scored_row(label, cost, [x.scores[0] for x in parsed]))
    return found


def reranked(name: str, b: Bench) -> Any:
    """F1, and the p-value of its difference from the span parser's own."""
    gold, span, output = _test(b, name), trained(b, name, "span")[0], b.scratch / "out"
    cost = _parsed(b, gold, "span", run=span)
    found, alone = (
        [scored_row(f"{NAMES[name]}: span", cost, [*cost.scores])],
        vecgram.read_trees(output),
    )
    for model in ("pcfg", "cvg"):
        cost = _parsed(b, gold, model, run=span, reranker=trained(b, name, model)[0])
        p = vecgram.evalb(gold, output, baseline=alone)["significance"]["p_value"]
        found.append(scored_row(f"  reranked by the {model}, p {p:.3f}", cost, [*cost.scores]))
    return found


def pruned(name: str, b: Bench) -> Any:
    """The threshold is chosen on the development part. Where no tree is left, the span parser's."""
    span, pcfg = (vecgram.load_parser(trained(b, name, x)[0]) for x in ("span", "pcfg"))
    prune = functools.partial(pruned_tree, pcfg.pcfg.grammar)  # type: ignore[attr-defined]

    def f1(gold: list[Tree], least: float) -> float:
        text = [tree.words for tree in gold]
        each = zip(text, span.marginals(text), span.parse(text), strict=True)  # type: ignore[attr-defined]
        return vecgram.evalb(gold, [prune(words, x, least) or own for words, x, own in each])["f1"]

    least = max(THRESHOLDS, key=functools.partial(f1, vecgram.read_trees(treebank(b, name, "dev"))))
    return [
        scored_row(f"{NAMES[name]}: pcfg, pruned at {least}", None, [f1(_test(b, name), least)])
    ]


JOBS: dict[str, Any] = {f"span_{x}": functools.partial(beside_berkeley, x) for x in BERKELEY}
JOBS |= {f"reranked_{x}": functools.partial(reranked, x) for x in BERKELEY}
JOBS |= {"span_objectives": functools.partial(objectives, "wsj")}
JOBS |= {"pruned_pcfg": functools.partial(pruned, "wsj")}
