"""One compiled step against a literal loop over pairs, and the parts that it is made of."""

import heapq
import inspect

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from conftest import EXAMPLES
from gensim.models.fasttext import ft_ngram_hashes
from scipy.special import expit, logsumexp

import vecgram
from vecgram.data import user_code
from vecgram.embeddings.defaults import with_defaults
from vecgram.embeddings.model import Model
from vecgram.embeddings.settings import Word2VecSettings
from vecgram.prediction import arguments, huffman, noise, objectives
from vecgram.training import objective
from vecgram.vectors.subwords import ngram_buckets

RATE = 0.1


def build(lines=None, **changes):
    """A model whose whole epoch is one step, with random parameters."""
    rng = np.random.default_rng(0)
    words = ["a", "bee", "sea", "deep", "ée", "effervescent", "gee"]
    lines = lines or [
        rng.choice(words, n, p=np.arange(7, 0, -1) / 28).tolist() for n in (9, 1, 2, 14)
    ]
    corpus = vecgram.read_corpus(lines, min_count=1)
    base = {"dim": 6, "window": 3, "negatives": 2, "noise_rows": 3, "subsample": 0, "damping": 0}
    base |= {"block": 8, "tokens_per_step": 64, "learning_rate": RATE, "buckets": 40}
    base |= {"noise_sharers": 16}
    s = Word2VecSettings(corpus, **base | changes)
    function = user_code.find_function("objective", s.objective, objectives.BUILT_IN)
    needs = inspect.signature(function).parameters
    s = with_defaults(s, needs, len(corpus.words), corpus.tokens)
    shapes = arguments.argument_shapes(s, len(corpus.words), "node" in needs)
    model = Model(s, corpus, objective.trace(function, shapes, s, 0))
    params = model.init(np.zeros(0, int), None)
    for table in params.tables.values():
        table[:, : s.dim] = rng.normal(0, 0.5, table[:, : s.dim].shape)
    return model, params


def one_step(model, params):
    batch, steps, _ = model.batches(0, 0)
    assert steps == 1
    state, report = model.replicas.advance(model.replicas.start(params), batch, 1)
    return jax.tree.map(lambda x: x[0, 0], batch), model.replicas.params(state), report


def examples(s, batch, tree):
    """(input words with weights, target, weight, offset, noise words), one by one."""
    w = s.window

    def drawn(block, t, o):
        if not batch.noise.size:
            return batch.noise
        if s.share_noise:
            return batch.noise[(block * s.block + t - w) % len(batch.noise)]
        return batch.noise[block, o + w - (o > 0) if o else 0, t - w]

    for block, (ids, lines, reaches) in enumerate(zip(*batch[:3], strict=True)):
        for t, reach in enumerate(reaches.tolist(), w):
            right = w + 1 - reach if tree and s.model == "skipgram" and s.sample_window else reach
            near = {
                o: (w + 1 - abs(o)) / w if s.dynamic_window and not s.sample_window else 1
                for o in range(-reach, right + 1)
                if reach and o and lines[t + o] == lines[t]
            }
            if s.model == "cbow" and near:
                yield (
                    [(ids[t + o], weight) for o, weight in near.items()],
                    ids[t],
                    1,
                    0,
                    drawn(block, t, 0),
                )
            for o, weight in near.items() if s.model == "skipgram" else ():
                source, target = (ids[t + o], ids[t]) if tree else (ids[t], ids[t + o])
                yield [(source, 1)], target, weight, o, drawn(block, t, o)


