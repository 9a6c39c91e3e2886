"""The settings of GloVe and its family."""

from typing import Any

from vecgram.data.cooccurrence import CountSettings
from vecgram.embeddings.trained import CombineSettings
from vecgram.settings import CODE, redefault, setting
from vecgram.training.settings import SgdSettings
from vecgram.vectors.evaluation import ScoreSettings, check_no_subwords


class GloveSettings(ScoreSettings, SgdSettings, CombineSettings, CountSettings):
    objective: Any = setting(
        "glove", "glove, swivel, or your own FILE.py:NAME.", kind=CODE, choices=("glove", "swivel")
    )
    dim: int = setting(50, "Dimensions of a vector.", low=1, high=10_000)
    x_max: float = setting(10.0, "The count at which a cell gets its full weight.", low=1e-6)
    alpha: float = setting(0.75, "The exponent of a cell's weight.", low=0, high=10)
    epochs: int = redefault(SgdSettings, "epochs", 15)
    learning_rate: float | None = setting(
        None, "The vectors' first rate. Default: by objective.", kind=float, low=0, high=1e6
    )
    step_limit: float | None = setting(
        None,
        "AdaGrad's own rate: the most that a step moves a component. Default: by objective.",
        kind=float,
        low=1e-9,
    )
    adagrad: str = setting(
        "row", "Sum squared gradients for each of these.", choices=("row", "component")
    )
    cells_per_step: int | None = setting(
        None, "Cells per step and replica. Default: by device.", kind=int, low=1, high=1 << 26
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        check_no_subwords(self)
