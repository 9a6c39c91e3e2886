"""A trained tagger, and its file, model.npz: all that it needs to tag, and no code."""

import collections
import dataclasses
import functools
import itertools
import pathlib
from collections.abc import Iterable, Sequence
from typing import Any

import jax
import numpy as np
from jaxtyping import Array

from vecgram import archives, files, threads
from vecgram.errors import VecgramError
from vecgram.tagging import crf, lanes, schemes, unlabelled
from vecgram.tagging.features import Features
from vecgram.tagging.layout import Wanted
from vecgram.tagging.network import Network, chain
from vecgram.tagging.reading import Sentence
from vecgram.tagging.settings import ACTIVATIONS, MAIN
from vecgram.tagging.tasks import Task
from vecgram.training import compiler, rows, weights
from vecgram.vectors.table import Vectors

_KIND, _FORMAT = "tagger", 1
_WIDTH = 128  # Of a lane, but for longer sentences.
_TOKENS = 2048  # Tagged at a time on a CPU, so that the hidden layer stays in cache.
_FORBIDDEN = -1e4  # Not −∞: few training sentences may leave no well-formed path of some length.


def _best_tags(
    network: Network, task: int, held: Any, vectors: Array, ids: Array, first: Array
) -> Array:
    weights, table, allowed = held
    f, transitions = network.apply(weights, vectors, rows.take(table, ids), first, task)
    scores = chain(transitions + _FORBIDDEN * ~allowed)
    return jax.vmap(crf.viterbi, (0, None, 0))(f, scores, first)


@functools.lru_cache(16)
def decoder(network: Network, task: int) -> Any:
    return compiler.jit(functools.partial(_best_tags, network, task))


@dataclasses.dataclass(eq=False, repr=False)
class Tagger:
    """One that was just trained also has its run's `settings`, `results` and `history`."""

    network: Network
    features: Features
    tasks: dict[str, Task]
    columns: Wanted  # Where training found the words and their features.
    weights: Any
    table: np.ndarray
    settings: Any = None
    results: dict[str, Any] = dataclasses.field(default_factory=dict)
    history: Sequence[dict[str, Any]] = ()

    def __repr__(self) -> str:
        return (
            f"<Tagger of {', '.join(f'{k} ({len(x.tags)} tags)' for k, x in self.tasks.items())}>"
        )

    def wanted(self, task: str) -> Wanted:
        """The columns that text must have for this task."""
        if task not in self.tasks:
            raise VecgramError(f"--task must be one of {', '.join(self.tasks)}, not {task!r}.")
        if task != MAIN:
            return Wanted(self.columns.word, (), needed=0)
        return self.columns._replace(label=None, needed=self.features.columns)

    def tag(self, sentences: Iterable[Any], task: str = MAIN) -> list[list[str]]:
        """Each word's label. A sentence is a string, a list of words, or one of (word, feature)."""
        return self.labels(unlabelled.from_memory(sentences, self.wanted(task).needed or 0), task)

    @functools.cached_property
    def _held(self) -> dict[str, Any]:
        on_device = jax.device_put((self.weights, self.table))
        allowed = {k: schemes.well_formed(x.tags, x.scheme) for k, x in self.tasks.items()}
        return {name: (*on_device, jax.device_put(x)) for name, x in allowed.items()}

    def _decode(self, task: str, ids: np.ndarray, packed: lanes.Lanes, tags: np.ndarray) -> None:
        """Writes the best tags of the packed tokens into `tags`."""
        count, width = packed.tokens.shape
        size = 1 if count == 1 else max(1, (_TOKENS if compiler.on_cpu() else 1 << 15) // width)
        order = np.pad(np.arange(count), (0, -count % size), constant_values=-1)
        decode, held = decoder(self.network, list(self.tasks).index(task)), self._held[task]

        def one(chosen: np.ndarray) -> None:
            tokens, first = lanes.taken(packed, chosen)
            own = ids.take(tokens, 1)
            found = decode(held, self.features.fixed(own[0]), own[1:], first)
            tags[tokens[tokens >= 0]] = np.asarray(found)[tokens >= 0]

        collections.deque(threads.in_threads(one, order.reshape(-1, size)), 0)

    def labels(self, sentences: Sequence[Sentence], task: str = MAIN) -> list[list[str]]:
        lengths = np.array([len(sentence.words) for sentence in sentences], np.intp)
        if not lengths.any():
            return [[] for _ in sentences]
        ids = self.features.ids([sentence for sentence in sentences if sentence.words])
        starts, tags = np.cumsum(lengths) - lengths, np.zeros(lengths.sum(), np.intp)
        widths = np.where(lengths, 2 ** np.ceil(np.log2(np.maximum(lengths, _WIDTH))), 0)
        for width in np.unique(widths[lengths > 0]):
            alike = widths == width
            self._decode(task, ids, lanes.pack(starts[alike], lengths[alike], int(width)), tags)
        first = np.zeros(len(tags), bool)
        first[starts[lengths > 0]] = True
        labels = self.tasks[task].labels(tags, first)
        return [labels[a:b] for a, b in itertools.pairwise([*starts.tolist(), len(tags)])]


def save_tagger(model: Tagger, path: pathlib.Path) -> None:
    features = model.features
    header = {
        "network": {
            name: getattr(model.network, name) for name in ("dim", "window", "hidden", "activation")
        },
        "features": {
            name: getattr(features, name)
            for name in ("names", "capitals", "suffix", "shape", "columns")
        },
        "tasks": {name: dataclasses.asdict(task) for name, task in model.tasks.items()},
        "columns": model.columns[:2],
        "words": features.vectors.words,
    }
    arrays = {"vectors": features.vectors.matrix, "rows": model.table}
    archives.save(path, _KIND, _FORMAT, header, arrays | weights.flat(model.weights))


def load_tagger(run: files.PathLike) -> Tagger:
    """The tagger in a run's folder."""
    with archives.opened(archives.model_file(run, "tagger"), _KIND, _FORMAT) as (header, arrays):
        tasks = {name: Task(**task) for name, task in header["tasks"].items()}
        network = Network(**header["network"], tags=tuple(len(x.tags) for x in tasks.values()))
        features = Features(Vectors(header["words"], arrays["vectors"]), **header["features"])
        found, table = weights.nested(arrays), arrays["rows"]
        size = features.vectors.matrix.shape[1]
        fit = weights.fit(found, lambda key: network.start(key, size))
        if (
            network.activation not in ACTIVATIONS
            or not fit
            or table.shape != (len(features.names), network.dim)
        ):
            raise ValueError("its weights do not fit its network")
        return Tagger(network, features, tasks, Wanted(*header["columns"]), found, table)
