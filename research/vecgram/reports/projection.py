"""Two-dimensional projections of vectors."""

import numpy as np


def pca(vectors: np.ndarray) -> np.ndarray:
    """[n, d] → [n, 2] along the first principal axes, each signed so its largest value is > 0."""
    u, s, _ = np.linalg.svd(vectors - vectors.mean(0), full_matrices=False)
    points = (u * s)[:, :2]
    points *= np.sign(np.take_along_axis(points, np.abs(points).argmax(0)[None], 0))
    return np.pad(points, ((0, 0), (0, 2 - points.shape[1])))


def _squared_distances(points: np.ndarray) -> np.ndarray:
    norms = np.square(points).sum(1)
    return np.maximum(norms[:, None] + norms - 2 * points @ points.T, 0)


def affinities(vectors: np.ndarray, perplexity: float) -> np.ndarray:
    """p(j | i) ∝ exp(−β_i |x_i − x_j|²), with β_i found by bisection to give the perplexity."""
    distances = _squared_distances(vectors)
    np.fill_diagonal(distances, np.inf)
    distances -= distances.min(1, keepdims=True)
    log_beta = np.zeros((len(vectors), 1), vectors.dtype)
    for step in 8 / 2 ** np.arange(20):
        p = np.exp(-np.exp(log_beta) * distances)
        p /= p.sum(1, keepdims=True)
        entropy = -(p * np.log(p + 1e-30)).sum(1, keepdims=True)
        log_beta += step * np.sign(entropy - np.log(perplexity))
    return p


def tsne(vectors: np.ndarray) -> np.ndarray:
    """Exact t-SNE (van der Maaten and Hinton 2008), started from PCA and so repeatable."""
    n, points = len(vectors), pca(vectors)
    if n < 5 or not points.any():
        return points
    p = affinities(vectors, min(30, (n - 1) / 3))
    p = (p + p.T) / (2 * n)
    points, velocity = points * (1e-2 / points[:, 0].std()), np.zeros_like(points)
    for step in range(500):
        exaggeration, momentum = (4, 0.5) if step < 100 else (1, 0.8)
        kernel = 1 / (1 + _squared_distances(points))
        np.fill_diagonal(kernel, 0)
        force = (exaggeration * p - kernel / kernel.sum()) * kernel
        gradient = force.sum(1, keepdims=True) * points - force @ points
        velocity = momentum * velocity - n / exaggeration * gradient
        points = points + velocity
    return points
