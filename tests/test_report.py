"""`vecgram report`: what it finds in a sweep's folder, and each format that it writes."""

import base64
import csv
import html
import itertools
import json
import os
import re
import shutil
from xml.etree import ElementTree

import numpy as np
import pytest
from conftest import TWO_TOPICS, run
from markdown_it import MarkdownIt
from scipy import stats
from selenium import webdriver
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys

import vecgram
from vecgram import VecgramError, items
from vecgram.reports.tables import printable, width
from vecgram.studies import analysis, as_text, charts, record
from vecgram.studies.command import ReportSettings

NAMES = ["<script>alert(1)</script>", "=1+1", "$x^$", "_a_b%", "a|b\\c", "\"q\" 'r' *s*"]
NAMES += ["two\nlines", "词向量", "-0.5", "\x1b[2J\udcff"]
WORST, FAILED, MISSING = 1, 2, 3  # Settings of the `odd` sweep.


def write_run(folder, results):
    """`results` is None for a run still to do, and its error for one that failed."""
    if results is None:
        return
    folder.mkdir(parents=True, exist_ok=True)
    error = results if isinstance(results, str) else None
    peak = 0 if error else results.get("peak", 10**8)
    record.write_attempt(folder, record.Attempt("key", error, 7.0, peak))
    if not error:
        items.save(folder, results)
        last = items.plain(results)
        (folder / "results.json").write_text(json.dumps(last))
        first = {name: x / 2 for name, x in last.items() if isinstance(x, float)}
        rows = [first | {"epoch": 1}, last | {"epoch": 2}]
        (folder / "metrics.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))


def sweep(folder, settings, results, seeds=3):
    """`results(index, seed)` gives a run's, or a list of its stages' (command, results)."""
    planned = []
    for i, values in enumerate(settings):
        planned.append(record.Setting(values, {seed: [] for seed in range(seeds)}))
        for seed, runs in planned[-1].runs.items():
            stages = results(i, seed)
            for command, x in stages if isinstance(stages, list) else [("parser", stages)]:
                runs.append(record.Run(f"{i}/{seed}/{command}", command, "key"))
                write_run(folder / runs[-1].folder, x)
    factors = list(dict.fromkeys(name for values in settings for name in values))
    record.write_sweep(folder, record.Sweep(factors, planned, 1, 0))
    return folder


def grid(**factors):
    return [dict(zip(factors, x, strict=True)) for x in itertools.product(*factors.values())]


def f1(i, seed):
    """Later settings are better on development data, and worse on the test."""
    noise = np.random.default_rng([i, seed]).normal(0, 0.1, 2).tolist()
    return {"dev_f1": 9 * i + noise[0], "test_f1": 90 - 9 * i + noise[1], "loss": 2.0}


def analyse(folder, **flags):
    return analysis.analyse(ReportSettings(folder, **flags))


def by_number(report, field):
    return [row[field] for row in sorted(report["settings"], key=lambda row: row["number"])]


def test_figures_are_scipys_over_the_seeds_that_both_have(tmp_path):
    sweep(tmp_path, grid(dim="12"), lambda i, seed: None if (i, seed) == (0, 1) else f1(i, seed), 4)
    report = analyse(tmp_path)
    found = report["settings"][0]["scores"]["test_f1"]
    base, own = (np.array([f1(i, seed)["test_f1"] for seed in range(4)]) for i in range(2))
    assert found["interval"] == pytest.approx(stats.ttest_1samp(own, 0).confidence_interval())
    expected, difference = stats.ttest_rel(own[[0, 2, 3]], base[[0, 2, 3]]), found["difference"]
    assert (difference["seeds"], difference["verdict"]) == ([0, 2, 3], "worse")
    assert difference["p"] == pytest.approx(2 * expected.pvalue)  # There are two scores.
    assert difference["interval"] == pytest.approx(expected.confidence_interval(0.975))
    assert difference["uncorrected"] == pytest.approx(expected.confidence_interval())
    assert "the 2 comparisons in this report" in " ".join(report["notes"])
    alone = analyse(tmp_path, family="score")["settings"][0]["scores"]["test_f1"]
    assert alone["difference"]["p"] == pytest.approx(expected.pvalue)


def test_real_runs_without_randomness_still_get_intervals(tmp_path):
    words = sorted(set(TWO_TOPICS.read_text().split()))
    pairs = [(a, b, i % 7) for i, (a, b) in enumerate(itertools.combinations(words, 2))]
    sweep(tmp_path, grid(window="13"), lambda i, seed: [("svd", None)], seeds=1)
    for i, window in enumerate((1, 3)):
        folder = tmp_path / f"{i}/0/svd"
        vecgram.svd(TWO_TOPICS, workdir=folder, dim=4, window=window, similarity={"own": pairs})
        record.write_attempt(folder, record.Attempt("key", None, 1.0, 1))
    report = analyse(tmp_path)
    expected = vecgram.evaluate(folder, similarity={"own": pairs})["similarity"]["own"]
    assert report["scores"] == {"own_spearman": "higher"}
    found = report["settings"][1]["scores"]["own_spearman"]
    assert found["mean"] == pytest.approx(expected["spearman"])
    assert found["interval"] == pytest.approx(expected["interval"], abs=0.03)
    assert found["difference"]["items"] == "paired"
    assert "variance between seeds is not covered" in " ".join(report["notes"])


RAGGED = [*grid(model=["sg"], window="25", epochs="19"), *grid(model=["svd"], window="25")]


@pytest.mark.parametrize(
    ("baseline", "expected"),
    [
        ((), [1, 1, 1, 1, 1, 1]),
        (["model=svd", "window=5"], [6, 6, 6, 6, 6, 6]),
        ("window=2.0", [1, 2, 1, 2, 5, 5]),
        ("model=svd", [5, 5, 6, 6, 5, 6]),
        ("model=sg", [1, 2, 3, 4, 1, 3]),
        ("epochs=9", [2, 2, 4, 4, None, None]),
    ],
)
def test_baselines(tmp_path, baseline, expected):
    report = analyse(sweep(tmp_path, RAGGED, f1, seeds=1), baseline=baseline)
    assert by_number(report, "baseline") == expected
    assert ("in all else" in report["notes"][0]) == (len(set(expected)) > 1)
    for i, (scores, base) in enumerate(zip(by_number(report, "scores"), expected, strict=True)):
        found = scores["dev_f1"]["difference"]
        assert (found and round(found["mean"] / 9)) == ((base and i + 1 - base) or None)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ({"baseline": "windw=2"}, "varies model, window, epochs. Did you mean window"),
        ({"baseline": "window=3"}, "never '3'; it is '2', '5'"),
        ({"baseline": "window"}, "FACTOR=VALUE"),
        ({"baseline": "window=2,epochs=1"}, "Repeat the flag"),
        ({"baseline": ["window=2", "window=5"]}, "two values"),
        ({"baseline": ["model=svd", "epochs=1"]}, "no setting has model=svd, epochs=1"),
        ({"metric": "dev_f"}, "Did you mean dev_f1"),
        ({"metric": 3}, "must name scores"),
        ({"rank_by": "speed"}, "They have dev_f1, test_f1, loss"),
        ({"rank_by": "test_f1"}, "is a test score"),
        ({"plot": "plot.txt"}, "must end in .png"),
        ({"sweep": "nowhere"}, "not the folder of a sweep"),
    ],
)
def test_bad_flags_are_refused_before_anything_is_written(tmp_path, flags, message):
    with pytest.raises(VecgramError, match=message):
        vecgram.report(**{"sweep": sweep(tmp_path, RAGGED, f1, seeds=1)} | flags)
    assert not list(tmp_path.glob("report.*"))


