"""n-gram models against a literal reference, worked examples and KenLM; ARPA files; sampling."""

import collections
import gzip
import json
import math
import shutil

import kenlm
import numpy as np
import pytest
from conftest import CASES, TWO_TOPICS, run

import vecgram
from vecgram import VecgramError, items
from vecgram.language_models import arpa, counting, ngrams

TRAIN, TEST = (CASES / "corpus" / f"lm-{part}.txt" for part in ("train", "test"))
METHODS = [
    {},
    {"discount": 0.6},
    {"closed": True, "smooth_unigrams": False},
    {"smoothing": "add_k", "k": 0.3},
    {"smoothing": "mle"},
]
ARPA = """A title, as SRILM allows.

\\data\\
ngram 1=4
ngram 2=3

\\1-grams:
-0.5\tb\t-0.25
-99\t<s>\t-1
-0.75\t</s>
-0.3\ta\t0.125

\\2-grams:
-0.2\ta b
-0.1\t<s> a
-4e-1\tb </s>

\\end\\
"""


def zipf_lines(seed, count, words=60):
    rng = np.random.default_rng(seed)
    p = 1 / np.arange(1, words + 1) ** 1.3
    sizes = rng.integers(1, 9, count)
    return [[f"w{i}" for i in rng.choice(words, size, p=p / p.sum())] for size in sizes]


class Reference:
    """The textbook's recursion, on dictionaries."""

    def __init__(self, lines, order, smoothing="kneser_ney", k=0, discount=None, **flags):
        self.order, self.smoothing, self.k = order, smoothing, k
        self.outcomes = {w for line in lines for w in line} | {"</s>"}
        self.outcomes |= set() if flags.get("closed") else {"<unk>"}
        self.raw, before = collections.Counter(), collections.defaultdict(set)
        for line in lines:
            tokens = ("<s>", *line, "</s>")
            for end in range(2, len(tokens) + 1):
                for start in range(max(0, end - order), end):
                    self.raw[tokens[start:end]] += 1
                    before[tokens[start + 1 : end]].add(tokens[start])
        self.adjusted = {
            gram: count if len(gram) == order or gram[0] == "<s>" else len(before[gram])
            for gram, count in self.raw.items()
        }
        self.discounts = {n: self._discounts(n, discount) for n in range(1, order + 1)}
        if not flags.get("smooth_unigrams", True):
            self.discounts[1] = [0] * 4

    def _discounts(self, order, fixed):
        if fixed:
            return [0, fixed, fixed, fixed]
        n = collections.Counter(a for gram, a in self.adjusted.items() if len(gram) == order)
        if n[1] and n[2] and n[3]:
            y = n[1] / (n[1] + 2 * n[2])
            found = [1 - 2 * y * n[2] / n[1], 2 - 3 * y * n[3] / n[2], 3 - 4 * y * n[4] / n[3]]
            if min(found) > 0:
                return [0, *found]
        return [0, 0.5, 1, 1.5]

    def p(self, history, word):
        history = history[max(0, len(history) - self.order + 1) :]
        uniform = (word in self.outcomes) / len(self.outcomes)
        if self.smoothing != "kneser_ney":
            total = sum(self.raw[(*history, x)] + self.k for x in self.outcomes)
            return (self.raw[(*history, word)] + self.k) / total if total else uniform
        lower = self.p(history[1:], word) if history else uniform
        counts = {x: self.adjusted.get((*history, x), 0) for x in self.outcomes}
        if not (total := sum(counts.values())):
            return lower
        d, own = self.discounts[len(history) + 1], counts.get(word, 0)
        return (own - d[min(own, 3)] + sum(d[min(a, 3)] for a in counts.values()) * lower) / total

    def log10(self, line):
        tokens = ("<s>", *(w if w in self.outcomes else "<unk>" for w in line), "</s>")
        p = [self.p(tokens[:i], tokens[i]) for i in range(1, len(tokens))]
        return sum(math.log10(x) if x else -math.inf for x in p)


