"""Checking and writing picture files, without importing Matplotlib."""

import pathlib
import warnings
from typing import IO, Any

from vecgram import files
from vecgram.errors import VecgramError

_SUFFIXES = (".png", ".svg", ".pdf", ".jpg", ".jpeg", ".eps", ".ps", ".tif", ".tiff", ".webp")


def check_suffix(flag: str, path: files.PathLike) -> None:
    if pathlib.Path(path).suffix.lower() not in _SUFFIXES:
        raise VecgramError(f"--{flag} must end in .png, .svg or .pdf, unlike {path}.")


def check_picture(flag: str, path: files.PathLike) -> None:
    check_suffix(flag, path)
    files.check_output(path)


def render(figure: Any, file: IO[bytes], form: str, **options: Any) -> None:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # Said once, by `fonts_for`.
        figure.savefig(file, format=form, **options)


def save(figure: Any, path: files.PathLike) -> None:
    with files.atomic_write(path) as file:
        render(figure, file, pathlib.Path(path).suffix[1:].lower())
