"""The classifiers: their maths against independent references, and the commands."""

import itertools
import json
import shutil
import subprocess
import sys

import jax
import numpy as np
import pytest
import scipy.sparse
from conftest import CASES, run
from sklearn import metrics
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC

import vecgram
from vecgram import VecgramError, items
from vecgram.classification import linear
from vecgram.classification.networks import Network
from vecgram.classification.scoring import Confusion
from vecgram.data import packing
from vecgram.reports import confusion_chart
from vecgram.training import lstm

CUES = {
    "sea": ["sail", "mast", "tide"],
    "oven": ["bread", "dough", "salt"],
    "sky": ["cloud", "star"],
}
SMALL = {"dim": 8, "hidden": 8, "progress": False, "learning_rate": 0.03, "batch_size": 8}


def examples(count, seed=0, several=False):
    """Texts of filler, with a cue or two for each of their labels."""
    rng, found = np.random.default_rng(seed), []
    for _ in range(count):
        labels = sorted(rng.choice(list(CUES), 1 + several * rng.integers(2), False).tolist())
        words = [word for label in labels for word in rng.choice(CUES[label], 2)]
        words += [f"w{i}" for i in rng.integers(20, size=rng.integers(6))]
        found.append((labels if several else labels[0], " ".join(rng.permutation(words))))
    return found


def saved(path, pairs):
    path.write_text("".join(f"{label}\t{text}\n" for label, text in pairs))
    return path


def test_john_and_mary():
    text = "John likes to watch movies. Mary likes movies too."
    model = vecgram.classifier([("a", text), ("b", "!")], weighting="counts")
    assert model.words == ["likes", "movies", "john", "to", "watch", "mary", "too"]
    expected = np.array([2, 2, 1, 1, 1, 1, 1, 1]) @ model.weights
    np.testing.assert_allclose(model.scores([text])[0], expected, rtol=1e-5)


def test_ngrams_and_weights_equal_scikit_learns():
    texts = ["", *(text for _, text in examples(40)), "sail", ""]
    bags = vecgram.bag_of_words(texts).ngrams(3)
    options = {"ngram_range": (1, 3), "vocabulary": bags.words}
    assert set(CountVectorizer(ngram_range=(1, 3)).fit(texts).vocabulary_) == set(bags.words)
    assert (bags.counts != CountVectorizer(**options).fit_transform(texts)).nnz == 0
    peer = TfidfVectorizer(sublinear_tf=True, **options).fit(filter(None, texts)).transform(texts)
    np.testing.assert_allclose(bags.weighted("log_tfidf").toarray(), peer.toarray(), atol=1e-6)


def test_cut_offs_leave_no_ngram_across_a_gap():
    pairs = [("a", "not the good not good"), ("b", "good rare not good the")]
    model = vecgram.classifier(pairs, ngrams=2, max_words=2, stop_words=["the"])
    assert (model.words, set(model.runs)) == (["good", "not"], {"not good", "good not"})
    assert vecgram.classifier(pairs, ngrams=2, min_count=2).runs == ["not good"]
    spaced, joined = model.scores(["not unseen good", "not good"])
    np.testing.assert_allclose(spaced, model.scores(["good the not"])[0])
    assert not np.allclose(spaced, joined)


@pytest.mark.parametrize("loss", linear.LOSSES)
@pytest.mark.parametrize(("classes", "scale"), [(2, 1), (4, 1), (3, 30)])
def test_the_solver_finds_liblinears_optimum(loss, classes, scale, monkeypatch):
    rng = np.random.default_rng(classes)
    matrix = scale * scipy.sparse.random_array((200, 50), density=0.1, rng=rng, format="csr")
    labels = (matrix @ rng.normal(size=(50, classes)) + rng.normal(size=(200, classes))).argmax(1)
    truth, options = np.eye(classes, dtype=bool)[labels], {"C": 2, "tol": 1e-8, "max_iter": 9999}
    peer = LinearSVC(dual=False, **options)
    peer = peer if loss == "hinge" else LogisticRegression(solver="liblinear", **options)
    fitted = [np.append(peer.fit(matrix, y).coef_, peer.intercept_) for y in truth.T]
    usual = linear.one_against_rest(matrix, truth, linear.LOSSES[loss], 2)
    monkeypatch.setattr(linear, "TOLERANCE", 1e-8)
    exact = linear.one_against_rest(matrix, truth, linear.LOSSES[loss], 2)
    np.testing.assert_allclose(exact.weights.T, fitted, atol=2e-3)
    assert usual.converged and usual.objective < 1.02 * exact.objective


