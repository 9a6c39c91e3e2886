"""The Huffman tree of hierarchical softmax."""

import numpy as np


def huffman_paths(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each word's path from the root, for counts in falling order.

    Returns:
        The paths' lengths; their inner nodes end to end, numbered from the root in order of
        falling count; and for each of those, +1 or −1 for the child that the path takes.
    """
    size = len(counts)
    weight = [*counts[::-1].tolist(), *[float("inf")] * size]
    parent, sign = [0] * (2 * size - 1), [0] * (2 * size - 1)
    leaf, inner = 0, size  # Two queues, each in rising order.
    for node in range(size, 2 * size - 1):
        total = 0.0
        for side in (1, -1):
            if leaf < size and weight[leaf] < weight[inner]:
                child, leaf = leaf, leaf + 1
            else:
                child, inner = inner, inner + 1
            parent[child], sign[child], total = node, side, total + weight[child]
        weight[node] = total
    root, parents, signs = 2 * size - 2, np.array(parent), np.array(sign)
    words, at, levels = np.arange(size), np.arange(size)[::-1], []
    while len(words):
        levels.append((words, root - parents[at], signs[at]))
        at = parents[at]
        words, at = words[at != root], at[at != root]
    owners, nodes, sides = (np.concatenate(part) for part in zip(*levels[::-1], strict=True))
    order = np.argsort(owners, kind="stable")
    return np.bincount(owners), nodes[order], sides[order]
