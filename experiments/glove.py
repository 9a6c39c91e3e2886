"""Trains GloVe or a relative, and writes vectors.bin and the run's record into --workdir."""

import vecgram
from vecgram.embeddings.glove.settings import GloveSettings

from . import script


def main(s: GloveSettings) -> None:
    script.make_vectors(vecgram.glove, s)


def run() -> None:
    script.run(GloveSettings, main)


if __name__ == "__main__":
    run()
