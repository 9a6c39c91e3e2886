"""The grammar, the chart and the k-best lists, against slow literal versions."""

import collections
import functools
import itertools
import math
import random

import numpy as np
import pytest

import vecgram
from vecgram.parsing.grammars import annotations, cky, pcfg, signatures
from vecgram.parsing.grammars.binarising import PART, START, Binariser, unbinarised
from vecgram.parsing.grammars.grammar import Counted
from vecgram.parsing.grammars.heads import head_of
from vecgram.parsing.networks import candidates
from vecgram.parsing.scores.scoring import compare


def random_tree(rng, size, labels="ABC"):
    def node(n, depth):
        if n == 1 and (depth > 2 or rng.random() < 0.7):
            return f"({rng.choice('xyz')} {rng.choice('pqrstu')})"
        cuts = sorted(rng.sample(range(1, n), min(n - 1, rng.choice([0, 1, 1, 2, 3]))))
        sizes = [b - a for a, b in itertools.pairwise([0, *cuts, n])]
        below = (node(part, depth + 1 if part == n else 0) for part in sizes)
        return f"({rng.choice(labels)} {' '.join(below)})"

    return vecgram.read_trees(f"(TOP {node(size, 0)})")[0]


def undone(tree, binarise):
    tags, productions = binarise(tree)
    spans = [(p.labels, p.start, p.end) for p in productions]
    return unbinarised(tree.words, [tag.label for tag in tags], spans, tree.brackets[0].label)


@pytest.mark.parametrize(("vertical", "horizontal"), [(1, 0), (2, 1), (3, 1000)])
def test_binarisation_undoes_exactly(vertical, horizontal):
    rng, binarise = random.Random(0), Binariser(vertical, horizontal, annotations.NAMES)
    trees = [random_tree(rng, rng.randint(1, 12), ["NP", "VP", "S", "A"]) for _ in range(200)]
    for tree in trees + vecgram.read_trees(["(TOP (A (x p)) (y q) (B (x r)))", "(TOP (x p))"]):
        assert undone(tree, binarise) == tree


@pytest.mark.parametrize("name", ["wsj-sample/dev", "gum/dev.ptb.gz", "craft/dev.tree.gz"])
def test_binarisation_undoes_real_trees(shared, name):
    binarise = Binariser(2, 2, annotations.NAMES)
    for tree in vecgram.read_trees(shared / "treebanks" / name, clean=False)[::3]:
        assert undone(tree.without_traces(), binarise) == tree.cleaned()


def test_deep_and_wide_trees_need_no_recursion():
    deep = "(TOP " + "(A (x p) " * 5000 + "(x q)" + ")" * 5001
    for tree in vecgram.read_trees([deep, "(TOP (A" + " (x p)" * 5000 + "))"]):
        assert undone(tree, Binariser(2, 1, annotations.NAMES)) == tree


def test_markovisation_goes_outward_from_the_head():
    (tree,) = vecgram.read_trees("(TOP (VP (RB now) (VBD put) (NP (NN it)) (RP up) (RB so)))")
    parts = [p for p in Binariser(2, 1)(tree)[1] if p.parent.layer == PART]
    assert [(p.start, p.split, p.end) for p in parts] == [(1, 4, 5), (1, 3, 4), (1, 2, 3)]
    assert [p.parent.context for p in parts] == [("VBD", "RB<"), ("VBD", "RB>"), ("VBD", "RP>")]
    assert head_of("NP", ["DT", "NN", "NNS", "PP"]) == 2
    assert head_of("TITLE", ["``", "NP", "."]) == 1


@pytest.mark.parametrize("name", annotations.NAMES)
def test_each_annotation_splits_something(name):
    (tree,) = vecgram.read_trees(
        """(S (CC But) (NP-TMP (NP (NNP Al) (POS 's)) (NP (DT this))) (VP (VBZ is) (S (VP
        (VBG rising) (PP (IN by) (NP (CD 5) (NN %)))))))""",
        clean=False,
    )
    assert Binariser(1, 1, [name])(tree) != Binariser(1, 1)(tree)