@pytest.mark.parametrize("method", METHODS, ids=str)
@pytest.mark.parametrize("order", [1, 2, 3, 5, 12])
def test_models_equal_the_reference_and_sum_to_one(order, method, monkeypatch):
    monkeypatch.setattr(counting, "_PIECE", 100)
    monkeypatch.setattr(ngrams, "_SLICE", 37)
    train = zipf_lines(order, 300)
    test = train[:5] + zipf_lines(99, 15, words=70) + [["never", "seen"]]
    model, reference = vecgram.lm(train, order=order, **method), Reference(train, order, **method)
    found = model.score(test).log10_probabilities
    np.testing.assert_allclose(found, [reference.log10(line) for line in test], atol=1e-5)
    for line in test:
        p = model.next_words(line[:-1])
        assert sum(p.values()) == pytest.approx(1, abs=1e-5)
        if {*line} <= reference.outcomes:
            assert p[line[-1]] == pytest.approx(reference.p(("<s>", *line[:-1]), line[-1]), 1e-5)


def test_the_reference_text_is_large_enough_to_estimate_discounts(caplog):
    vecgram.lm(zipf_lines(3, 300), order=3)
    assert "discounts" not in caplog.text


@pytest.mark.parametrize(
    ("flags", "expected"),
    [({"smoothing": "add_k"}, 4.747474), ({"discount": 0.75, "smooth_unigrams": False}, 4.862099)],
)
def test_worked_bigram_examples(flags, expected):
    results = vecgram.lm(TRAIN, test=TEST, order=2, closed=True, **flags).results
    assert results["test_tokens"] == 8
    assert results["test_perplexity"] == pytest.approx(expected, abs=2e-6)


def test_text_too_small_for_discounts_works_with_a_warning(caplog):
    model = vecgram.lm(TRAIN, test=TEST)
    assert "too small" in caplog.text
    assert 1 < model.results["test_perplexity"] < 10
    assert vecgram.lm(["a"], test=["a b"]).results["test_unknown_tokens"] == 1


def test_an_infinite_perplexity_is_explained_and_recorded(tmp_path, caplog):
    vecgram.lm(TRAIN, test=TEST, order=2, smoothing="mle", workdir=tmp_path)
    results = json.loads((tmp_path / "results.json").read_text())
    assert (results["test_perplexity"], results["test_impossible_tokens"]) == (None, 3)
    assert "3 of 8 tokens have probability 0, the first in line 1" in caplog.text
    assert vecgram.load_lm(tmp_path / "model.arpa").perplexity(TEST) == math.inf


@pytest.mark.parametrize(("min_count", "count"), [(1, 3), (2, 6)])
def test_a_literal_unk_is_the_unknown_word(min_count, count):
    path = CASES / "corpus" / "literal-unk.txt"
    model = vecgram.lm(path, order=1, smoothing="mle", min_count=min_count)
    assert model.words.count("<unk>") == 1
    tokens = 15 + len(path.read_text().splitlines())
    assert model.next_words()["<unk>"] == pytest.approx(count / tokens)


def test_text_as_users_save_it_gives_the_same_model(tmp_path, caplog):
    lines, expected = TRAIN.read_text().splitlines(), vecgram.lm(TRAIN).perplexity(TEST)
    for text in (
        "\ufeff" + " \r\n\r\n".join(line.replace(" ", "\t ") for line in lines),
        "".join(f"<s> {line} </s>\n" for line in lines),
        " </s> <s> ".join(lines),
    ):
        (tmp_path / "train.txt").write_bytes(text.encode())
        assert vecgram.lm(tmp_path / "train.txt").perplexity(TEST) == expected
    assert caplog.text.count("read as a sentence's end, 2 time(s)") == 1
    with pytest.raises(VecgramError, match=r"latin1-line\.txt, line 3"):
        vecgram.lm(TRAIN, test=CASES / "corpus" / "latin1-line.txt")
    with pytest.raises(VecgramError, match="nothing but <s>"):
        vecgram.lm(["<s> </s>"])


@pytest.mark.parametrize("flags", [{"order": 2}, {"order": 5}, {"smoothing": "add_k"}], ids=str)
def test_kenlm_and_our_reader_score_our_file_as_we_do(flags, tmp_path, monkeypatch):
    monkeypatch.setattr(arpa, "_ROWS", 50)
    monkeypatch.setattr("vecgram.data.text.BLOCK", 500)
    odd = [["<UNK>", "\\end\\", "naïve\u00a0word", "-1.5", "<unk>"]]
    test = [" ".join(line) for line in zipf_lines(1, 50, words=70) + odd]
    model = vecgram.lm(zipf_lines(0, 300) + odd, test=test, workdir=tmp_path, **flags)
    ours, peer = model.score(test), kenlm.Model(str(tmp_path / "model.arpa"))
    theirs = [peer.score(line) for line in test]
    np.testing.assert_allclose(ours.log10_probabilities, theirs, atol=2e-5)
    perplexity = 10 ** (-sum(theirs) / sum(line.count(" ") + 2 for line in test))
    assert model.results["test_perplexity"] == pytest.approx(perplexity, 1e-6)
    assert ours.unknown.tolist() == [sum(x[2] for x in peer.full_scores(line)) for line in test]
    for path in (tmp_path, tmp_path / "model.arpa"):
        assert vecgram.load_lm(path).perplexity(test) == pytest.approx(perplexity, 1e-6)