@pytest.mark.parametrize("multiple", [False, True])
def test_scores_equal_scikit_learns(multiple):
    rng = np.random.default_rng(0)
    single = np.eye(4, dtype=bool)[rng.integers([[4], [3]], size=(2, 60))]
    truth, predicted = rng.random((2, 60, 4)) < 0.3 if multiple else single
    confusion = Confusion(list("abcd"), truth, predicted, multiple)
    found = confusion.scores("test", "")
    expected = {"accuracy": metrics.accuracy_score(truth, predicted)}
    expected["macro_f1"] = metrics.f1_score(truth, predicted, average="macro")
    if multiple:
        micro = metrics.precision_recall_fscore_support(truth, predicted, average="micro")
        expected |= dict(zip(("precision", "recall", "f1"), micro[:3], strict=True))
    assert items.plain(found) == pytest.approx({f"test_{k}": 100 * x for k, x in expected.items()})
    for score in (x for x in found.values() if isinstance(x, items.Scored)):
        assert np.divide(*score.items.columns.sum(1)) == pytest.approx(score.value)
    each = metrics.precision_recall_fscore_support(truth, predicted, zero_division=0)
    rows = [list(row.values()) for row in confusion.by_class().values()]
    np.testing.assert_allclose(rows, np.transpose(each) * [100, 100, 100, 1])
    names, counts = confusion.matrix()
    if multiple:
        assert names[4] == "(none)"
        np.testing.assert_allclose(counts.sum(1)[:4], truth.sum(0))
        np.testing.assert_allclose(counts.diagonal()[:4], (truth & predicted).sum(0))
    else:
        assert (counts == metrics.confusion_matrix(truth.argmax(1), predicted.argmax(1))).all()


def test_the_chart_keeps_every_count_and_shows_labels_as_text(tmp_path):
    names = [r"$\bad$", *map(str, range(39))]
    counts = np.diag(np.arange(40.0, 0, -1)) + np.eye(40, k=30)
    shown, summed = confusion_chart.commonest(names, counts)
    assert (shown[0], shown[-1], summed.sum()) == (names[0], "(16 others)", counts.sum())
    assert summed[0, 0] == 40 and summed[0, -1] == 1
    confusion_chart.draw(names[:2], counts[:2, :2]).savefig(tmp_path / "chart.svg")


@pytest.mark.parametrize("seed", range(5))
def test_packing_holds_each_text_once_and_whole(seed):
    rng = np.random.default_rng(seed)
    lengths = np.int64(rng.lognormal(2, seed / 3, 300)) * (rng.random(300) > 0.05)
    starts, shape = np.append(0, lengths.cumsum()), packing.shape_for(lengths, 16)
    packed = packing.pack(np.arange(starts[-1]), starts, rng.permutation(300).tolist(), shape)
    words, slots, texts = packing.step_of(packed, np.arange(len(packed.texts)))
    assert sorted(texts[texts >= 0]) == list(range(300))
    for slot in np.flatnonzero(texts >= 0):
        assert words[slots == slot].tolist() == list(range(*starts[texts[slot] :][:2]))
    assert (slots[words < 0] == len(texts)).all() and (packed.words[:-1] >= 0).mean() > 0.6


