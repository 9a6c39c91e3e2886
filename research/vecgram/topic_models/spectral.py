"""A start for LDA from the documents' leading singular vectors.

From a random start, about half of all runs on planted topics end with one topic split in two and
two others merged. The singular vectors span the topics, and varimax turns them to where documents
are sparse, which is where the topics lie (Rohe and Zeng 2023).
"""

import types
from typing import Any

import numpy as np

from vecgram.vectors.truncated_svd import truncated_svd


def varimax(factors: np.ndarray, rounds: int = 40) -> np.ndarray:
    """The rotation of orthonormal `factors` [n, k] with the largest sum of fourth powers."""
    rotated = factors
    for _ in range(rounds):
        u, _, vt = np.linalg.svd(factors.T @ (rotated * rotated * rotated))
        rotated = factors @ (u @ vt)
    return rotated * np.where((rotated * rotated * rotated).sum(0) < 0, -1, 1)


def first_mixtures(counts: Any, topics: int, seed: int) -> np.ndarray:
    """[documents, topics], each row summing to 1, from a sparse matrix of counts."""
    lengths, totals = counts.sum(1), counts.sum(0)
    # Adding the mean keeps a few rare words that always come together from taking a factor.
    scaled = (
        counts * (lengths + lengths.mean())[:, None] ** -0.5 * (totals + totals.mean()) ** -0.25
    )
    s = types.SimpleNamespace(seed=seed, tolerance=0.1, progress=False)
    factors = truncated_svd(scaled.tocsr(), min(topics, *counts.shape), s).left
    weights = np.pad(np.maximum(varimax(factors), 0), ((0, 0), (0, topics - factors.shape[1])))
    weights /= np.maximum(weights.sum(1, keepdims=True), 1e-30)
    # Mostly even, so that the start only leans towards these topics.
    weights = (
        weights + 3 * np.random.default_rng([seed, 8]).gamma(100, 0.01, weights.shape) / topics
    )
    return weights / weights.sum(1, keepdims=True)
