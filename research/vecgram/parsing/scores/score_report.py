"""The result of `evalb` as text."""

from vecgram.parsing.scores.scoring import Scores
from vecgram.reports.tables import printable, table

_NAMES = {
    "sentences": "sentences",
    "unparsed": "unparsed",
    "error_sentences": "error sentences",
    "dropped": "dropped",
    "gold_brackets": "gold brackets",
    "test_brackets": "test brackets",
    "matched": "matched",
    "recall": "recall",
    "precision": "precision",
    "f1": "F1",
    "exact_match": "exact match",
    "tag_accuracy": "tag accuracy",
    "mean_crossing": "crossings a sentence",
    "no_crossing": "no crossing",
    "two_or_less_crossing": "2 crossings or fewer",
}
_BRACKETS = ("gold_brackets", "test_brackets", "matched", "recall", "precision", "f1")
_LISTED = 10  # Dropped sentences that are named.


def _figure(value: float) -> str:
    return f"{value:,}" if isinstance(value, int) else f"{value:.2f}"


def _parsers(scores: Scores) -> dict[str, Scores]:
    """Each parser's scores, by the start of its headings."""
    if "baseline" not in scores:
        return {"": scores}
    return {"test: ": scores, "baseline: ": scores["baseline"]}


def _totals(scores: Scores) -> str:
    limit, cutoff = scores["protocol"]["max_length"], scores["cutoff"]["max_length"]
    columns = {}
    for name, found in _parsers(scores).items():
        columns[name + (f"up to {limit} words" if limit else "all")] = found
        if not limit or cutoff < limit:
            columns[f"{name}up to {cutoff} words"] = found["cutoff"]
    hidden = () if scores["protocol"]["params"] else ("error_sentences", "dropped")
    rows = [
        [name, *(_figure(found[key]) for found in columns.values())]
        for key, name in _NAMES.items()
        if key not in hidden
    ]
    return table([["", *columns], *rows])


def _breakdown(scores: Scores, title: str, part: str, keys: tuple[str, ...]) -> str:
    other = scores.get("baseline", {}).get(part)
    rows = [[title, *(_NAMES[key] for key in keys), *["baseline F1"] * bool(other)]]
    for name, found in scores[part].items():
        rows.append([name or "(none)", *(_figure(found[key]) for key in keys)])
        if other:
            rows[-1].append(_figure(other[name]["f1"]) if name in other else "")
    return table(rows)


def _dropped(name: str, scores: Scores) -> str:
    lines = [f"{name}{scores['dropped']:,} of {scores['sentences']:,} sentences dropped out."]
    for found in scores["dropped_sentences"][:_LISTED]:
        lines.append(f"  Sentence {found['sentence']}: {found['reason']}.")
    if scores["dropped"] > _LISTED:
        lines.append("  --results lists them all.")
    return "\n".join(lines)


def _significance(found: Scores) -> str:
    method = "exact" if found["exact"] else f"{found['resamples']:,} random swaps"
    return (
        f"Test minus baseline: {found['f1_difference']:+.2f} F1, p = {found['p_value']:.3g} "
        f"(two-sided paired randomisation of {found['sentences']:,} sentences; {method})."
    )


def _protocol(protocol: Scores) -> str:
    rules = "root not counted; punctuation removed by gold tag; no sentence dropped"
    if protocol["params"]:
        rules = f"EVALB's rules with {printable(protocol['params'])}"
    return f"Protocol: {'' if protocol['labelled'] else 'un'}labelled, pooled; {rules}."


def score_report(scores: Scores, by_label: bool = False, by_length: bool = False) -> str:
    parts = [_totals(scores)]
    if by_label and scores["by_label"]:
        parts.append(_breakdown(scores, "label", "by_label", _BRACKETS))
    if by_length:
        parts.append(_breakdown(scores, "words", "by_length", ("sentences", *_BRACKETS)))
    if scores["protocol"]["params"]:
        parts += [_dropped(*parser) for parser in _parsers(scores).items()]
    if "significance" in scores:
        parts.append(_significance(scores["significance"]))
    return "\n\n".join([*parts, _protocol(scores["protocol"])])
