"""What a reader must know about a report's figures, in sentences."""

from collections.abc import Iterator, Mapping

from vecgram.studies import inference, record, scores
from vecgram.studies.findings import Estimate, Report
from vecgram.studies.settings import ReportSettings


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def _estimates(report: Report) -> Iterator[tuple[str, Estimate]]:
    for row in report["settings"]:
        for name, result in row["scores"].items():
            yield name, result
            if result["difference"]:
                yield name, result["difference"]


def _intervals(report: Report, resamples: int) -> Iterator[str]:
    estimates = list(_estimates(report))

    def names(items: str) -> str:
        return ", ".join(dict.fromkeys(name for name, x in estimates if x["items"] == items))

    if any(x["items"] != "none" for _, x in estimates):
        yield (
            "± gives a 95% interval that covers both the seeds and the test items "
            f"({resamples:,} bootstrap resamples)."
        )
    if bare := names("none"):
        yield f"For want of test items, ± gives a 95% interval over the seeds alone for {bare}."
    if mixed := names("unpaired"):
        yield f"Runs differ in their test items for {mixed}; those were resampled apart, unpaired."
    if any(len(x["seeds"]) == 1 for _, x in estimates):
        yield "Where there is one seed, the variance between seeds is not covered."
    if any(x["interval"] is None for _, x in estimates):
        yield "A figure without ± had nothing that varied: its uncertainty is unknown, not zero."


def _baseline(report: Report, named: Mapping[str, str]) -> Iterator[str]:
    rows = report["settings"]
    bases = [row for row in rows if row["baseline"] == row["number"]]
    if len(bases) > 1:
        yield (
            f"Each setting is compared with the one that has {record.label(named)} and matches "
            "it in all else."
        )
    elif len(rows) > 1:
        yield f"Every setting is compared with #{bases[0]['number']}, {bases[0]['label']}."
    if alone := sum(row["baseline"] is None for row in rows):
        yield f"There is no such match for {count(alone, 'setting')}."


def _correction(report: Report, family: str) -> Iterator[str]:
    if not (most := max(report["comparisons"].values(), default=0)):
        return
    whole = (
        f"the {count(most, 'comparison')} in this report, over all its scores"
        if family == "report"
        else f"the comparisons of each score apart (up to {most:,})"
    )
    yield (
        "Differences are paired over the seeds that both settings have. Their intervals and "
        f"p-values are corrected (Bonferroni) for {whole}. Better and worse mean p < 0.05; "
        "unclear does not mean equal."
    )
    seeds = max(row["finished"] for row in report["settings"])
    if 1 < seeds < 5 and (needed := inference.critical(seeds - 1, most)) > 6:
        yield (
            f"With {seeds} seeds, a difference that varies by seed must exceed {needed:.1f} "
            f"standard errors; with 5 seeds, {inference.critical(4, most):.1f}. For more power, "
            "add seeds or make fewer comparisons."
        )


def _ranking(report: Report) -> Iterator[str]:
    if name := report["rank_by"]:
        chosen = "" if scores.is_development(name) else ", which thus serves as development data"
        yield f"Ranked by {name}{chosen}. A setting that lacks it under any seed has no rank."
    elif len(report["settings"]) > 1:
        yield (
            "Not ranked, since no score is named as development data. To rank, set one aside for "
            "that and name it with --rank_by=SCORE."
        )


def _cost(sweep: record.Sweep) -> str:
    gpus = f" and {count(sweep.gpus, 'GPU')}" if sweep.gpus else ""
    return (
        f"Time is one seed's mean training time over all stages, on {count(sweep.cores, 'core')}"
        f"{gpus}; the first run of a program in each worker also compiles it. Memory is the "
        "largest peak of any run on the host."
    )


def notes(
    report: Report,
    s: ReportSettings,
    baseline: Mapping[str, str],
    sweep: record.Sweep,
    versions: int,
    apart: list[str],
) -> list[str]:
    if not any(row["finished"] for row in report["settings"]):
        return ["No run has finished. The sweep's own command, run again, does what is missing."]
    found = [*_baseline(report, baseline), *_intervals(report, s.resamples)]
    if versions > 1:
        found.insert(0, f"The runs were made by {versions} versions of vecgram's own code.")
    if apart:
        found.insert(
            0,
            "The settings differ in vocabulary, and a smaller one lowers any perplexity. So "
            f"{', '.join(apart)} can rank nothing, and is compared only within one vocabulary.",
        )
    found += _correction(report, s.family)
    found += _ranking(report) if report["rank_by"] not in apart else ()
    if any(map(scores.is_loss, report["scores"])):
        found.append("Losses and errors of different objectives, or data, do not compare.")
    if not report["scores"]:
        found.append(
            "The runs have no scores. Give them test data, or name a result with --metric."
        )
    return [*found, _cost(sweep)]
