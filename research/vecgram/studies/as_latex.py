"""A report as a LaTeX document that needs only the standard packages."""

import re

from vecgram.reports.tables import printable
from vecgram.studies import tabulation
from vecgram.studies.findings import Report
from vecgram.studies.tabulation import Cell, Table

_SCORES_A_TABLE, _ROWS_A_TABLE = 3, 40  # What fits on a page.
_SPECIAL = {c: "\\" + c for c in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "'": r"\textquotesingle{}",
    "`": r"\textasciigrave{}",
    '"': r"\textquotedbl{}",
    "[": "{[}",  # It would open an argument of \item.
    "±": r"$\pm$",
    "–": r"\textendash{}",
}
_PREAMBLE = r"""\documentclass{article}
\usepackage[T1]{fontenc}
\usepackage[landscape,margin=15mm]{geometry}
\setlength\parindent{0pt}
"""
_STAND_IN = r"""% pdfLaTeX stops at a character that it does not know; this shows its code instead.
\newcommand\standin[2]{\ifdefined\DeclareUnicodeCharacter
  \ifcsname u8:\detokenize{#1}\endcsname\else\DeclareUnicodeCharacter{#2}{{[U+#2]}}\fi\fi}
"""


def _escaped(text: str) -> str:
    text = "".join(_SPECIAL.get(c, c) for c in printable(text))
    return re.sub(r"([-,])(?=\1)", r"\1{}", text)  # Doubled, they join into one sign.


def _table(x: Table) -> str:
    def cell(column: int, cell: Cell) -> str:
        text = _escaped(cell.text)
        text = re.sub("^[-+]", r"$\g<0>$", text) if column >= x.left else text  # A true minus.
        return rf"\textbf{{{text}}}" if cell.style in ("better", "worse") else text

    columns = "l" * x.left + "r" * (len(x.header) - x.left)
    header = " & ".join(map(_escaped, x.header))
    rows = [" & ".join(cell(*pair) for pair in enumerate(row)) + " \\\\\n" for row in x.rows]
    pages = (
        f"\\begin{{tabular}}{{{columns}}}\n\\hline\n{header} \\\\\n\\hline\n"
        f"{''.join(rows[start : start + _ROWS_A_TABLE])}\\hline\n\\end{{tabular}}"
        for start in range(0, len(rows), _ROWS_A_TABLE)
    )
    return f"\\subsection*{{{_escaped(x.title)}}}\n" + "\n\n".join(pages)


def latex(report: Report) -> str:
    names, step = list(report["scores"]), _SCORES_A_TABLE
    parts = [rf"\section*{{{_escaped(report['name'])}}}", f"{tabulation.headline(report)}."]
    for start in range(0, len(names) or 1, step):
        parts.append(_table(tabulation.overview(report, names[start : start + step])))
    parts += map(_table, tabulation.score_tables(report))
    for title, lines in tabulation.lists(report).items():
        entries = "".join(f"\\item {_escaped(line)}\n" for line in lines)
        parts.append(f"\\subsection*{{{title}}}\n\\begin{{itemize}}\n{entries}\\end{{itemize}}")
    body = "\n\n".join(parts)
    unusual = "".join(f"\\standin{{{c}}}{{{ord(c):04X}}}\n" for c in sorted(set(body)) if c > "~")
    preamble = _PREAMBLE + (_STAND_IN + unusual if unusual else "")
    return f"{preamble}\\begin{{document}}\n\\small\n\n{body}\n\n\\end{{document}}\n"
