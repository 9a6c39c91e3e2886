"""Writes a tree for each sentence, in order, as soon as it is parsed."""

import contextlib
import sys

from vecgram import files
from vecgram.parsing import parse_command
from vecgram.parsing.parse_command import ParseSettings

from . import script


def main(s: ParseSettings) -> None:
    script.keep_compiled()
    if s.output is not None:
        parse_command.check_output(s)
    standard = contextlib.nullcontext(sys.stdout.buffer)
    with standard if s.output is None else files.atomic_write(s.output) as file:
        for block in parse_command.parsed(s):
            parse_command.write(s, file, block)


def run() -> None:
    script.run(ParseSettings, main)


if __name__ == "__main__":
    run()
