"""A report as one HTML page, which loads nothing and runs only its own script."""

import base64
import hashlib
import html
import importlib.resources
from collections.abc import Iterator

from vecgram.reports.tables import printable
from vecgram.studies import charts, tabulation
from vecgram.studies.findings import Report
from vecgram.studies.tabulation import Cell, Table

_CHARTS = {
    "Scores and effects": (
        charts.summary,
        "Each setting's mean scores, and its differences from its baseline: green if better, "
        "red if worse, hollow if unclear. Arrows point to the better end.",
    ),
    "Learning curves": (
        charts.curves,
        "A line for each seed. A model that is computed in one go is a level line.",
    ),
    "Quality against time": (charts.costs, "Mean scores with their 95% intervals."),
}


def _text(text: str) -> str:
    return html.escape(printable(text))


def _cell(cell: Cell, is_name: bool) -> str:
    order = "" if cell.order is None else f' data-order="{_text(str(cell.order))}"'
    classes = " ".join(filter(None, ["name" * is_name, cell.style]))
    mean, sign, margin = _text(cell.text).partition(" ± ")
    text = f"{mean} <small>± {margin}</small>" if sign and not is_name else _text(cell.text)
    return f'<td class="{classes}"{order}>{text}</td>'


def _table(x: Table) -> str:
    header = "".join(
        f'<th scope="col" class="{"name" * (i < x.left)}"><button type="button">'
        f"{_text(name).replace('_', '_<wbr>')}</button></th>"
        for i, name in enumerate(x.header)
    )
    rows = "\n".join(
        f"<tr>{''.join(_cell(cell, i < x.left) for i, cell in enumerate(row))}</tr>"
        for row in x.rows
    )
    return (
        f'<h2>{_text(x.title)}</h2>\n<div class="scroll"><table aria-label="{_text(x.title)}">\n'
        f"<thead><tr>{header}</tr></thead>\n<tbody>\n{rows}\n</tbody></table></div>"
    )


def _figures(report: Report) -> Iterator[str]:
    for title, (draw, caption) in _CHARTS.items():
        if picture := charts.svg(draw, report):
            # As an image, an SVG can run nothing, and needs no inline styles allowed.
            source = f"data:image/svg+xml;base64,{base64.b64encode(picture).decode()}"
            yield (
                f"<h2>{title}</h2>\n<figure><figcaption>{caption}</figcaption>\n"
                f'<div class="scroll"><img alt="{title}" src="{source}"></div></figure>'
            )


def _lists(report: Report) -> Iterator[str]:
    for title, lines in tabulation.lists(report).items():
        yield f"<h2>{title}</h2>\n<ul>{''.join(f'<li>{_text(line)}</li>' for line in lines)}</ul>"


def _asset(name: str) -> tuple[str, str]:
    """A file's text, and the hash by which the page's policy allows it."""
    text = importlib.resources.files(__package__).joinpath(name).read_text("utf-8")
    return text, f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"


def page(report: Report) -> str:
    (style, style_hash), (script, script_hash) = _asset("page.css"), _asset("page.js")
    policy = (
        f"default-src 'none'; img-src data:; style-src {style_hash}; script-src {script_hash}; "
        "base-uri 'none'; form-action 'none'"
    )
    overview = _table(tabulation.overview(report, list(report["scores"])))
    details = map(_table, tabulation.score_tables(report))
    body = "\n".join([overview, *_lists(report), *_figures(report), *details])
    return f"""<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{_text(report["name"])}: vecgram report</title>
<link rel="icon" href="data:,">
<style>{style}</style>
</head>
<body><main>
<h1>{_text(report["name"])}</h1>
<p class="{"incomplete" * bool(report["problems"])}">{tabulation.headline(report)}.</p>
{body}
</main><script>{script}</script></body>
</html>
"""
