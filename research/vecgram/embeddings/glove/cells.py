"""The matrix's cells in rounds of steps: runs of those that are not zero, or whole blocks.

Cells are dealt to the rounds once, on disk. Each epoch shuffles the rounds, and each round's cells.
"""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from vecgram.data import runs, spill
from vecgram.data.cooccurrence import Cooccurrence
from vecgram.training import loop

RUN = 16  # Cells that share one word's row.


class RunBatch(NamedTuple):
    """One step of R runs. A round adds [steps, replicas]."""

    words: Any  # [R]
    partners: Any  # [R, RUN]: words that are no rarer.
    counts: Any  # [R, RUN, 1 or 2]: X[word, partner], and X[partner, word] if that differs.
    measure: Any


class BlockBatch(NamedTuple):
    """One step: a block of k × k cells. A round adds [steps, replicas]."""

    shards: Any  # [2]: of the rows and of the columns; -1 for no block.
    places: Any  # [n]: where in the block its counts go.
    counts: Any  # [n]; 0 for padding.
    measure: Any


def _visit(s: Any, rounds: int, epoch: int, index: int) -> tuple[int, np.random.Generator]:
    """The bucket that a round reads, and its random numbers."""
    bucket = np.random.default_rng([s.seed, 1, epoch]).permutation(rounds)[index]
    return int(bucket), np.random.default_rng([s.seed, 3, epoch, index])


def _share(examples: int, rounds: int, index: int) -> int:
    return examples * (index + 1) // rounds - examples * index // rounds


class Runs:
    """A run is one word with up to RUN more frequent ones, and serves both cells of each pair.

    So a rare word's rows are read once for many cells, and the others are mostly in cache.
    """

    def __init__(self, s: Any, counts: Cooccurrence):
        self.s, self.examples = s, counts.cells
        self.rounds = math.ceil(counts.cells / s.merge_every)
        self._per_step = max(1, s.cells_per_step // (2 * RUN))
        shape = RUN, 1 if counts.symmetric else 2
        self._type = np.dtype([("word", "i4"), ("partners", "i4", RUN), ("counts", "f4", shape)])
        self._buckets = spill.Buckets(self._type, self.rounds, self._dealt(counts))

    def _dealt(self, counts: Cooccurrence) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        rng, done = np.random.default_rng([self.s.seed, 2]), 0
        for i, j, values in counts.pairs():
            words, places = runs.deal(i, RUN)
            records = np.zeros(len(words), self._type)
            records["word"] = words
            records["partners"] = runs.filled(j, places, len(words), RUN)
            records["counts"] = runs.filled(values.astype(np.float32), places, len(words), RUN)
            yield records, (done + rng.permutation(len(words))) % self.rounds
            done += len(words)

    def __call__(self, epoch: int, index: int) -> loop.Round:
        s, (bucket, rng) = self.s, _visit(self.s, self.rounds, epoch, index)
        records, shape = self._buckets[bucket], (s.replicas, self._per_step)
        capacity = -(-self._buckets.sizes.max() // math.prod(shape))
        padded = np.zeros(capacity * math.prod(shape), self._type)
        records.take(rng.permutation(len(records)), out=padded[: len(records)], mode="clip")
        padded = padded.reshape(capacity, *shape)
        arrays = (np.ascontiguousarray(padded[name]) for name in ("word", "partners", "counts"))
        batch = RunBatch(*arrays, loop.measured_steps(s, rng, capacity))  # type: ignore[call-arg]
        steps = -(-len(records) // math.prod(shape))
        return loop.Round(batch, steps, _share(self.examples, self.rounds, index))


class Blocks:
    """Swivel's shards: shard a holds words a, a + n, a + 2n, ..., so that all blocks are alike."""

    _TYPE = np.dtype([("slot", "i4"), ("place", "i4"), ("count", "f4")])

    def __init__(self, s: Any, counts: Cooccurrence):
        words = len(counts.words)
        self.s, self.examples = s, words**2
        self.size = min(words, math.isqrt(s.cells_per_step))
        self.shards = -(-words // self.size)
        self.rounds = min(self.shards**2, math.ceil(self.examples / s.merge_every))
        # A round has every `rounds`-th block of this order.
        self._order = np.random.default_rng([s.seed, 2]).permutation(self.shards**2)
        self._cells = np.zeros(self.shards**2, int)
        self._buckets = spill.Buckets(self._TYPE, self.rounds, self._dealt(counts))

    def _dealt(self, counts: Cooccurrence) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        position = np.argsort(self._order)
        for rows, columns, values in counts.slices():
            (row, a), (column, b) = np.divmod(rows, self.shards), np.divmod(columns, self.shards)
            blocks = position.take(a.astype(np.int64) * self.shards + b)
            np.add.at(self._cells, blocks, 1)
            records = np.empty(len(rows), self._TYPE)
            records["slot"], buckets = np.divmod(blocks, self.rounds)
            records["place"], records["count"] = column * self.size + row, values
            yield records, buckets

    def __call__(self, epoch: int, index: int) -> loop.Round:
        s, (bucket, rng) = self.s, _visit(self.s, self.rounds, epoch, index)
        blocks, records = self._order[bucket :: self.rounds], self._buckets[bucket]
        capacity, width = -(-len(self._order) // (self.rounds * s.replicas)), self._cells.max()
        turn, sizes = rng.permutation(len(blocks)), self._cells[bucket :: self.rounds]
        slots = records["slot"].astype(np.min_scalar_type(len(blocks)))  # For a radix sort.
        records = records.take(np.argsort(slots, kind="stable"))
        at = np.arange(len(records)) + np.repeat(turn * width - (np.cumsum(sizes) - sizes), sizes)
        shape = capacity, s.replicas, -1
        shards = np.full((capacity * s.replicas, 2), -1, np.int32)
        shards[turn] = np.stack(np.divmod(blocks, self.shards), 1)
        places = runs.filled(records["place"], at, len(shards), width)
        counts = runs.filled(records["count"], at, len(shards), width)
        batch = BlockBatch(
            shards.reshape(shape),
            places.reshape(shape),
            counts.reshape(shape),
            loop.measured_steps(s, rng, capacity),
        )
        steps = -(-len(blocks) // s.replicas)
        return loop.Round(batch, steps, _share(self.examples, self.rounds, index))
