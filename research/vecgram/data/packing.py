"""Texts of all lengths in arrays of one shape, for one compilation and little padding.

Texts lie end to end in lanes of one length. A step is a few lanes side by side.
"""

import bisect
import functools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np


class Shape(NamedTuple):
    length: int  # Tokens in a lane.
    lanes: int  # In a step.
    texts: int  # In a lane, at most.

    @property
    def slots(self) -> int:
        return self.lanes * self.texts


class Packed(NamedTuple):
    """One lane after another. A last, empty one is for filling up a step."""

    words: np.ndarray  # [lanes + 1, length]: an id, or −1.
    places: np.ndarray  # [lanes + 1, length]: which of the lane's texts a token is in, or −1.
    texts: np.ndarray  # [lanes + 1, shape.texts]: the texts' numbers, or −1.


def shape_for(lengths: np.ndarray, batch_size: int) -> Shape:
    """About `batch_size` texts a step, in as many lanes as the longest text allows."""
    mean, longest = max(1.0, float(lengths.mean())), max(1, int(lengths.max()))
    lanes = int(np.clip(round(batch_size * mean / longest), 1, batch_size))
    length = max(longest, round(batch_size * mean / lanes))
    return Shape(length, lanes, int(2 * length / mean) + 1)


def best_fit(lengths: Sequence[int], order: Sequence[int], shape: Shape) -> list[list[int]]:
    """The texts of each lane. Each in turn goes to the fullest lane that has room for it."""
    lanes: list[list[int]] = []
    rooms: list[tuple[int, int]] = []  # (room left, lane), sorted
    for text in order:
        if (at := bisect.bisect_left(rooms, (lengths[text], 0))) < len(rooms):
            room, lane = rooms.pop(at)
        else:
            room, lane = shape.length, len(lanes)
            lanes.append([])
        lanes[lane].append(text)
        if len(lanes[lane]) < shape.texts:
            bisect.insort(rooms, (room - lengths[text], lane))
    return lanes


def pack(ids: np.ndarray, starts: np.ndarray, order: Sequence[int], shape: Shape) -> Packed:
    """Text i is ids[starts[i]:starts[i + 1]], and none is longer than a lane."""
    lanes, bounds = best_fit(np.diff(starts).tolist(), order, shape), starts.tolist()
    words, places = np.full((2, len(lanes) + 1, shape.length), -1, np.int32)
    texts = np.full((len(lanes) + 1, shape.texts), -1, np.int32)
    for lane, held in enumerate(lanes):
        texts[lane, : len(held)], end = held, 0
        for place, text in enumerate(held):
            start, end = end, end + bounds[text + 1] - bounds[text]
            words[lane, start:end] = ids[bounds[text] : bounds[text + 1]]
            places[lane, start:end] = place
    return Packed(words, places, texts)


@functools.lru_cache(maxsize=2)
def _shuffled(count: int, seed: int, epoch: int) -> np.ndarray:
    return np.random.default_rng([seed, 2, epoch]).permutation(count)


class Schedule(NamedTuple):
    """An epoch's lanes, dealt out to rounds of equally many steps."""

    filled: int  # The lanes, less the empty one.
    lanes: int  # In a replica's step.
    replicas: int
    steps: int
    rounds: int

    @classmethod
    def of(cls, packed: Packed, lanes: int, replicas: int, longest_round: int) -> "Schedule":
        steps = -(-(len(packed.texts) - 1) // (replicas * lanes))
        return cls(len(packed.texts) - 1, lanes, replicas, steps, -(-steps // longest_round))

    def round(self, seed: int, epoch: int, index: int) -> tuple[np.ndarray, int, np.ndarray]:
        """[steps, replicas, lanes] numbers of lanes; how many of the steps are to be taken; and
        [steps, replicas]: the share of the epoch that is done.
        """
        each = -(-self.steps // self.rounds)
        first, together = index * each, self.replicas * self.lanes
        dealt = _shuffled(self.filled, seed, epoch)[first * together :][: each * together]
        dealt = np.pad(dealt, (0, each * together - len(dealt)), constant_values=self.filled)
        done = np.repeat((first + np.arange(each)[:, None]) / self.steps, self.replicas, 1)
        chosen = dealt.reshape(each, self.lanes, self.replicas).swapaxes(1, 2)
        return chosen, min(each, self.steps - first), done


def step_of(packed: Packed, lanes: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For [..., lanes] numbers of lanes: the words, each token's slot, and each slot's text.

    The first two are [..., length, lanes], and the last [..., slots]. Padding has the slot after
    the last.
    """
    count, each = lanes.shape[-1], packed.texts.shape[1]
    places = packed.places[lanes].swapaxes(-1, -2)
    slots = np.where(places < 0, count * each, places + each * np.arange(count, dtype=np.int32))
    texts = packed.texts[lanes].reshape(*lanes.shape[:-1], -1)
    return packed.words[lanes].swapaxes(-1, -2), slots, texts
