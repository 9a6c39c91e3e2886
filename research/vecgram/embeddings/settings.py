"""The settings of skip-gram and CBOW, and the defaults that depend on others."""

import dataclasses
import math
from collections.abc import Collection
from typing import Any

from vecgram.data.corpus import CorpusSettings
from vecgram.errors import VecgramError
from vecgram.settings import CODE, setting
from vecgram.training import compiler
from vecgram.training.settings import RunSettings
from vecgram.vectors.evaluation import ScoreSettings


class Word2VecSettings(ScoreSettings, RunSettings, CorpusSettings):
    model: str = setting("skipgram", "What predicts what.", choices=("skipgram", "cbow"))
    objective: Any = setting(
        "negative", "negative, hierarchical, softmax, nce, or your own FILE.py:NAME.", kind=CODE
    )
    dim: int = setting(100, "Dimensions of a vector.", low=1, high=10_000)
    window: int = setting(5, "Context words on each side.", low=1, high=100)
    negatives: int = setting(5, "Noise words for each prediction.", low=1, high=1000)
    subsample: float = setting(1e-3, "Threshold t for thinning frequent words; 0 is off.", low=0)
    subsample_rule: str = setting(
        "code", "Keep √(t/f) + t/f as the code does, or √(t/f).", choices=("code", "paper")
    )
    dynamic_window: bool = setting(True, "Let near words count for more than far ones.")
    noise_exponent: float | None = setting(
        None,
        "Noise ∝ count to this power. Default: 0.75, or 0.5 with subwords.",
        kind=float,
        low=-4,
        high=4,
    )
    true_gradient: bool = setting(
        False,
        "Share the gradient of a mean (CBOW, subwords) among its rows. By default each row gets "
        "all of it, as in word2vec.c and fastText.",
    )
    learning_rate: float | None = setting(
        None, "The first rate; it falls linearly to 0. Default: by model.", kind=float, low=0
    )
    subwords: bool = setting(False, "Add fastText's character n-grams.")
    min_n: int = setting(3, "The shortest n-gram.", low=1, high=100)
    max_n: int = setting(6, "The longest n-gram.", low=1, high=100)
    buckets: int = setting(2_000_000, "Hash buckets for n-grams.", low=1, high=2**32)
    vectors: Any = setting(
        None, "Start from the vectors in this file.", kind=object, identity=False
    )
    random_outputs: bool = setting(False, "Start output vectors at random, not at 0.")
    share_noise: bool = setting(True, "Let centres share noise words; else draw them per pair.")
    noise_rows: int | None = setting(
        None, "Noise words in a shared set. Default: by --negatives.", kind=int, low=1, high=4096
    )
    noise_sharers: int | None = setting(
        None, "Centres that share a set. Default: 32, or 16 in CBOW.", kind=int, low=1
    )
    sample_window: bool | None = setting(
        None,
        "Draw each dynamic window, instead of weighting pairs by their chance. Default: by model.",
        kind=bool,
    )
    damping: float = setting(
        2.0, "Limit on rate × terms summed into a row in one step; 0 is off.", low=0
    )
    block: int = setting(64, "Consecutive centres in a block.", low=1, high=4096)
    tokens_per_step: int | None = setting(
        None, "Centres per step and replica. Default: by device.", kind=int, low=1, high=1 << 20
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.min_n > self.max_n:
            raise VecgramError(f"--min_n={self.min_n} is above --max_n={self.max_n}.")


def pairs_per_token(s: Any) -> int:
    return s.window + 1 if s.dynamic_window else 2 * s.window


def predictions_per_token(s: Any) -> int:
    return pairs_per_token(s) if s.model == "skipgram" else 1


def _noise_rows(s: Word2VecSettings) -> int:
    """As many as word2vec.c draws for a token, and at least 1.5 per negative."""
    rows = s.negatives * max(1.5, predictions_per_token(s))
    return s.noise_rows or min(256, 8 * math.ceil(rows / 8))


def _learning_rate(s: Word2VecSettings, needs: Collection[str]) -> float:
    """The model's usual rate, lowered where a token meets so much noise that it would diverge.

    Noise terms of weights w move an input row at random by about rate·√Σw² times a noise row's
    length, and the other way round. From about 0.7 the lengths grow without end.
    """
    if "noise" not in needs:
        return 0.05 if s.model == "cbow" else 0.025
    squares: float = pairs_per_token(s) * s.negatives
    if s.share_noise:
        squares *= predictions_per_token(s) * s.negatives / _noise_rows(s)
    return min(0.075 if s.model == "cbow" else 0.05, float(f"{0.4 / squares**0.5:.2g}"))


def _merge_every(s: Word2VecSettings, needs: Collection[str], words: int) -> int:
    """Enough training to pay for a merge, which reads all tables; but seconds of it at most."""
    rows_met = s.window * 2 + (_noise_rows(s) if s.share_noise else 8 * s.window * s.negatives)
    work = (words if "outputs" in needs else rows_met) * max(s.dim, 100)
    return min(max(1 << 16, 16 * words), (1 << 34) // work)


def with_defaults(
    s: Word2VecSettings, needs: Collection[str], words: int, tokens: int
) -> Word2VecSettings:
    """`s` with every open setting decided. `needs` are the objective's arguments."""
    step = s.tokens_per_step
    if step is None:  # A small corpus needs small steps, or an epoch would have too few.
        step = min(512 if compiler.on_cpu() else 8192, 2 ** int(math.log2(max(1, tokens / 512))))
        step = max(step, s.block)
    block = min(s.block, step)
    step -= step % block
    sharers = min(step, s.noise_sharers or (16 if s.model == "cbow" else 32))
    chosen: dict[str, Any] = {
        "learning_rate": _learning_rate(s, needs),
        "noise_exponent": 0.5 if s.subwords else 0.75,  # As fastText and word2vec.c have it.
        "noise_rows": _noise_rows(s),
        "sample_window": s.model == "cbow" or "node" in needs,
        "replicas": 1 if tokens < 100_000 else compiler.default_replicas(),
        "merge_every": max(_merge_every(s, needs, words), step),
        "loss_every": max(1, min(16, tokens // (step * 2048))),
    }
    return dataclasses.replace(
        s,
        **{name: value for name, value in chosen.items() if getattr(s, name) is None},
        tokens_per_step=step,
        block=block,
        noise_sharers=max(n for n in range(1, sharers + 1) if step % n == 0),
    )
