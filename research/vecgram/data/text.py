"""From files or Python iterables to chunks of tokens, in bounded memory."""

import dataclasses
import itertools
import pathlib
from collections.abc import Iterable, Iterator
from typing import IO, Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from vecgram import files, threads
from vecgram.data import tokenizers
from vecgram.errors import VecgramError

BLOCK = 1 << 22  # Characters read at a time, and so the limit on a token's length.


class Chunk(NamedTuple):
    """A stretch of tokens, with a vocabulary of its own."""

    words: list[str]
    ids: np.ndarray  # [tokens], into `words`
    line_ends: np.ndarray  # The tokens before each line end. Those after the last run on.


def _chunk(lines: pa.Array) -> Chunk:
    """Encodes lists of tokens. The last list is a line that has not ended yet."""
    encoded = pc.dictionary_encode(lines.flatten())
    words, ids = encoded.dictionary.to_pylist(), encoded.indices.to_numpy()
    line_ends = lines.offsets.to_numpy()[1:-1].astype(np.int64)
    if "" in words:  # Arrow's splitters leave one at white space that starts or ends a line.
        empty = np.flatnonzero(ids == words.index(""))
        ids, line_ends = np.delete(ids, empty), line_ends - np.searchsorted(empty, line_ends)
    return Chunk(words, ids, line_ends)


@dataclasses.dataclass
class TextReader:
    """Reads and tokenises text, and counts the runs of bad bytes that it replaces."""

    tokenize: tokenizers.Tokenizer
    encoding: str
    replace: bool
    repairs: int = 0

    def _checked(self, text: str, name: str, first_line: int) -> str:
        if first_line == 1 and 8 * text.count("\0", 0, 4096) > len(text[:4096]):
            raise VecgramError(f"{name} is full of NUL bytes. Is it --encoding=utf-16-le?")
        try:
            text.encode()
        except UnicodeEncodeError as error:
            if not self.replace:
                line = first_line + text.count("\n", 0, error.start)
                raise files.BadBytes.at(f"{name}, line {line}", self.encoding) from None
            text, repairs = files.UNDECODED.subn("\ufffd", text)
            self.repairs += repairs
        return text

    def _whole_tokens(self, name: str, blocks: Iterable[str]) -> Iterator[str]:
        """Recuts text at line ends or, within an endless line, at white space."""
        rest, line, ended = "", 1, True
        for block in blocks:
            text = rest + block
            cut = text.rfind("\n") + 1
            if not cut and len(text) >= BLOCK:
                cut = max(text.rfind(" "), text.rfind("\t")) + 1
                if not cut and self.tokenize is tokenizers.whitespace:
                    raise VecgramError(
                        f"{name}, line {line}: a token of over {BLOCK:,} characters. Text "
                        "without spaces needs another --tokenizer."
                    )
                cut = cut or len(text)
            text, rest = text[:cut], text[cut:]
            if text:
                yield self._checked(text, name, line)
                line, ended = line + text.count("\n"), text.endswith("\n")
        if rest or not ended:
            yield self._checked(rest, name, line) + "\n"

    def texts(self, name: str, file: IO[bytes]) -> Iterator[str]:
        """A file's text, in parts that cut no token. The last ends in a line end."""
        return self._whole_tokens(name, files.text_blocks(name, file, self.encoding, BLOCK))

    def _chunks(self, texts: Iterable[str]) -> Iterator[Chunk]:
        if self.tokenize not in tokenizers.BUILT_IN.values():  # It may not be thread-safe.
            yield from (_chunk(self.tokenize(text)) for text in texts)
        else:
            yield from threads.in_threads(lambda text: _chunk(self.tokenize(text)), _joined(texts))
        pa.default_memory_pool().release_unused()

    def read_files(self, paths: Iterable[pathlib.Path]) -> Iterator[Chunk]:
        """The tokens of the files in turn. A file's end is a line end."""
        members = files.all_members(paths)
        return self._chunks(text for member in members for text in self.texts(*member))

    def read_lines(self, lines: Iterable[Any]) -> Iterator[Chunk]:
        """The tokens of an iterable of lines, each a string or a list of tokens."""
        for is_text, group in itertools.groupby(lines, lambda line: isinstance(line, str)):
            if is_text:
                texts = (line.removesuffix("\n").replace("\ufeff", "") + "\n" for line in group)
                yield from self._chunks(self._whole_tokens("The corpus", _joined(texts)))
                continue
            while batch := list(itertools.islice(group, 4096)):
                yield _chunk(tokenizers.token_lists([*batch, []]))


def _joined(texts: Iterable[str]) -> Iterator[str]:
    """Joins short texts, since each call into Arrow has a fixed cost."""
    held, size = [], 0
    for text in texts:
        held.append(text)
        size += len(text)
        if size >= BLOCK // 2:
            yield "".join(held)
            held, size = [], 0
    if held:
        yield "".join(held)
