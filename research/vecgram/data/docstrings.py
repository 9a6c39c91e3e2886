"""Real English that is on every machine: the docstrings of the installed Python packages."""

import importlib.util
import pathlib
import re
import sysconfig
from collections.abc import Iterator

_PACKAGES = ("numpy", "scipy", "matplotlib", "jax", "flax", "optax", "pyarrow")
_DOCSTRING = re.compile(r'"""(.*?)"""', re.DOTALL)
_PROSE = re.compile(r"[a-z]+ [a-z]+ [a-z]+ [a-z]+")


def _sources() -> Iterator[pathlib.Path]:
    yield from sorted(pathlib.Path(sysconfig.get_path("stdlib")).glob("*.py"))
    for name in _PACKAGES:
        spec = importlib.util.find_spec(name)
        for folder in (spec and spec.submodule_search_locations) or ():
            yield from sorted(
                p for p in pathlib.Path(folder).rglob("*.py") if p.parent.name != "tests"
            )


def paragraphs() -> Iterator[str]:
    """Each distinct paragraph of prose as one line. The files are read, never imported."""
    seen = set()
    for path in _sources():
        for docstring in _DOCSTRING.findall(path.read_text("utf-8", "replace")):
            for paragraph in docstring.split("\n\n"):
                line = " ".join(paragraph.split())
                if ">>>" not in line and line not in seen and _PROSE.search(line):
                    seen.add(line)
                    yield line