def test_kenlm_agrees_on_brown(shared, tmp_path):
    train, test = (shared / "lm" / f"brown.{part}.txt.gz" for part in ("valid", "test"))
    results = vecgram.lm(train, test=test, workdir=tmp_path).results
    peer, lines = kenlm.Model(str(tmp_path / "model.arpa")), gzip.decompress(test.read_bytes())
    total = sum(map(peer.score, lines.splitlines()))
    assert results["test_tokens"] == 161_170 + 10_127
    assert results["test_perplexity"] == pytest.approx(10 ** (-total / (161_170 + 10_127)), 1e-6)


@pytest.mark.parametrize(
    "saved",
    [ARPA, "\ufeff" + ARPA.replace("\n", " \r\n"), ARPA.replace("\t", "  ").replace("=", " = ")],
    ids=["clean", "windows", "spaces"],
)
def test_another_tool_s_arpa_file(saved, tmp_path):
    (tmp_path / "lm.gz").write_bytes(gzip.compress(saved.encode()))
    model = vecgram.load_lm(tmp_path / "lm.gz")
    arpa.write(model, tmp_path / "again.arpa")
    by_hand = [-0.1 - 0.2 - 0.4, (-1 - 0.5) + (-0.25 - 0.3) + (0.125 - 0.75), -math.inf]
    for found in (model, vecgram.load_lm(tmp_path / "again.arpa")):
        scores = found.score(["a b", "b a", "c"]).log10_probabilities
        np.testing.assert_allclose(scores, by_hand, atol=1e-6)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("\\end\\", "", r"cut short.*\\end"),
        ("\\data\\", "", r"expected a line \\data"),
        (ARPA, "owls hunt mice", "not an ARPA file"),
        ("A title, as SRILM allows.", "iARPA", "line 1.*compile-lm"),
        ("ngram 2=3", "ngram 2=4", "has 3 2-grams, but its header says 4"),
        ("ngram 2=3", "ngram 3=3", "line 5: expected ngram 2="),
        ("-0.2\ta b", "-0.2\ta", "line 14: expected a probability, 2 word"),
        ("-0.2\ta b", "-0,2\ta b", "line 14: .*not a number"),
        ("0.125", "nan", "line 11: .*not a number"),
        ("-0.2\ta b", "0.2\ta b", "line 14: .*positive"),
        ("-0.2\ta b", "-0.2\ta c", "line 14: a word is not among"),
        ("-0.2\ta b", "-0.2\tb </s>", "line 16: .*twice"),
        ("-0.3\ta", "-0.3\tb", "line 11: .*twice"),
        ("\t</s>", "\tc", "no unigram </s>"),
        ("\ta b", "\tà b", "line 14 is not valid utf-8.*--arpa_encoding"),
    ],
)
def test_a_bad_arpa_file_is_named_with_its_line(old, new, message, tmp_path):
    (tmp_path / "bad.arpa").write_text(ARPA.replace(old, new), "latin-1")
    with pytest.raises(VecgramError, match=rf"bad\.arpa.*{message}"):
        vecgram.load_lm(tmp_path / "bad.arpa")


def test_an_n_gram_whose_history_is_not_listed_is_refused(tmp_path):
    text = ARPA.replace("2=3", "2=3\nngram 3=1").replace("\\end", "\\3-grams:\n-1\tb a b\n\\end")
    (tmp_path / "bad.arpa").write_text(text)
    with pytest.raises(VecgramError, match="line 20: its first 2 words are not among the 2-grams"):
        vecgram.load_lm(tmp_path / "bad.arpa")


