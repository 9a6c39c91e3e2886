"""An encoded corpus on disk: every token as the frequency rank of its word.

A folder holds `ids` (int32 per token), `line_ends` (int64 per line: the tokens up to its end) and
`vocabulary.json`. No cut-off is applied, so one encoding serves every minimum count.
"""

import collections
import hashlib
import itertools
import json
import pathlib
from collections.abc import Callable, Iterable

import numpy as np
import tqdm

from vecgram.data.text import Chunk

FORMAT = 1  # Part of the cache key: raise it when the layout or a tokeniser changes.
_SLICE = 1 << 21


def _write_ids(folder: pathlib.Path, chunks: Iterable[Chunk]) -> tuple[list[str], np.ndarray]:
    """Writes ids in order of first appearance, and returns the words with their counts."""
    index: dict[str, int] = collections.defaultdict(itertools.count().__next__)
    counts, total = np.zeros(0, np.int64), 0
    with (
        (folder / "ids").open("wb") as ids,
        (folder / "line_ends").open("wb") as line_ends,
        tqdm.tqdm(desc="reading", unit=" words", unit_scale=True, leave=False, disable=None) as bar,
    ):
        for chunk in chunks:
            known = np.fromiter(map(index.__getitem__, chunk.words), np.int32, len(chunk.words))
            if len(index) > len(counts):
                counts = np.pad(counts, (0, len(index)))
            np.add.at(counts, known, np.bincount(chunk.ids, minlength=len(known)))
            ids.write(known.take(chunk.ids).data)
            line_ends.write((chunk.line_ends + total).data)
            total += len(chunk.ids)
            bar.update(len(chunk.ids))
    return list(index), counts[: len(index)]


def write_store(folder: pathlib.Path, chunks: Iterable[Chunk], repairs: Callable[[], int]) -> None:
    """Encodes `chunks` into `folder`. Words of equal count keep their order of appearance."""
    words, counts = _write_ids(folder, chunks)
    order = np.argsort(-counts, kind="stable")
    rank = np.argsort(order).astype(np.int32)
    order = order[: np.count_nonzero(counts)]
    words = [words[i] for i in order.tolist()]
    digest = hashlib.sha256(json.dumps(words).encode())
    with (folder / "ids").open("r+b") as file:
        while block := file.read(4 * _SLICE):
            ranked = rank.take(np.frombuffer(block, np.int32)).data
            file.seek(-len(block), 1)
            file.write(ranked)
            digest.update(ranked)
    lines, last = 0, 0
    with (folder / "line_ends").open("rb") as file:
        while block := file.read(8 * _SLICE):
            ends = np.frombuffer(block, np.int64)
            nonempty = ends[np.diff(ends, prepend=last) > 0]
            digest.update(nonempty.data)
            lines, last = lines + len(nonempty), ends[-1]
    vocabulary = {
        "words": words,
        "counts": counts[order].tolist(),
        "lines": lines,
        "repairs": repairs(),
        "fingerprint": digest.hexdigest(),
    }
    (folder / "vocabulary.json").write_text(json.dumps(vocabulary))
