"""Which child is a phrase's head. The English table follows Collins (1999)."""

from collections.abc import Sequence

# Searches, tried in turn: "<" finds the leftmost child of these categories, ">" the rightmost.
_NOMINAL = "> NN NNP NNPS NNS NX NML POS JJR; < NP PRP; > $ ADJP PRN; > CD; > JJ JJS RB QP DT; >"
_CLAUSAL = "< TO; < VP; < S; < SBAR; < ADJP; < UCP; < NP; <"
_TABLE = {
    "ADJP": "< NNS QP $; > JJ JJR JJS VBN VBG; < ADJP; > NN; <",
    "ADVP": "> RB RBR RBS; < ADVP; > FW TO CD JJR JJ IN NP JJS NN; >",
    "CONJP": "> CC; > RB; > IN; >",
    "FRAG": ">",
    "NAC": _NOMINAL,
    "NML": _NOMINAL,
    "NP": _NOMINAL,
    "NX": _NOMINAL,
    "PP": "< IN TO; < VBG VBN RP FW; < PP; >",
    "PRT": "> RP; >",
    "QP": "< $; > CD; <",
    "RRC": "> VP; > NP ADVP ADJP PP; >",
    "S": _CLAUSAL,
    "SBAR": "< WHNP WHPP WHADVP WHADJP; < IN DT; < S SQ SINV SBAR FRAG; <",
    "SBARQ": "< SQ; < S SINV SBARQ FRAG; <",
    "SINV": "< VBZ VBD VBP VB MD; < VP; < S SINV; <",
    "SQ": "< VBZ VBD VBP VB MD; < VP SQ; <",
    "VP": "< TO MD VBD VBZ VBP VB VBG VBN; < VP; < ADJP NN NNS NP; <",
    "WHADVP": "> WRB; >",
    "WHNP": "> NN NNS NNP; < WDT WP WP$ WHADJP WHPP WHNP; <",
    "WHPP": "< IN TO FW; <",
}
_SEARCHES = {
    label: [(side == ">", set(wanted)) for side, *wanted in map(str.split, text.split(";"))]
    for label, text in _TABLE.items()
}


def head_of(label: str, children: Sequence[str]) -> int:
    """The head's index. A category that the table lacks takes its first child of the same
    category, or else the first that is not named as punctuation is.
    """
    for backwards, wanted in _SEARCHES.get(label) or [(False, {label}), (False, set())]:
        for i in range(len(children))[:: -1 if backwards else 1]:
            if children[i] in wanted if wanted else children[i][:1].isalpha():
                return i
    return 0
