"""The `report` command: what a sweep found, and how sure that is."""

from vecgram import files
from vecgram.reports import pictures
from vecgram.settings import command
from vecgram.studies import analysis, as_csv, as_latex, as_text
from vecgram.studies.findings import Report
from vecgram.studies.settings import ReportSettings as ReportSettings


@command(ReportSettings)
def report(s: ReportSettings) -> Report:
    """Writes a report into a sweep's folder, and returns its figures. See docs/reports.md."""
    if s.plot is not None:
        pictures.check_picture("plot", s.plot)
    found = analysis.analyse(s)
    from vecgram.studies import as_html, charts  # Matplotlib is slow to import.

    writers = {
        "csv": as_csv.comma_separated,
        "md": as_text.markdown,
        "tex": as_latex.latex,
        "html": as_html.page,
    }
    for suffix, write in writers.items():
        files.write_text(s.folder / f"report.{suffix}", write(found))
    if s.plot is not None:
        charts.save_summary(found, s.plot)
    return found
