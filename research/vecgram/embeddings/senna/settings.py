"""The settings of SENNA's ranking model."""

from typing import Any

from vecgram.data.corpus import CorpusSettings
from vecgram.data.subsampling import SubsampleSettings
from vecgram.settings import CODE, redefault, setting
from vecgram.training.settings import RunSettings
from vecgram.vectors.evaluation import ScoreSettings, check_no_subwords
from vecgram.vectors.settings import LookupSettings


class SennaSettings(LookupSettings, ScoreSettings, RunSettings, SubsampleSettings, CorpusSettings):
    objective: Any = setting(
        "ranking", "ranking, or your own FILE.py:NAME.", kind=CODE, choices=("ranking",)
    )
    dim: int = setting(50, "Dimensions of a vector.", low=1, high=10_000)
    window: int = setting(2, "Context words on each side. The paper has 5.", low=1, high=50)
    hidden: int = setting(96, "Hidden units.", low=1, high=8192)
    negatives: int = setting(8, "Corrupted windows for each true one.", low=1, high=1000)
    noise_exponent: float = setting(
        0.75, "Their centres ∝ count to this power. The paper has 0.", low=-4, high=4
    )
    subsample: float = redefault(SubsampleSettings, "subsample", 0.0)
    epochs: int = redefault(RunSettings, "epochs", 3)
    vectors: Any = redefault(LookupSettings, "vectors", None, "Start from these vectors.")
    learning_rate: float = setting(1e-3, "Adam's rate at the start. It falls to 0.", low=0)
    row_rate: float = setting(0.3, "The same for AdaGrad, which trains the vectors.", low=0)
    block: int = setting(32, "Consecutive windows that share their noise words.", low=1, high=4096)
    tokens_per_step: int | None = setting(
        None, "Windows per step and replica. Default: by device.", kind=int, low=1, high=1 << 20
    )
    merge_every: int | None = setting(
        None,
        "Tokens in a round, after which replicas merge. Default: by the vocabulary's size.",
        kind=int,
        low=1,
        high=1 << 28,
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        check_no_subwords(self)
