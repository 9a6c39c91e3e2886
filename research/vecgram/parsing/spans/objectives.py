"""Losses over the brackets of a step's sentences. Tables of spans are as in `chart`."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax.tree_util import Partial
from jaxtyping import Array, Float

from vecgram.parsing.spans import chart
from vecgram.parsing.spans.chart import Spans

Scalar = Float[Array, ""]
Total = Callable[[Spans], Scalar]


def crf(scores: Spans, gold: Spans, log_partition: Total) -> Scalar:
    """−log P(gold) = log Σ_y exp s(y) − s(gold). Zhang, Zhou and Li (2020)."""
    return log_partition(scores) - (scores * gold).sum()


def max_margin(scores: Spans, gold: Spans, margin: Scalar, best_score: Total) -> Scalar:
    """max_y [s(y) + κ·Δ(y)] − s(gold). Stern, Andreas and Klein (2017).

    Δ counts wrong and missing brackets: each wrong one adds 1 to |gold|, each right one takes 1.
    """
    raised = scores + margin * (1 - 2 * gold)
    return best_score(raised) - (raised * gold).sum()


def softmax_margin(scores: Spans, gold: Spans, margin: Scalar, log_partition: Total) -> Scalar:
    """log Σ_y exp[s(y) + κ·Δ(y)] − s(gold). Gimpel and Smith (2010)."""
    return max_margin(scores, gold, margin, log_partition)


BUILT_IN = {"crf": crf, "max_margin": max_margin, "softmax_margin": softmax_margin}


def _total(plus: chart.Plus, lengths: Array, scores: Spans) -> Scalar:
    return chart.totals(plus, scores, lengths).sum()


def totals(lengths: Any) -> dict[str, Any]:
    """The functions that an objective may name, as trees that JAX can trace."""
    return {
        "log_partition": Partial(lambda *x: _total(chart.log_sum, *x), lengths),
        "best_score": Partial(lambda *x: _total(chart.best, *x), lengths),
    }


def argument_shapes(widths: int = 8, starts: int = 16) -> dict[str, Any]:
    spans = jax.ShapeDtypeStruct((widths, starts), jnp.float32)
    tables = {"scores": spans, "gold": spans, "mask": spans.update(dtype=bool)}
    margin, lengths = spans.update(shape=()), jax.ShapeDtypeStruct((starts,), jnp.int32)
    return tables | {"margin": margin} | totals(lengths)
