"""Do similarity and analogy scores predict which word vectors help a parser?

Give it the folder of `make study-parsing`. It prints two tables in Markdown.
"""

import sys

import numpy as np
import scipy.stats

import vecgram

SCORES = {
    "WordSim-353": "EN-WS-353-ALL_spearman",
    "MEN": "EN-MEN-TR-3k_spearman",
    "SimLex": "EN-SIMLEX-999_spearman",
    "Google analogy": "questions-words_accuracy",
    "MSR analogy": "msr_accuracy",
}
MODELS, PARTS = ("cvg", "span"), ("dev_f1", "test_f1")


def show(rows):
    rows.insert(1, ["---"] * len(rows[0]))
    print(*("| " + " | ".join(row) + " |" for row in rows), "", sep="\n")


def f1(score):
    """With its gain over no vectors, and the half width of that gain's 95% interval."""
    if not (gain := score["difference"]):
        return f"{score['mean']:.1f}"
    return f"{score['mean']:.1f} ({gain['mean']:+.1f} ± {np.ptp(gain['uncorrected']) / 2:.1f})"


def correlation(x, y):
    """Spearman's ρ, with its p-value over all pairings."""
    found = scipy.stats.permutation_test(
        (x,), lambda x: scipy.stats.spearmanr(x, y).statistic, permutation_type="pairings"
    )
    return f"{found.statistic:+.2f} (p {found.pvalue:.2f})"


def main(sweep):
    report = vecgram.report(sweep, baseline="variant=none", metric=[*PARTS, *SCORES.values()])
    settings = sorted(report["settings"], key=lambda row: row["number"])
    scores = {(x["values"]["variant"], x["values"]["parser.model"]): x["scores"] for x in settings}
    names = list(dict.fromkeys(name for name, _ in scores))
    kinds = [name for name in names if name != "none"]
    own = {x: [scores[name, "span"][key]["mean"] for name in kinds] for x, key in SCORES.items()}
    columns = [(model, part) for model in MODELS for part in PARTS]
    rows = [[name, *(f1(scores[name, model][part]) for model, part in columns)] for name in names]
    show([["Vectors", *map(" ".join, columns)], *rows])
    both = [
        [sum(scores[name, model][part]["mean"] for part in PARTS) for name in kinds]
        for model in MODELS
    ]
    rows = [
        [name, *(f"{x:.3g}" for x in values), *(correlation(values, y) for y in both)]
        for name, values in own.items()
    ]
    show([["Score", *kinds, *(f"ρ with {model}" for model in MODELS)], *rows])


if __name__ == "__main__":
    main(sys.argv[1])
