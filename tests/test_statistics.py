"""A report's statistics, against SciPy and by simulation.

`python tests/test_statistics.py` prints the longer simulation that docs/reports.md quotes.
"""

import itertools

import numpy as np
import pytest
from scipy import stats

from vecgram.items import Items
from vecgram.studies import bootstrap, comparing
from vecgram.studies.comparing import Measure
from vecgram.vectors.statistics import resampled_counts, weighted_spearman

# The variance that each source adds to a setting's mean: seeds, items, and their interaction.
REGIMES = {
    "seeds only": (1, 0, 0),
    "items only": (0, 1, 0),
    "interaction only": (0, 0, 1),
    "mixed": (1 / 3, 1 / 3, 1 / 3),
    "mostly seeds": (0.8, 0.1, 0.1),
}
SHAPES = list(itertools.product((3, 5), (1, 7)))  # Seeds and comparisons.


def bare(values):
    return {seed: Measure(value) for seed, value in enumerate(values)}


def marked(marks, key="test", resamples=2000):
    """A setting's runs, each scored by the mean of its line of marks."""
    runs = (Items("ratio", np.array([x, np.ones(len(x))]), key) for x in marks)
    found = bootstrap.resample(enumerate(runs), resamples)
    return {seed: Measure(np.mean(x), found[seed]) for seed, x in enumerate(marks)}


def compare(own, baseline, comparisons=1):
    return comparing.difference(comparing.evidence(own, baseline), comparisons, "higher")


def simulate(regime, seeds, comparisons, reports, effect=0, items=100, resamples=200):
    """The share of reports with any verdict, when each setting is `effect` standard errors up."""
    rng, shape = np.random.default_rng(0), (reports, 1 + comparisons)
    by_seed, by_item, by_both = np.sqrt(np.array(REGIMES[regime]) * (seeds, items, seeds * items))
    marks = rng.normal(size=(reports, 1, 1, items)) * 20  # Some items are hard for all settings.
    marks = marks + by_seed * rng.normal(size=(*shape, seeds, 1))
    marks = marks + by_item * rng.normal(size=(*shape, 1, items))
    marks += by_both * rng.normal(size=marks.shape)
    marks[:, 1:] += effect * np.sqrt(2)
    runs, alarms = iter(marked(marks.reshape(-1, items), resamples=resamples).values()), 0
    for _ in range(reports):
        base, *others = ({seed: next(runs) for seed in range(seeds)} for _ in range(shape[1]))
        evidence = {"score": [comparing.evidence(x, base) for x in others]}
        found, _ = comparing.differences(evidence, {"score": "higher"}, "report")
        alarms += any(x["verdict"] in ("better", "worse") for x in found["score"])
    return alarms / reports


@pytest.mark.parametrize("regime", REGIMES)
def test_about_one_report_in_twenty_raises_a_false_alarm(regime):
    rates = [simulate(regime, n, k, 1000 if k == 1 else 300) for n, k in SHAPES]
    assert max(rates) < 0.08
    assert 0.03 < np.mean(rates) < 0.065


@pytest.mark.parametrize("regime", REGIMES)
def test_a_real_effect_is_found(regime):
    assert simulate(regime, 5, 1, 100, effect=4) > 0.75


@pytest.mark.parametrize("comparisons", [1, 7])
def test_without_items_it_is_students_t(comparisons):
    a, b = np.random.default_rng(0).normal([[3], [0]], size=(2, 4))
    own = comparing.estimate(comparing.evidence(bare(a)))
    assert own["interval"] == pytest.approx(stats.t.interval(0.95, 3, a.mean(), stats.sem(a)))
    found, expected = compare(bare(a), bare(b), comparisons), stats.ttest_rel(a, b)
    assert found["p"] == pytest.approx(comparisons * expected.pvalue)
    assert found["interval"] == pytest.approx(expected.confidence_interval(1 - 0.05 / comparisons))


def _ratio(a, b):
    return a.sum(-1) / b.sum(-1)


def _spearman(a, b):
    return stats.pearsonr(*(stats.rankdata(x, axis=-1) for x in (a, b)), axis=-1).statistic


