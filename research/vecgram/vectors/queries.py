"""The `query` command: neighbours of words, and analogies."""

import re
from typing import Any

from vecgram.errors import VecgramError
from vecgram.settings import command, setting
from vecgram.vectors.loading import VectorSettings, open_vectors
from vecgram.vectors.table import METHODS, Vectors

Answers = list[tuple[str, float]]


class QuerySettings(VectorSettings):
    word: Any = setting((), "A word whose neighbours to list. Repeatable.")
    analogy: Any = setting((), 'Three words, "man king woman": a is to b as c is to? Repeatable.')
    count: int = setting(10, "Answers to list.", low=1)
    method: str = setting("3cosadd", "How analogies are scored.", choices=METHODS)


def answer(vectors: Vectors, question: str, s: QuerySettings) -> Answers:
    """Neighbours for one word, or the analogy's answers for three."""
    words = [question] if question in vectors else re.findall(r"\S+", question, re.ASCII)
    if len(words) == 1 and words[0] not in vectors and words[0].count(",") == 2:
        words = words[0].split(",")
    if len(words) == 1:
        return vectors.nearest(words[0], s.count)
    if len(words) != 3:
        raise VecgramError(f"Give one word, or three for an analogy, not {question!r}.")
    return vectors.analogy(words[0], words[1], words[2], s.count, s.method)


@command(QuerySettings)
def query(s: QuerySettings) -> dict[str, Answers]:
    """The (word, score) answers to each question."""
    vectors = open_vectors(s)
    return {question: answer(vectors, question, s) for question in (*s.word, *s.analogy)}
