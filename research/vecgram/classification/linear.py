"""Linear classifiers, one class against the rest, by Newton's method on a sparse matrix.

The problem is LIBLINEAR's: minimise ½|w|² + C Σ_i ℓ(y_i w·x_i) with y = ±1, where x ends in a 1
for the bias. It is convex and takes less time to solve than JAX takes to import, so this is SciPy.
"""

import concurrent.futures
import itertools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse

from vecgram import threads

TOLERANCE = 0.02  # The share by which the objective can be above its minimum, at the very most.
_ROUGH = 1.0  # The same for a stage on the way.
_EASY = 8  # The largest C·|x|² that needs no stages, and the step from one to the next.
_TOGETHER = 16  # Classes that take their first step together, at most.
_OVERSHOOT = 1.2  # That step is least squares, which would leave half the margins short of 1.
_TINY = 1e-30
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


def _dot(a: np.ndarray, b: np.ndarray) -> Any:
    """Of vectors, or of each column. BLAS would sum in an order that depends on its threads."""
    return np.einsum("i...,i...->...", a, b)


def _newton_direction(
    rows: Any, columns: Any, curvature: Any, gradient: np.ndarray, least: int
) -> np.ndarray:
    """Solves (I + Xᵀ diag(curvature) X) d = −gradient roughly, by conjugate gradients.

    `rows` is X, and `columns` Xᵀ. `gradient` may have a column for each of several classes. The
    first few steps go to the bias and the commonest words, and shrink the residual with little
    gain, so it takes `least` at any rate.
    """
    direction, residual = np.zeros_like(gradient), -gradient
    search, size = residual.copy(), _dot(residual, residual) + _TINY
    enough = _FORCING**2 * size
    for done in range(1, _CONJUGATE_STEPS):
        product = columns @ (curvature * (rows @ search))
        product += search
        step = size / (_dot(search, product) + _TINY)
        direction += step * search
        product *= step
        residual -= product
        before, size = size, _dot(residual, residual) + _TINY
        if done >= least and (size <= enough + _TINY).all():
            break
        search *= size / before
        search += residual
    return direction


def _step_size(
    loss: Loss, cost: float, w: np.ndarray, d: np.ndarray, margins: np.ndarray, change: np.ndarray
) -> float:
    """The t that minimises the objective at w + t·d: Newton's method, kept within a bracket."""
    along, size = float(_dot(w, d)), float(_dot(d, d))
    low, t, high = 0.0, 1.0, np.inf
    for _ in range(30):
        _, first, second = loss(margins + t * change)
        slope = along + t * size + cost * float(_dot(first, change))
        move = slope / (size + cost * float(_dot(second * change, change)))
        if abs(move) <= 0.01 * t:
            break
        low, high = (low, t) if slope > 0 else (t, high)
        t = t - move if low < t - move < high else (low + high) / 2
    return t


def _newton(
    matrix: Any, signs: np.ndarray, loss: Loss, cost: float, w: np.ndarray, tolerance: float
) -> Solution:
    """Only the rows where ℓ curves take part in a step: for the hinge, soon a few."""
    margins = signs * (matrix @ w)
    for _ in range(_NEWTON_STEPS):
        losses, first, second = loss(margins)
        objective = float(_dot(w, w)) / 2 + cost * float(losses.sum())
        active: Any = np.flatnonzero(first)
        active = active if 4 * len(active) < 3 * len(signs) else slice(None)  # Not worth a copy.
        rows = matrix if isinstance(active, slice) else matrix[active]
        gradient = w + (columns := rows.T) @ (cost * first * signs)[active]
        # No curvature is below 1, so the minimum lies within ½|gradient|², however X is scaled.
        if converged := _dot(gradient, gradient) / 2 <= tolerance * objective:
            break
        direction = _newton_direction(rows, columns, cost * second[active], gradient, 4)
        change = signs * (matrix @ direction)
        t = _step_size(loss, cost, w, direction, margins, change)
        w = w + t * direction
        margins += t * change
    return Solution(w, objective, converged)


def _first_steps(matrix: Any, signs: np.ndarray, loss: Loss, cost: float) -> np.ndarray:
    """[classes, features]. At w = 0 all have one Hessian, and together are four times as fast."""
    _, first, second = (cost * x for x in loss(np.zeros(1, np.float32)))
    gradients = matrix.T @ (first * signs.T)
    return _OVERSHOOT * _newton_direction(matrix, matrix.T, second, gradients, 7).T.copy()


def _stages(matrix: Any, cost: float) -> list[float]:
    """A large C·|x|² is reached in stages, since from afar the margins keep flipping."""
    stages, squares = [cost], float(_dot(matrix.data, matrix.data)) / matrix.shape[0]
    while stages[0] * squares > _EASY:
        stages.insert(0, stages[0] / _EASY)
    return stages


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
    signs, stages = signs[int(mirrored) :], _stages(matrix, cost)

    def finish(start: tuple[np.ndarray, np.ndarray]) -> Solution:
        w, y = start
        for stage in stages[:-1]:
            w = _newton(matrix, y, loss, stage, w, _ROUGH).weights
        return _newton(matrix, y, loss, cost, w, TOLERANCE)

    # Groups that do not follow the cores, so that neither does the rounding.
    groups = np.array_split(signs, min(len(signs), 2 * -(-len(signs) // (2 * _TOGETHER))))
    with concurrent.futures.ThreadPoolExecutor(threads.cores()) as pool:
        starts = pool.map(lambda y: _first_steps(matrix, y, loss, stages[0]), groups)
        found = pool.map(finish, zip(itertools.chain(*starts), signs, strict=True))
        weights, objectives, converged = zip(*found, strict=True)
    columns = (-weights[0], weights[0]) if mirrored else weights
    return Solution(np.stack(columns, 1), sum(objectives), all(converged))
