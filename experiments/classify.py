"""Writes a line for each text, with the label or labels that a run's classifier gives it."""

import sys

from vecgram.classification.classify_command import ClassifySettings, labelled

from . import script


def main(s: ClassifySettings) -> None:
    script.keep_compiled()
    text = labelled(s)[1]
    if s.output is None:
        sys.stdout.write(text)


def run() -> None:
    script.run(ClassifySettings, main)


if __name__ == "__main__":
    run()
