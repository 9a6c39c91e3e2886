"""A short tour: trains on the docstrings of the installed packages, and shows what it learned."""

import pathlib
import shlex
import tempfile
from typing import Any

import vecgram
from vecgram import files
from vecgram.data import docstrings
from vecgram.settings import Settings, setting

from . import script

WORDS = ("matrix", "color", "integer", "error", "gradient", "directory", "gpu", "faster")


class DemoSettings(Settings):
    workdir: Any = setting(
        None, "Where to put its files. Default: a new temporary folder.", kind=object
    )


def main(s: DemoSettings) -> None:
    folder = pathlib.Path(s.workdir or tempfile.mkdtemp(prefix="vecgram-demo-")).expanduser()
    corpus, picture = folder / "docstrings.txt", folder / "map.png"
    print("1. Training skip-gram on the docstrings of the installed packages.", flush=True)
    if not corpus.exists():  # Kept, so that the demo runs again after packages change.
        files.write_text(corpus, "\n".join(docstrings.paragraphs()))
    vectors = vecgram.word2vec(corpus, tokenizer="words", epochs=10, workdir=folder)
    words = [word for word in WORDS if word in vectors]
    print("\n2. Nearest neighbours:")
    for word in words:
        print(f"   {word:10} {', '.join(found for found, _ in vectors.nearest(word, 6))}")
    vecgram.plot(vectors, words=words, neighbors=7, method="tsne", output=picture)
    print(f"\n3. A map of those words is in {picture}")
    saved = shlex.quote(str(folder / "vectors.bin"))
    print(
        "\nWhat to run next:\n"
        f'   vecgram query --vectors={saved} --word=axis --analogy="row rows column"\n'
        "   vecgram word2vec --corpus=text8 --workdir=runs/text8    # or --corpus=YOUR_TEXT\n"
        "   vecgram evaluate --vectors=runs/text8 --analogy=questions-words --similarity=men\n"
        "To train an objective of your own, see docs/objectives.md."
    )


def run() -> None:
    script.run(DemoSettings, main)


if __name__ == "__main__":
    run()
