"""Fonts and settings that show users' words as they are."""

import contextlib
from typing import Any

from matplotlib import font_manager

from vecgram.errors import log

_DEFAULT_FONT = "DejaVu Sans"


def fonts_for(text: str) -> list[str]:
    """The default font, then such system fonts as supply the characters that it lacks."""
    missing, families = {ord(c) for c in text if not c.isspace()}, [_DEFAULT_FONT]
    missing -= font_manager.get_font(font_manager.findfont(_DEFAULT_FONT)).get_charmap().keys()
    # Searched afresh: matplotlib's own list misses fonts installed since it was made.
    paths = font_manager.findSystemFonts() if missing else []
    for path in sorted(paths, key=lambda path: ("Regular" not in path, "Sans" not in path, path)):
        with contextlib.suppress(RuntimeError, OSError, NotImplementedError):  # Bitmap fonts.
            font = font_manager.get_font(path)
            if found := missing & font.get_charmap().keys():
                font_manager.fontManager.addfont(path)
                families.append(font.family_name)
                missing -= found
        if not missing:
            return families
    if missing:
        log.warning(
            f"No installed font has {len(missing)} of the characters, such as "
            f"{chr(min(missing))!r}. For Chinese, Japanese or Korean, install Noto Sans CJK."
        )
    return families


def label_style(text: str) -> dict[str, Any]:
    """Matplotlib's text properties for labels made of these characters."""
    return {"fontfamily": fonts_for(text), "parse_math": False, "usetex": False}
