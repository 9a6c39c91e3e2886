"""A report for the terminal, and in Markdown."""

import re
import textwrap

from vecgram.reports.tables import printable, table
from vecgram.studies import tabulation
from vecgram.studies.findings import Report
from vecgram.studies.tabulation import Table

_COLUMNS, _NAME_COLUMNS = 100, 26
# An underscore inside a word is no markup, and most scores' names have one.
_MARKUP = re.compile(r"[\\`*\[\]<>|&~$@]|#(?!\d)|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.")


def terminal(report: Report) -> str:
    parts = [printable(f"{report['name']}: {tabulation.headline(report)}")]
    for x in [tabulation.overview(report, []), *tabulation.score_tables(report, _NAME_COLUMNS)]:
        rows = [x.header, *([cell.text for cell in row] for row in x.rows)]
        parts.append(f"{printable(x.title)}\n{table(rows, x.left)}")
    wrapper = textwrap.TextWrapper(_COLUMNS, "- ", "  ", break_on_hyphens=False)
    for title, lines in tabulation.lists(report).items():
        parts.append("\n".join([title, *(wrapper.fill(printable(line)) for line in lines)]))
    return "\n\n".join(parts)


def _escaped(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", printable(text))


def _markdown_table(x: Table) -> str:
    def cell(cell: tabulation.Cell) -> str:
        return (
            f"**{_escaped(cell.text)}**"
            if cell.style in ("better", "worse")
            else _escaped(cell.text)
        )

    rule = ["---"] * x.left + ["--:"] * (len(x.header) - x.left)
    rows = [list(map(_escaped, x.header)), rule, *(list(map(cell, row)) for row in x.rows)]
    return f"## {_escaped(x.title)}\n\n" + "\n".join(f"| {' | '.join(row)} |" for row in rows)


def markdown(report: Report) -> str:
    tables = [tabulation.overview(report, list(report["scores"])), *tabulation.score_tables(report)]
    parts = [f"# {_escaped(report['name'])}", f"{tabulation.headline(report)}."]
    parts += map(_markdown_table, tables)
    for title, lines in tabulation.lists(report).items():
        parts += [f"## {title}", "\n".join(f"- {_escaped(line)}" for line in lines)]
    return "\n\n".join(parts) + "\n"