@pytest.mark.parametrize(
    ("names", "flags", "shown", "ranks"),
    [
        ("loss test_f1 dev_f1 test_recall", {}, "dev_f1 test_f1", [2, 1]),
        ("test_perplexity dev_perplexity", {}, "dev_perplexity test_perplexity", [1, 2]),
        ("dev_f1 test_f1 tokens", {"metric": "tokens"}, "dev_f1 tokens", [2, 1]),
        ("test_accuracy loss", {}, "test_accuracy", [None, None]),
        ("loss npmi diversity", {"rank_by": "npmi"}, "npmi diversity", [2, 1]),
        ("loss tokens", {}, "loss", [None, None]),
        ("men-dev_spearman", {"metric": "men-dev_spearman"}, "men-dev_spearman", [2, 1]),
        ("tokens", {}, "", [None, None]),
    ],
)
def test_scores_are_discovered_and_only_development_data_ranks(
    tmp_path, names, flags, shown, ranks
):
    sweep(tmp_path, grid(dim="12"), lambda i, seed: dict.fromkeys(names.split(), i + 1.0), seeds=1)
    report = analyse(tmp_path, **flags)
    assert (list(report["scores"]), by_number(report, "rank")) == (shown.split(), ranks)
    text = as_text.terminal(report)
    assert ("--rank_by=SCORE" in text) == (ranks[0] is None)
    assert ("do not compare" in text) == (shown == "loss")
    assert not re.search(r"\d ±", text)  # One seed and no items: there is no interval to give.


