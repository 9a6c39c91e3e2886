import jax.numpy as jnp
import numpy as np
import pytest

from vecgram.training import compiler, replicas
from vecgram.training.replicas import Params, Replicas


def add_batch(params, batch, constants):
    dense = {"mean": params.dense["mean"] + batch.sum(), "count": params.dense["count"] + 1}
    return Params({"t": params.tables["t"] + batch}, dense), jnp.array([batch.sum(), 1])


@pytest.mark.parametrize(("count", "cpu"), [(1, True), (2, True), (4, True), (4, False)])
def test_equal_changes_count_once_and_orthogonal_ones_add_up(monkeypatch, count, cpu):
    monkeypatch.setattr(compiler, "on_cpu", lambda: cpu)
    monkeypatch.setattr(replicas, "_CPU_MERGE_FLOATS", 8)  # Slices of two rows, which overlap.
    changes = np.zeros((1, count, 3, 4), np.float32)
    changes[0, :, 0] = [1, 2, 3, 4]
    changes[0, :, 1] = np.eye(4)[:count]
    changes[0, 0, 2] = 5
    engine = Replicas(add_batch, None, count)
    dense = {"mean": np.float32(0), "count": np.int32(0)}
    state = engine.start(Params({"t": np.ones((3, 4), np.float32)}, dense))
    for _ in range(2):
        state, report = engine.advance(state, changes, 1)
    merged = engine.params(state)
    expected = 1 + 2 * np.array([[1, 2, 3, 4], np.arange(4) < count, [5] * 4])
    np.testing.assert_allclose(merged.tables["t"], expected)
    assert merged.dense == {"mean": 2 * changes.sum() / count, "count": 2}
    np.testing.assert_allclose(report, [changes.sum(), count, 22])
