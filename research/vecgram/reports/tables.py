"""Plain-text tables for the terminal."""

import re
import unicodedata
from collections.abc import Sequence
from typing import Any

from vecgram.vectors.table import METHODS

_UNPRINTABLE = ("Cc", "Cs", "Zl", "Zp")  # Controls, undecoded bytes, and Unicode's line ends.
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")


def printable(text: str) -> str:
    """`text` with control characters spelt out, so that a word cannot drive the terminal."""
    return "".join(ascii(c)[1:-1] if unicodedata.category(c) in _UNPRINTABLE else c for c in text)


def inert(value: Any) -> Any:
    """An apostrophe goes before text that a spreadsheet would run as a formula."""
    if not isinstance(value, str) or _NUMBER.fullmatch(value):
        return value
    text = "\n".join(map(printable, value.split("\n")))
    return f"'{text}" if re.match(r"\s*[-=+@]", text) else text


def width(text: str) -> int:
    wide = sum(unicodedata.east_asian_width(c) in "WF" for c in text)
    return len(text) + wide - sum(bool(unicodedata.combining(c)) for c in text)


def table(rows: Sequence[Sequence[str]], left: int = 1) -> str:
    """Columns padded to one width: the first `left` to the left, the others to the right."""
    rows = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(width, column)) for column in zip(*rows, strict=True)]

    def padded(i: int, cell: str) -> str:
        space = " " * (widths[i] - width(cell))
        return space + cell if i >= left else cell + space

    return "\n".join("  ".join(padded(*cell) for cell in enumerate(row)) for row in rows)


def _figure(value: float | None, interval: Any, form: str) -> str:
    if value is None:
        return "undefined"
    return f"{value:{form}}" + (
        f" [{interval[0]:{form}}, {interval[1]:{form}}]" if interval else ""
    )


def _covered(result: dict[str, Any]) -> str:
    return f"{result['covered']} of {result['total']}"


def score_tables(scores: dict[str, Any]) -> str:
    """The result of `evaluate`, with its protocol."""
    parts, protocol = [], scores["protocol"]
    if scores["similarity"]:
        rows = [
            [name, _covered(result), _figure(result["spearman"], result["interval"], ".4f")]
            for name, result in scores["similarity"].items()
        ]
        parts.append(table([["similarity", "covered", "Spearman"], *rows]))
    for name, whole in scores["analogy"].items():
        rows = [[name, "covered", "3CosAdd", "of all", "3CosMul", "of all"]]
        for section, result in [*whole["sections"].items(), ("total", whole)]:
            rows.append([f"  {section}", _covered(result)])
            for found in (result[method] for method in METHODS):
                rows[-1].append(_figure(found["accuracy"], found["interval"], ".1%"))
                rows[-1].append(f"{found['accuracy_of_all']:.1%}")
        parts.append(table(rows))
    missing = {
        "skip": "are skipped",
        "zero": "get similarity 0 or count as wrong",
        "subwords": "use subword vectors",
    }[protocol["missing"]]
    notes = [f"case {'folded' if protocol['fold_case'] else 'kept'}"]
    notes.append(f"items with unknown words {missing}")
    if scores["analogy"]:
        notes.append(f"analogies among the first {protocol['candidates']:,} words")
    if protocol["resamples"]:
        notes.append(f"95% intervals from {protocol['resamples']:,} bootstrap resamples")
    return "\n\n".join([*parts, f"Protocol: {'; '.join(notes)}."])