def test_stages_are_joined(tmp_path):
    vectors = "word2vec", {"loss": 5.0, "npmi": 0.5, "train_seconds": 10, "peak": 900}
    stages = [
        [("parser", {"loss": 1.0, "train_seconds": 1, "peak": 200})],
        [vectors, ("parser", {"loss": 2.0, "train_seconds": 1, "peak": 200})],
        [vectors, ("parser", {"peak": 1000})],
        [("word2vec", "It diverged."), ("parser", "Its input failed.")],
    ]
    sweep(tmp_path, grid(variant="abcd"), lambda i, seed: stages[i], seeds=1)
    report = analyse(tmp_path, metric=["loss", "word2vec_loss", "npmi"])
    assert [{k: x["mean"] for k, x in row.items()} for row in by_number(report, "scores")] == [
        {"loss": 1},
        {"loss": 2, "word2vec_loss": 5, "npmi": 0.5},
        {"word2vec_loss": 5, "npmi": 0.5},
        {},
    ]
    assert by_number(report, "seconds") == [1, 11, 17, None]
    assert by_number(report, "peak_bytes") == [200, 900, 1000, None]
    assert [x["cause"] for x in report["problems"]] == ["It diverged."]


@pytest.mark.parametrize("name", ["results.json", "metrics.jsonl", "items.npz", "attempt.json"])
def test_a_damaged_run_is_listed_and_hides_no_other(tmp_path, name):
    (sweep(tmp_path, grid(dim="12"), f1) / "1/2/parser" / name).write_text("[1]")
    report = analyse(tmp_path)
    assert (by_number(report, "finished"), by_number(report, "rank")) == ([3, 2], [1, None])
    assert [(x["state"], name in x["cause"]) for x in report["problems"]] == [("damaged", True)]


def test_an_undefined_score_is_not_averaged_away(tmp_path):
    sweep(
        tmp_path, grid(dim="12"), lambda i, s: f1(i, s) | ({"dev_f1": None} if i == s == 1 else {})
    )
    report = analyse(tmp_path)
    assert (by_number(report, "finished"), by_number(report, "rank")) == ([3, 3], [1, None])
    assert re.search(r"\| 3 of 3 \| [\d.]+ ± [\d.]+ \(!\) 2 of 3 \|", as_text.markdown(report))


def test_a_sweep_with_nothing_finished(tmp_path):
    sweep(tmp_path, [{}], lambda i, seed: "Out of memory." if seed else None)
    vecgram.report(tmp_path, metric="dev_f1", plot=tmp_path / "plot.pdf")
    for suffix in ("html", "csv", "md", "tex"):
        assert "Out of memory." in (tmp_path / f"report.{suffix}").read_text()
    assert (tmp_path / "plot.pdf").read_bytes().startswith(b"%PDF")


