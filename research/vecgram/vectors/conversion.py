"""The `convert` command."""

from typing import Any

from vecgram import files
from vecgram.settings import REQUIRED, command, setting
from vecgram.vectors.loading import VectorSettings, input_files, open_vectors
from vecgram.vectors.table import Vectors, unit
from vecgram.vectors.writing import FORMATS, choose_format, save_vectors


class ConvertSettings(VectorSettings):
    output: Any = setting(
        REQUIRED, "The file to write, or the projector's folder. .gz compresses.", kind=object
    )
    format: str | None = setting(
        None,
        "Default: binary for .bin, text for .txt and .vec, sparse for .npz.",
        kind=str,
        choices=FORMATS,
    )
    normalize: bool = setting(False, "Scale each vector to length 1, and leave out any subwords.")


@command(ConvertSettings)
def convert(s: ConvertSettings) -> Vectors:
    """Writes vectors in another format, and returns them."""
    if choose_format(s.output, s.format) != "projector":
        files.check_output(s.output, input_files(s))
    vectors = open_vectors(s)
    if s.normalize:
        vectors = vectors.like(vectors.words, unit(vectors.matrix))
    save_vectors(vectors, s.output, s.format)
    return vectors
