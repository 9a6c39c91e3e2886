"""The leading singular vectors of a sparse matrix, by block Lanczos iteration.

Randomised SVD multiplies a wide block by the matrix again and again, and keeps only the last
product. Keeping all products of a narrow block reaches the same error in a third of the
multiplications (Musco and Musco 2015), and a narrow block stays in cache.
"""

import concurrent.futures
import itertools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import tqdm

from vecgram import threads
from vecgram.errors import VecgramError, check_memory, log
from vecgram.settings import Settings, setting

_LEAST_BASIS = 512  # Cheap at any size, and makes a small matrix's result exact.
_NEGLIGIBLE = 3e-6  # Of the largest singular value: below this, float32 holds only rounding.

Product = Callable[[np.ndarray], np.ndarray]


class ToleranceSettings(Settings):
    tolerance: float = setting(
        1e-2, "The SVD stops when no singular value grows by this share in a step.", low=1e-6
    )


class Factors(NamedTuple):
    """matrix ≈ left · diag(values) · rightᵀ."""

    left: np.ndarray  # [rows, rank]
    values: np.ndarray  # [rank], falling.
    right: np.ndarray  # [columns, rank]
    error: float  # The Frobenius norm of the difference, as a share of the matrix's.


def check_rank(flag: str, rank: int, rows: int, columns: int) -> None:
    if rank > min(rows, columns):
        raise VecgramError(
            f"--{flag}={rank} is larger than the matrix, which is {rows:,} × {columns:,}. It can "
            f"be at most {min(rows, columns):,}."
        )


def _product(matrix: Any, pool: concurrent.futures.Executor) -> Product:
    """x ↦ matrix @ x, with a stripe of rows for each core."""
    matrix = matrix.tocsr()
    cuts = np.searchsorted(matrix.indptr, np.linspace(0, matrix.nnz, threads.cores() + 1)[1:-1])
    stripes = [matrix[a:b] for a, b in itertools.pairwise([0, *cuts, matrix.shape[0]])]
    return lambda x: np.concatenate(list(pool.map(lambda stripe: stripe @ x, stripes)))


def _whitened(block: np.ndarray) -> tuple[np.ndarray, float]:
    """Orthonormal columns with the same span, and the smallest singular value that they had."""
    block = block.astype(np.float64)
    squares, axes = np.linalg.eigh(block.T @ block)
    lengths = np.sqrt(np.maximum(squares, 1e-14 * squares[-1]))
    return (block @ (axes / lengths)).astype(np.float32), lengths[0]


def _orthonormal(block: np.ndarray, basis: np.ndarray) -> np.ndarray:
    """`block` made orthogonal to the rows of `basis`, again while that cancels most of it."""
    block, left = _whitened(block)[0], 0.0
    while left < 0.5:
        block, left = _whitened(block - basis.T @ (basis @ block))
    return block


def _leading_eigenvectors(gram: Product, size: int, rank: int, s: Any) -> np.ndarray:
    """[size, rank], for the positive semi-definite matrix that `gram` multiplies by."""
    width = int(np.clip(rank // 64 * 8, 16, 64))
    limit = min(size, 6 * rank + 64 * width)
    check_memory(4 * size * (min(size, 3 * rank) + 4 * rank))
    rng = np.random.default_rng([s.seed, 7])
    basis, projected = np.empty((limit, size), np.float32), np.zeros((limit, limit))
    block, noise, used, values = np.zeros((size, width), np.float32), 1.0, 0, np.zeros(rank)
    with tqdm.tqdm(desc="SVD", unit=" vectors", leave=False, disable=not s.progress or None) as bar:
        while used < limit:
            # A trace of noise gives new directions where the matrix has run out of them.
            block += noise * (rng.random(block.shape, np.float32) - 0.5)
            block = _orthonormal(block[:, : limit - used], basis[:used])
            start, used = used, used + block.shape[1]
            basis[start:used] = block.T
            block = gram(block)
            noise = 3e-7 * float(np.abs(block).max()) + 1e-12 * projected[0, 0] or 1.0
            projected[:used, start:used] = parts = basis[:used] @ block
            block -= basis[:used].T @ parts
            bar.update(used - start)
            if used >= max(rank, _LEAST_BASIS - width):
                squares = np.linalg.eigvalsh(projected[:used, :used], "U")[-rank:]
                before, values = values, np.sqrt(np.maximum(squares, 0))
                if (values - before <= s.tolerance * values + _NEGLIGIBLE * values[-1]).all():
                    break
        else:
            if limit < size:
                log.warning(f"The SVD stopped short of --tolerance={s.tolerance}.")
    mixtures = np.linalg.eigh(projected[:used, :used], "U")[1][:, ::-1][:, :rank]
    return basis[:used].T @ mixtures.astype(np.float32)


def _signs(vectors: np.ndarray) -> np.ndarray:
    """Of each column's largest entry; of the first, where several tie but for rounding."""
    sizes = np.abs(vectors)
    largest = (sizes >= 0.9999 * sizes.max(0)).argmax(0)
    return np.sign(vectors[largest, np.arange(len(largest))])


def truncated_svd(matrix: Any, rank: int, s: Any) -> Factors:
    """`s` gives the seed, tolerance and progress. Factors beyond the matrix's rank are zero."""
    wide = matrix.shape[0] <= matrix.shape[1]
    tall = (matrix.T if wide else matrix).astype(np.float32, copy=False)
    scale = np.float32(np.abs(tall.data).max())  # Squares of huge counts would overflow.
    with concurrent.futures.ThreadPoolExecutor(threads.cores()) as pool:
        forth, back = _product(tall, pool), _product(tall.T, pool)
        short = _leading_eigenvectors(
            lambda x: back(forth(x) / scale) / scale, tall.shape[1], rank, s
        )
        long = np.hstack([forth(short[:, i : i + 32].copy()) for i in range(0, rank, 32)])
    values = np.sqrt(np.einsum("ij,ij->j", long, long, dtype=np.float64))
    order = np.argsort(-values, kind="stable")
    real = values > _NEGLIGIBLE * values.max()
    signs = real * _signs(short if wide else long)
    long *= signs / np.where(real, values, 1).astype(np.float32)
    short *= signs
    left, right = (short, long) if wide else (long, short)
    total = np.einsum("i,i", matrix.data, matrix.data, dtype=np.float64)
    error = float(np.sqrt(max(0, 1 - values @ values / total)))
    return Factors(left.take(order, 1), (values * real)[order], right.take(order, 1), error)
