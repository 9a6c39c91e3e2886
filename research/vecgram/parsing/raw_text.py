"""From running text to tokens and sentences, by the Penn Treebank's conventions."""

import re
from collections.abc import Iterator

from vecgram.parsing import english

# Every scan is anchored or possessive, so that no input takes more than linear time.
_ADDRESS = re.compile(
    r"((?<!\w)(?:[a-z]{2,8}://|www\.|mailto:)[^<>\"“”«»—。，]++"
    r"|(?<![\w.+-])\w[\w.+-]*+@[\w-]++(?:\.[\w-]++)++)",
    re.IGNORECASE,
)
_MARK = re.compile(
    r"(-[LR][RCS]B-|``|''|\.{2,}|-{2,}|[?!]+|(?<!\w)[A-Z]{1,3}\$|(?<!\d)[,:]|[,:](?!\d)"
    r"|(?<!\w)(?:`|#(?=\d))|[][(){}<>;\"“”„«»‹›…—―%$£€¥¢¿¡。、，；：？！（）「」『』《》।؟،])"
)
_HYPHEN = re.compile(r"((?<=.)[-‐‑–]|(?<!\d)/|/(?!\d))")
_CLITIC = re.compile(r"(?:n't|'(?:s|m|d|ll|re|ve))\Z", re.IGNORECASE)
_ELISION = re.compile(r"'(?:\d\ds?|em|til|till|tis|twas|cause|n'?|s|m|d|ll|re|ve)", re.IGNORECASE)
_DOTTED = re.compile(r"(?:[^\W\d_]\.-?){2,}|(?:[A-Z][a-z]?\.){2,}")  # U.S., e.g., Ph.D.
_END = re.compile(r"[.。।؟？！]|[?!]+")
_OPENING = re.compile(r"(?<!\w)‘")  # Inside a word, as in Hawai‘i, it is a letter.
_PLAIN = str.maketrans({"’": "'", "\u200b": " ", "\ufeff": None, "\xad": None})
_SPELLINGS = {"…": "...", "—": "--", "―": "--", "–": "--"}
_OPENERS = frozenset(("``", "`", "--", *"([{<«‹「『（《¿¡"))
_CLOSERS = frozenset(("''", "'", "-RRB-", *")]}»›」』）》"))


def _address(text: str) -> str:
    """`text` less the punctuation that follows an address."""
    end, unopened = len(text), {b: text.count(b) - text.count(a) for a, b in ("()", "[]", "{}")}
    while text[end - 1] in ".,;:!?'" or unopened.get(text[end - 1], 0) > 0:
        end -= 1
        unopened[text[end]] = unopened.get(text[end], 0) - 1
    return text[:end]


def _pieces(chunk: str) -> Iterator[tuple[str, bool]]:
    """The parts of text without spaces, each with whether it is a finished token."""
    for i, text in enumerate(_ADDRESS.split(chunk)):
        if i % 2:
            yield (address := _address(text)), True
            text = text[len(address) :]
        yield from ((piece, j % 2 == 1) for j, piece in enumerate(_MARK.split(text)) if piece)


def _is_abbreviation(word: str) -> bool:
    """Whether the full stop that ends `word` belongs to it, wherever it stands."""
    last = word.rpartition("-")[2]
    return last[:-1] in english.ABBREVIATIONS or bool(_DOTTED.fullmatch(last))


def _keeps_stop(word: str, following: str) -> bool:
    """`following` is the next piece, or empty at the end of the line."""
    if _is_abbreviation(word) or following in (",", ";", ":"):
        return True
    if word[:-1].lower() in english.BEFORE_NUMBERS:
        return any(map(str.isdigit, following[:2]))
    is_initial = len(word) == 2 and word[0].isupper()
    return is_initial and following[:1].isalnum() and following not in english.STARTERS


def _without_clitics(word: str) -> list[str]:
    parts: list[str] = []
    end = len(word)
    while (found := _CLITIC.search(word, max(end - 3, 1), end)) is not None:
        parts.append(found[0])
        end = found.start()
    cut = english.FUSED.get(word[:end].lower(), 0)
    return [part for part in (word[:cut], word[cut:end], *parts[::-1]) if part]


