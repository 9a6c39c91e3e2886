"""The settings of a model that reads words through `lookup.Lookup`."""

from typing import Any

from vecgram.data import sources
from vecgram.errors import VecgramError
from vecgram.settings import Settings, setting


class LookupSettings(Settings):
    vectors: Any = setting(
        None,
        "Word vectors: a file, a run's folder or a published set's name.",
        kind=object,
        identity=False,
        reads=sources.vector_files,
    )
    frozen: bool = setting(False, "Do not train the words that have a vector.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.frozen and self.vectors is None:
            raise VecgramError("--frozen needs --vectors.")
