"""Training the recursive network and the CVG on the one loop."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
import numpy as np

from vecgram.data import user_code
from vecgram.data.trees import Tree
from vecgram.errors import VecgramError, log
from vecgram.parsing.grammars.forest import Forest
from vecgram.parsing.grammars.grammar import Counted
from vecgram.parsing.grammars.pcfg import PcfgParser
from vecgram.parsing.networks import (
    candidates,
    compositions,
    cvg_training,
    objectives,
    rnn_training,
)
from vecgram.parsing.networks.models import CvgParser, RnnParser, Trained
from vecgram.parsing.networks.network import Network
from vecgram.parsing.networks.reranking import Pairs
from vecgram.parsing.networks.words import Words
from vecgram.parsing.parsers import Conventions, Parser
from vecgram.parsing.scores.scoring import bracket_scores, scored_f1
from vecgram.training import loop, metrics, objective
from vecgram.training.replicas import Params
from vecgram.vectors import lookup
from vecgram.vectors.loading import load_vectors


class Job(NamedTuple):
    s: Any
    train: Sequence[Tree]  # With function tags.
    dev: Sequence[Tree]
    words: Words
    composition: Any
    objective: objective.Objective
    fingerprints: dict[str, str]


def job(s: Any, train: Sequence[Tree], dev: Sequence[Tree]) -> Job:
    """Reads and checks all that the settings name."""
    metrics.check_tensorboard(s)
    if min(len(tree.words) for tree in train) > s.train_length:
        raise VecgramError(
            f"Every training sentence is longer than --train_length={s.train_length}."
        )
    function = user_code.find_function("objective", s.objective, objectives.BUILT_IN)
    traced = objective.trace(function, objectives.argument_shapes(s.candidates), s, s.seed)
    if "scores" not in traced.needs:
        raise VecgramError("The objective must use `scores`.")
    composition = compositions.find(s.composition)
    prints = compositions.fingerprints(composition, s.dim, s.tied or s.model == "rnn")
    prints |= {} if function in objectives.BUILT_IN.values() else traced.fingerprints()
    given = None if s.vectors is None else load_vectors(s.vectors)
    sentences = [tree.words for tree in train]
    words = Words.of(sentences, lookup.standardised(given), s.frozen, s.context)
    if given:
        if not (coverage := words.coverage(sentences)):
            raise VecgramError("No word of the training trees is in --vectors.")
        if s.progress:
            log.info(f"{coverage:.1%} of the training tokens have a vector.")
    return Job(s, train, dev, words, composition, traced, prints | lookup.fingerprint(given))


def _network(job: Job, pairs: int, kinds: int, classes: int) -> Network:
    s = job.s
    return Network(s.dim, s.context, s.hidden, pairs, kinds, classes, s.dropout, job.composition)


def _trained(job: Job, network: Network, params: Params) -> Trained:
    # Copies, since the loop's parameters are views of memory that it goes on to overwrite.
    weights, rows = jax.tree.map(np.array, (params.dense["network"], params.tables["rows"]))
    return Trained(network, job.words, weights, rows)


def _short(trees: Sequence[Tree], limit: int) -> list[Tree]:
    return [tree for tree in trees if 0 < len(tree.words) <= limit]


def _fit(job: Job, task: loop.Task, parser: Callable[[Params], Any], folder: Any) -> Any:
    outcome = loop.train(task, job.s, folder)
    model = parser(outcome.params)
    model.results, model.history = loop.summary(task, job.s, outcome), outcome.progress.history
    model.params = own[0] if (own := outcome.params.dense["own"]) else None
    model.results["trained_sentences"] = task.examples
    return model


def recursive_network(job: Job, conventions: Conventions, folder: Any) -> Parser:
    s, trees, dev = job.s, _short(job.train, job.s.train_length), _short(job.dev, job.s.max_length)
    classes, golds = rnn_training.targets(trees)
    network = _network(job, 1, 1, len(classes))

    def parser(params: Params) -> Parser:
        return RnnParser(conventions, _trained(job, network, params), classes, s.beam)

    def evaluate(params: Params) -> dict[str, Any]:
        found = parser(params).parse([tree.words for tree in dev])
        short = bracket_scores(dev, found, labelled=False, max_length=15)["f1"]
        return {"dev_f1": scored_f1(dev, found), "dev_unlabelled_f1_to_15": short} if dev else {}

    ids = [job.words.ids(tree.words) for tree in trees]
    task = rnn_training.task(s, network, job.words, job.objective, ids, golds, evaluate)
    return _fit(job, task, parser, folder)


def vector_grammar(
    job: Job, base: PcfgParser, counted: Counted, key: Any, folder: Any
) -> CvgParser:
    """`key` identifies the grammar."""
    s, grammar, dev = job.s, base.pcfg.grammar, _short(job.dev, job.s.max_length)

    def example(tree: Tree, forest: Forest) -> cvg_training.Example:
        errors = candidates.errors(forest, tree, grammar.kinds)
        return cvg_training.Example(job.words.ids(tree.words), forest, errors)

    lists = candidates.jackknifed(s, key, base.pcfg, counted, job.train)
    if not (data := [example(job.train[i], x) for i, x in lists.items() if len(x.roots)]):
        raise VecgramError(
            "No training sentence can be parsed by a grammar of the other folds. Give more "
            "trees, or --folds=1."
        )
    pairs, sentences = Pairs(grammar, s.tied), [tree.words for tree in dev]
    network = _network(job, len(pairs.names), len(grammar.kinds), 0)
    forests = candidates.unseen(s, key, base.pcfg, sentences) if dev else []

    def parser(params: Params) -> CvgParser:
        return CvgParser(base, _trained(job, network, params), pairs, s.candidates, s.pcfg_weight)

    def evaluate(params: Params) -> dict[str, Any]:
        found = [best.tree for (best,) in parser(params).reranked(sentences, forests, 1)]
        return {"dev_f1": scored_f1(dev, found)} if dev else {}

    task = cvg_training.task(s, network, job.words, pairs, job.objective, data, evaluate)
    return _fit(job, task, parser, folder)
