"""The time zone and the averaging period that a table's title lines and footnotes state."""

import re
from collections.abc import Sequence
from itertools import takewhile

from tctoolkit.reading import ParseContext, TrackFile, quote_text
from tctoolkit_plugins.readers._parsing.column_titles import normalize_words
from tctoolkit_plugins.readers._parsing.delimited import Header

LOCAL_ZONE_PATTERN = re.compile(
    r"(?<![a-z])(?:(?:a[ecw]|nz|[aechmp])[sd]t|[ijks]st|chst|(?:hk|ph|sg|bj|fj|vu|nc|ic|re|mu)t"
    r"|(?:local|standard|daylight|summer|eastern|beijing|hong kong)[ _-]+time|times?[ _]+(?:are |in )*local"
    r"|(?:utc|gmt) ?[-+−] ?0*[1-9])(?![a-z])",
    re.IGNORECASE,
)
"""Matches the names of the zones in which cyclones are commonly reported, and an offset from UTC."""

_OFFSET_PATTERN = re.compile(r"(?:utc|gmt) ?([-+−]) ?(\d\d?)(?::?([0-5]\d))?(?![.,]?\d)", re.IGNORECASE)
_TIMES_IN_UTC_PATTERN = re.compile(r"\btimes?\W+(?:are |is |in )*(?:utc|gmt)\b(?! ?[-+−])", re.IGNORECASE)
_TIME_WORD_PATTERN = re.compile(r"\btime(s|zone)?\b", re.IGNORECASE)
_WIND_WORD_PATTERN = re.compile(r"wind|sustained|mean|averag|intensit")
_PERIOD_PATTERN = re.compile(r"(?<!every )\b(\d\d?) min(?:ute)?s?\b(?! interval| step)")
_MAX_NOTE_CELLS = 2


def collect_notes(file: TrackFile, header: Header) -> list[str]:
    """Collect the lines of `file` that are above `header`, and the comments and footnotes at its end."""

    def is_note(line: str) -> bool:
        cells = [cell for cell in line.split(header.separator) if cell.strip()]
        return (
            line.lstrip('"').startswith("#")
            or len(cells) <= _MAX_NOTE_CELLS
            or not any(map(_is_decimal, cells))
        )

    preamble = file.head.split("\n")[: header.line - 1]
    footnotes = takewhile(is_note, reversed(file.read_tail_text().splitlines()[1:]))
    return [line.strip(f'{header.separator} "#') for line in (*preamble, *footnotes)]


def find_local_time_note(notes: Sequence[str]) -> str | None:
    """Find the first of `notes` that names a zone other than UTC, unless one says that times are in UTC."""
    if any(map(_TIMES_IN_UTC_PATTERN.search, notes)):
        return None
    return next(filter(LOCAL_ZONE_PATTERN.search, notes), None)


def parse_utc_offset_hours(note: str) -> float | None:
    """Parse the offset of a `note` such as "all times UTC+10"; None if it may refer to something else."""
    offsets = set(_OFFSET_PATTERN.findall(note))
    if (
        len(offsets) != 1
        or not _TIME_WORD_PATTERN.search(note)
        or re.search(r"\d:\d\d ", _OFFSET_PATTERN.sub("", note))
    ):
        return None
    sign, hours, minutes = offsets.pop()
    return (int(hours) + int(minutes or 0) / 60) * (1 if sign == "+" else -1) if int(hours) <= 14 else None


def find_wind_period_minutes(notes: Sequence[str], context: ParseContext) -> int | None:
    """Find the wind's averaging period in `notes`; None if they state none. Two periods raise `TctError`."""
    note_by_period = {
        int(period): note
        for note in notes
        if _WIND_WORD_PATTERN.search(words := normalize_words(note, max_characters=None))
        for period in _PERIOD_PATTERN.findall(words)
    }
    if len(note_by_period) > 1:
        periods = " and ".join(map(str, sorted(note_by_period)))
        raise context.create_error(
            f"notes such as {quote_text(note_by_period[max(note_by_period)])} mention winds averaged over "
            f"{periods} minutes: choose with {context.format_setting_hint('wind_minutes=MINUTES')}"
        )
    return next(iter(note_by_period), None)


def _is_decimal(cell: str) -> bool:
    return bool(re.fullmatch(r"[-+\d.,]+ ?°?[NSEW]?", cell.strip(' "')))