def literal_scores(network, weights, words):
    """One text, a token at a time."""

    def dense(name, x):
        return x @ weights[name]["kernel"] + weights[name]["bias"]

    def read(own, words):
        hidden, cell, states = *np.zeros((2, network.hidden)), []
        for word in words:
            gates = word @ own["input"]["kernel"] + own["input"]["bias"] + hidden @ own["recurrent"]
            i, f, g, o = np.split(gates, 4)
            cell = cell / (1 + np.exp(-f - 1)) + np.tanh(g) / (1 + np.exp(-i))
            states.append(hidden := np.tanh(cell) / (1 + np.exp(-o)))
        return np.array(states)

    pool = {"mean": lambda x: x.mean(0), "max": lambda x: x.max(0), "last": lambda x: x[-1]}
    pool = pool[network.pooling]
    if not network.directions:
        return dense("output", np.maximum(0, dense("layer", pool(words))))
    ways = [("forward", words), ("backward", words[::-1])][: network.directions]
    return dense("output", np.concatenate([pool(read(weights[name], x)) for name, x in ways]))


@pytest.mark.parametrize(("directions", "pooling"), [(0, "mean"), (1, "max"), (2, "last")])
def test_packed_networks_equal_a_literal_reading(directions, pooling):
    rng, network = np.random.default_rng(0), Network(3, directions, 4, pooling, 0.5, True)
    starts, shape = np.array([0, 3, 4, 9, 11, 11]), packing.Shape(7, 2, 3)
    words, slots, texts = packing.step_of(
        packing.pack(np.arange(11), starts, range(5), shape), np.arange(2)
    )
    fixed, rows = rng.normal(size=(12, 6)).astype("f"), rng.normal(size=(12, 5)).astype("f")
    inputs = fixed[words], rows[words], slots
    shapes = jax.eval_shape(lambda: network.init(jax.random.key(0), *inputs, shape.slots))
    weights = jax.tree.map(lambda x: rng.normal(0, 0.5, x.shape).astype("f"), shapes)
    found = np.asarray(jax.jit(network.apply, static_argnums=4)(weights, *inputs, shape.slots))
    vectors = rows + fixed @ weights["params"]["project"]["kernel"]
    for text in range(4):
        expected = literal_scores(network, weights["params"], vectors[slice(*starts[text:][:2])])
        np.testing.assert_allclose(found[texts == text][0], expected, atol=1e-4)
    assert np.isfinite(found).all()


@pytest.mark.parametrize("reverse", [False, True])
def test_the_lstms_gradient_equals_finite_differences(reverse):
    rng = np.random.default_rng(0)
    kept = np.float64(rng.random((6, 2, 1)) < 0.7)
    kept[-1 if reverse else 0] = 0
    point, way = ([rng.normal(size=x) for x in ((6, 2, 12), (3, 12))] for _ in range(2))

    def loss(t):
        moved = (x + t * d for x, d in zip(point, way, strict=True))
        return (lstm.recur(reverse, *moved, kept) * np.arange(36).reshape(6, 2, 3)).sum()

    with jax.enable_x64():
        both = jax.jit(jax.value_and_grad(loss))
        assert float(both(0.0)[1]) == pytest.approx(float(both(1e-6)[0] - both(-1e-6)[0]) / 2e-6)


@pytest.mark.parametrize(
    "settings", [{"loss": "logistic", "cost": 10}, {"model": "pooled", "epochs": 6, **SMALL}]
)
def test_several_labels_are_learned(settings, tmp_path):
    train, test = examples(200, several=True), examples(40, 1, several=True)
    model = vecgram.classifier(train, test=test, workdir=tmp_path, **settings)
    assert model.results["test_f1"] > 95
    texts, loaded = [text for _, text in test], vecgram.load_classifier(tmp_path)
    lines = (tmp_path / "test.predicted").read_text().splitlines()
    assert loaded.predict(texts) == [line.split(",") for line in lines]
    assert loaded.scores(["sail mast bread dough"]).round().tolist() == [[1, 1, 0]]
    assert len(loaded.predict(["unheard of"])[0]) >= 1  # As every training text had.


