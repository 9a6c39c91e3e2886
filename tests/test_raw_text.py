"""Tokens and sentences of running text."""

import random

import pytest
from nltk.tokenize import TreebankWordDetokenizer

from vecgram import read_trees
from vecgram.data.trees import unescaped
from vecgram.parsing.raw_text import sentences, tokenize


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("I can't, won’t and CANNOT.", "I ca n't , wo n't and CAN NOT ."),
        ("She'll say Al's shouldn't've", "She 'll say Al 's should n't 've"),
        ("the farmers' barn at o'clock in the '80s", "the farmers ' barn at o'clock in the '80s"),
        ('"Go," he said ("now").', "`` Go , '' he said ( `` now '' ) ."),
        ("“It’s ‘odd.’”", "`` It 's ` odd . ' ''"),
        ("a 'big' one, \" so \" to say", "a ` big ' one , `` so '' to say"),
        ("$1,000.50, or 5%, at 10:30: a,b", "$ 1,000.50 , or 5 % , at 10:30 : a , b"),
        ("US$5 and €3 for AT&T", "US$ 5 and € 3 for AT&T"),
        ("Dr. J. Lee, Ph.D., left the U.S.", "Dr. J. Lee , Ph.D. , left the U.S."),
        ("See No. 5. She said no. Try plan B.", "See No. 5 . She said no . Try plan B ."),
        ("Wait... no—yes -- well… 1–2 – eh?!", "Wait ... no -- yes -- well ... 1–2 -- eh ?!"),
        ("(see https://a.org/b_(c)?d=1,2%20).", "( see https://a.org/b_(c)?d=1,2%20 ) ."),
        ("Write to <j.doe+x@a-b.org>.", "Write to < j.doe+x@a-b.org > ."),
        ("form(s) [sic] well-known and/or", "form ( s ) [ sic ] well-known and/or"),
        ("\ufeffa\xa0b\u3000c\u2028d\te\u200bf\r\n", "a b c d e f"),
        ("„Schön“, sagte l'élève.", "`` Schön '' , sagte l'élève ."),
        ("¿Qué? Hawai‘i नमस्ते। 他说“好”。", "¿ Qué ? Hawai‘i नमस्ते । 他说 `` 好 '' 。"),
        (" ", ""),
    ],
)
def test_tokens(text, tokens):
    assert tokenize(text) == tokens.split()


def test_tokenised_text_is_left_alone():
    text = "`` He ca n't , '' Mr. Lee 's son said -LRB- 1,000 times -RRB- -- in the U.S. ."
    assert tokenize(text) == tokenize(text, split_hyphens=True) == text.split()


def test_split_hyphens():
    found = tokenize("A well-known e-mail, and/or 1/2 of -5 at www.a-b.org/c.", split_hyphens=True)
    assert " ".join(found) == "A well - known e-mail , and / or 1/2 of -5 at www.a-b.org/c ."


@pytest.mark.parametrize(
    "parts",
    [
        ["Mr. Lee left at 5 p.m. on Monday.", "Did he?", "Yes!"],
        ['"Stop!" she said.', '"Why?"', "(Nobody knew.)", "It rained"],
        ["They left the U.S.", "The U.S. Army stayed...", "But why?"],
        ["1. Mix it, e.g. The Usual Way.", "Add 5 ml. of milk."],
        ["no capitals here.", "none at all."],
        ["下雨了。", "我们回家。"],
        [],
    ],
)
def test_sentences(parts):
    assert sentences(tokenize(" ".join(parts))) == list(map(tokenize, parts))


def test_nothing_is_lost_from_random_text():
    rng, pieces = random.Random(0), [*"ab1A.,:'`-/()?$@ \n雨", "n't", "'s", "www.", "re", "U.S."]
    for _ in range(3000):
        text = "".join(rng.choices(pieces, k=rng.randint(0, 12)))
        tokens = tokenize(text, split_hyphens=rng.random() < 0.5)
        assert "".join(tokens).replace("`", "'") == "".join(text.split()).replace("`", "'")
        assert all(tokens) and all(found := sentences(tokens))
        assert [token for sentence in found for token in sentence] == tokens


@pytest.mark.parametrize("unit", ["a", "a.", "'s", "a@", "re-", "www.)", ". )"])
def test_long_runs(unit):
    found = sentences(tokenize(unit * 30_000, split_hyphens=True))
    assert (
        sum(len(token) for tokens in found for token in tokens)
        == len(unit.replace(" ", "")) * 30_000
    )


def test_detokenised_newspaper_text(shared):
    trees = read_trees(shared / "treebanks" / "wsj-sample" / "dev")
    gold = [list(map(unescaped, tree.words)) for tree in trees]
    same = [tokenize(TreebankWordDetokenizer().detokenize(words)) == words for words in gold]
    assert sum(same) > 0.95 * len(same)