@pytest.mark.parametrize("seeds", [1, 3])
@pytest.mark.parametrize(
    ("formula", "score"),
    [("ratio", _ratio), ("perplexity", lambda *x: np.exp(-_ratio(*x))), ("spearman", _spearman)],
)
def test_repeatable_runs_get_a_paired_bootstrap(formula, score, seeds):
    rng = np.random.default_rng(0)
    b = rng.integers(5, 30, 200).astype(float)
    shared = b * rng.uniform(0.2, 1, 200)
    first, second = shared + rng.normal(size=(2, 200))

    def runs(a):
        found = bootstrap.resample([(0, Items(formula, np.array([a, b]), "test"))], 3000)[0]
        return dict.fromkeys(range(seeds), Measure(score(a, b), found))

    def gain(first, second, b, axis):
        return score(first, b) - score(second, b)

    expected = stats.bootstrap((first, second, b), gain, paired=True, n_resamples=3000, rng=rng)
    low, high = expected.confidence_interval
    found = compare(runs(first), runs(second))
    assert found["interval"] == pytest.approx([low, high], abs=0.06 * (high - low))


def test_weighted_spearman_is_that_of_the_repeated_items():
    rng = np.random.default_rng(0)
    x, y = rng.integers(6, size=(2, 30))
    (counts,) = resampled_counts(30, 5, rng)
    assert counts.sum(0).tolist() == [30] * 5
    expected = [stats.spearmanr(x.repeat(c), y.repeat(c))[0] for c in counts.T.astype(int)]
    assert weighted_spearman(x, y)(counts) == pytest.approx(expected)


def test_pairs_that_a_run_skips_play_no_part():
    x, y = np.random.default_rng(0).normal(size=(2, 40))
    x[:10] = np.nan
    columns = [np.array([x, y]), np.array([x, np.where(np.isnan(x), 9, y)])]
    found = bootstrap.resample(enumerate(Items("spearman", c, "test") for c in columns), 100)
    assert found[0].counted == 30 and found[0].deviations.std() > 0.1
    assert found[0].deviations == pytest.approx(found[1].deviations)


def test_other_test_items_are_not_paired():
    rng = np.random.default_rng(0)
    marks = rng.normal(size=(1, 400))
    close = marks + 0.1 * rng.normal(size=400)
    paired, apart = (compare(marked(close, key), marked(marks)) for key in ("test", "other"))
    assert (paired["items"], apart["items"]) == ("paired", "unpaired")
    for found, test in ((paired, stats.ttest_rel), (apart, stats.ttest_ind)):
        expected = test(close[0], marks[0]).confidence_interval()
        assert np.ptp(found["interval"]) == pytest.approx(np.ptp(expected), rel=0.06)


def test_interval_and_p_value_agree():
    rng, verdicts = np.random.default_rng(0), set()
    noise = rng.normal(size=(3, 50)) + rng.normal(size=50)
    base = marked(np.zeros((3, 50)), resamples=100)
    for shift in np.linspace(-2, 2, 201):
        found = compare(marked(noise + shift, resamples=100), base, 7)
        low, high = found["interval"]
        assert found["verdict"] == ("better" if low > 0 else "worse" if high < 0 else "unclear")
        verdicts.add(found["verdict"])
    assert len(verdicts) == 3


@pytest.mark.parametrize(
    ("own", "baseline"),
    [
        (bare([0.7] * 3), bare([0.1] * 3)),
        (bare([0.7]), bare([0.1])),
        (bare(np.array([0.1, 0.7, 80.3]) + 0.1), bare([0.1, 0.7, 80.3])),  # Rounding alone varies.
        (marked([[0, 1, 1]] * 2), marked([[0, 1, 1]] * 2)),
    ],
)
def test_no_spread_is_not_certainty(own, baseline):
    found = compare(own, baseline)
    assert (found["interval"], found["p"], found["verdict"]) == (None, None, "untested")


def test_holding_few_runs_at_a_time_changes_nothing(monkeypatch):
    marks = np.random.default_rng(0).normal(size=(5, 30))
    together = marked(marks)
    monkeypatch.setattr(bootstrap, "HELD_BYTES", 900)
    for seed, run in marked(marks).items():
        assert run.resampled.deviations == pytest.approx(together[seed].resampled.deviations)


if __name__ == "__main__":
    for regime in REGIMES:
        rates = [simulate(regime, n, k, 4000) for n, k in SHAPES]
        rates += [simulate(regime, n, 1, 4000, effect=4) for n in (3, 5)]
        print(f"| {regime} |", " | ".join(f"{rate:.1%}" for rate in rates), "|", flush=True)
