"""The parsers' accuracy on three treebanks, and their speed beside Stanford's on one core."""

import functools
import json
import pathlib
import re
import shutil
import sys
from typing import Any

import numpy as np
from vecgram.launch import local

import vecgram
from vecgram.data.trees import Bracket, Tree

from .harness import ONE_CORE, ROOT, Bench, Measured, measured, rows, scored_row, skipgram_vectors

PATHS = {"wsj": "wsj-sample/{}", "gum": "gum/{}.ptb.gz", "craft": "craft/{}.tree.gz"}
NAMES = {"wsj": "WSJ sample", "gum": "GUM (its trees are parser output)", "craft": "CRAFT"}
# Half a point below Stanford's PCFG; on CRAFT, six below Berkeley's parser on every tenth tree.
PCFG_TARGETS = {"wsj": 79.7, "gum": 77.8, "craft": 76.8}
CVG_GAINS = {"wsj": 2, "gum": 3, "craft": 3}
_PARSER = "edu.stanford.nlp.parser.lexparser.LexicalizedParser"
_CVG_BASE = "-noRightRec", "-dominatesV", "0", "-baseNP", "0", "-compactGrammar", "0"
_ONE_BY_ONE = """
import statistics, sys, timeit, vecgram
parser = vecgram.load_parser(sys.argv[1])
times = [timeit.timeit(lambda: parser.parse([line]), number=1) for line in open(sys.argv[2])]
print(statistics.mean(times[1:]))
"""
_ALL_AT_ONCE = """
import sys, timeit, vecgram
parser, lines = vecgram.load_parser(sys.argv[1]), list(open(sys.argv[2]))
parser.parse(lines[:1])
print(timeit.timeit(lambda: parser.parse(lines), number=1))
"""


def treebank(b: Bench, name: str, part: str) -> pathlib.Path:
    return b.data / "treebanks" / PATHS[name].format(part)


def trained(b: Bench, name: str, model: str, **flags: Any) -> tuple[pathlib.Path, Measured, Any]:
    """A run's folder, cost and results. With flags, it may reuse an earlier run's candidates."""
    label = " ".join([name, model, *(f"{flag}={value}" for flag, value in flags.items())])

    def train() -> Any:
        folder = b.scratch / re.sub(r"\W", "_", label)
        given = {part: treebank(b, name, part) for part in ("train", "dev", "test")} | flags
        given |= {"model": model, "workdir": folder} | (
            {"vectors": skipgram_vectors(b)} if model != "pcfg" else {}
        )
        done = b.run(local.command_line("parser", given), cold=not flags)
        results = json.loads((folder / "results.json").read_text())
        return folder, measured(label, done, [results["test_f1"]]), results

    return b.once(label, train)


def accuracy(name: str, b: Bench) -> Any:
    """Labelled F1 on the test part."""
    (folder, pcfg, _), (_, cvg, results) = (trained(b, name, model) for model in ("pcfg", "cvg"))
    tied, tenth = trained(b, name, "cvg", tied=True)[1], []
    if name == "craft":
        trees = (
            vecgram.read_trees(x)[::10] for x in (treebank(b, name, "test"), folder / "test.parsed")
        )
        tenth = [vecgram.evalb(*trees)["f1"]]
    return [
        scored_row(
            f"{NAMES[name]}: pcfg" + " (a tenth, all)" * len(tenth),
            pcfg,
            [*tenth, *pcfg.scores],
            PCFG_TARGETS[name],
        ),
        scored_row("  cvg", cvg, [*cvg.scores], pcfg.scores[0] + CVG_GAINS[name]),
        scored_row("  cvg, tied, with the candidates cached", tied, [*tied.scores]),
        scored_row("  oracle of the candidates", None, [results["test_oracle_f1"]]),
    ]


def ablations(name: str, b: Bench) -> Any:
    """The CVG without its additions, and without jackknifing."""
    recipe = ROOT / "experiments" / "recipes" / "plain_cvg.flags"
    variants = {"plain_cvg.flags": {"flagfile": recipe}, "--folds=1": {"folds": 1}}
    costs = {label: trained(b, name, "cvg", **flags)[1] for label, flags in variants.items()}
    return [
        scored_row(f"{NAMES[name]}: cvg, {label}", x, [*x.scores]) for label, x in costs.items()
    ]


def _right_branching(gold: Tree) -> Tree:
    n = len(gold.words)
    return Tree(gold.words, gold.tags, [Bracket("X", i, n) for i in range(max(1, n - 1))])


def recursive_network(name: str, b: Bench) -> Any:
    """Unlabelled F1 up to 15 words, and labelled F1 of all."""
    gold = vecgram.read_trees(treebank(b, name, "test"))
    baseline = vecgram.evalb(gold, list(map(_right_branching, gold)), labelled=False, max_length=15)
    found = [
        scored_row(
            f"{NAMES[name]}, unlabelled to 15 words: right-branching", None, [baseline["f1"]]
        )
    ]
    for label, flags in (("rnn, greedy", {"beam": 0}), ("rnn, beam", {}), ("pcfg", {})):
        _, cost, results = trained(b, name, label.split(",")[0], **flags)
        found.append(
            scored_row(
                f"  {label}", cost, [results["test_unlabelled_f1_to_15"], results["test_f1"]]
            )
        )
    return found


def write(path: pathlib.Path, lines: Any) -> pathlib.Path:
    path.write_text("".join(f"{line}\n" for line in lines))
    return path


def _java(b: Bench, *arguments: Any, **options: Any) -> local.Finished:
    return b.run(["java", "-Xmx8g", "-cp", b.stanford, *arguments], **ONE_CORE, **options)


