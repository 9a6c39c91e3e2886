"""Answering many analogy questions at once."""

from typing import Any

import numpy as np

from vecgram.vectors.table import METHODS, Vectors, analogy_scores, relation, shifted, unit

_MAX_COSINES = 1 << 25  # Held at a time.


def solve(
    asked: Any,
    questions: np.ndarray,
    banned: list[list[int]],
    candidates: Vectors,
    epsilon: float,
) -> dict[str, np.ndarray]:
    """The best candidate for each question by each method, or -1 if there is none.

    Test sets ask thousands of questions about a few hundred words, so the cosines are computed
    once per word, and a question only combines three rows of them.

    Args:
        asked: [words, d], the vectors of the words in the questions.
        questions: [n, 3], each a, a* and b as indices into `asked`.
        banned: For each of `asked`, the candidates that may not answer a question with it.
        candidates: Dense or sparse, like `asked`.
        epsilon: Of 3CosMul.
    """
    answers = {method: [(-np.inf, -1)] * len(questions) for method in METHODS}
    order = np.lexsort(questions.T[::-1])
    in_order = list(zip(order.tolist(), questions[order].tolist(), strict=True))
    tile = max(1, min(1 << 15, _MAX_COSINES // max(1, asked.shape[0])))
    for start in range(0, len(candidates) if len(questions) else 0, tile):
        cosines = unit(asked) @ unit(candidates.matrix[start : start + tile]).T
        cosines = cosines if isinstance(cosines, np.ndarray) else cosines.toarray()
        local = [[i - start for i in ids if start <= i < start + tile] for ids in banned]
        for method, best in answers.items():
            s, pair = shifted(method, cosines, candidates.signed), None
            for i, (a, a_star, b) in in_order:
                if pair != (a, a_star):
                    pair, shared = (a, a_star), relation(method, s[a], s[a_star], epsilon)
                scores = analogy_scores(method, shared, s[b])
                for j in local[a] + local[a_star] + local[b]:
                    scores[j] = -np.inf
                top = int(scores.argmax())
                if scores[top] > best[i][0]:
                    best[i] = scores[top], start + top
    return {method: np.array([i for _, i in best], int) for method, best in answers.items()}
