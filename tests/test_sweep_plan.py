"""What a sweep plans, and what it refuses, before any run starts."""

import importlib
import os
import shutil

import numpy as np
import pytest
import scipy.stats
from conftest import CASES, EXAMPLES, ROOT, TINY, TWO_TOPICS
from vecgram.experiments.cli import COMMANDS
from vecgram.launch import commands, slots
from vecgram.launch.plan import plan
from vecgram.launch.settings import SweepSettings

import vecgram
from vecgram.flags import parse
from vecgram.parsing.networks.compositions import COMPOSITION
from vecgram.parsing.spans.encoders import ENCODER
from vecgram.settings import CODE, specs

CORPUS = f"--corpus={TWO_TOPICS}"
TREES = f"--train={CASES / 'trees' / 'traces.mrg'}"


@pytest.fixture
def planned(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def planned(*arguments):
        s = parse(SweepSettings, ["--workdir=sweep", "--seeds=1", *arguments])
        _, settings, jobs = plan(s, tmp_path / "sweep")
        return [x.values for x in settings], jobs

    return planned


def test_a_grid_is_every_combination_and_seeds_follow_the_base(planned):
    factors = ["--grid=window=2, 5", "--grid=model=skipgram", "--grid=--model=cbow", "--seeds=2"]
    values, jobs = planned("--command=word2vec", *factors, "--", CORPUS, "--window=9", "--seed=7")
    assert values == [{"window": w, "model": m} for w in "25" for m in ("skipgram", "cbow")]
    found = [(x.values["window"], x.values["model"], x.values["seed"]) for x in jobs]
    assert found == [(w, m, s) for w in (2, 5) for m in ("skipgram", "cbow") for s in (7, 8)]
    assert len({x.run.folder for x in jobs}) == 8


def test_an_ablation_changes_one_factor_of_the_base(planned):
    factors = ["--ablate=window=2,5", "--ablate=dynamic_window=false", "--ablate=max_words=9"]
    values, _ = planned("--command=word2vec", *factors, "--", CORPUS)
    base = {"window": "5", "dynamic_window": "true", "max_words": "default"}
    changes = [{}, {"window": "2"}, {"dynamic_window": "false"}, {"max_words": "9"}]
    assert values == [base | change for change in changes]


def test_a_random_search_fills_its_ranges_and_can_be_extended(planned):
    ranges = [
        "learning_rate=log:1e-4..1",
        "damping=1000..1001",
        "window=1..3",
        "model=cbow,skipgram",
    ]
    flags = ["--command=word2vec", *(f"--random={x}" for x in ranges)]
    values, jobs = planned(*flags, "--trials=150", "--", CORPUS)
    rates, dampings = (np.array([x.values[name] for x in jobs]) for name in list(values[0])[:2])
    assert scipy.stats.kstest(np.log10(rates), "uniform", (-4, 4)).pvalue > 0.01
    assert scipy.stats.kstest(dampings, "uniform", (1000, 1)).pvalue > 0.01
    assert {(x["window"], x["model"]) for x in values} == {
        (w, m) for w in "123" for m in ("cbow", "skipgram")
    }
    assert planned(*flags, "--trials=5", "--", CORPUS)[0] == values[:5]
    assert planned(*flags, "--trials=5", "--search_seed=1", "--", CORPUS)[0] != values[:5]


def test_a_flag_applies_to_the_commands_that_have_it(planned):
    factors = ["--grid=command=word2vec,svd", "--grid=model=skipgram,cbow"]
    values, jobs = planned(*factors, "--", CORPUS, "--epochs=2")
    assert [list(x.values()) for x in values] == [
        ["word2vec", "skipgram"],
        ["word2vec", "cbow"],
        ["svd"],
    ]
    assert [x.values.get("epochs") for x in jobs] == [2, 2, None]


def test_variants_recipes_and_objectives(planned):
    recipe = ROOT / "experiments" / "recipes" / "literal.flags"
    variants = ["--variant=a: --nodynamic_window --unknown='x y'", "--variant=b b: glove"]
    values, jobs = planned("--command=word2vec", *variants, "--", CORPUS)
    assert values == [{"variant": "a"}, {"variant": "b b"}] and jobs[1].run.command == "glove"
    assert jobs[0].values["dynamic_window"] is False and jobs[0].values["unknown"] == "x y"
    _, jobs = planned("--command=word2vec", f"--grid=flagfile=default,{recipe}", "--", CORPUS)
    assert [x.values.get("share_noise") for x in jobs] == [None, False]
    _, jobs = planned(
        "--command=word2vec", "--grid=damping=7", f"--grid=flagfile={recipe}", "--", CORPUS
    )
    assert jobs[0].values["damping"] == 7  # The recipe has 0.
    own = f"{EXAMPLES / 'margin_loss.py'}:margin"
    _, jobs = planned("--command=word2vec", f"--grid=objective=nce,{own}", "--", CORPUS)
    assert [x.values["objective"] for x in jobs] == ["nce", own]


def test_a_flagfile_holds_a_whole_study(planned, tmp_path):
    (tmp_path / "study").write_text(
        "\ufeff# x\r\n--command=svd\r\n\r\n--grid=dim=2,3\r\n--\r\n--window=4\r\n"
    )
    _, jobs = planned("--flagfile", "study", "--seeds=2", "--", CORPUS)
    assert [(x.values["dim"], x.values["window"]) for x in jobs] == [(2, 4), (2, 4), (3, 4), (3, 4)]


def test_stages_share_the_runs_before_them(planned):
    factors = ["--grid=command=none,svd", "--grid=parser.dim=4,8", "--grid=beam=1", "--seeds=2"]
    stages = ["--", CORPUS, "--", "parser", TREES, "--model=rnn", "--noprogress"]
    values, jobs = planned(*factors, *stages)
    assert len(values) == 4 and [x.run.command for x in jobs].count("svd") == 2 and len(jobs) == 10
    for job in (job for job in jobs if job.run.command == "parser"):
        assert job.values["beam"] == 1 and job.values["dim"] in (4, 8)
        if job.after:
            assert job.values["vectors"].endswith(job.after.folder)
            assert job.after.folder.endswith(f"seed-{job.values['seed']}")
    assert sum(bool(job.after) for job in jobs) == 4


def test_a_run_is_known_by_content_and_only_scoring_keeps_its_folder(planned, tmp_path):
    def identity(*flags):
        base = "--corpus=a.txt", "--objective=own.py:loss"
        (job,) = planned("--command=word2vec", "--", *base, *flags)[1]
        return job.run

    for name in ("a.txt", "b.txt"):
        shutil.copy(TWO_TOPICS, name)
    (tmp_path / "pairs.txt").write_text("sail boat 3\nsail wind 2\n")
    (tmp_path / "own.py").write_text("from own_helper import loss\n")
    (tmp_path / "own_helper.py").write_text("def loss(center): return center.sum()\n")
    first = identity()
    assert identity("--corpus=b.txt", "--dim=100", "--noprogress") == first
    scored = identity("--similarity=pairs.txt")
    assert scored.folder == first.folder and scored.key != first.key
    seen = {first.folder, identity("--dim=7").folder}
    for name in ("a.txt", "own.py", "own_helper.py"):
        with (tmp_path / name).open("a") as file:
            file.write("# more\n")
        seen.add(identity().folder)
    assert len(seen) == 5


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--grid=windw=2,5"], "no flag --windw.*window"),
        (["--grid=window=2,five"], "window=five"),
        (["--grid=window=2,0"], "at least 1"),
        (["--grid=window=2,"], "empty value"),
        (["--grid=window"], "NAME=A,B"),
        (["--grid=seed=1,2"], "--seeds"),
        (["--grid=window=2", "--ablate=window=3"], "two ways"),
        (["--grid=objective=negative,hierarchial"], "hierarchical"),
        (["--grid=objective=absent.py:loss"], "no such file"),
        ([f"--grid=objective={EXAMPLES}/margin_loss.py:margn"], "margin"),
        (["--grid=corpus=absent.txt"], "no such file"),
        (["--grid=corpus=/dev/null"], "not a plain file"),
        (["--grid=missing=skip,subwords"], "needs word2vec --subwords"),
        (["--command=topics", "--grid=plot=a.png,b.doc"], "must end in"),
        (["--grid=coordinator=127.0.0.1:1"], "--coordinator"),
        (["--", CORPUS, "--stop_after=1"], "--epochs"),
        (["--variant=a: --window=9", "--grid=window=2,5"], "two ways"),
        (["--variant=a: none --dim=9", "--", CORPUS, "--", "parser", TREES], "--dim"),
        (["--slurm", "--sbatch=gres=gpu:1"], "only with --gpus"),
        ([f"--grid=flagfile={TINY}"], "not UTF-8"),
        (["--grid=encoding=utf-9"], "encoding"),
        (["--grid=min_n=3,7"], "With min_n=7.*--max_n"),
        (["--grid=command=glove,evaluate"], "not a training command"),
        (["--grid=command=glov"], "glove"),
        (["--grid=command=none"], "no other"),
        (["--ablate=model=cbo"], "one of"),
        (["--random=window=0..5"], "at least 1"),
        (["--random=window=1.5..5"], "window=1.5..5"),
        (["--random=damping=log:0..5"], "0 < LOW"),
        (["--random=model=cbow,cbow,skipgram,wrong", "--trials=1"], "wrong"),
        (["--variant=--model=cbow"], "LABEL"),
        (["--variant=a: svd --negatives=3"], "no flag --negatives|Unknown flag --negatives"),
        (["--variant=a: --unknown='x"], "quotation"),
        ([CORPUS], "go after `--`"),
        (["--flagfile=absent"], "absent"),
        (["--trials=3"], "needs --random"),
        (["--random=damping=0..5", "--trials=20000", "--seeds=2"], "limit"),
        (["--gpus=64"], "JAX has"),
        (["--", CORPUS, "--dimm=3"], "Unknown flag --dimm"),
        (["--", CORPUS, "--similarity=absent"], "no such file"),
        (["--", CORPUS, f"--similarity={TWO_TOPICS}"], "two-topics.txt"),
        (["--", CORPUS, "--workdir=x"], "before the `--`"),
        (["--", CORPUS, "--", "parser", TREES, "--modl=rnn"], "--modl"),
        (["--", CORPUS, "--", "parser", TREES, "--model=pcfg"], "no effect"),
        (["--", CORPUS, "--", "svd"], "no --vectors"),
        (["--", CORPUS, "--", TREES], "command must follow"),
        (["--"], "--corpus is required"),
    ],
)
def test_faults_are_refused_before_anything_is_written(tmp_path, arguments, message):
    rest = [] if "--" in arguments else ["--", CORPUS]
    with pytest.raises(vecgram.VecgramError, match=message):
        given = ["--command=word2vec", f"--workdir={tmp_path}/sweep", *arguments, *rest]
        vecgram.sweep(**vars(parse(SweepSettings, given)))
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("command", "flag", "home"),
    [
        ("word2vec", "objective", "prediction.objectives"),
        ("glove", "objective", "embeddings.glove.objectives"),
        ("parser", "objective", "parsing.spans.objectives"),
    ],
)
def test_settings_list_the_built_in_functions(command, flag, home):
    built_in = importlib.import_module(f"vecgram.{home}").BUILT_IN
    assert set(specs(commands.settings_of(command))[flag].choices) == set(built_in)