def _stanford_pcfg(b: Bench, name: str, *options: str) -> pathlib.Path:
    trees = vecgram.read_trees(treebank(b, name, "train"), clean=False)
    train, model = write(b.scratch / "train.mrg", trees), b.scratch / "pcfg.ser.gz"
    _java(b, _PARSER, "-goodPCFG", *options, "-train", train, "-saveToSerializedFile", model)
    return model


def _stanford_cvg(b: Bench) -> tuple[pathlib.Path, float]:
    """For timing only: a model, and an epoch's seconds from a second pass over a sample."""
    trees, rng = vecgram.read_trees(treebank(b, "wsj", "train")), np.random.default_rng(0)
    words = {"*UNK*", *(word for tree in trees for word in tree.words)}
    vectors = (" ".join([word, *map(str, rng.normal(0, 0.1, 25))]) for word in words)
    # Not a multiple of the batch size, or its last batch is empty and the weights become NaN.
    sample, model = trees[::20][:99], b.scratch / "cvg.ser.gz"
    common = (
        *("edu.stanford.nlp.parser.dvparser.DVParser", "-train", "-model", model, "-numHid", 25),
        *("-parser", _stanford_pcfg(b, "wsj", *_CVG_BASE), "-dvKBest", 200, "-batchSize", 25),
        *("-wordVectorFile", write(b.scratch / "vectors.txt", vectors), "-treebank"),
    )
    log = _java(b, *common, write(b.scratch / "few.mrg", sample), "-trainingIterations", 2).output
    # That model keeps only the sample's words and matrices, and fails on other text. One that
    # keeps all fails on some training trees.
    _java(
        b,
        *common,
        write(b.scratch / "few.mrg", sample[:20]),
        "-trainingIterations",
        1,
        "-nofilter",
    )
    ends = [int(x) / 1000 for x in re.findall(r"total training time (\d+) ms", log)]
    return model, (ends[-1] - ends[len(ends) // 2 - 1]) * len(trees) / len(sample)


def _parse_times(
    b: Bench, ours: pathlib.Path, peer: Any, text: pathlib.Path
) -> tuple[Any, Any, float]:
    """Both whole commands, and the peer's seconds a sentence by its own clock."""
    flags = {"run": ours, "input": text, "output": b.scratch / "parsed"}
    found = measured("parse", b.run(local.command_line("parse", flags), **ONE_CORE))
    if not peer:
        return found, None, 0
    with (b.scratch / "peer.parsed").open("w") as output:
        done = _java(
            b,
            _PARSER,
            "-tokenized",
            "-sentences",
            "newline",
            "-outputFormat",
            "oneline",
            peer,
            text,
            stdout=output,
        )
    rate = float(re.findall(r"([\d.]+) sents/sec", done.output)[-1])
    return found, measured("parse, Stanford", done), 1 / rate


def speed(name: str, model: str, target: float, b: Bench) -> Any:
    """On the development and test parts. Seconds are of whole commands, then of one sentence."""
    ours, _, _ = trained(b, name, model)
    peer = b.stanford and (
        _stanford_pcfg(b, name) if model == "pcfg" else b.once("dv", lambda: _stanford_cvg(b))[0]
    )
    parts = ("dev", "test") if name == "wsj" else ("test",)
    sentences = [t.words for part in parts for t in vecgram.read_trees(treebank(b, name, part))]
    text = write(b.scratch / "text", map(" ".join, sentences))
    label = f"{name} {model}, {len(sentences):,} sentences"
    whole, theirs, each = _parse_times(b, ours, peer, text)
    found = rows((f"{label}, whole command", "Stanford"), whole, theirs, target)

    def alone(code: str, text: pathlib.Path, scale: float) -> Measured:
        output = b.run([sys.executable, "-c", code, ours, text], **ONE_CORE).output
        return Measured(float(output.split()[-1]) * scale, 0)

    loaded = alone(_ALL_AT_ONCE, text, 1)
    found += rows(
        ("  once loaded", "Stanford"), loaded, theirs and Measured(each * len(sentences), 0), target
    )
    short = [words for words in sentences if len(words) == 25]
    text = write(b.scratch / "text", map(" ".join, (short * 100)[:100]))
    each = _parse_times(b, ours, peer, text)[2]
    one = alone(_ONE_BY_ONE, text, 1000), theirs and Measured(each * 1000, 0)
    return found + rows(("  one of 25 words, in ms", "Stanford"), *one, 0.5)


def epoch(b: Bench) -> Any:
    """The CVG's second epoch on the WSJ sample, on one core."""
    shutil.rmtree(b.workdir, ignore_errors=True)
    flags = {
        "train": treebank(b, "wsj", "train"),
        "vectors": skipgram_vectors(b),
        "workdir": b.workdir,
    }
    b.run(local.command_line("parser", flags | {"stop_after": 2}), **ONE_CORE)
    seconds = json.loads((b.workdir / "metrics.jsonl").read_text().splitlines()[-1])["seconds"]
    peer = b.stanford and Measured(b.once("dv", lambda: _stanford_cvg(b))[1], 0)
    return rows(
        ("wsj cvg, one epoch", "Stanford, extrapolated"), Measured(seconds, 0), peer or None, 10
    )


JOBS: dict[str, Any] = {f"parsers_{name}": functools.partial(accuracy, name) for name in PATHS}
JOBS |= {"cvg_ablations": functools.partial(ablations, "wsj")}
JOBS |= {f"rnn_{name}": functools.partial(recursive_network, name) for name in ("wsj", "gum")}
JOBS |= {f"pcfg_speed_{x}": functools.partial(speed, x, "pcfg", 5) for x in ("wsj", "gum")}
JOBS |= {"cvg_speed": functools.partial(speed, "wsj", "cvg", 3), "cvg_epoch": epoch}
