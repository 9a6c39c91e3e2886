"""Trees as text and as SVG."""

import itertools
import os
import select
from xml.etree import ElementTree

import pytest
from conftest import CASES, run, start

from vecgram import Tree, VecgramError, draw, read_trees
from vecgram.data.trees import Bracket
from vecgram.parsing.treebanks.drawing import as_svg, as_text

TRACES = CASES / "trees" / "traces.mrg"
COOK = "(S (NP (DT The) (NN cook)) (VP (VBD cut) (NP (NN bread)) (NP (CD 1\\/2))) (. .))"


def texts(svg):
    """The text, x and y of each piece of text."""
    found = ElementTree.fromstring(svg.encode()).iter("{http://www.w3.org/2000/svg}text")
    return [(x.text or "", float(x.get("x")), float(x.get("y"))) for x in found]


def test_text():
    assert draw(trees=COOK).splitlines() == [
        "S ┬ NP ┬ DT The",
        "  │    └ NN cook",
        "  ├ VP ┬ VBD cut",
        "  │    ├ NP ─ NN bread",
        "  │    └ NP ─ CD 1/2",
        "  └ . .",
    ]
    assert draw(trees=["(NN tea)", "(())"]) == "NN tea\n\n(no parse)"


def test_wide_and_control_characters():
    lines = draw(trees="(名詞 (X \x1b[2J) (X a\u2028\u202eb))").splitlines()
    assert lines == ["名詞 ┬ X \\x1b[2J", "     └ X a\\u2028\\u202eb"]


def test_svg_keeps_any_word_as_text():
    words = ["<script>", "a&b", "]]>", "雨", "-LRB-", "\x00", "\ufffe", "\udc80"]
    tree = Tree(words, ["<T>"] * len(words), [Bracket('"&', 0, len(words))])
    found = [text for text, _, _ in texts(as_svg(tree))]
    assert found[:2] == ['"&', "<T>"]
    assert found[-8:] == [*words[:4], "(", "\\x00", "\\ufffe", "\\udc80"]
    assert texts(as_svg(Tree([], [], [])))[0][0] == "(no parse)"


def test_no_text_overlaps_or_leaves_the_picture():
    for tree in read_trees(
        [COOK, "(S (LONG-LABEL (X a) (X b)) (LONGER-LABEL (X c)))"], clean=False
    ):
        svg = as_svg(tree)
        boxes = sorted((y, x - 4.3 * len(text), x + 4.3 * len(text)) for text, x, y in texts(svg))
        assert len(boxes) == len(tree.brackets) + 2 * len(tree.words)
        assert svg.count("<path") == len(boxes) - 1
        assert all(a[0] < b[0] or a[2] < b[1] for a, b in itertools.pairwise(boxes))
        across = float(ElementTree.fromstring(svg).get("width"))
        assert all(0 < left < right < across for _, left, right in boxes)


def test_deep_trees():
    chain, comb = read_trees([x * 30_000 + "(X b)" + ")" * 30_000 for x in ("(S ", "(S (X a) ")])
    assert as_text(chain) == "S ─ " * 30_000 + "X b"
    assert as_svg(comb).count("<text") == 90_002
    with pytest.raises(VecgramError, match=r"Tree 2.* at most 20,000,000 characters"):
        as_text(comb)


def test_choosing_a_tree(tmp_path):
    assert "NP-SBJ ─ PRP She" in draw(trees=TRACES, sentence=2)
    svg = draw(trees=TRACES, sentence=2, clean=True, output=tmp_path / "tree.svg")
    assert (tmp_path / "tree.svg").read_text() == svg
    assert [text for text, _, _ in texts(svg)][-3:] == ["She", "agreed", "."]
    for flags, message in [
        ({"sentence": 3}, "past the last tree, number 2"),
        ({"output": tmp_path / "both.svg"}, "choose it with --sentence"),
        ({"output": tmp_path / "tree.png"}, r"must end in \.svg"),
    ]:
        with pytest.raises(VecgramError, match=message):
            draw(trees=TRACES, **flags)


def test_command():
    assert run("draw", stdin=TRACES.read_text()) == draw(trees=TRACES) + "\n"
    assert "holds no trees" in run("draw", status=1)
    plain = run("draw", stdin=COOK, env=os.environ | {"PYTHONIOENCODING": "ascii"})
    assert plain.startswith("S + NP + DT The\n  |    ` NN cook\n")


def test_a_tree_is_drawn_before_the_input_ends():
    with start("draw") as process:
        print("(NP (NN tea))", file=process.stdin, flush=True)
        assert select.select([process.stdout], [], [], 60)[0]
        assert process.stdout.readline() == "NP ─ NN tea\n"