def _without_hyphens(word: str) -> list[str]:
    groups: list[list[str]] = []
    joins = False
    for part in filter(None, _HYPHEN.split(word)):
        after_prefix = part == "-" and bool(groups) and groups[-1][-1].lower() in english.PREFIXES
        if joins or after_prefix:
            groups[-1].append(part)
        else:
            groups.append([part])
        joins = after_prefix
    return ["".join(group) for group in groups]


def _word_tokens(word: str, following: str, split_hyphens: bool) -> list[str]:
    before: list[str] = []
    after: list[str] = []
    if word[0] == "'" and word[1:2].isalnum() and not _ELISION.fullmatch(word.rstrip(".")):
        before, word = ["`"], word[1:]
    for mark in "'.'":  # A closing quote may stand on either side of the full stop.
        stays = mark == "." and _keeps_stop(word, "'" if after else following)
        if len(word) > 1 and word[-1] == mark and not stays and word.lower() != "'n'":
            word, after = word[:-1], [mark, *after]
    parts = _without_hyphens(word) if split_hyphens else [word]
    return [*before, *(token for part in parts for token in _without_clitics(part)), *after]


def _quote(mark: str, opens: bool | None, pending: str) -> str:
    """`opens` is what the spacing suggests, and `pending` the mark of a quotation under way."""
    if mark == '"':
        return "``" if (not pending if opens is None else opens) else "''"
    return "''" if mark == "”" or (mark, pending) == ("“", "„") else "``"


def tokenize(line: str, *, split_hyphens: bool = False) -> list[str]:
    """The tokens of a sentence or paragraph. Brackets stay as they are.

    `split_hyphens` also splits at hyphens and slashes, as treebanks with a HYPH tag do.
    """
    chunks = [list(_pieces(chunk)) for chunk in _OPENING.sub("`", line).translate(_PLAIN).split()]
    pieces = [(*piece, i == 0, i == len(c) - 1) for c in chunks for i, piece in enumerate(c)]
    tokens: list[str] = []
    pending = ""
    for i, (piece, finished, first, last) in enumerate(pieces):
        following = pieces[i + 1][0] if i + 1 < len(pieces) else ""
        if piece in ('"', "“", "”", "„"):
            starts = first or tokens[-1] in _OPENERS
            ends = last or not (following[0].isalnum() or following in _OPENERS or first)
            tokens.append(_quote(piece, None if starts == ends else starts, pending))
            pending = piece if tokens[-1] == "``" else ""
        elif finished or piece in _SPELLINGS:
            tokens.append(_SPELLINGS.get(piece, piece))
        else:
            tokens += _word_tokens(piece, following, split_hyphens)
    return tokens


def _ends_sentence(mark: str, following: str, first: str, length: int) -> bool:
    """`mark` is token number `length` of a sentence that starts with `first`."""
    if following in (",", ";", ":") or _END.fullmatch(following):
        return False
    if not _END.fullmatch(mark):
        # An abbreviation or an ellipsis ends a sentence only before a word that clearly starts one.
        return mark[:-1] not in english.LEADING and following in english.STARTERS
    if mark == "." and length == 2 and first.isdigit():  # An item's number.
        return False
    # A word in lower case carries on, unless the text has no capitals to go by.
    return not (following.isalpha() and following.islower() and not first.islower())


def sentences(tokens: list[str]) -> list[list[str]]:
    """A tokenised paragraph, cut at the ends of sentences. Closing quotes and brackets go left."""
    found, start = [], 0
    for i, mark in enumerate(tokens):
        if not (mark.endswith(".") or _END.fullmatch(mark)):
            continue
        end = i + 1
        while end < len(tokens) and tokens[end] in _CLOSERS:
            end += 1
        word = end
        while word < len(tokens) and tokens[word] in _OPENERS:
            word += 1
        if word < len(tokens) and _ends_sentence(mark, tokens[word], tokens[start], i + 1 - start):
            found.append(tokens[start:end])
            start = end
    return [*found, tokens[start:]] if tokens else []