def test_annotations_are_chosen_by_name():
    assert annotations.chosen("all,-unary") == set(annotations.NAMES) - {"unary"}
    assert annotations.chosen("None") == set()
    with pytest.raises(vecgram.VecgramError, match="Did you mean gapped"):
        annotations.chosen("gaped")


@functools.cache
def tiny():
    rng = random.Random(1)
    trees = [random_tree(rng, rng.randint(1, 5)) for _ in range(12)]
    counted = Counted(trees, Binariser(1, 1, ["tag_parent"]), 2, 1)
    return trees, counted, pcfg.Pcfg(counted.grammar(), 30)


def test_rules_are_relative_frequencies_and_folds_leave_trees_out():
    trees, _, _ = tiny()
    binarise = Binariser(2, 2)
    counted = Counted(trees, binarise, 0, 1)
    grammar, seen = counted.grammar(range(5)), [p for t in trees[:5] for p in binarise(t)[1]]
    rules, parents = (collections.Counter(p[:n] for p in seen) for n in (4, 1))
    symbols = [*grammar.symbols, None]
    for (*children, kind), found in zip(grammar.rules, grammar.log_probabilities, strict=True):
        rule = (*(symbols[i] for i in children), grammar.kinds[kind].labels)
        assert math.exp(found) == pytest.approx(rules[rule] / max(1, parents[rule[:1]]))
    assert grammar.lexicon.entries[:, 3].sum() == sum(len(tree.words) for tree in trees[:5])


def test_unknown_words_are_judged_by_case_and_ending():
    words = {"V": "ходить пить жить", "N": "стол дом мост", "P": "Анна Олег Иван", "C": "12 7 305"}
    trees = [f"(S (D и) ({tag} {word}))" for tag, text in words.items() for word in text.split()]
    grammar = Counted(vecgram.read_trees(trees), Binariser(), 0, 3).grammar()
    found = grammar.lexicon.likeliest(["и", "любить", "Пётр", "1984", "СТОЛ"])
    assert [grammar.symbols[i].label for i in found] == ["D", "V", "P", "C", "N"]
    prior = np.bincount(grammar.lexicon.entries[:, 1], grammar.lexicon.entries[:, 3]) + 0.1
    posterior = np.exp(grammar.lexicon.scores([["и", "ново", "дом"]])) * prior / prior.sum()
    np.testing.assert_allclose(posterior.sum(1), 1, rtol=1e-5)
    assert signatures.folded("“") == signatures.folded("''") == signatures.folded('"')


def every_derivation(grammar, words):
    """(score, tree) for each, by enumeration."""
    tags, rules = grammar.lexicon.scores([words]), collections.defaultdict(list)
    for rule, score in zip(grammar.rules.tolist(), grammar.log_probabilities, strict=True):
        rules[rule[0]].append((*rule[1:], score))

    @functools.cache
    def below(symbol, i, j):
        if symbol < tags.shape[1]:
            return [(tags[i, symbol], (grammar.symbols[symbol].label,), ())] * (j == i + 1)
        found = []
        for left, right, kind, score in rules[symbol]:
            own = ((grammar.kinds[kind].labels, i, j),)
            for k in [j] if right < 0 else range(i + 1, j):
                rest = [(0, (), ())] if right < 0 else below(right, k, j)
                for a, b in itertools.product(below(left, i, k), rest):
                    found.append((score + a[0] + b[0], a[1] + b[1], own + a[2] + b[2]))
        return found

    found = below(grammar.symbols.index(START), 0, len(words))
    return sorted(
        ((x, str(unbinarised(words, *parts, "TOP"))) for x, *parts in found), reverse=True
    )


SENTENCES = [list(text) for text in ("p", "qr", "tsv", "uuuu", "prqt", "spvqr", "qq")]