def test_an_lstm_learns_word_order_and_resumes_exactly(tmp_path, caplog):
    orders = itertools.permutations(["cat", "dog", "the", "bit", "a"])
    pairs = [(str(x.index("cat") < x.index("dog")), " ".join(x)) for x in orders]
    pairs = [pairs[i] for i in np.random.default_rng(0).permutation(120)]
    settings = {"model": "lstm", "epochs": 8, "replicas": 2, "max_length": 5, "word_dropout": 0}
    settings |= SMALL | {"test": [*pairs[100:], ("True", "a cat bit the dog dog cat")]}
    whole = vecgram.classifier(pairs[:100], **settings)
    assert whole.results["test_accuracy"] == 100
    assert (whole.results["test_cut_documents"], whole.results["test_cut_tokens"]) == (1, 2)
    assert "cut 2 word(s) off the ends of 1 of 21" in caplog.text
    settings |= {"workdir": tmp_path, "checkpoint_epochs": False}
    vecgram.classifier(pairs[:100], stop_after=3, **settings)
    resumed = vecgram.classifier(pairs[:100], **settings)
    assert resumed.results["resumed_from_step"] > 0
    assert (resumed.rows == whole.rows).all()
    texts = [text for _, text in pairs[:9]]
    np.testing.assert_allclose(
        vecgram.load_classifier(tmp_path).scores(texts[::-1])[::-1], whole.scores(texts), atol=1e-6
    )


def test_vectors_reach_words_that_training_never_saw():
    words = [*itertools.chain(*CUES.values()), "ship", "cake"]
    groups = [i for i, cues in enumerate(CUES.values()) for _ in cues]
    given = vecgram.Vectors(words, np.eye(3)[[*groups, 0, 1]])
    train, test = examples(100), [("sea", "Ship unknown"), ("oven", "cake cake")]
    settings = {"model": "pooled", "vectors": given, "test": test, "dev": examples(20, 1), **SMALL}
    frozen = vecgram.classifier(train, frozen=True, **settings)
    assert (frozen.results["test_accuracy"], frozen.results["test_coverage"]) == (100, 0.75)
    tokens = " ".join(text for _, text in train).split()
    assert frozen.results["train_coverage"] == pytest.approx(200 / len(tokens))
    assert "sail" not in frozen.lookup.names and "w0" in frozen.lookup.names
    assert frozen.results["epoch"] + 3 == len(frozen.history)  # It stopped early.
    tuned = vecgram.classifier(train, epochs=1, **settings)
    assert np.abs(tuned.rows[tuned.lookup.rows["sail"]]).max() > 0.05
    with pytest.raises(VecgramError, match="No word of the training texts"):
        vecgram.classifier([("a", "x"), ("b", "y")], model="pooled", vectors=given)


def test_the_commands(tmp_path):
    train = saved(tmp_path / "train.tsv", examples(60))
    test = saved(tmp_path / "test.tsv", [*examples(8, 1), ("=new", "sail"), ("sea", "")])
    folder, plot = tmp_path / "run", tmp_path / "confusion.png"
    flags = f"--train={train}", f"--test={test}", f"--workdir={folder}"
    output = run("classifier", *flags, f"--plot={plot}")
    assert (
        "test.tsv, line 9" in output and "'=new'" in output and "1 of 10 text(s) have no" in output
    )
    results, predicted = (
        json.loads((folder / "results.json").read_text()),
        folder / "test.predicted",
    )
    lines = predicted.read_text().splitlines()
    assert lines[:9] == [*(label for label, _ in examples(8, 1)), "sea"]
    assert (
        results["test_accuracy"] == 80 + 10 * (lines[9] == "sea") and results["test_f1[=new]"] == 0
    )
    assert "\n'=new\t0.0000" in (folder / "classes.tsv").read_text()
    assert plot.read_bytes().startswith(b"\x89PNG")
    assert run("classify", f"--run={folder}", stdin="The MAST\nsalt\n") == "sea\noven\n"

    def written(text, name, **settings):
        (tmp_path / name).write_text(text)
        vecgram.classify(folder, input=tmp_path / name, output=tmp_path / "out", **settings)
        return (tmp_path / "out").read_text()

    assert written(test.read_text(), "a.tsv") == predicted.read_text()
    assert written("sky\tsail\nsea\tsalt\n", "labelled.txt") == "sea\noven\n"
    assert written("(1 (2 sail)\n(2 mast))\n(1 salt)\n", "trees.txt") == "sea\noven\n"
    assert written('{"id": "salt", "text": "sail"}\n', "a.jsonl") == "sea\n"
    header, row = (x.split("\t") for x in written("star\n", "a.txt", scores=True).splitlines())
    assert header == ["label", "oven", "sea", "sky"] and row[0] == "sky" and float(row[3]) > 0
    with pytest.raises(VecgramError, match="also the input"):
        vecgram.classify(folder, input=test, output=test)


