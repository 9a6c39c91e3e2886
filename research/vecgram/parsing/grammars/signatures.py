"""What a word's spelling says about it, in any alphabet."""

import functools

from vecgram.data.trees import unescaped

_PUNCTUATION = {"``": '"', "''": '"', "--": "—", "...": "…"}
_MARKS = str.maketrans("“”„‘’`–", "\"\"\"'''—")


def folded(word: str) -> str:
    """In lower case, and with one spelling for each kind of quotation mark and dash."""
    return _PUNCTUATION.get(word) or word.lower().translate(_MARKS)


@functools.lru_cache(maxsize=1 << 16)
def shape(word: str) -> str:
    """Letter case, and whether there are digits or a hyphen."""
    letters = [c for c in word if c.isalpha()]
    if not any(c.isupper() for c in letters):
        case = "a" if letters else "."
    elif not any(c.islower() for c in letters):
        case = "A"
    else:
        case = "aA" if any(c.isupper() for c in letters[1:]) else "Aa"
    return case + "0" * any(c.isdigit() for c in word) + "-" * ("-" in word)


def signatures(word: str, first: bool, endings: int) -> list[str]:
    """Ever narrower classes of a word: its shape, then that with up to `endings` last letters.

    A capital says little on the `first` word of a sentence, so those have classes of their own.
    """
    word = unescaped(word)
    base = shape(word) + "^" * (first and word[:1].isupper())
    ending = "".join("0" if c.isdigit() else c for c in word[-endings:].lower()) if endings else ""
    return [f"{base} {ending[len(ending) - n :]}" for n in range(len(ending) + 1)]
