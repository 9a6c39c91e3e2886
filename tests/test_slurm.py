"""Sweeps through a real Slurm."""

import json
import os
import shutil
import signal

import pytest
import slurm_node
from conftest import TWO_TOPICS, run, start
from slurm_node import ask, wait_for

import vecgram

pytestmark = pytest.mark.xdist_group("slurm")


@pytest.fixture(scope="module")
def cluster():
    if os.geteuid() or not all(map(shutil.which, slurm_node.PROGRAMS)):
        assert not os.environ.get("CI"), "CI must have Slurm"
        pytest.skip("needs root, and Debian's slurmctld, slurmd, slurm-client and munge")
    with slurm_node.cluster() as folder:
        yield folder


def test_values_arrive_as_typed_and_stages_wait_for_their_input(cluster, tmp_path):
    nasty = 'it\'s "$(touch x)" `touch x`; %j \\ #'
    corpus, folder = tmp_path / f"{nasty}.txt", tmp_path / nasty
    shutil.copy(TWO_TOPICS, corpus)
    (tmp_path / "empty.txt").write_text("\n")
    flags = ["--command=svd", f"--grid=corpus={corpus},empty.txt", "--seeds=1", "--slurm"]
    flags += [f"--workdir={folder}", "--sbatch=comment=a b", "--", "--dim=4", f"--unknown={nasty}"]
    flags += ["--", "word2vec", f"--corpus={corpus}", "--dim=4", "--epochs=1"]
    output = run("sweep", *flags, status=1, cwd=tmp_path)
    assert "2 of 4 runs are done" in output and "is empty" in output and "did not finish" in output
    (first,) = folder.glob("runs/svd*/*/vectors.bin")
    assert json.loads(first.with_name("run.json").read_text())["settings"]["unknown"] == nasty
    (second,) = folder.glob("runs/word2vec*/*/results.json")
    assert json.loads(second.read_text())["started_words"] > 0
    assert not (tmp_path / "x").exists() and not list(folder.rglob("*.pkl"))


def test_a_job_saves_and_queues_again_when_preempted_or_out_of_time(cluster, tmp_path):
    flags = ["--command=word2vec", "--seeds=1", "--cores=2", "--slurm", f"--workdir={tmp_path}"]
    flags += ["--sbatch=partition=patient", "--", f"--corpus={TWO_TOPICS}", "--epochs=1000000"]

    def log():
        return "".join(path.read_text() for path in tmp_path.glob("runs/*/*/log.txt"))

    def training_after(resumes):
        return log().count("Resuming") == resumes and "epoch" in log().split("Resuming")[-1]

    sweep = start("sweep", *flags)
    wait_for(lambda: training_after(0))
    sweep.send_signal(signal.SIGINT)
    assert "The jobs go on" in sweep.communicate(timeout=60)[1]
    sweep, job = start("sweep", *flags), ask("squeue", "--noheader", "--format=%i")

    ask("sbatch", "--partition=urgent", "--output=/dev/null", "--wrap=true")
    wait_for(lambda: training_after(1))
    ask("scancel", "--signal=USR2", job)  # The warning that time is up.
    wait_for(lambda: training_after(2))
    assert log().count("Stopped, and saved") == 2
    assert ask("squeue", "--noheader", "--name=vecgram", "--format=%i") == job  # And no second.

    ask("scancel", job)
    assert f"job {job} ended early" in sweep.communicate(timeout=120)[0] and sweep.returncode == 1


@pytest.mark.parametrize(
    ("option", "message"),
    [("partition=nowhere", "invalid partition"), ("time=5", "--minutes"), ("a\nb", "NAME=VALUE")],
)
def test_bad_options_are_refused(cluster, tmp_path, option, message):
    with pytest.raises(vecgram.VecgramError, match=message):
        vecgram.sweep(
            tmp_path, command="svd", flags={"corpus": TWO_TOPICS}, slurm=True, sbatch=option
        )
    assert not ask("squeue", "--noheader")