def literal_step(model, tables, batch):
    """The gradients of word2vec.c and fastText, written out by hand."""
    s, words = model.s, model.corpus.words
    q = model.corpus.counts**s.noise_exponent / (model.corpus.counts**s.noise_exponent).sum()
    members = [[i] for i in range(len(words))]
    for i, word in enumerate(words if s.subwords else []):
        hashes = ft_ngram_hashes(word, s.min_n, s.max_n, s.buckets)
        members[i] += [len(words) + model.used_buckets.tolist().index(h) for h in hashes]
    lengths, nodes, signs = huffman.huffman_paths(model.corpus.counts)
    paths = [np.split(x, np.cumsum(lengths)) for x in (nodes, signs)]
    new, total, count = {k: x.astype(float) for k, x in tables.items()}, 0, 0
    for inputs, target, weight, _, drawn in examples(s, batch, s.objective == "hierarchical"):
        size = sum(share for _, share in inputs)
        h = sum(share / size * tables["input"][members[i]].mean(0) for i, share in inputs)
        if s.objective == "softmax":
            rows, logits = np.arange(len(words)), tables["output"] @ h
            loss = logsumexp(logits) - logits[target]
            slopes = np.exp(logits - logsumexp(logits)) - (rows == target)
        else:
            if s.objective == "hierarchical":
                rows, labels, counted = paths[0][target], paths[1][target] > 0, 1
            else:
                rows, labels = np.array([target, *drawn]), np.arange(len(drawn) + 1) == 0
                counted = np.where(labels, 1, s.negatives / len(drawn))
            logits = tables["output"][rows] @ h
            if s.objective == "nce":
                logits = logits + tables["bias"][rows, 0] - np.log(s.negatives * q[rows])
            loss = -np.sum(counted * np.log(expit(np.where(labels, logits, -logits))))
            slopes = counted * (expit(logits) - labels)
        total, count = total + weight * loss, count + weight
        np.add.at(new["output"], rows, -RATE * weight * np.outer(slopes, h))
        if s.objective == "nce":
            np.add.at(new["bias"], rows, -RATE * weight * slopes[:, None])
        for i, share in inputs:
            part = share / size / len(members[i]) if s.true_gradient else share
            np.add.at(
                new["input"], members[i], -RATE * weight * part * slopes @ tables["output"][rows]
            )
    return new, total, count


def assert_same_step(after, report, expected):
    for name, table in expected[0].items():
        np.testing.assert_allclose(after.tables[name], table, atol=3e-5, err_msg=name)
    np.testing.assert_allclose(report[:2], expected[1:], rtol=1e-5)


@pytest.mark.parametrize("model", ["skipgram", "cbow"])
@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"objective": "nce", "noise_exponent": 0.3},
        {"objective": "softmax", "dynamic_window": False},
        {"objective": "hierarchical"},
        {"objective": "hierarchical", "sample_window": False, "subwords": True},
        {"share_noise": False, "sample_window": True},
        {"subwords": True, "sample_window": False},
        {"subwords": True, "true_gradient": True},
    ],
    ids=str,
)
def test_built_in_objectives(monkeypatch, model, changes):
    # In one tile: later tiles see the nodes that earlier ones have moved, and the reference not.
    if changes.get("objective") == "hierarchical":
        monkeypatch.setattr("vecgram.embeddings.context.Context.tile", 128)
        monkeypatch.setattr("vecgram.embeddings.model._TOP_NODES", {model: 2})
        monkeypatch.setattr("vecgram.embeddings.model._NODES_PER_RUN", 2)
    model, params = build(model=model, **changes)
    batch, after, report = one_step(model, params)
    assert_same_step(after, report, literal_step(model, params.tables, batch))


def cosine(center, context, noise, offset):
    """Does something to each of context, centre and pair, and uses the offset."""
    context, center = context / jnp.linalg.norm(context), jnp.tanh(center)
    return (
        jnp.square(1 - jnp.sum(center * context)) / abs(offset)
        + jnp.abs(center - context).sum()
        + noise[0] @ context
    )


@pytest.mark.parametrize(
    "function",
    [
        cosine,
        "margin_loss.py:margin",
        "info_nce.py:info_nce",
        "position_weighting.py:position_weighted",
    ],
)
def test_a_users_objective_equals_autodiff_pair_by_pair(function):
    model, params = build(objective=function if callable(function) else f"{EXAMPLES}/{function}")
    batch, after, report = one_step(model, params)
    _, *columns = zip(*(found := list(examples(model.s, batch, False))), strict=True)
    sources = np.array([inputs[0][0] for inputs, *_ in found])
    targets, weights, offsets, drawn = map(np.array, columns)

    def total(tables, own):
        tables = {name: table[:, :6] for name, table in tables.items()}

        def one(source, target, offset, drawn):
            offered = {"center": tables["input"][source], "context": tables["output"][target]}
            offered |= {"noise": tables["output"][drawn], "noise_weights": jnp.full(3, 2 / 3)}
            offered |= {"offset": offset, "params": own}
            return model.objective.function(
                **{name: offered[name] for name in model.objective.needs}
            )

        return weights @ jax.vmap(one)(sources, targets, offsets, drawn)

    own = params.dense and params.dense[0]
    loss, (gradient, own_gradient) = jax.jit(jax.value_and_grad(total, (0, 1)))(params.tables, own)
    new = {name: table - RATE * gradient[name] for name, table in params.tables.items()}
    assert_same_step(after, report, (new, loss, weights.sum()))
    if own:  # Adam's first moment is a tenth of the gradient of the mean loss.
        for ours, theirs in zip(
            *map(jax.tree.leaves, (after.dense[1][0].mu, own_gradient)), strict=True
        ):
            np.testing.assert_allclose(ours, 0.1 * theirs / weights.sum(), atol=1e-6)


