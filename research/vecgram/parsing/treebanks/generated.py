"""A generated treebank and text, in which only a noun's meaning tells where "with" attaches."""

import itertools

# The last two of each are in the text but in no tree.
TOOLS = ("a spoon", "a knife", "a ladle", "chopsticks", "tongs", "skewers", "a fork", "spatulas")
FOODS = ("a sauce", "a pickle", "a salad", "olives", "onions", "peppers", "a radish", "meatballs")
_ABOUT = {
    TOOLS: "she washed {} in the sink|he polished {} of steel|{} lay in the drawer",
    FOODS: "she cooked {} in the oven|he tasted {} with salt|{} smelled fresh and ripe",
}


def text() -> list[str]:
    """Lines to learn word vectors from."""
    return [
        x.format(noun)
        for nouns, about in _ABOUT.items()
        for noun in nouns
        for x in about.split("|")
    ]


def tree(subject: str, verb: str, dish: str, extra: str) -> str:
    """A tool goes with the verb, and a food with the dish."""
    noun = f"(DT a) (NN {extra[2:]})" if extra.startswith("a ") else f"(NNS {extra})"
    dish, phrase = f"(NP (NN {dish}))", f"(PP (IN with) (NP {noun}))"
    rest = f"{dish} {phrase}" if extra in TOOLS else f"(NP {dish} {phrase})"
    return f"(TOP (S (NP (PRP {subject})) (VP (VBD {verb}) {rest})))"


def treebank() -> list[str]:
    """Both attachments are as common, with every determiner, verb and dish."""
    parts = (
        ("they", "we"),
        ("ate", "served"),
        ("spaghetti", "rice", "soup"),
        TOOLS[:-2] + FOODS[:-2],
    )
    return list(itertools.starmap(tree, itertools.product(*parts)))
