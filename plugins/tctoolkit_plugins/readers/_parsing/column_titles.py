"""Parsing of a column's title into its name, unit and averaging period."""

import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache

AMBIGUOUS_UNIT = "ambiguous"
"""The unit of a title that names two units, or a multiple of one."""
SPEED_UNITS = ("kt", "km/h", "m/s", "mph")
PRESSURE_UNITS = ("hPa", "kPa", "Pa", "inHg")

_UNIT_SPELLINGS = {
    "kt": r"kts?|kn|knots?",
    "km/h": r"km ?(?:per )?(?:h|hr|hour)(?: 1)?|kph|kilomet(?:er|re)s? per hour",
    "m/s": r"(?:m|met(?:er|re)s?) ?(?:per )?(?:s|sec|second)(?: 1)?|mps",
    "mph": r"mph|mi hr?|miles per hour",
    "hPa": r"h ?pa|mb|mbar|millibars?|hectopascals?",
    "kPa": r"k ?pa",
    "Pa": r"pa|pascals?",
    "inHg": r"in ?hg",
    "km": r"km|kilomet(?:er|re)s?",
    "nmi": r"nm|n ?mi|nmiles?|nautical miles?",
    "mi": r"mi|miles?",
    "m": r"m|met(?:er|re)s?",
    "radians": r"rad|radians?",
    "west": r"(?:deg)?w|west",
    "south": r"(?:deg)?s|south",
}
_UNIT_PATTERNS = {unit: re.compile(rf" (?:{spellings})\b") for unit, spellings in _UNIT_SPELLINGS.items()}
_UNSEPARATED_SPEED_UNIT_PATTERN = re.compile(r"(?<=wind|vmax|peed)(?=(?:kts?|knots|kmh|kph|mph|ms|mps)\b)")
_SCALE_FACTOR_PATTERN = re.compile(r"0[.,]0?1|tenths|(?<![a-z])[x×*] ?10\b", re.IGNORECASE)
_PERIOD_PATTERN = re.compile(r"\b(\d\d?) min(?:ute)?s?\b")
_SPELLED_NUMBERS = {"one": 1, "two": 2, "three": 3, "ten": 10}
_SPELLED_PERIOD_PATTERN = re.compile(rf"\b(?:{'|'.join(_SPELLED_NUMBERS)})(?= min)")
_QUALIFIER_PATTERN = re.compile(
    r"\b(?:max|maximum|min|minimum|peak|sustained|surface|central|cent(?:er|re)|mean|in|10|"
    r"deg[ne]?|degrees?|decimal|dd|n|e|north|east|utc|gmt|z)\b"
)
_HEIGHT_PATTERN = re.compile(r"\b10 m\b(?! s| per)")
_SIGN_CONVENTION_PATTERN = re.compile(r"\b(n|e|north|east|neg\w*|minus)\b")
_BRACKETED_SUFFIX_PATTERN = re.compile(r"[(\[].*")
_MAX_TITLE_CHARACTERS = 200


@dataclass(frozen=True)
class Column:
    """A column of a table, as its title describes it.

    Attributes
    ----------
    index
        The column's index in the table, from 0.
    title
        The title as typed.
    base_name
        The title in lowercase without spaces, its unit, brackets and qualifiers such as "maximum".
    unit
        The canonical spelling of the title's unit, `AMBIGUOUS_UNIT` or None.
    period_minutes
        The averaging period that the title states, if any.
    """

    index: int
    title: str
    base_name: str
    unit: str | None
    period_minutes: int | None


type ColumnLayout = Mapping[str, Column]
"""A table's columns by key, which is the quantity that a column holds."""


def parse_column_title(index: int, title: str) -> Column:
    """Parse the `title` of the column at `index`."""
    return Column(index, title, *_parse_title(title[:_MAX_TITLE_CHARACTERS]))


def parse_unit(text: str) -> str | None:
    """Parse the `text` of a unit, such as "m s-1", to its canonical spelling; None if it is unknown."""
    return parse_column_title(0, f"value ({text})").unit


def is_unit(text: str) -> bool:
    """Test whether `text` can be a cell in a row of units."""
    return bool(parse_unit(text) or re.search("°|deg|utc|year", text.lower()))


def remove_bracketed_suffix(title: str) -> str:
    """Remove everything from the first opening bracket of `title`."""
    return _BRACKETED_SUFFIX_PATTERN.sub("", title).strip()


def normalize_words(title: str, max_characters: int | None = _MAX_TITLE_CHARACTERS) -> str:
    """Convert the first `max_characters` of `title` to lowercase words and numbers between single spaces."""
    camel_case_split = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", title[:max_characters])
    words = " ".join(re.findall(r"[^\W\d_]+|\d+", camel_case_split.lower()))
    words = _SPELLED_PERIOD_PATTERN.sub(lambda match: str(_SPELLED_NUMBERS[match[0]]), words)
    return _UNSEPARATED_SPEED_UNIT_PATTERN.sub(" ", words)


@lru_cache(4096)
def _parse_title(title: str) -> tuple[str, str | None, int | None]:
    title = unicodedata.normalize("NFKC", title)
    all_words, name_words = normalize_words(title), normalize_words(remove_bracketed_suffix(title))
    period = _PERIOD_PATTERN.search(all_words)
    all_words, name_words = (
        _HEIGHT_PATTERN.sub("", _PERIOD_PATTERN.sub("", words)) for words in (all_words, name_words)
    )
    units = [unit for unit, pattern in _UNIT_PATTERNS.items() if pattern.search(all_words)]
    unit = units[0] if units else None
    if unit is not None:
        name_words = _UNIT_PATTERNS[unit].sub("", name_words)
    if unit in ("west", "south") and (
        _SIGN_CONVENTION_PATTERN.search(all_words) or re.search(r"[(\[].*-", title)
    ):
        unit = None  # As in "Latitude (N/S)" or "Longitude (negative west)".
    if _SCALE_FACTOR_PATTERN.search(title) or len(set(units) & set(SPEED_UNITS)) > 1:
        unit = AMBIGUOUS_UNIT
    base_name = _QUALIFIER_PATTERN.sub("", name_words).replace(" ", "") or name_words.replace(" ", "")
    return base_name, unit, int(period[1]) if period else None