@pytest.mark.parametrize("part", [COMPOSITION, ENCODER], ids=lambda part: part.flag)
def test_settings_list_the_built_in_modules(part):
    assert specs(commands.settings_of("parser"))[part.flag].choices == (part.built_in,)


def test_every_training_command_names_its_built_in_functions():
    found = []
    for command in COMMANDS:
        try:
            known = specs(commands.settings_of(command))
        except vecgram.VecgramError:
            continue
        found.append(command)
        assert all(spec.choices for spec in known.values() if spec.kind is CODE)
    assert {"word2vec", "glove", "svd", "topics", "parser"} <= set(found)


def test_cores_and_gpus_are_shared_out(monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(8)), raising=False)
    monkeypatch.setattr(slots, "_RUN_BYTES", 1)
    assert [x.cpus for x in slots.slots(3, 0, None, 9)] == [[0, 1, 2, 3], [4, 5, 6, 7]]
    assert [x.env["JAX_PLATFORMS"] for x in slots.slots(1, 0, None, 3)] == ["cpu"] * 3
    assert [x.cpus for x in slots.slots(8, 0, 2, 9)] == [[], []]
    monkeypatch.setattr(slots, "visible_gpus", lambda: list("abcd"))
    assert slots.default_cores(2, slurm=False) == 4
    assert [x.env["CUDA_VISIBLE_DEVICES"] for x in slots.slots(4, 2, None, 9)] == ["a,b", "c,d"]
    crowded = slots.slots(1, 2, 3, 9)
    assert [x.env["CUDA_VISIBLE_DEVICES"] for x in crowded] == ["a,b", "c,d", "a,b"]
    assert crowded[0].env["XLA_PYTHON_CLIENT_PREALLOCATE"] == "false"
