"""Sparse rows of any length as runs of one width, which a device can take in fixed shapes."""

import numpy as np

from vecgram.data.spill import first_of_each


def deal(rows: np.ndarray, width: int) -> tuple[np.ndarray, np.ndarray]:
    """Each run's row, and each cell's place among all runs' slots. `rows` [cells] is sorted.

    A row's cells are dealt to its runs in turn, so every run samples the whole row.
    """
    starts = first_of_each(rows).astype(np.int32)
    lengths = np.diff(starts, append=np.int32(len(rows)))
    runs = -(-lengths // width)
    within = np.arange(len(rows), dtype=np.int32) - np.repeat(starts, lengths)
    slot, run = np.divmod(within, np.repeat(runs, lengths))
    places = (np.repeat(np.cumsum(runs) - runs, lengths) + run) * width + slot
    return np.repeat(rows.take(starts), runs), places


def filled(values: np.ndarray, places: np.ndarray, runs: int, width: int) -> np.ndarray:
    """[runs, width, ...] with `values` at `places`, and zeros elsewhere."""
    slots = np.zeros((runs * width, *values.shape[1:]), values.dtype)
    slots[places] = values
    return slots.reshape(runs, width, *values.shape[1:])
