"""Linear classifiers, one class against the rest, by Newton's method on a sparse matrix.

The problem is LIBLINEAR's: minimise ½|w|² + C Σ_i ℓ(y_i w·x_i) with y = ±1, where x ends in a 1
for the bias. It is convex and takes less time to solve than JAX takes to import, so this is SciPy.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse

from vecgram import threads

TOLERANCE = 1e-2  # Of the gradient, relative to the first, times the smaller class's share.
_NEWTON_STEPS = 200
_CONJUGATE_STEPS = 200
_FORCING = 0.2  # Each Newton system is solved until its residual has shrunk so far.

Loss = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray, np.ndarray]]  # m -> ℓ, ℓ′, ℓ″


def squared_hinge(margins: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """ℓ(m) = max(0, 1 − m)²"""
    short = np.maximum(0, 1 - margins)
    return short * short, -2 * short, 2 * np.sign(short)


def logistic(margins: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """ℓ(m) = log(1 + exp(−m))"""
    loss = np.logaddexp(0, -margins)
    wrong = -np.expm1(-loss)
    return loss, -wrong, wrong * (1 - wrong)


LOSSES: dict[str, Loss] = {"hinge": squared_hinge, "logistic": logistic}


class Solution(NamedTuple):
    weights: Any  # [features + 1], or from `one_against_rest` [features + 1, classes].
    objective: float
    converged: bool


def _dot(a: np.ndarray, b: np.ndarray) -> float:
    return float(np.einsum("i,i", a, b))  # BLAS would sum in an order that depends on its threads.


def _newton_direction(rows: Any, curvature: np.ndarray, gradient: np.ndarray) -> np.ndarray:
    """Solves (I + Xᵀ diag(curvature) X) d = −gradient roughly, by conjugate gradients."""
    columns, direction, residual = rows.T, np.zeros_like(gradient), -gradient
    search, size = residual.copy(), _dot(residual, residual)
    enough = _FORCING**2 * size
    for _ in range(_CONJUGATE_STEPS):
        product = columns @ (curvature * (rows @ search)) + search
        step = size / _dot(search, product)
        direction += step * search
        residual -= step * product
        before, size = size, _dot(residual, residual)
        if size <= enough:
            break
        search *= size / before
        search += residual
    return direction


def _step_size(
    loss: Loss, cost: float, w: np.ndarray, d: np.ndarray, margins: np.ndarray, change: np.ndarray
) -> float:
    """The t that minimises the objective at w + t·d: Newton's method, kept within a bracket."""
    along, size = _dot(w, d), _dot(d, d)
    low, t, high = 0.0, 1.0, np.inf
    for _ in range(30):
        _, first, second = loss(margins + t * change)
        slope = along + t * size + cost * _dot(first, change)
        move = slope / (size + cost * _dot(second * change, change))
        if abs(move) <= 0.01 * t:
            break
        low, high = (low, t) if slope > 0 else (t, high)
        t = t - move if low < t - move < high else (low + high) / 2
    return t


def solve(matrix: Any, signs: np.ndarray, loss: Loss, cost: float) -> Solution:
    """One class. Only the rows where ℓ curves take part in a step: for the hinge, soon a few."""
    w, margins = np.zeros(matrix.shape[1], matrix.dtype), np.zeros_like(signs)
    share, enough = max(1, min((signs > 0).sum(), (signs < 0).sum())) / len(signs), None
    for _ in range(_NEWTON_STEPS):
        _, first, second = loss(margins)
        active: Any = np.flatnonzero(first)
        active = active if 4 * len(active) < 3 * len(signs) else slice(None)  # Not worth a copy.
        rows = matrix if isinstance(active, slice) else matrix[active]
        gradient = w + rows.T @ (cost * first * signs)[active]
        size = _dot(gradient, gradient) ** 0.5
        enough = TOLERANCE * share * size if enough is None else enough
        if converged := size <= enough:
            break
        direction = _newton_direction(rows, cost * second[active], gradient)
        change = signs * (matrix @ direction)
        t = _step_size(loss, cost, w, direction, margins, change)
        w += t * direction
        margins += t * change
    return Solution(w, _dot(w, w) / 2 + cost * float(loss(margins)[0].sum()), converged)


def with_bias(matrix: Any) -> Any:
    """With a last column of ones, in the types that make its products fastest."""
    ends, (count, width) = matrix.indptr[1:], matrix.shape
    index = np.int32 if matrix.nnz + count < 1 << 31 else np.int64
    parts = (
        np.insert(matrix.data.astype(np.float32, copy=False), ends, 1),
        np.insert(matrix.indices.astype(index, copy=False), ends, width),
        (matrix.indptr + np.arange(count + 1)).astype(index),
    )
    return scipy.sparse.csr_array(parts, (count, width + 1))


def one_against_rest(matrix: Any, truth: np.ndarray, loss: Loss, cost: float) -> Solution:
    """`matrix` is [documents, features], and `truth` [documents, classes]."""
    matrix, signs = with_bias(matrix), np.where(truth.T, np.float32(1), np.float32(-1))
    mirrored = len(signs) == 2 and (signs[0] == -signs[1]).all()
    found = threads.in_threads(
        lambda y: solve(matrix, y, loss, cost), signs[int(mirrored) :], threads.cores()
    )
    weights, objectives, converged = zip(*found, strict=True)
    columns = (-weights[0], weights[0]) if mirrored else weights
    return Solution(np.stack(columns, 1), sum(objectives), all(converged))
