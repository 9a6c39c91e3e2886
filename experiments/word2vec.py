"""Trains skip-gram or CBOW, and writes vectors.bin and the run's record into --workdir."""

import pathlib

import vecgram
from vecgram.embeddings.settings import Word2VecSettings

from . import script


def main(s: Word2VecSettings) -> None:
    if s.workdir is None:
        raise vecgram.VecgramError("--workdir is required: the folder for the vectors.")
    vectors = vecgram.word2vec(**vars(s))
    path = pathlib.Path(s.workdir, "vectors.bin")
    print(f"Wrote {len(vectors):,} vectors of {s.dim} dimensions to {path}")


def run() -> None:
    script.run(Word2VecSettings, main)


if __name__ == "__main__":
    run()
