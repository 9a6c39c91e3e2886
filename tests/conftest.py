import contextlib
import os
import pathlib
import resource
import signal
import subprocess
import sys

import pytest

from vecgram.training import compiler

ROOT = pathlib.Path(__file__).parents[1]
CASES = ROOT / "tests" / "cases"
TWO_TOPICS = CASES / "corpus" / "two-topics.txt"
TINY = CASES / "corpus" / "tiny-vocabulary.txt.gz"
EXAMPLES = ROOT / "examples"

compiler.use_all_cores()  # Before any test starts JAX.
# A shell's background job ignores Ctrl-C, and so would the commands that tests send it to.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True)
def cache(tmp_path_factory, monkeypatch):
    """An empty cache folder for each test, and no way to reach a real download."""
    folder = tmp_path_factory.mktemp("cache")
    monkeypatch.setenv("XDG_CACHE_HOME", str(folder))
    monkeypatch.setenv("VECGRAM_MIRROR", "unreachable://")
    return folder / "vecgram"


@pytest.fixture
def shared():
    folder = ROOT.parent / "shared" / "data"
    if not folder.is_dir():
        assert not os.environ.get("CI"), "CI must have ../shared/data"
        pytest.skip("needs the data sets in ../shared/data")
    return folder


@contextlib.contextmanager
def file_size_limit(size):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def assert_topics_apart(vectors):
    """For vectors trained on TWO_TOPICS."""
    sailing = set(" ".join(TWO_TOPICS.read_text().splitlines()[::2]).split())
    for word in vectors.words:
        assert (vectors.nearest(word)[0][0] in sailing) == (word in sailing)


def start(command, *flags, **options):
    arguments = [sys.executable, "-m", "vecgram.experiments.cli", command, *map(str, flags)]
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    return subprocess.Popen(arguments, text=True, **pipes, **options)


def run(command, *flags, status=0, stdin="", **options):
    """Runs a command as a user would, and returns all that it printed."""
    process = start(command, *flags, **options)
    output = "".join(process.communicate(stdin, timeout=300))
    assert process.returncode == status, output
    assert "Traceback" not in output
    return output
