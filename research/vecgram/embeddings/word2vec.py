"""The `word2vec` command: from a corpus to vectors and a run's record."""

import hashlib
from collections.abc import Callable
from typing import Any

import numpy as np

from vecgram import files
from vecgram.data import user_code
from vecgram.data.corpus import Corpus, open_corpus
from vecgram.embeddings.defaults import with_defaults
from vecgram.embeddings.model import Model
from vecgram.embeddings.settings import Word2VecSettings
from vecgram.embeddings.trained import TrainedVectors
from vecgram.errors import VecgramError, log
from vecgram.prediction import arguments, objectives
from vecgram.training import compiler, loop, metrics, objective, run_folder
from vecgram.training.commands import training_command
from vecgram.vectors import evaluation, writing
from vecgram.vectors.loading import load_vectors
from vecgram.vectors.table import Vectors


def _trace(s: Word2VecSettings, function: Callable[..., Any], words: int) -> objective.Objective:
    tree = bool(set(arguments.TREE_ARGUMENTS) & set(objective.open_parameters(function)))
    traced = objective.trace(function, arguments.argument_shapes(s, words, tree), s, s.seed)
    if not set(arguments.INPUT_ARGUMENTS) & set(traced.needs):
        raise VecgramError("The objective must use `center`, or no word vector would be trained.")
    return traced


def _given_vectors(s: Word2VecSettings) -> Vectors | None:
    if s.vectors is None:
        return None
    try:
        given = load_vectors(s.vectors)
    except files.BadBytes as error:  # Here --encoding is the corpus's.
        raise VecgramError(f"{error} Do that with `vecgram convert` first.") from None
    if given.matrix.shape[1] != s.dim:
        raise VecgramError(
            f"--vectors has {given.matrix.shape[1]} dimensions and --dim is {s.dim}: they differ."
        )
    return given


def _starting_rows(given: Vectors | None, corpus: Corpus) -> tuple[np.ndarray, np.ndarray]:
    """The words that have a given vector, as written or else in lower case, and those vectors."""
    if given is None:
        return np.zeros(0, int), np.zeros(0)
    index = given.index
    found = np.array([index.get(word, index.get(word.lower(), -1)) for word in corpus.words])
    known = np.flatnonzero(found >= 0)
    if not len(known):
        raise VecgramError("--vectors has none of the corpus's words.")
    log.info(f"Starting {len(known):,} of {len(corpus.words):,} words from the given vectors.")
    return known, given.matrix[found[known]]


def _task(model: Model, start: tuple[np.ndarray, np.ndarray], tests: evaluation.Tests) -> loop.Task:
    def evaluate(params: Any) -> dict[str, Any]:
        return evaluation.run_scores(model.vectors(params), tests, model.s) if any(tests) else {}

    advice = "Try a lower --learning_rate" + ("." if model.s.damping else ", or --damping.")
    if model.objective.function not in objectives.BUILT_IN.values() and not model.s.random_outputs:
        advice += " If the objective divides by an output vector's length, use --random_outputs."
    return loop.Task(
        engine=model.replicas,
        init=lambda: model.init(*start),
        batches=model.batches,
        rounds=model.batches.stream.rounds,
        examples=model.corpus.tokens,
        unit="words",
        evaluate=evaluate,
        advice=advice,
    )


def _fingerprints(model: Model, start: tuple[np.ndarray, np.ndarray]) -> dict[str, str]:
    found = {
        "corpus": model.corpus.store.fingerprint,
        "starting vectors": hashlib.sha256(b"".join(x.tobytes() for x in start)).hexdigest(),
    }
    built_in = isinstance(model.s.objective, str) and model.s.objective in objectives.BUILT_IN
    return found if built_in else found | model.objective.fingerprints()


@training_command(Word2VecSettings)
def word2vec(s: Word2VecSettings) -> TrainedVectors:
    """Trains skip-gram or CBOW. Without a `workdir` nothing is saved."""
    compiler.use_all_cores()
    metrics.check_tensorboard(s)
    function = user_code.find_function("objective", s.objective, objectives.BUILT_IN)
    needs = objective.open_parameters(function)
    if function not in objectives.BUILT_IN.values():  # Its faults should not wait for the corpus.
        _trace(with_defaults(s, needs, words=2, tokens=1), function, 2)
    tests, given = evaluation.read_tests(s), _given_vectors(s)
    if not s.subwords:
        evaluation.check_no_subwords(s)
    with run_folder.open_run(s.workdir, "word2vec") as run:
        if run:
            s = run.inherit(s)
            run.check(s)
        corpus = open_corpus(s)
        if corpus.tokens == corpus.lines:
            raise VecgramError(
                "No line of the corpus has two tokens, so there is nothing to learn from. Text "
                "without spaces needs another --tokenizer."
            )
        s = corpus.recorded(with_defaults(s, needs, len(corpus.words), corpus.tokens))
        if s.progress:
            log.info(
                f"{corpus.tokens:,} tokens in {corpus.lines:,} lines; {len(corpus.words):,} words "
                f"make up {corpus.counts.sum() / corpus.tokens:.1%} of them."
            )
        model = Model(s, corpus, _trace(s, function, len(corpus.words)))
        start = _starting_rows(given, corpus)
        del given
        fingerprints = _fingerprints(model, start)
        if run:
            files.check_words(corpus.words)
            run.claim(s, fingerprints)
        task = _task(model, start, tests)
        outcome = loop.train(task, s, run.path if run else None)
        results = loop.summary(task, s, outcome) | {
            "tokens": corpus.tokens,
            "vocabulary": len(corpus.words),
            "repairs": corpus.repairs,
            "started_words": len(start[0]),
            "corpus_fingerprint": fingerprints["corpus"],
            "vectors_fingerprint": fingerprints["starting vectors"] if len(start[0]) else None,
        }
        vectors = TrainedVectors(
            model.vectors(outcome.params),
            s,
            results,
            outcome.progress.history,
            {name: table[:, : s.dim] for name, table in outcome.params.tables.items()},
            outcome.params.dense[0] if outcome.params.dense else None,
        )
        if run:
            writing.save_vectors(vectors, run.path / "vectors.bin")
            run.finish(results)
    return vectors
