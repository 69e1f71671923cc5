"""Fonts for user text in scripts that matplotlib's default font lacks."""

from functools import cache

from matplotlib.artist import Artist
from matplotlib.font_manager import findfont, fontManager, get_font
from matplotlib.text import Text

_PLACEHOLDER_FONT = "Last Resort"


def apply_fallback_fonts(artist: Artist) -> None:
    """Give the texts in `artist` installed fonts that cover their characters.

    A character that no installed font has is drawn as a placeholder, without a warning.
    """
    for text in artist.findobj(Text):
        if text.get_text().isascii():
            continue
        primary_font = get_font(findfont(text.get_fontproperties()))
        missing = [
            character for character in text.get_text() if not primary_font.get_char_index(ord(character))
        ]
        families = [*text.get_fontfamily(), *filter(None, map(_find_font_family, missing))]
        text.set_fontfamily(list(dict.fromkeys(families)))


@cache
def _find_font_family(character: str) -> str | None:
    """Matplotlib's placeholder font has every character, so it comes last."""
    for font in sorted(
        fontManager.ttflist,
        key=lambda font: (_PLACEHOLDER_FONT in font.name, "Sans" not in font.name, font.name),
    ):
        if (
            font.style == "normal"
            and font.weight == 400
            and get_font(font.fname).get_char_index(ord(character))
        ):
            return font.name
    return None
