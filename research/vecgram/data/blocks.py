"""An epoch of subsampled text, as blocks that overlap by the window.

The corpus is cut into pieces, and the pieces are shuffled and dealt into rounds. A round is read
in several lanes at once, like word2vec.c's threads: a step's blocks are unrelated, but each goes
on where its lane left off. (Shuffling the blocks as well scored lower on word similarity.) Every
kept token is a centre in exactly one block, and finds all its neighbours there.
A round is a function of (seed, epoch, index) alone.
"""

import dataclasses
import functools
import math
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from vecgram.data.subsampling import Subsampler

_MAX_PIECE = 1 << 15


class Blocks(NamedTuple):
    ids: np.ndarray  # [blocks, window + size + window]
    lines: np.ndarray  # The same shape: equal for tokens of one line, and -1 for padding.
    centers: np.ndarray  # [blocks]: how many of the middle `size` places hold a centre.
    tokens: int  # The stretch of corpus that they stand for, before anything was dropped.


@dataclasses.dataclass(frozen=True)
class BlockStream:
    text: Subsampler
    size: int
    window: int
    round_tokens: int
    lanes: int = 1

    @functools.cached_property
    def rounds(self) -> int:
        """Rounds in an epoch."""
        return math.ceil(self.text.corpus.tokens / self.round_tokens)

    @functools.cached_property
    def _pieces_per_round(self) -> int:
        length = self.text.corpus.tokens / self.rounds
        return max(math.ceil(length / _MAX_PIECE), min(16, math.ceil(length / 4096)))

    @functools.cached_property
    def max_blocks(self) -> int:
        """The most blocks that a round can have."""
        # One piece wraps around the corpus's end, and each part may end in a partial block.
        pieces = self._pieces_per_round
        return math.ceil((self.text.corpus.tokens / self.rounds + pieces) / self.size) + pieces + 1

    def _piece(self, epoch: int, start: int, stop: int) -> tuple[np.ndarray, ...]:
        """The blocks whose centres lie between `start` and `stop`."""
        w = self.window
        ids, lines, i, j = self.text.around(epoch, start, stop, w)
        centers = np.minimum(self.size, np.arange(j - i, 0, -self.size))

        def cut(values: np.ndarray, fill: int) -> np.ndarray:
            padded = np.full(len(values) + 2 * w + self.size, fill, np.int32)
            padded[w : w + len(values)] = values
            return sliding_window_view(padded, self.size + 2 * w)[i : j : self.size]

        return cut(ids, 0), cut(lines, -1), centers

    def round(self, epoch: int, index: int) -> Blocks:
        total, count = self.text.corpus.tokens, self._pieces_per_round
        rng = np.random.default_rng([self.text.seed, 1, epoch])
        shift, pieces = int(rng.integers(total)), self.rounds * count
        spans = []
        for piece in rng.permutation(pieces)[index * count : (index + 1) * count].tolist():
            start, stop = (shift + total * p // pieces for p in (piece, piece + 1))
            spans += [(start, min(stop, total)), (max(start, total) - total, stop - total)]
        spans = [(start, stop) for start, stop in spans if start < stop]
        parts = [self._piece(epoch, start, stop) for start, stop in spans]
        ids, lines, centers = (np.concatenate(part) for part in zip(*parts, strict=True))
        order = np.argsort(np.arange(len(ids)) % max(1, -(-len(ids) // self.lanes)), kind="stable")
        tokens = sum(stop - start for start, stop in spans)
        return Blocks(ids.take(order, 0), lines.take(order, 0), centers[order], tokens)
