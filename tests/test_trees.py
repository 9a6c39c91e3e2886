"""Reading and writing Penn brackets."""

import gzip
import io
import random
import zipfile

import nltk
import pytest
from conftest import CASES

from vecgram import Tree, VecgramError, read_trees
from vecgram.data.treebank import stream_trees
from vecgram.data.trees import Bracket, category, escaped, unescaped

TREES = CASES / "trees"
RAIN = "(TOP (S (NP (NN Rain)) (VP (VBD fell))))"
AWKWARD = ["(", ")", ":)", "form(s)", "\\", "a\\", "\\(", '"', "[", "<&>", "#", "%", "é", "雨"]


def flat(words):
    return Tree(words, ["X"] * len(words), [Bracket("TOP", 0, len(words))])


def random_tree(rng, words):
    """Built as text, so that the reader is checked against something it did not make."""
    parts = [f"({rng.choice(['NN', '-LRB-', 'PRP$', ','])} {escaped(word)} )" for word in words]
    while len(parts) > 1 or rng.random() < 0.3:
        i, gap = rng.randrange(len(parts)), rng.choice(["", " ", "\n\t"])
        j = i + rng.randint(1, 3)
        parts[i:j] = [f"({rng.choice(['S', 'NP-SBJ-1', 'VP=2'])} {gap.join(parts[i:j])}{gap})"]
    return f"(TOP {parts[0]})"


def test_traces_and_function_tags_go():
    written, cleaned = (read_trees(TREES / "traces.mrg", clean=c) for c in (False, True))
    assert [len(tree.words) for tree in written] == [8, 5]
    assert [str(tree) for tree in cleaned] == [
        "( (S (NP (DT The) (NN gate)) (VP (VBD was) (VP (VBN painted) (PP (IN in) "
        "(NP (NN spring))))) (. .)))",
        "( (S (NP (PRP She)) (VP (VBD agreed)) (. .)))",
    ]
    assert cleaned[1].where.endswith("traces.mrg, line 10")
    assert [b.label for b in cleaned[1].phrases] == ["S", "NP", "VP"]


def test_escapes_are_kept():
    path = TREES / "escaped-brackets.mrg"
    [tree] = read_trees(path)
    assert tree.words == ["flour", "-LRB-", r"1\/2", "cup", "-RRB-"]
    assert tree.tags[1::3] == ["-LRB-", "-RRB-"]
    assert str(tree) == path.read_text().strip()
    assert list(map(unescaped, tree.words)) == ["flour", "(", "1/2", "cup", ")"]
    assert list(map(category, ["-LRB-", "NP-SBJ=1", "PP=2", ""])) == ["-LRB-", "NP", "PP", ""]


def test_parentheses_in_words_read_back():
    lines = (TREES / "parenthesis-words.txt").read_text().splitlines()
    trees = read_trees([str(flat(line.split())) for line in lines])
    assert [len(tree.words) for tree in trees] == [4, 6]
    assert {"form-LRB-s-RRB-", "-LRB-", "-RRB-", ":-RRB-"} <= {w for t in trees for w in t.words}


@pytest.mark.parametrize("name", ["unescaped-brackets.mrg", "tag-without-word.mrg"])
def test_damaged_cases_name_their_line(name):
    with pytest.raises(VecgramError, match=f"{name}, line 2: "):
        read_trees(TREES / name)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("(S (NN a)", "line 2: the tree that starts here is never closed"),
        ("(S (NN a)))", "line 2: a closing bracket has no opening one"),
        ("(S\n(NN a b))", "line 3: 'a' has no tag"),
        ("Rain fell", "line 2: 'Rain' is outside any tree"),
        ("( (S (NN a))\n( (S (NN b)))", "line 3: .* starts on line 2"),
    ],
)
def test_errors_in_files_and_pipes(tmp_path, text, message):
    (path := tmp_path / "bad.mrg").write_text(f"{RAIN}\n{text}\n")
    with pytest.raises(VecgramError, match=f"bad.mrg, {message}"):
        read_trees(path)
    with pytest.raises(VecgramError, match=f"pipe, {message}"):
        list(stream_trees("pipe", io.BytesIO(path.read_bytes())))


def test_remarks_between_trees_are_skipped(tmp_path):
    (path := tmp_path / "a.mrg").write_text(
        f"*x* Copyright (C) *x*\n# id = 1 :(\n<DATE>1996</DATE>\n<S ID=1>\n{RAIN}\n</S>\n"
        f"<tree>{RAIN}</tree>"
    )
    assert list(map(str, read_trees(path))) == [RAIN] * 2
    assert list(stream_trees("pipe", io.BytesIO(path.read_bytes()))) == read_trees(path)
    path.write_text("# Nothing else\n")
    with pytest.raises(VecgramError, match="holds no trees"):
        read_trees(path)


