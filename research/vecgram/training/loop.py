"""The one loop: rounds of steps, with metrics, checkpoints, signals and the divergence stop."""

import contextlib
import dataclasses
import math
import pathlib
import signal
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, Protocol

import jax
import numpy as np

from vecgram import files, items, threads
from vecgram.errors import Diverged, log
from vecgram.training import checkpoints, compiler, hosts, mesh, run_folder, stopping
from vecgram.training.metrics import Metrics
from vecgram.training.settings import RunSettings

LARGEST = 1e5  # No row of a healthy model is this long; a diverging one soon is.


class Round(NamedTuple):
    batch: Any
    steps: int
    examples: int


def measured_steps(s: Any, rng: np.random.Generator, steps: int) -> np.ndarray:
    """[steps, replicas]: where to compute the loss. The random start makes its mean unbiased."""
    measured = np.arange(steps) % s.loss_every == rng.integers(s.loss_every)
    return np.repeat(measured[:, None], s.replicas, 1)


class Engine(Protocol):
    """Moves parameters to the devices and back, and trains them. See `replicas.Replicas`."""

    def start(self, params: Any) -> Any: ...
    def params(self, state: Any) -> Any: ...
    def place(self, batch: Any) -> Any: ...
    def advance(self, state: Any, batch: Any, steps: int) -> tuple[Any, np.ndarray]: ...


@dataclasses.dataclass(frozen=True)
class Task:
    engine: Engine
    init: Callable[[], Any]  # The starting parameters, on the host.
    batches: Callable[[int, int], Round]  # Must depend on (epoch, index) alone.
    rounds: int  # Per epoch.
    examples: int  # Per epoch.
    unit: str  # What an example is, in the plural.
    evaluate: Callable[[Any], dict[str, Any]]  # Each epoch's scores: numbers, or `items.Scored`.
    advice: str  # What to try after divergence.
    brief: bool = False  # Epochs take moments: they get no checkpoint or printed line each.
    best: str | None = None  # The score whose best epoch is the outcome. See `EarlyStopSettings`.


@dataclasses.dataclass
class Progress:
    """All that a checkpoint holds beside the parameters."""

    rounds: int = 0
    step: int = 0
    examples: int = 0
    loss: float = 0.0  # This and the next two are sums over the current epoch.
    weight: float = 0.0
    seconds: float = 0.0
    history: list[dict[str, Any]] = dataclasses.field(default_factory=list)


class Outcome(NamedTuple):
    params: Any
    progress: Progress
    resumed_from_step: int
    scores: dict[str, Any]  # Of `params`.


@contextlib.contextmanager
def _deferred_signals() -> Iterator[list[int]]:
    """Notes SIGINT or SIGTERM, and raises it again on leaving. A second Ctrl-C acts at once."""
    caught: list[int] = []
    numbers = (signal.SIGINT, signal.SIGTERM)
    if threading.current_thread() is not threading.main_thread():
        numbers = ()  # type: ignore[assignment]
    before = {n: h for n in numbers if (h := signal.getsignal(n)) not in (None, signal.SIG_IGN)}

    def note(number: int, frame: Any) -> None:
        if caught and number == signal.SIGINT and time.monotonic() - first[0] > 0.5:
            raise KeyboardInterrupt
        first.append(time.monotonic())
        caught.append(number)

    first: list[float] = []
    for number in before:
        signal.signal(number, note)
    try:
        yield caught
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
    if caught:
        signal.raise_signal(caught[0])
        raise KeyboardInterrupt  # The program's own handler returned; the run is not finished.


def preparing_threads() -> int:
    """It takes several cores to keep up with a GPU."""
    return 1 if compiler.on_cpu() else min(8, threads.cores())


def _prefetched(task: Task, first: int, last: int) -> Iterator[Round]:
    """Prepares rounds, and moves them to the devices, while another trains."""

    def prepare(number: int) -> Round:
        round = task.batches(*divmod(number, task.rounds))
        return round._replace(batch=task.engine.place(round.batch))

    return threads.in_threads(prepare, range(first, last), preparing_threads())


def _account(task: Task, progress: Progress, round: Round, report: np.ndarray) -> float | None:
    """Adds a round to `progress`, and returns its mean loss if that was measured."""
    loss, weight, largest = report.tolist()
    if not (math.isfinite(loss) and largest < LARGEST):
        symptom = f"a vector grew to length {largest:.2g}"
        if not math.isfinite(largest + loss):
            symptom = "the numbers are no longer finite"
        raise Diverged(
            f"Training diverged by step {progress.step + round.steps}, after step {progress.step}: "
            f"{symptom}. Nothing from those steps was saved. {task.advice}"
        )
    progress.rounds += 1
    progress.step += max(1, round.steps)  # Steps name checkpoints, so they must rise.
    progress.examples += round.examples
    progress.loss += loss
    progress.weight += weight
    return loss / weight if weight else None


def _end_epoch(task: Task, progress: Progress, scores: dict[str, Any]) -> dict[str, Any]:
    row = {
        "epoch": progress.rounds // task.rounds,
        "step": progress.step,
        "loss": progress.loss / progress.weight if progress.weight else None,
        f"{task.unit}_per_second": task.examples / progress.seconds,
        "seconds": progress.seconds,
        **items.plain(scores),
    }
    progress.history.append(row)
    progress.loss = progress.weight = progress.seconds = 0.0
    return row


