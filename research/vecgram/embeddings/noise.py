"""The noise distribution, sampled in constant time by Walker's alias method."""

from typing import NamedTuple

import numpy as np


class Noise(NamedTuple):
    q: np.ndarray  # [words]
    stay: np.ndarray  # The chance that a draw of slot i gives word i,
    alias: np.ndarray  # and the word that it gives otherwise.

    def draw(self, rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
        slots = rng.integers(len(self.q), size=shape, dtype=np.int32)
        stays = rng.random(shape, np.float32) < self.stay.take(slots)
        return np.where(stays, slots, self.alias.take(slots))


def unigram_noise(counts: np.ndarray, exponent: float) -> Noise:
    """q(w) ∝ count(w)^exponent."""
    q = counts.astype(np.float64) ** exponent
    q /= q.sum()
    mass, alias = (q * len(q)).tolist(), list(range(len(q)))
    small = [i for i, m in enumerate(mass) if m < 1]
    large = [i for i, m in enumerate(mass) if m >= 1]
    while small and large:
        i, j = small.pop(), large[-1]
        alias[i] = j
        mass[j] -= 1 - mass[i]
        if mass[j] < 1:
            small.append(large.pop())
    return Noise(q, np.array(mass, np.float32), np.array(alias, np.int32))