@pytest.mark.parametrize(
    ("name", "trees", "words"),
    [
        ("wsj-sample/train", 3396, 81_793),
        ("wsj-sample/test", 245, 5964),
        ("gum/dev.ptb.gz", 1575, 28_119),  # Four words are on the line after their tag.
        ("craft/train.tree.gz", 18_951, 493_380),  # Some words hold thin spaces.
    ],
)
def test_sizes_of_real_treebanks(shared, name, trees, words):
    found = read_trees(shared / "treebanks" / name)
    assert (len(found), sum(len(tree.words) for tree in found)) == (trees, words)
    assert read_trees(map(str, found[::20])) == found[::20]


@pytest.mark.parametrize("seed", range(5))
def test_random_trees_agree_with_nltk_and_read_back(seed):
    rng = random.Random(seed)
    for _ in range(40):
        words = rng.choices(AWKWARD, k=rng.randint(1, 12))
        text = random_tree(rng, words)
        [tree] = read_trees(text, clean=False)
        assert list(map(unescaped, tree.words)) == words
        assert read_trees(str(tree), clean=False) == [tree]
        leaves = [nltk.Tree(tag, [word]) for tag, word in zip(tree.tags, tree.words, strict=True)]
        [folded] = tree.fold(leaves.__getitem__, lambda b, below: nltk.Tree(b.label, below))
        assert nltk.Tree.fromstring(str(tree)) == nltk.Tree.fromstring(text) == folded


def test_white_space_in_a_word_does_not_split_it():
    [tree] = read_trees(str(flat(["New York", "5\xa0mg", "\u3000"])))
    assert tree.words == ["New\xa0York", "5\xa0mg", "\u3000"]


def test_trees_in_memory():
    [tree], theirs = read_trees([RAIN]), nltk.Tree.fromstring(RAIN)
    for source in (RAIN, tree, theirs, [theirs], iter([tree])):
        assert read_trees(source) == [tree]
    with pytest.raises(VecgramError, match="not int"):
        read_trees(3)


@pytest.mark.parametrize("opening", ["(S ", "(S (X a) "])
def test_deep_trees(opening):
    text = opening * 100_000 + "(X b)" + ")" * 100_000
    [tree] = read_trees([text])
    assert str(tree) == text
    assert tree.fold(lambda _: 0, lambda _, below: max(below) + 1) == [100_000]


@pytest.mark.parametrize("layout", ["{0:02}/wsj_{0:02}01.mrg", "WSJ_{0:02}01.MRG", "{0:02}/a.mrg"])
def test_sections(tmp_path, layout):
    for section in (0, 1, 2, 3, 23):
        path = tmp_path / layout.format(section)
        path.parent.mkdir(exist_ok=True)
        path.write_text(f"( (NP (CD {section})) )\n")
    (tmp_path / "README").write_text("Not trees (at all)")
    (tmp_path / "MERGE.LOG").write_text("Not trees")

    def sections(suffix):
        return [int(tree.words[0]) for tree in read_trees(f"{tmp_path}{suffix}")]

    assert (sections(""), sections(":01-3"), sections(":23")) == ([0, 1, 2, 3, 23], [1, 2, 3], [23])
    with pytest.raises(VecgramError, match="has no section 04"):
        sections(":02-21")
    with pytest.raises(VecgramError, match="first section comes after"):
        sections(":03-01")


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_line_ends_and_encodings(tmp_path, ending, encoding):
    data = "# A remark\n(NP\n (NN tea))\n(NP (NN café))\n".replace("\n", ending).encode(encoding)
    (path := tmp_path / "a.mrg.gz").write_bytes(gzip.compress(data))
    named = encoding.removesuffix("-sig")
    trees = read_trees(path, encoding=named)
    assert [tree.words for tree in trees] == [["tea"], ["café"]]
    assert trees[1].where.endswith("line 4")
    assert list(stream_trees("pipe", io.BytesIO(data), named)) == trees


@pytest.mark.parametrize(("encoding", "line"), [("cp1252", 2), ("utf-16", 1), ("utf-16-le", 1)])
def test_a_wrong_encoding_is_named(tmp_path, encoding, line):
    word = "tea" if line == 1 else "café"
    (path := tmp_path / "a.mrg").write_bytes(f"{RAIN}\n(NP (NN {word}))".encode(encoding))
    with pytest.raises(VecgramError, match=f"line {line} is not valid utf-8.*--encoding"):
        read_trees(path)


def test_an_archive_with_a_readme(tmp_path):
    with zipfile.ZipFile(path := tmp_path / "bank.zip", "w") as archive:
        archive.writestr("bank/README", "Not trees")
        archive.writestr("bank/a.mrg", RAIN)
    assert list(map(str, read_trees(path))) == [RAIN]