def svg_texts(picture):
    return ["".join(x.itertext()) for x in ElementTree.fromstring(picture).findall(".//{*}text")]


def test_a_large_search_plots_its_leaders_and_lists_all(tmp_path):
    settings = [{f"factor_{k}": f"{i / 7:.6f}" for k in range(4)} for i in range(100)]
    report = analyse(sweep(tmp_path, settings, lambda i, seed: {"dev_f1": i + 1.0}, seeds=1))
    texts = svg_texts(charts.svg(charts.summary, report))
    numbers = {int(x) for x in re.findall(r"#(\d+)", " ".join(texts))}
    assert numbers == {1, *range(72, 101)} and any("30 of 100 settings" in x for x in texts)
    lines = as_text.terminal(report).splitlines()
    assert max(map(width, lines)) <= 100 and sum(x.startswith("#") for x in lines) == 200


def test_curves_fall_back_on_the_loss(tmp_path):
    report = analyse(sweep(tmp_path, [{}], lambda i, seed: {"test_f1": 80, "loss": 3.0}, seeds=1))
    assert report["settings"][0]["scores"]["test_f1"]["curves"] == [[(2, 80)]]
    (axes,) = charts.curves(report).axes
    assert (axes.get_title(), axes.lines[0].get_xydata().tolist()) == ("loss ↓", [[1, 1.5], [2, 3]])


@pytest.fixture(scope="module")
def odd(tmp_path_factory):
    """The folder and the output of a report, by the command, on a sweep with awkward names."""

    def results(i, seed):
        if i + 1 == MISSING or (i + 1, seed) == (FAILED, 0):
            return "<b>=$Diverged_$</b>" if i + 1 == FAILED else None
        return {"dev_f1": f1(i, seed)["dev_f1"] - 20, "=<i>$^$": 1.0 + seed}

    folder = sweep(tmp_path_factory.mktemp("odd"), grid(score=NAMES), results)
    flags = [f"--baseline=score={NAMES[0]}", "--metric==<i>$^$", f"--plot={folder}/plot.png"]
    return folder, run("report", f"--sweep={folder}", *flags)


def test_terminal(odd):
    folder, output = odd
    assert all(printable(name) in output for name in NAMES) and "\x1b" not in output
    assert "26 of 30 runs finished" in output and "ranked by dev_f1" in output
    assert re.search(r"#2 +=1\+1 +– +\(!\) 2 of 3", output)
    assert "seed 0: failed in 1/0/parser. <b>=$Diverged_$</b>" in output
    assert "seeds 0, 1, 2: missing" in output
    # Eight settings differ from the baseline in dev_f1; the other score never does.
    assert f"must exceed {stats.t.isf(0.025 / 8, 2):.1f} standard" in " ".join(output.split())
    assert (folder / "plot.png").read_bytes().startswith(b"\x89PNG")


def test_csv(odd):
    with (odd[0] / "report.csv").open(newline="", encoding="utf-8") as file:
        lines = list(csv.DictReader(file))
    assert {x["score"] for x in lines} == {"dev_f1", "'=<i>$^$"}
    rows = {int(x["setting"]): x for x in lines if x["score"] == "dev_f1"}
    names = [rows[i + 1]["factor_score"] for i in range(len(NAMES))]
    assert names == [NAMES[0], "'=1+1", *NAMES[2:-1], r"\x1b[2J\udcff"]
    assert float(rows[WORST]["mean"]) == pytest.approx(-20, abs=0.2)
    low, high = (float(rows[10][f"difference_{end}"]) for end in ("low", "high"))
    assert 70 < low < 81 < high and rows[10]["verdict"] == "better"
    assert (rows[FAILED]["seeds"], rows[FAILED]["rank"], rows[MISSING]["mean"]) == ("2", "", "")
    assert "Diverged" in rows[FAILED]["problems"]


