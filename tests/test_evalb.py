"""Bracket scores, EVALB's own rules, and the paired test."""

import itertools
import json
import re
import subprocess
import sys

import numpy as np
import pytest
from conftest import CASES, run

from vecgram import VecgramError, evalb, read_trees
from vecgram.parsing.scores.scoring import Comparison, bracket_scores, pooled, scored_positions
from vecgram.parsing.scores.significance import paired_test

RAIN = "(TOP (S (NP (NN Rain)) (VP (VBD fell)) (. .)))"
SNOW = RAIN.replace("Rain", "Snow")
RULES = "".join(f"DELETE_LABEL {label}\n" for label in ("TOP", "-NONE-", "''", "."))


def case(name):
    return [CASES / "trees" / f"{name}.{side}.mrg" for side in ("gold", "test")]


def counts(scores):
    return scores["matched"], scores["gold_brackets"], scores["test_brackets"]


@pytest.fixture
def write(tmp_path):
    def write(name, *lines):
        (tmp_path / name).write_text("".join(f"{line}\n" for line in lines))
        return tmp_path / name

    return write


@pytest.mark.parametrize(
    ("name", "brackets", "figures"),
    [("apostrophe", (6, 7, 6), [85.71, 100, 92.31]), ("averaging", (7, 10, 9), [70, 77.78, 73.68])],
)
def test_cases(name, brackets, figures):
    scores = evalb(*case(name))
    assert (counts(scores), scores["sentences"], scores["dropped"]) == (brackets, 2, 0)
    assert [round(scores[key], 2) for key in ("recall", "precision", "f1")] == figures
    assert bracket_scores(*map(read_trees, case(name))).items() <= scores.items()


@pytest.mark.parametrize("root", ["( {} )", "(ROOT {})", "(S1 {})", "(START {})", "{}"])
def test_no_root_is_counted(root):
    tree = root.format(RAIN[5:-1])
    assert counts(evalb([tree], [RAIN])) == counts(evalb([RAIN], [tree])) == (3, 3, 3)


def test_traces_escapes_and_duplicates():
    gold = r"( (S (NP-SBJ (-NONE- *)) (VP-1 (VP (VB add) (NP (CD 1\/2) (-LRB- -LCB-))))))"
    test = "(S (VP (VB add) (NP (NP (NP (CD 1/2) (NN {))))))"
    scores = evalb([gold], [test])
    assert counts(scores) == (3, 4, 5)
    assert (scores["right_tags"], scores["words"], scores["exact_match"]) == (2, 3, 0)
    assert scored_positions(read_trees("(S (`` ``) (UH Oh) (, ,) (UH no))")[0]) == [0, 0, 1, 1, 2]


def test_labels_lengths_and_crossings():
    scores = evalb(*case("averaging"))
    assert counts(scores["by_label"]["NP"]) == (2, 4, 4)
    assert (scores["by_label"]["ADVP"]["f1"], scores["by_label"]["PP"]["recall"]) == (100, 0)
    assert (scores["mean_crossing"], scores["no_crossing"]) == (0.5, 50)
    assert counts(evalb(*case("averaging"), max_length=3)) == (3, 3, 3)
    wrong = [RAIN.replace("NP", "PP")]
    assert [evalb([RAIN], wrong, labelled=x)["matched"] for x in (True, False)] == [2, 3]
    lists = [f"(NP {'(NN a)' * n})" for n in (10, 11, 20, 41)]
    scores = evalb(lists, lists)
    bands = {name: band["sentences"] for name, band in scores["by_length"].items()}
    assert (bands, scores["cutoff"]["sentences"]) == ({"1-10": 1, "11-20": 2, "41-50": 1}, 3)


@pytest.mark.parametrize("place", range(3))
@pytest.mark.parametrize(
    "mark",
    [
        *("(())", "()", "(TOP)", "(ROOT ())", "", "SENTENCE_SKIPPED_OR_UNPARSABLE"),
        "Sentence skipped: no PCFG fallback.\nSENTENCE_SKIPPED_OR_UNPARSABLE",
        "Sentence skipped: too long (or zero words).",
        "(())\nSkipping sentence with 201 words since it is too long.",
    ],
)
def test_a_sentence_given_up_counts_against_recall(write, mark, place):
    lines = [RAIN, RAIN]
    lines.insert(place, mark)
    for test in (write("test", *lines), write("padded", *lines, "", ""), lines):
        scores = evalb([RAIN] * 3, test)
        assert (counts(scores), scores["unparsed"], scores["sentences"]) == ((6, 9, 6), 1, 3)


def test_blank_lines_may_only_separate(write):
    for lines in ([RAIN, "", SNOW, ""], [RAIN.replace(" (VP", "\n(VP"), "", SNOW], [RAIN + SNOW]):
        assert evalb([RAIN, SNOW], write("test", *lines))["f1"] == 100


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ([RAIN, RAIN], r"Sentence 2 .* 'Snow' .*gold, line 2.* 'Rain' .*test, line 2"),
        ([RAIN, "", SNOW, "", SNOW, "", RAIN], r"Sentence 3 .*test, line 5"),
        ([RAIN, SNOW], r"Sentence 3 .*gold, line 3.* 3 gold and 2 test"),
        ([RAIN, SNOW, RAIN, RAIN], r"Sentence 4 .*test, line 4"),
        ([RAIN, SNOW, RAIN.replace("(. .)", "")], r"Sentence 3 .* word 3 .* missing"),
        ([], "test holds no trees"),
    ],
)
def test_files_that_do_not_line_up(write, lines, message):
    with pytest.raises(VecgramError, match=message):
        evalb(write("gold", RAIN, SNOW, RAIN), write("test", *lines))