@pytest.mark.parametrize("true_gradient", [False, True])
def test_cbow_from_its_neighbors_equals_plain_cbow(true_gradient):
    weighted = f"{EXAMPLES}/position_weighting.py:weighted_cbow"  # Its weights start at 1.
    _, plain, report = one_step(*build(model="cbow", true_gradient=true_gradient))
    _, after, own = one_step(*build(model="cbow", true_gradient=true_gradient, objective=weighted))
    assert_same_step(after, own, (plain.tables, *report[:2]))


def test_damping_limits_only_the_rows_with_many_terms():
    lines = [["a"] * 7 + [f"w{i}"] for i in range(5)]
    (model, params), damped = build(lines), build(lines, damping=1.0)
    changes = [
        one_step(*x)[1].tables["input"] - params.tables["input"] for x in ((model, params), damped)
    ]
    ratio = np.linalg.norm(changes[1], axis=1) / np.linalg.norm(changes[0], axis=1)
    assert ratio[0] < 0.05
    np.testing.assert_allclose(ratio[1:], 1, rtol=1e-4)


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"model": "cbow", "objective": "nce"},
        {"objective": "hierarchical", "subwords": True},
        {"objective": f"{EXAMPLES}/position_weighting.py:position_weighted"},
    ],
    ids=["skipgram", "cbow-nce", "tree-subwords", "own-parameters"],
)
def test_a_round_never_copies_a_table(changes):
    """A copy at each step is easily provoked, changes no result, and is a hundred times slower."""
    words = [f"{i:05}" for i in range(20_000)]
    model, params = build([words], dim=100, replicas=jax.device_count(), **changes)
    state, replicas = model.replicas.start(params), model.replicas
    compiled = replicas.round.lower(
        state, model.batches(0, 0).batch, 1, replicas.constants
    ).compile()
    assert compiled.memory_analysis().temp_size_in_bytes < params.tables["output"].nbytes / 2


@pytest.mark.parametrize("size", [2, 3, 50])
def test_huffman_codes_are_optimal_and_normalised(size):
    rng = np.random.default_rng(size)
    counts = np.sort(rng.zipf(1.5, size))[::-1]
    lengths, nodes, signs = huffman.huffman_paths(counts)
    heap, cost = sorted(counts), 0
    while len(heap) > 1:
        merged = heapq.heappop(heap) + heapq.heappop(heap)
        heapq.heappush(heap, merged)
        cost += merged
    assert lengths @ counts == cost
    chances = expit(signs * rng.normal(size=size - 1)[nodes])
    assert np.multiply.reduceat(chances, np.cumsum(lengths) - lengths).sum() == pytest.approx(1)


@pytest.mark.parametrize("exponent", [0, 0.75, -0.5])
def test_noise_follows_its_distribution(exponent):
    counts = np.array([900, 300, 50, 50, 7, 1])
    drawn = noise.unigram_noise(counts, exponent).draw(np.random.default_rng(0), (400_000,))
    expected = counts ** float(exponent)
    np.testing.assert_allclose(
        np.bincount(drawn) / len(drawn), expected / expected.sum(), atol=3e-3
    )


@pytest.mark.parametrize(("low", "high"), [(3, 6), (1, 2), (5, 5)])
def test_ngram_hashes_are_fasttexts(low, high):
    words = ["where", "é", "a", "日本語", "naïve😀"]
    owners, buckets = ngram_buckets(words, low, high, 2_000_000)
    for i, word in enumerate(words):
        assert sorted(buckets[owners == i]) == sorted(ft_ngram_hashes(word, low, high, 2_000_000))
    assert ngram_buckets(["é"], 1, 1, 2**32)[1].tolist() == [1023043777]