def test_markdown(odd):
    text = (odd[0] / "report.md").read_text()
    page = MarkdownIt().enable("table").render(text)
    cells = {html.unescape(x) for x in re.findall("<td>([^<]*)</td>", page)}
    assert cells >= set(map(printable, NAMES))
    assert not re.search("<(script|b|i|em)>", page) and not re.search(r"(?<!\\)\$", text)


def test_latex(odd):
    preamble, body = (odd[0] / "report.tex").read_text().split(r"\begin{document}")
    for cell in (
        r"\$x\textasciicircum{}\$",
        r"\_a\_b\%",
        r"a\textbar{}b\textbackslash{}c",
        "词向量",
    ):
        assert f" & {cell} & " in body
    assert r"\standin{词}{8BCD}" in preamble and " & $-$20.0" in body
    assert not re.search(r"(?<!\\)[_%#^<>|$]", re.sub(r"\$(\\pm|[-+])\$", "", body))


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    chromium, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not (chromium and driver):
        assert not os.environ.get("CI"), "CI must have chromium and chromedriver"
        pytest.skip("needs chromium and chromedriver on PATH")
    options = webdriver.ChromeOptions()
    options.binary_location = chromium
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    flags = ["headless", "disable-gpu", "disable-quic", "no-first-run", "disable-sync"]
    flags += ["disable-background-networking", "disable-component-update"]
    flags += [f"user-data-dir={tmp_path_factory.mktemp('profile')}"]
    for flag in flags + ["no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0):
        options.add_argument(f"--{flag}")
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as opened:
        yield opened


@pytest.fixture
def page(browser, odd, tmp_path):
    """Opened from a folder that holds nothing else."""
    browser.get(shutil.copy(odd[0] / "report.html", tmp_path / "report.html").as_uri())
    return browser


def column(page, index):
    cells = "[...document.querySelector('tbody').rows].map(row => row.cells[arguments[0]])"
    return page.execute_script(f"return {cells}.map(cell => cell.textContent)", index)


def test_the_page_shows_names_as_text_and_loads_nothing(page):
    assert sorted(column(page, 1)) == sorted(map(printable, NAMES))
    assert [x.tag_name for x in page.find_elements(By.CSS_SELECTOR, "script, b, i")] == ["script"]
    assert "<b>=$Diverged_$</b>" in page.find_element(By.TAG_NAME, "ul").text
    assert page.get_log("browser") == []  # The policy would report whatever it had to stop.
    marked = page.find_element(By.CSS_SELECTOR, "td.incomplete")
    assert marked.value_of_css_property("background-color") == "rgba(255, 244, 214, 1)"
    pictures = page.find_elements(By.TAG_NAME, "img")
    assert [x.get_property("naturalWidth") > 500 for x in pictures] == [True] * 3
    for picture in pictures:
        texts = " ".join(svg_texts(base64.b64decode(picture.get_attribute("src").split(",")[1])))
        assert all(printable(name) in texts for name in [*NAMES, "=<i>$^$"])


def test_the_page_runs_no_other_script(page):
    add = "const s = document.createElement('script'); s.text = 'window.ran = 1'; "
    assert page.execute_script(add + "document.body.append(s); return window.ran") is None
    assert "Content Security Policy" in page.get_log("browser")[0]["message"]


def test_the_table_sorts_by_keyboard_and_by_mouse(page):
    webdriver.ActionChains(page).send_keys(Keys.TAB * 5, Keys.ENTER).perform()
    heading = page.find_element(By.CSS_SELECTOR, "th[aria-sort=ascending]")
    assert "dev_f1 (ranks)" in heading.get_property("textContent")
    rising = [f"#{i}" for i in range(1, 11) if i != MISSING]
    assert column(page, 0) == [*rising, f"#{MISSING}"]
    webdriver.ActionChains(page).send_keys(Keys.SPACE).perform()
    assert column(page, 0) == [*rising[::-1], f"#{MISSING}"]
    page.find_element(By.TAG_NAME, "button").click()
    assert column(page, 0) == [f"#{i}" for i in range(1, 11)]
    assert heading.get_attribute("aria-sort") is None