def test_new_tables_are_read_by_the_training_columns_name(tmp_path):
    model = vecgram.classifier({"Story": ["sail on", "salt it"], "label": ["sea", "oven"]})
    (tmp_path / "new.csv").write_text("notes,story\nsalt salt salt salt,sail\n")
    (tmp_path / "other.csv").write_text("id,text\n1,salt\n")
    assert model.predict(tmp_path / "*.csv") == ["sea", "oven"]


def test_a_bag_of_words_needs_no_jax():
    code = "import sys, vecgram; vecgram.classifier([(0, 'a'), (1, 'b')]).predict(['a']); "
    subprocess.run([sys.executable, "-c", code + "sys.exit('jax' in sys.modules)"], check=True)


def test_a_run_knows_its_data_and_stores_no_code(tmp_path):
    pairs = examples(30)
    vecgram.classifier(pairs, test=pairs, workdir=tmp_path, tokenizer=str.split)
    with pytest.raises(VecgramError, match="name it again"):
        vecgram.load_classifier(tmp_path).predict(["sail"])
    assert vecgram.classify(tmp_path, input=["sail"], tokenizer=str.split) == ["sea"]
    other = [(label, text) for (label, _), (_, text) in zip(pairs[::-1], pairs, strict=True)]
    with pytest.raises(VecgramError, match="the training labels changed"):
        vecgram.classifier(other, workdir=tmp_path, tokenizer=str.split)
    vecgram.classifier(pairs, workdir=tmp_path, tokenizer=str.split)
    assert not (tmp_path / "test.predicted").exists()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"vectors": "v.bin"}, "--vectors has no effect on --model=bow"),
        ({"model": "lstm", "ngrams": 2}, "--ngrams has no effect"),
        ({"model": "lstm", "frozen": True}, "needs --vectors"),
        ({"model": "pooled", "pooling": "last"}, "is for --model=lstm"),
        ({"plot": "c.png"}, "needs texts to score"),
        ({"min_count": 99}, "leave no words"),
        ({"hold_out": True}, "at least ten"),
    ],
)
def test_settings_that_cannot_work(settings, message):
    with pytest.raises(VecgramError, match=message):
        vecgram.classifier(examples(9), **settings)


@pytest.mark.parametrize("name", ["bow-1", "lstm-1"])
def test_stored_runs_open(name, tmp_path):
    folder = CASES / "runs" / name
    header, *rows = (line.split("\t") for line in (folder / "scored.tsv").read_text().splitlines())
    model = vecgram.load_classifier(folder)
    assert model.labels.names == header[1:]
    expected = np.array([row[1:] for row in rows], float)
    np.testing.assert_allclose(model.scores([row[0] for row in rows]), expected, atol=1e-4)
    damaged = shutil.copy(folder / "model.npz", tmp_path)
    arrays = dict(np.load(damaged))
    shrunk = "weights" if name == "bow-1" else "rows"
    np.savez(damaged, **arrays | {shrunk: arrays[shrunk][1:]})
    with pytest.raises(VecgramError, match="damaged: its weights do not fit"):
        vecgram.load_classifier(damaged)


@pytest.mark.parametrize(("name", "peer"), [("movie_reviews", 88.5), ("reuters-r8", 97.3)])
def test_the_default_model_matches_a_linear_svm(shared, name, peer):
    train, test = (shared / "classification" / name / f"{x}.tsv.gz" for x in ("train", "test"))
    assert vecgram.classifier(train, test=test).results["test_accuracy"] >= peer - 0.5
