"""Tokenisers. Each turns a block of text into an Arrow array with a list of tokens per line."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from vecgram.data import user_code
from vecgram.errors import VecgramError

Tokenizer = Callable[[str], pa.Array]

_ASCII_WORDS = re.sub(r"[^a-z0-9\n]", " ", bytes(range(128)).decode().lower())


def _lines(text: str) -> pa.Array:
    return pc.split_pattern(pa.array([text], pa.string()), "\n").flatten()


def whitespace(text: str) -> pa.Array:
    """Runs of anything but ASCII white space."""
    return pc.ascii_split_whitespace(_lines(text))


def words(text: str) -> pa.Array:
    """Lower-cased runs of Unicode letters, digits and combining marks, in NFC form."""
    if text.isascii():  # Three times as fast.
        return whitespace(text.translate(_ASCII_WORDS))
    lines = _lines(unicodedata.normalize("NFC", text.lower()))
    return pc.ascii_split_whitespace(pc.replace_substring_regex(lines, r"[^\pL\pN\pM ]+", " "))


def characters(text: str) -> pa.Array:
    """Every code point but ASCII white space."""
    return whitespace(" ".join(text))


BUILT_IN = {"whitespace": whitespace, "words": words, "characters": characters}


def token_lists(lines: Iterable[Any]) -> pa.Array:
    """Lines that are already split, as an Arrow array."""
    try:
        lists = []
        for line in lines:
            if isinstance(line, str | bytes | Mapping) or not isinstance(line, Iterable):
                raise TypeError(f"got {line!r:.60}")
            lists.append(list(line))
        array = pa.array(lists, pa.list_(pa.string()))
        if array.flatten().null_count:
            raise TypeError("got None as a token")
    except (TypeError, UnicodeError, pa.ArrowException) as error:
        raise VecgramError(f"A line's tokens must be a list of strings: {error}") from error
    return array


def find_tokenizer(value: Any) -> Tokenizer:
    """A built-in tokeniser, or one made of a user's function from a line to its tokens."""
    function = user_code.find_function("tokenizer", value, BUILT_IN)
    if function in BUILT_IN.values():
        return function

    def tokenize(text: str) -> pa.Array:
        try:
            lines: list[Any] = [function(line) if line else [] for line in text.split("\n")]
        except Exception as error:
            raise VecgramError(user_code.blame(error, function)) from error
        return token_lists(lines)

    return tokenize


def stored_name(tokenizer: Any) -> str | None:
    """For a model's file: None for a user's own, since a run's folder never leads to code."""
    return tokenizer if tokenizer in list(BUILT_IN) else None


def check_stored_name(name: Any) -> None:
    """Within `archives.opened`, which reports the error as damage."""
    if name not in (None, *BUILT_IN):
        raise ValueError("it names an unknown tokeniser")
