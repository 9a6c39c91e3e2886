"""The settings of the three parsers."""

from typing import Any

from vecgram.data.treebank import tree_files
from vecgram.errors import VecgramError
from vecgram.parsing.grammars import annotations
from vecgram.settings import CODE, REQUIRED, changed, decided, redefault, setting
from vecgram.training.settings import RunSettings
from vecgram.vectors.settings import LookupSettings

_GRAMMAR = ("vertical", "horizontal", "rare_history", "annotations", "endings")
_NETWORK = (
    *("vectors", "frozen", "dim", "context", "hidden", "composition", "margin", "learning_rate"),
    *("l2", "dropout", "batch_size", "train_length", "epochs", "stop_after", "tensorboard"),
    "coordinator",
)
_RERANKER = (
    *("candidates", "folds", "tied", "pcfg_weight", "training_pcfg_weight", "objective", "plot"),
)
_USED_BY = {
    "pcfg": _GRAMMAR,
    "rnn": (*_NETWORK, "beam", "category_weight"),
    "cvg": (*_GRAMMAR, *_NETWORK, *_RERANKER),
}


def _trees(default: Any, help: str, trains: bool = True) -> Any:
    return setting(default, help, kind=object, identity=False, trains=trains, reads=tree_files)


class ParserSettings(LookupSettings, RunSettings):
    train: Any = _trees(REQUIRED, "Penn brackets: a file, folder, glob, or sections (wsj:02-21).")
    dev: Any = _trees(None, "Trees to score after each epoch.")
    test: Any = _trees(None, "Trees to score at the end.", trains=False)
    encoding: str = setting("utf-8", "The treebanks' encoding.", identity=False)
    model: str = setting("cvg", "The kind of parser.", choices=("pcfg", "rnn", "cvg"))
    max_length: int = setting(250, "A longer sentence is parsed in pieces.", low=2, high=400)

    vertical: int = setting(2, "Grammar: 2 marks phrases with their parents.", low=1, high=3)
    horizontal: int = setting(1, "Grammar: the siblings that a rule remembers.", low=0, high=1000)
    rare_history: int = setting(30, "Grammar: forget siblings seen less often than this.", low=0)
    annotations: str = setting(
        "all,-verb_below",
        "Grammar: category splits, joined by commas; -NAME takes one away. They are all, none, "
        f"{', '.join(annotations.NAMES)}.",
    )
    endings: int = setting(3, "Grammar: last letters that tell of an unknown word.", low=0, high=10)

    dim: int = setting(32, "The size of a phrase's vector.", low=1, high=1024)
    context: int = setting(2, "Words seen on each side of a phrase's edges.", low=0, high=10)
    hidden: int = setting(64, "Further units that serve the score alone.", low=0, high=4096)
    composition: Any = setting(
        "tanh", "How two vectors merge: tanh or FILE.py:NAME.", kind=CODE, choices=("tanh",)
    )
    margin: float | None = setting(
        None, "κ, for each error. Default: 2 for rnn, 0.5 for cvg.", kind=float, low=0
    )
    learning_rate: float = setting(0.025, "AdaGrad's rate at the start. It falls to 0.", low=0)
    l2: float = setting(1e-3, "λ: the weight of the squared parameters.", low=0)
    dropout: float = setting(0.3, "The share of words' features to drop.", low=0, high=0.95)
    batch_size: int = setting(10, "Sentences in each replica's step.", low=1, high=4096)
    train_length: int | None = setting(
        None,
        "The network skips longer training sentences. Default: 40 for rnn, 100 for cvg.",
        kind=int,
        low=1,
        high=400,
    )
    epochs: int = redefault(RunSettings, "epochs", 8)

    candidates: int = setting(200, "CVG: the PCFG's derivations to rerank.", low=2, high=1000)
    folds: int = setting(10, "CVG: jackknife folds. 1 turns it off.", low=1, high=100)
    tied: bool = setting(False, "CVG: the same weights for all pairs of categories.")
    pcfg_weight: float = setting(0.75, "CVG: the weight of the PCFG's log probability.", low=0)
    training_pcfg_weight: float = setting(0.5, "CVG: that weight in training.", low=0)
    objective: Any = setting(
        "max_margin",
        "CVG: max_margin, softmax_margin or FILE.py:NAME.",
        kind=CODE,
        choices=("max_margin", "softmax_margin"),
    )
    plot: Any = setting(
        None,
        "CVG: draw the learned matrices in this .png, .svg or .pdf file.",
        kind=object,
        writes=True,
    )

    beam: int = setting(2, "RNN: subtrees kept for each span. 0: greedy search.", low=0, high=16)
    category_weight: float = setting(1.0, "RNN: the weight of the category softmax's loss.", low=0)

    def __post_init__(self) -> None:
        super().__post_init__()
        annotations.chosen(self.annotations)
        others = {name for names in _USED_BY.values() for name in names} - {*_USED_BY[self.model]}
        if unused := changed(self, sorted(others)):
            raise VecgramError(f"--{unused[0]} has no effect on --model={self.model}.")
        if (self.train_length or 0) > self.max_length:
            raise VecgramError("--train_length must be at most --max_length.")

    def grammar(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in _GRAMMAR}


def with_defaults(s: ParserSettings, replicas: int) -> Any:
    if s.model == "pcfg":
        return s
    longest, margin = (40, 2.0) if s.model == "rnn" else (100, 0.5)
    chosen = {"replicas": replicas, "train_length": min(s.max_length, longest), "margin": margin}
    return decided(s, chosen)
