"""`vecgram tpu`, against a gcloud whose two workers are folders on this machine."""

import json
import os
import shlex
import shutil
import socket
import sys

import pytest
from conftest import ROOT, TWO_TOPICS, run
from vecgram.launch import tpu

from vecgram import VecgramError, flags

GCLOUD = f"""#!{sys.executable}
import json, os, pathlib, shutil, subprocess, sys
root = pathlib.Path(__file__).parents[1]
with (root / "calls").open("a") as log:
    print(json.dumps(["gcloud", *sys.argv[1:]]), file=log)
verb, *rest = sys.argv[4:]
options = dict(x[2:].split("=", 1) for x in rest if x.startswith("--"))
if verb == "describe":
    if rest[0] != "pod":
        sys.exit("ERROR: NOT_FOUND")
    print(json.dumps({{"networkEndpoints": [{{"ipAddress": "127.0.0.1"}}] * 2}}))
    sys.exit()
for worker in "01" if options["worker"] == "all" else options["worker"]:
    (home := root / worker).mkdir(exist_ok=True)
    if verb == "scp":
        shutil.copy(*(x.replace("pod:", f"{{home}}/") for x in rest[:2]))
    elif status := subprocess.call(["sh", "-c", options["command"]], cwd=home):
        sys.exit(status)
"""
# They stand for pip and uv, which would download; and for a vecgram that finds a TPU.
PYTHON3 = '#!/bin/sh\nmkdir -p tools/bin && cp "$(dirname "$0")/uv" tools/bin'
UV = """#!/bin/sh
for last; do :; done
[ "$1" = venv ] || { [ "$last" = './package[tpu]' ] && [ -f package/pyproject.toml ]; } || exit 1
mkdir -p venv/bin && cp "$(command -v fake-vecgram)" venv/bin/vecgram
"""
VECGRAM = f"""#!/bin/sh
export JAX_PLATFORMS=cpu PYTHONPATH=../package/research
exec {sys.executable} -m vecgram.experiments.cli "$@"
"""
ODD = """it's  a "b" $(touch x) `y`; \\n &é"""
VM = ["--name=pod", "--zone=here"]
TOPICS = ["--", "topics", f"--corpus={ODD}.txt", f"--workdir=runs/{ODD}", "--epochs=2"]


@pytest.fixture(autouse=True)
def calls(tmp_path, monkeypatch):
    """A function that gives gcloud's calls so far."""
    programs = {"gcloud": GCLOUD, "python3": PYTHON3, "uv": UV, "fake-vecgram": VECGRAM}
    for folder in ("bin", "here"):
        (tmp_path / folder).mkdir()
    for name, text in programs.items():
        (tmp_path / "bin" / name).write_text(text)
        (tmp_path / "bin" / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.chdir(tmp_path / "here")
    shutil.copy(TWO_TOPICS, f"{ODD}.txt")
    (log := tmp_path / "calls").touch()
    return lambda: list(map(json.loads, log.read_text().splitlines()))


def launch(*arguments):
    tpu.launch(flags.parse(tpu.TpuSettings, [f"--package={ROOT}", *arguments]))


def test_a_run_on_two_workers_comes_back_as_the_dry_run_says(tmp_path, calls, capsys):
    with socket.create_server(("127.0.0.1", 0)) as free:
        given = [*VM, f"--port={free.getsockname()[1]}", *TOPICS, "--topics=2"]
    launch("--dry_run", *given)
    assert [call[4] for call in calls()] == ["describe"] and not (tmp_path / "here/runs").exists()
    lines = (shlex.split(line, comments=True) for line in capsys.readouterr().out.splitlines())
    planned = [line for line in lines if line]

    run("tpu", f"--package={ROOT}", *given)
    folder = tmp_path / "here" / "runs" / ODD
    assert "in 2 processes" in json.loads((folder / "results.json").read_text())["devices"]
    assert f"/0/vecgram-tpu/work/{ODD}.txt\n" in (folder / "run.flags").read_text()
    assert (folder / "topics.tsv").exists() and not list(tmp_path.rglob("x"))

    def less_scratch(commands):
        return sorted([word for word in x if not word.startswith("/")] for x in commands)

    assert less_scratch(calls()[2:]) == less_scratch(planned)


def test_a_different_run_here_is_not_overwritten(tmp_path):
    for name in ("ours", "theirs"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "run.json").write_text(name)
    archive = shutil.make_archive(tmp_path / "returned", "tar", tmp_path / "theirs")
    with pytest.raises(VecgramError, match="holds a different run"):
        tpu._unpack(archive, tmp_path / "ours")
    assert (tmp_path / "ours" / "run.json").read_text() == "ours"


def test_a_failed_stage_is_the_last(tmp_path, calls):
    (tmp_path / "bin" / "uv").write_text("#!/bin/sh\nexit 3")
    with pytest.raises(VecgramError, match="Installing failed"):
        launch(*VM, *TOPICS)
    assert [call[4] for call in calls()] == ["describe", "scp", "ssh"]


def test_what_the_flags_name_is_sent(tmp_path, capsys):
    for name in ("a.txt", "b.txt", "loss.py", "helper.py", "unnamed.py", "vecgram-1-py3.whl"):
        (tmp_path / "here" / name).touch()
    (tmp_path / "here" / "f").write_text("--corpus=?.txt\n--objective=loss.py:f\n--workdir=w")
    given = ["--send=helper.py", "--package=vecgram-1-py3.whl", "--dry_run"]
    launch(*VM, *given, "--", "glove", "--flagfile=f", f"--similarity={TWO_TOPICS}")
    first, *rest = capsys.readouterr().out.splitlines()
    work = {f"work/{name}" for name in ("a.txt", "b.txt", "loss.py", "helper.py")}
    assert set(first.split()[2:]) == {"package/vecgram-1-py3.whl", *work}
    assert sum("--objective=loss.py:f" in line for line in rest) == 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "End with the command"),
        (["--", "query"], "not a training command"),
        ([*TOPICS, "--topcs=2"], "Did you mean topics"),
        ([*TOPICS, "--topics=0"], "at least 1"),
        ([*TOPICS, "--process=0"], "Leave out --process"),
        ([*TOPICS, "--workdir=../w"], "--workdir below this folder"),
        (["--", "parser", "--train=x", "--workdir=w", "--model=pcfg"], "no effect on --model=pcfg"),
        (["--", "svd", "--corpus=x", "--workdir=w"], "cannot use a TPU of 2 workers"),
        (["--send=missing", *TOPICS], "--send=missing"),
        (["--package=.", *TOPICS], "a wheel or a checkout"),
        (["--name=a:b", *TOPICS], "not the name"),
        (["--name=other", *TOPICS], "no workers of other. ERROR: NOT_FOUND"),
    ],
)
def test_bad_flags_are_refused_before_anything_runs(calls, arguments, message):
    with pytest.raises(VecgramError, match=message):
        launch(*VM, *arguments)
    assert {call[4] for call in calls()} <= {"describe"}