@pytest.mark.parametrize(("k", "sizes"), [(1, None), (40, None), (40, (8, 465, 32, 4, 16))])
def test_k_best_equals_brute_force(k, sizes):
    """The last case has the small tiles, and the sentences in step, of an accelerator's path."""
    parser = pcfg.Pcfg(grammar := tiny()[2].grammar, 30)
    parser.sizes = parser.sizes._make(sizes or parser.sizes)
    counts = []
    for words, forest in zip(SENTENCES, parser.forests(SENTENCES, k), strict=True):
        every = every_derivation(grammar, words)
        counts.append(len(every))
        best = {tree: score for score, tree in reversed(every)}
        found = [str(forest.tree(i, words, grammar.kinds, "TOP")) for i in range(len(forest.roots))]
        assert len(set(found)) == len(found) <= k
        np.testing.assert_allclose(forest.scores, [best[tree] for tree in found], atol=1e-3)
        assert (np.diff(forest.scores) <= 0).all()
        cut = every[k - 1][0] if len(every) >= k else -np.inf  # Ties there may fall either way.
        assert {tree for tree in best if best[tree] > cut + 1e-3} <= set(found)
        assert bool(found) == bool(every) and (forest.scores > cut - 1e-3).all()
        assert len(np.unique(forest.nodes)) == len(forest.nodes)
    assert min(counts) < 40 and max(counts) > 1000


def test_search_that_runs_out_of_room_starts_again():
    grammar = tiny()[2].grammar
    sentence = [list("pqrstu" * 3)]
    roomy, cramped = pcfg.Pcfg(grammar, 30), pcfg.Pcfg(grammar, 30)
    cramped.room = lambda k, length: 20
    np.testing.assert_array_equal(*(x.forests(sentence, 40)[0].scores for x in (roomy, cramped)))


def test_chart_equals_literal_cky_on_a_real_grammar(shared):
    trees = vecgram.read_trees(shared / "treebanks" / "wsj-sample" / "dev")
    grammar = Counted(trees[:150], Binariser(2, 1, annotations.NAMES), 5, 3).grammar()
    parent, left, right, score = cky.all_rules(grammar)
    binary, sentences = (
        right >= 0,
        [tree.words for tree in trees[150:] if len(tree.words) < 30][:16],
    )

    def literal(words):
        tags, n = grammar.lexicon.scores([words]), len(words)
        chart = np.full((n, n + 1, len(grammar.symbols)), -np.inf)
        for width in range(1, n + 1):
            for i, j in zip(range(n), range(width, n + 1), strict=False):
                cell = chart[i, j]
                cell[: tags.shape[1]] = tags[i] if width == 1 else -np.inf
                joined = (chart[i, i + 1 : j][:, left] + chart[i + 1 : j, j][:, right]).max(
                    0, initial=-np.inf
                )
                np.maximum.at(cell, parent[binary], (joined + score / cky.SCALE)[binary])
                np.maximum.at(cell, parent[~binary], (cell[left] + score / cky.SCALE)[~binary])
        return chart[0, n, grammar.symbols.index(START)]

    found = [forest.scores[0] for forest in pcfg.Pcfg(grammar, 30).forests(sentences)]
    np.testing.assert_allclose(found, list(map(literal, sentences)), atol=1e-3)


def test_a_candidates_errors_are_evalbs():
    trees, _, parser = tiny()
    for gold, forest in zip(trees, parser.forests([t.words for t in trees], 40), strict=True):
        kinds = parser.grammar.kinds
        found = [forest.tree(i, gold.words, kinds, "TOP") for i in range(len(forest.roots))]
        expected = [
            len(c.gold) + len(c.test) - 2 * len(c.matched) + (c.words - c.right_tags) / 2
            for c in compare([gold] * len(found), found)
        ]
        np.testing.assert_array_equal(candidates.errors(forest, gold, kinds), expected)
