import jax.numpy as jnp
import numpy as np
import pytest

from vecgram.training import loop
from vecgram.training.replicas import Params, Replicas
from vecgram.training.settings import EarlyStopSettings

CURVE = [1, 3, 2, 4, 4, 3, 2, 9]


def count_up(params, batch, constants):
    return Params({"t": params.tables["t"] + 1}, ()), jnp.ones(2)


def trained(folder, score="dev_f1", sign=1, **settings):
    task = loop.Task(
        engine=Replicas(count_up, None, 1),
        init=lambda: Params({"t": np.zeros((1, 1), np.float32)}, ()),
        batches=lambda epoch, index: loop.Round(np.zeros((1, 1)), 1, 1),
        rounds=1,
        examples=1,
        unit="steps",
        evaluate=lambda params: {score: sign * CURVE[int(params.tables["t"].item()) - 1]},
        advice="",
        best=score,
    )
    s = EarlyStopSettings(epochs=8, progress=False, replicas=1, **settings)
    outcome = loop.train(task, s, folder)
    results = loop.summary(task, s, outcome)
    assert outcome.params.tables["t"].item() == results["epoch"]
    assert results[score] == sign * CURVE[results["epoch"] - 1]
    return results["epoch"], len(outcome.progress.history), results["finished"]


@pytest.mark.parametrize(("patience", "best", "last"), [(1, 2, 3), (3, 4, 7), (4, 8, 8), (0, 8, 8)])
def test_keeps_the_best_epoch_and_stops_when_none_is_better(patience, best, last):
    assert trained(None, patience=patience) == (best, last, True)
    assert trained(None, "dev_perplexity", -1, patience=patience) == (best, last, True)


def test_the_best_epoch_survives_a_resume(tmp_path):
    assert trained(tmp_path, stop_after=5) == (4, 5, False)
    assert trained(tmp_path) == (4, 7, True)
    assert trained(tmp_path) == (4, 7, True)
