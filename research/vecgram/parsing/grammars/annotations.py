"""The category splits of Klein and Manning (2003), "Accurate unlexicalized parsing".

Each is a function from a node to its mark, or to something false. Those that name English
categories find nothing to mark in a treebank that has others.
"""

import dataclasses
from collections.abc import Callable, Iterable

from vecgram.data.trees import Bracket, Tree, category
from vecgram.errors import VecgramError, did_you_mean
from vecgram.parsing.grammars.heads import head_of

_FINITE = ("VBZ", "VBD", "VBP", "MD")
_AUXILIARIES = dict.fromkeys("am is are was were be been being 'm 're 's".split(), "be")  # noqa: SIM905
_AUXILIARIES |= dict.fromkeys(("has", "have", "had", "having", "'ve"), "have")


@dataclasses.dataclass(slots=True, eq=False, repr=False)
class Node:
    """A phrase, or a tag with its `word`. The root's label is empty."""

    label: str
    start: int
    end: int
    head_tag: str
    has_verb: bool
    word: str = ""
    functions: str = ""
    head: int = 0
    children: list["Node"] = dataclasses.field(default_factory=list)
    above: tuple[str, ...] = ()  # The labels of its nearest ancestors, the parent's first.
    alone: bool = False  # An only child.


def linked(tree: Tree) -> Node:
    """The root of a tree that has no traces, and may have function tags."""

    def leaf(i: int) -> Node:
        tag = tree.tags[i]
        return Node(tag, i, i + 1, tag, tag.startswith("VB") or tag == "MD", tree.words[i].lower())

    def phrase(bracket: Bracket, children: list[Node]) -> Node:
        label = category(bracket.label)
        head = head_of(label, [child.label for child in children])
        summary = children[head].head_tag, any(child.has_verb for child in children)
        return Node(label, *bracket[1:], *summary, "", bracket.label[len(label) :], head, children)

    top = dataclasses.replace(tree, brackets=tree.phrases).fold(leaf, phrase)
    root = phrase(Bracket("", 0, len(tree.words)), top)
    waiting = [root]
    for node in waiting:
        above = (node.label, *node.above[:2])
        for child in node.children:
            child.above, child.alone = above, len(node.children) == 1
        waiting += node.children
    return root


def _verb_form(n: Node) -> object:
    return n.label == "VP" and ("finite" if n.head_tag in _FINITE else n.head_tag)


def _gapped(n: Node) -> object:
    return n.label == "S" and n.children[0].label == "VP"


Split = Callable[[Node], object]
WORD_SPLITS: dict[str, Split] = {  # Of tags, by their word.
    "auxiliary": lambda n: n.has_verb and _AUXILIARIES.get(n.word),
    "conjunction": lambda n: n.label == "CC" and n.word in ("but", "&") and n.word,
    "percent": lambda n: n.word == "%",
}
TAG_SPLITS: dict[str, Split] = {  # Of tags, by their place.
    "tag_parent": lambda n: n.above[0],
    "preposition": lambda n: n.label == "IN" and "".join(n.above[1:2]),
    "lone_tag": lambda n: n.label in ("DT", "RB") and n.alone,
}
PHRASE_SPLITS: dict[str, Split] = {
    "unary": lambda n: len(n.children) == 1 and not n.children[0].word,
    "verb_form": _verb_form,
    "gapped": _gapped,
    "possessive": lambda n: n.label == "NP" and n.children[-1].label == "POS",
    "temporal": lambda n: n.label == "NP" and "-TMP" in n.functions,
    "base_np": lambda n: n.label == "NP" and all(child.word for child in n.children),
    "right_np": lambda n: n.label == "NP" and n.children[-1].label == "NP",
    "verb_below": lambda n: n.has_verb,
}
NAMES = (*WORD_SPLITS, *TAG_SPLITS, *PHRASE_SPLITS)


def chosen(text: str) -> frozenset[str]:
    """The splits in a list such as "unary,gapped", "all,-temporal" or "none"."""
    names: set[str] = set()
    for item in text.lower().replace(",", " ").split():
        name = item.removeprefix("-")
        if name not in (*NAMES, "all", "none"):
            hint = did_you_mean(name, NAMES) or f" They are: {', '.join(NAMES)}."
            raise VecgramError(f"--annotations: there is no annotation {name!r}.{hint}")
        group = set(NAMES) if name == "all" else {name} - {"none"}
        names = names | group if name == item else names - group
    return frozenset(names)


def marker(splits: dict[str, Split], names: Iterable[str]) -> Callable[[Node], tuple[str, ...]]:
    """A function that gives a node's marks under those of `splits` that are named."""
    used = [(name, split) for name, split in splits.items() if name in names]

    def marks(node: Node) -> tuple[str, ...]:
        found = [(name, mark) for name, split in used if (mark := split(node))]
        return tuple([name if mark is True else f"{name}={mark}" for name, mark in found])

    return marks