def test_sentences_are_drawn_as_often_as_the_model_says():
    model, count = vecgram.lm(TRAIN, order=3), 4000
    drawn = collections.Counter(map(tuple, model.sample(count)))
    common = [words for words, n in drawn.items() if words and n > 40]
    assert len(common) > 5
    p = 10 ** model.score(common).log10_probabilities
    found = np.array([drawn[words] for words in common])
    assert (np.abs(found - count * p) < 4 * np.sqrt(count * p)).all()


def test_sampling_options(caplog):
    model = vecgram.lm(TRAIN, order=2)
    assert model.sample(3) == model.sample(9)[:3] != model.sample(3, seed=1)
    assert model.sample(1, prompt=" owls  hunt", temperature=0) == [["owls", "hunt", "mice"]]
    assert {words[0] for words in model.sample(50, top_k=2)} == {"cats", "owls"}
    assert {words[0] for words in model.sample(50, temperature=0.05)} == {"cats"}
    for unknown in (True, False):
        assert any("<unk>" in words for words in model.sample(99, unknown=unknown)) == unknown
    whole = model.sample(40)
    assert model.sample(40, max_length=3) == [words[:3] for words in whole]
    assert f"{sum(len(words) > 3 for words in whole)} of 40 sentences were cut" in caplog.text


def test_the_commands(tmp_path):
    flags = [f"--train={TRAIN}", f"--test={TEST}", f"--workdir={tmp_path}", "--order=2"]
    assert "test_perplexity 4.75" in run("lm", *flags, "--smoothing=add_k", "--closed")
    sentences = items.load(tmp_path)["test_perplexity"].columns
    assert np.exp(-sentences[0].sum() / sentences[1].sum()) == pytest.approx(4.747474)
    assert "--smoothing was add_k" in run("lm", *flags, status=1)
    lines = run("score", f"--run={tmp_path}", stdin=TEST.read_text().replace("\n", "\n\n", 1))
    first, empty, second, summary = lines.splitlines()
    assert [first, second] == [f"{x / np.log(10):.6f}\t4\t0" for x in sentences[0]]
    assert (empty, summary) == ("", "Perplexity 4.7475 over 8 tokens, 0 unknown.")
    flags = ["--count=2", "--temperature=0", "--prompt=hunt"]
    assert run("sample", f"--run={tmp_path}/model.arpa", *flags) == "hunt mice\n" * 2
    with pytest.raises(VecgramError, match="also the input"):
        vecgram.sample(tmp_path, output=tmp_path / "model.arpa")


def test_a_user_s_tokenizer_is_named_again(tmp_path):
    def upper(line):
        return line.upper().split()

    model = vecgram.lm(TRAIN, tokenizer=upper, workdir=tmp_path)
    with pytest.raises(VecgramError, match="name it again"):
        vecgram.score(tmp_path, input=TEST)
    assert vecgram.score(tmp_path, input=TEST, tokenizer=upper).perplexity == model.perplexity(TEST)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ({"dim": 8}, "--dim has no effect on --model=ngram"),
        ({"k": 2}, "--k has no effect on --smoothing=kneser_ney"),
        ({"model": "lbl", "hidden": 8}, "--hidden has no effect"),
        ({"model": "lbl", "closed": True}, "without --mix"),
        ({"model": "nnlm", "hidden": 0}, "needs --direct"),
        ({"model": "nnlm", "order": 1}, "at least 2"),
        ({"order": 21}, "at most 20"),
    ],
)
def test_flags_that_make_no_sense_are_refused(flags, message):
    with pytest.raises(VecgramError, match=message):
        vecgram.lm(TRAIN, **flags)


def test_a_stored_run_opens(tmp_path):
    shutil.copytree(CASES / "runs" / "ngram-1", tmp_path / "run")
    stored = json.loads((tmp_path / "run" / "results.json").read_text())["test_perplexity"]
    for name in ("model.npz", "model.arpa"):
        model = vecgram.load_lm(tmp_path / "run" / name)
        assert model.perplexity(TEST) == pytest.approx(stored, 1e-6)
    again = vecgram.lm(TRAIN, test=TEST, order=3, workdir=tmp_path / "run")
    assert again.results["test_perplexity"] == pytest.approx(stored)
    with pytest.raises(VecgramError, match="the training text changed"):
        vecgram.lm(TWO_TOPICS, order=3, workdir=tmp_path / "run")
    with pytest.raises(VecgramError, match="does not hold vecgram's language model"):
        vecgram.load_lm(CASES / "runs" / "lda-1")
