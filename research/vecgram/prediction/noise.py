"""The noise distribution, sampled in constant time by Walker's alias method."""

from typing import NamedTuple

import numpy as np


class Noise(NamedTuple):
    q: np.ndarray  # [words]
    stay: np.ndarray  # The chance that a draw of slot i gives word i.
    words: np.ndarray  # [words, 2]: i, and the word that its slot gives otherwise.

    def draw(self, rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
        places = rng.random(shape) * len(self.q)  # The whole part is the slot, the rest the coin.
        slots = places.astype(np.intp)
        places -= slots
        return self.words.take(2 * slots + (places >= self.stay.take(slots)))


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
    words = np.stack([np.arange(len(q)), alias], 1).astype(np.int32)
    return Noise(q, np.array(mass, np.float32), words)
