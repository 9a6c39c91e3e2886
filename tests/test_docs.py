"""The docs' Python examples run, and their tables of flags are complete."""

import re
import shlex
import shutil

import pytest
from conftest import ROOT, TWO_TOPICS
from vecgram.launch.settings import SweepSettings
from vecgram.launch.tpu import TpuSettings

from vecgram.classification.classify_command import ClassifySettings
from vecgram.classification.settings import ClassifierSettings
from vecgram.data.cooccurrence import CooccurSettings
from vecgram.data.phrases import PhraseSettings
from vecgram.embeddings.glove.settings import GloveSettings
from vecgram.embeddings.senna.settings import SennaSettings
from vecgram.embeddings.settings import Word2VecSettings
from vecgram.embeddings.svd import SvdSettings
from vecgram.flags import parse
from vecgram.language_models.settings import LmSettings, SampleSettings, ScoreSettings
from vecgram.parsing.nearest_phrases import NearestSettings
from vecgram.parsing.parse_command import ParseSettings
from vecgram.parsing.scores.evalb import EvalbSettings
from vecgram.parsing.settings import ParserSettings
from vecgram.parsing.treebanks.draw_command import DrawSettings
from vecgram.reports.word_map import PlotSettings
from vecgram.settings import specs
from vecgram.studies.command import ReportSettings
from vecgram.tagging.settings import TaggerSettings, TagSettings
from vecgram.topic_models.mixing import MixtureSettings
from vecgram.topic_models.settings import TopicSettings
from vecgram.vectors.conversion import ConvertSettings
from vecgram.vectors.evaluation import EvaluateSettings
from vecgram.vectors.queries import QuerySettings

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
SETTINGS = {
    "word2vec": Word2VecSettings,
    "glove": GloveSettings,
    "senna": SennaSettings,
    "svd": SvdSettings,
    "cooccur": CooccurSettings,
    "topics": TopicSettings,
    "mixtures": MixtureSettings,
    "lm": LmSettings,
    "score": ScoreSettings,
    "sample": SampleSettings,
    "tagger": TaggerSettings,
    "tag": TagSettings,
    "classifier": ClassifierSettings,
    "classify": ClassifySettings,
    "parser": ParserSettings,
    "parse": ParseSettings,
    "nearest": NearestSettings,
    "phrases": PhraseSettings,
    "evaluate": EvaluateSettings,
    "query": QuerySettings,
    "convert": ConvertSettings,
    "plot": PlotSettings,
    "evalb": EvalbSettings,
    "draw": DrawSettings,
    "sweep": SweepSettings,
    "report": ReportSettings,
    "tpu": TpuSettings,
}


@pytest.mark.parametrize(
    "page", [page for page in PAGES if "```python" in page.read_text()], ids=lambda page: page.name
)
def test_python_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(TWO_TOPICS, "corpus.txt")
    names = {}
    for code in re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL):
        exec(code, names)
    assert "vecgram" in names


def test_commands_in_the_docs_have_valid_flags():
    text = "\n".join(page.read_text() for page in PAGES).replace("\\\n", " ")
    found = re.findall(rf"^vecgram ({'|'.join(SETTINGS)}) (.*)", text, re.MULTILINE)
    assert len(found) > 10
    for command, flags in found:
        arguments = shlex.split(flags, comments=True)
        if not any(flag.startswith("--flagfile") for flag in arguments):
            parse(SETTINGS[command], arguments)


def test_every_flag_is_documented():
    text = "\n".join(page.read_text() for page in PAGES)
    flags = {name for settings in SETTINGS.values() for name in specs(settings)} - {"flags"}
    assert not {name for name in flags if not re.search(rf"--(no)?{name}\b", text)}


@pytest.mark.parametrize(
    "recipe", sorted((ROOT / "experiments" / "recipes").glob("*.flags")), ids=str
)
def test_recipes_are_valid(recipe):
    command = re.search(r"vecgram (\w+) --flagfile", recipe.read_text())[1]
    data = {"parser": "train", "sweep": "workdir"}.get(command, "corpus")
    assert vars(parse(SETTINGS[command], [f"--flagfile={recipe}", f"--{data}=x"]))[data]