def test_deep_trees(write):
    trees = read_trees(["(S (X a) " * 20_000 + "(X b)" + ")" * 20_000])
    for params in (None, write("rules", RULES)):
        assert evalb(trees, trees, params=params)["matched"] == 20_000


@pytest.mark.parametrize(
    ("name", "params", "report"), [("sample", "sample", "rsl"), ("bug", "new", "rsl-new")]
)
def test_worked_examples_of_evalb(shared, name, params, report):
    stem = shared / "evalb" / name
    scores = evalb(f"{stem}.gld", f"{stem}.tst", params=shared / "evalb" / f"{params}.prm")
    keys = ["sentences", "error_sentences", "unparsed", "recall", "precision", "exact_match"]
    keys += ["mean_crossing", "no_crossing", "two_or_less_crossing", "tag_accuracy"]
    lines = re.findall(r"(.*) = +([\d.]+)", stem.with_suffix(f".{report}").read_text())
    expected = [float(value) for name, value in lines if not re.search("Valid|FMeasure", name)]
    assert [round(part[key], 2) for part in (scores, scores["cutoff"]) for key in keys] == expected


def test_strict_rules(write):
    scores = evalb(*case("apostrophe"), params=write("rules", RULES))
    assert (scores["f1"], scores["dropped"], scores["sentences"]) == (100, 1, 2)
    assert scores["dropped_sentences"][0]["sentence"] == 2
    params = write("quotes", RULES, "QUOTE_LABEL POS", "QUOTE_LABEL ''")
    assert counts(evalb(*case("apostrophe"), params=params)) == (6, 7, 6)
    params = write("chain", "EQ_LABEL A B", "EQ_LABEL B C", "CUTOFF_LEN 5 # words")
    found = [evalb(["(A (X a))"], [f"({x} (X a))"], params=params)["matched"] for x in "ABC"]
    assert found == [1, 1, 0]
    with pytest.raises(VecgramError, match=r"MAX_ERROR is 10\. The first is sentence 2 "):
        evalb([RAIN] * 13, [RAIN] + [SNOW] * 12, params=params)


@pytest.mark.parametrize(
    "line", ["LABELLED 1", "MAX_ERROR ten", "CUTOFF_LEN", "EQ_LABEL A", "DELETE_LABEL , ."]
)
def test_bad_parameters(write, line):
    with pytest.raises(VecgramError, match=rf"bad\.prm, line 3: .*{line.split()[0]}"):
        evalb([RAIN], [RAIN], params=write("bad.prm", "# Rules", "", line))


def parsers(rng, sentences, skills=(0.8, 0.8)):
    sizes, span = rng.integers(3, 30, sentences), [("X", 0, 1)]
    return [
        [
            Comparison(n, span * n, span * (n + rng.integers(3)), span * rng.binomial(n, p), n, n)
            for n in sizes
        ]
        for p in skills
    ]


def test_paired_test_against_enumeration():
    pairs = list(zip(*parsers(np.random.default_rng(0), 11, (0.8, 0.78)), strict=True))
    gaps = []
    for swaps in itertools.product((1, -1), repeat=len(pairs)):
        a, b = zip(*(pair[::swap] for pair, swap in zip(pairs, swaps, strict=True)), strict=True)
        gaps.append(pooled(a)["f1"] - pooled(b)["f1"])
    p, sides = np.mean(np.abs(gaps) >= abs(gaps[0]) - 1e-9), list(zip(*pairs, strict=True))
    exact = paired_test(*sides, 10_000)
    assert exact["exact"] and exact["p_value"] == p and 0.01 < p < 0.99
    assert exact["f1_difference"] == pytest.approx(gaps[0])
    drawn = [paired_test(*sides, 250, seed) for seed in (*range(40), 0)]
    assert not drawn[0]["exact"] and drawn[0] == drawn[-1]
    assert np.mean([found["p_value"] for found in drawn]) == pytest.approx(p, abs=0.02)
    assert paired_test(sides[0], sides[0], 100)["p_value"] == 1


def test_paired_test_is_calibrated_and_finds_a_real_gap():
    rng = np.random.default_rng(1)
    p = np.array([paired_test(*parsers(rng, 40), 199, seed)["p_value"] for seed in range(400)])
    assert 0.02 < np.mean(p <= 0.05) < 0.08 and 0.43 < np.mean(p <= 0.5) < 0.57
    assert paired_test(*parsers(rng, 400, (0.85, 0.8)), 999)["p_value"] == 0.001


def test_command(write, tmp_path):
    gold, test = case("apostrophe")
    given, results = [f"--gold={gold}", f"--test={test}"], tmp_path / "scores.json"
    flags = [f"--baseline={gold}", "--by_label", "--by_length", f"--results={results}"]
    output = run("evalb", *given, *flags)
    assert re.search(r"^F1 +92.31 ", output, re.MULTILINE) and "-7.69 F1, p = 1 " in output
    assert "\nNP " in output and "\n1-10 " in output
    assert json.loads(results.read_text()) == evalb(gold, test, baseline=gold)
    params = write("rules", RULES)
    assert "1 of 2 sentences dropped" in run("evalb", *given, f"--params={params}")
    assert evalb(gold, gold, baseline=test, params=params)["significance"]["sentences"] == 1
    with pytest.raises(VecgramError, match="also the input"):
        evalb(gold, test, params=params, results=params)


def test_trees_need_no_jax():
    code = "import sys, vecgram.parsing.raw_text, vecgram.experiments.evalb, "
    code += "vecgram.experiments.draw; assert 'jax' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)
