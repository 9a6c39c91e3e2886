"""What the host prepares for each round of steps: text, windows, noise and rates."""

import dataclasses
from typing import Any, NamedTuple

import numpy as np

from vecgram.data.blocks import BlockStream
from vecgram.prediction.noise import Noise
from vecgram.training.loop import Round, measured_steps


class Batch(NamedTuple):
    """One step of B blocks, with T centres among W tokens. A round adds [steps, replicas]."""

    ids: Any  # [B, W]
    lines: Any  # [B, W]
    reach: Any  # [B, T]: the width of each centre's window, or 0 where there is no centre.
    noise: Any  # [groups, k] if shared, else [B, O, T, k].
    rate: Any
    measure: Any  # Whether to compute the loss.


def learning_rate(first: float, progress: np.ndarray) -> np.ndarray:
    """α·max(10⁻⁴, 1 − progress): one ramp over all epochs, as in word2vec.c."""
    with np.errstate(over="ignore"):
        return (first * np.maximum(1e-4, 1 - progress)).astype(np.float32)


@dataclasses.dataclass(frozen=True)
class Batches:
    s: Any  # Settings, with their defaults decided.
    stream: BlockStream
    noise: Noise
    noise_shape: tuple[int, ...]  # Per step.

    def __call__(self, epoch: int, index: int) -> Round:
        s, blocks = self.s, self.stream.round(epoch, index)
        rng = np.random.default_rng([s.seed, 3, epoch, index])
        count, shape = len(blocks.ids), (s.replicas, s.tokens_per_step // s.block)
        per_step = shape[0] * shape[1]
        steps, capacity = -(-count // per_step), -(-self.stream.max_blocks // per_step)

        def stacked(values: np.ndarray) -> np.ndarray:
            """Pads to one shape for all rounds, and so one compilation."""
            padded = np.zeros((capacity * per_step, *values.shape[1:]), values.dtype)
            padded[:count] = values
            return padded.reshape(capacity, *shape, *values.shape[1:])

        reach = (np.arange(s.block) < blocks.centers[:, None]).view(np.int8)
        if s.dynamic_window and s.sample_window:
            reach = reach * rng.integers(1, s.window + 1, reach.shape, np.int8)
        else:
            reach = reach * np.int8(s.window)
        step = np.arange(capacity)
        progress = (epoch + (index + step / max(steps, 1)) / self.stream.rounds) / s.epochs
        noise = np.zeros((capacity, s.replicas, *self.noise_shape), np.int32)
        noise[:steps] = self.noise.draw(rng, noise[:steps].shape)
        batch = Batch(
            stacked(blocks.ids),
            stacked(blocks.lines),
            stacked(reach),
            noise,
            np.repeat(learning_rate(s.learning_rate, progress)[:, None], s.replicas, 1),
            measured_steps(s, rng, capacity),
        )
        return Round(batch, steps, blocks.tokens)