def _held(task: Task, params: Any, best: Any) -> Any:
    """What a checkpoint holds."""
    return {"last": params, "best": best} if task.best else params


def _begin(task: Task, s: Any, store: checkpoints.Checkpoints | None) -> tuple[Any, Any, Progress]:
    """The state, the best epoch's parameters, and the progress."""
    params, progress = task.init(), Progress()
    params = _held(task, params, params)
    if store:
        if restored := store.restore(params):
            params, progress = restored[0], Progress(**restored[1])
            log.info(f"Resuming from step {progress.step}.")
        # One more than are kept exists while it is written; the outputs need room as well.
        size = sum(np.asarray(leaf).nbytes for leaf in jax.tree.leaves(params))
        files.check_space(store.folder.parent, size * (checkpoints.KEPT + 1 - len(store.steps())))
    if hosts.group.count > 1:  # Also a fresh start, whose last bits may differ by processor.
        progress = Progress(**hosts.from_first(dataclasses.asdict(progress)))
        params = mesh.from_first(params, mesh.mesh_for(s.replicas))
    params, best = (params["last"], params["best"]) if task.best else (params, None)
    return task.engine.start(params), best, progress


def _agree(signals: list[int], due: bool = False) -> tuple[bool, bool]:
    """Whether to stop, as all do on a signal to any process; and whether process 0 is to save."""
    answers = hosts.gather((signals[:1], due))
    caught = [number for numbers, _ in answers for number in numbers]
    signals.extend(caught)
    return bool(caught), answers[0][1]


def _scores(task: Task, params: Any) -> dict[str, Any]:
    return task.evaluate(params) if hosts.first() else {}


def _standing(task: Task, s: Any, progress: Progress) -> tuple[bool, bool]:
    """Whether the epoch that has ended is the one to keep, and whether to stop early."""
    if not task.best:
        return True, False
    history = progress.history
    return hosts.from_first(
        hosts.first()
        and (
            stopping.best_epoch(history, task.best) == len(history),
            stopping.stalled(history, task.best, s),
        )
    )


def _save(store: checkpoints.Checkpoints | None, params: Any, progress: Progress) -> None:
    if store:
        store.save(progress.step, params, dataclasses.asdict(progress))


def train(task: Task, s: RunSettings, folder: pathlib.Path | None) -> Outcome:
    """Trains, going on from the folder's checkpoint if it has one. Only process 0 returns."""
    assert s.coordinator is None or hosts.group.store, "Declare it with @training_command."
    folder = folder if hosts.first() else None
    store = checkpoints.Checkpoints(folder / "checkpoints") if folder else None
    state, best, progress = _begin(task, s, store)
    resumed, last = progress.step, min(s.epochs, s.stop_after or s.epochs) * task.rounds
    if stopping.stalled(progress.history, task.best, s):
        last = progress.rounds
    metrics = Metrics(s, folder, task.unit, progress.examples, s.epochs * task.examples)
    metrics.write(progress.history)
    scores = None
    with _deferred_signals() as signals, contextlib.closing(metrics):
        clock = saved = time.perf_counter()
        for round in _prefetched(task, progress.rounds, last):
            state, report = task.engine.advance(state, round.batch, round.steps)
            loss = _account(task, progress, round, report)
            took = time.perf_counter() - clock
            progress.seconds += took
            metrics.round(progress.step, round.examples, loss)
            if epoch_ended := progress.rounds % task.rounds == 0:
                latest = _scores(task, task.engine.params(state))
                metrics.epoch(_end_epoch(task, progress, latest), printed=not task.brief)
                improved, stalled = _standing(task, s, progress)
                if improved:  # Copied, since the next round overwrites them.
                    scores = latest
                    best = task.best and jax.tree.map(np.array, task.engine.params(state))
                last = progress.rounds if stalled else last
            due = time.perf_counter() + took - saved >= s.checkpoint_seconds
            due |= progress.rounds == last or (
                epoch_ended and s.checkpoint_epochs and not task.brief
            )
            signalled, due = _agree(signals, due and store is not None)
            if signalled or due:
                _save(store, _held(task, task.engine.params(state), best), progress)
                metrics.write(progress.history)
                saved = time.perf_counter()
                signalled, _ = _agree(signals)
            if signalled:
                metrics.close()
                if store:
                    log.warning(f"Stopped, and saved step {progress.step}. Run again to resume.")
            if signalled or progress.rounds == last:
                break
            clock = time.perf_counter()
    params = best if task.best else task.engine.params(state)
    if not hosts.first():
        raise hosts.Dismissed
    # A finished run is scored anew, since the test sets may have changed.
    return Outcome(params, progress, resumed, task.evaluate(params) if scores is None else scores)


def summary(task: Task, s: RunSettings, outcome: Outcome) -> dict[str, Any]:
    """The last or best epoch's metrics, with speed and time taken over the whole run."""
    history = outcome.progress.history
    kept = history[stopping.best_epoch(history, task.best) - 1 if task.best else -1]
    seconds = sum(row["seconds"] for row in history)
    return {
        **{name: kept[name] for name in ("epoch", "step", "loss")},
        **outcome.scores,
        f"{task.unit}_per_second": len(history) * task.examples / seconds,
        "train_seconds": seconds,
        "resumed_from_step": outcome.resumed_from_step,
        "finished": len(history) == s.epochs or stopping.stalled(history, task.best, s),
        **run_folder.environment(compiler.devices()),
    }
