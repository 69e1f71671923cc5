"""Assignment of a table's columns to the quantities that they hold."""

import re
from collections.abc import Mapping, Sequence

from tctoolkit.reading import WIND_RADII, ParseContext, quote_text
from tctoolkit.tracks import METADATA_KEYS
from tctoolkit_plugins.readers._parsing.column_titles import (
    Column,
    ColumnLayout,
    normalize_words,
    parse_column_title,
    remove_bracketed_suffix,
)

type Aliases = Mapping[str, str]
"""For each quantity, its usual values of `Column.base_name`, separated by spaces, in order of preference."""

EXTRA_KEY_PREFIX = "extra "
"""With the title appended, the key of a column that is carried along without interpretation."""
HEMISPHERE_KEY_PREFIX = "hemisphere of "
"""With "lat" or "lon" appended, the key of a column of hemisphere letters."""

POSITION_ALIASES = {
    "lat": "lat latitude lats latitud clat y",
    "lon": "lon longitude long lng lons longitud clon x",
}
SITE_LABEL_ALIASES = (
    *("site", "sitename", "name", "location", "locationname", "locname", "place", "city", "town"),
    *("station", "stationname", "label", "siteid", "stationid", "locationid", "locnumber", "loc", "id"),
    *("policyid", "policynumber", "assetid", "address"),
)
"""The base names of a column that labels sites, in order of preference."""
TRACK_ALIASES: Aliases = {
    "storm_id": "stormid trackid sid atcfid cycloneid tcid eventid serialnum disturbanceid id storm cyclone "
    "stormnumber stormno stormnum tcnumber tracknumber",
    "name": "name stormname cyclonename tcname hurricanename typhoonname hurricane typhoon storm cyclone "
    "track",
    "time": "time isotime datetime timestamp validtime dtg fixtime obstime dateandtime yyyymmddhh begin",
    "date": "date yyyymmdd",
    "year": "year yr yyyy simulatedyear simyear",
    "month": "month mo mon mm",
    "day": "day dy dd",
    "hour": "hour hours hr hh hhmm utc",
    "minute": "minute minutes min mm",
    "zone": "timezone tz",
    "season": "season",
    "basin": "basin",
    **POSITION_ALIASES,
    "wind": "wind windspeed winds vmax msw wnd wspd sustained v ws intensity",
    "pressure": "pressure pres press mslp slp sealevelpressure airpressure pmin minp pc psl mcp p",
    "env_pressure": "envpressure environmentalpressure envpres poci penv",
    "rmw": "rmw rmax radiuswind radiusofwind radiusofwinds radiuswinds rmaxwind radwind",
    "roci": "roci",
    "position_error": "positionerror",
    "status": "status stormstatus systemstatus stormtype",
    "track_type": "tracktype",
    "interpolated": "interpolated",
    **{name: name.replace("_", "") for name in WIND_RADII},
    **{key: key.replace("_", "") for key in METADATA_KEYS},
}

_KEYWORD_PATTERNS = {"wind": re.compile(r"wind(?!ow)|vmax"), "pressure": re.compile(r"\bpres|slp")}
"""Match any title that mentions the quantity, for a table that has none of its aliases."""
_PREFIXED_POSITION_PATTERNS = {
    "lat": re.compile(r"\w+ lat(itude)?"),
    "lon": re.compile(r"\w+ (long?|lng|longitude)"),
}
_HEMISPHERE_TITLE_PATTERNS = {
    "lat": re.compile(r"n ?s|s ?n|lat\w* (hem|dir|n ?s).*|hemi\w*"),
    "lon": re.compile(r"e ?w|w ?e|lon\w* (hem|dir|e ?w).*"),
}
_ZONED_TIME_PATTERN = re.compile(r"(date ?)?time (local|\w{1,2}[sd]t|hkt|pht)|local (date ?)?time")
_RMW_PATTERN = re.compile(r"\b(rmw|r ?max)\b|\brad\w* (of )?max")
_ALIASES_REQUIRING_UNIT = ("v", "p", "intensity", "roci")
OTHER_QUANTITY_PATTERN = re.compile(
    r"dir|gust|\b\d ?s(?:ec(?:ond)?s?)?\b|radi|shear|diam|rmw|\bcat|unit|"
    r"source|method|flag|error|uncert|period|change|env|outer|drop|deficit"
    r"|transl|forward|motion|mov|storm speed|\b(?:u|v|34|50|64|\d{3})\b"
)
"""Matches a title that mentions wind or pressure, but is not the storm's intensity."""


def has_position_columns(titles: Sequence[str], overrides: Mapping[str, str]) -> bool:
    """Test whether `titles` name a latitude and a longitude, given `overrides` as for `match_columns`."""
    columns = [parse_column_title(0, title) for title in titles if not title[:1].isdigit()]
    return all(
        overrides[axis].casefold() in map(str.casefold, titles)
        if axis in overrides
        else _find_candidates(columns, axis, aliases.split())
        for axis, aliases in POSITION_ALIASES.items()
    )


def match_columns(
    titles: Sequence[str], aliases: Aliases, overrides: Mapping[str, str], context: ParseContext
) -> dict[str, Column]:
    """Find the column of each quantity that a table has.

    Parameters
    ----------
    titles
        The table's column titles.
    aliases
        The quantities to find.
    overrides
        The title that the user chose for a quantity, or "" to read none.
    context
        Reports a missing position, or a quantity with two candidates.

    Returns
    -------
    dict of str to Column
    """
    columns = [parse_column_title(index, title) for index, title in enumerate(titles)]
    layout = {
        quantity: _find_column_by_title(columns, title, context)
        for quantity, title in overrides.items()
        if title
    }
    for quantity in aliases:
        if quantity in overrides:
            continue
        unassigned = [column for column in columns if column not in layout.values()]
        if candidates := _find_candidates(unassigned, quantity, aliases[quantity].split()):
            _check_unambiguous(candidates, quantity, context)
            layout[quantity] = candidates[0]
    for axis, axis_name in (("lat", "latitude"), ("lon", "longitude")):
        if axis not in layout:
            hint = _format_column_hint(axis, context)
            raise context.create_header_error(f"it has no column of {axis_name}s: name one with {hint}")
    unassigned = [column for column in columns if column not in layout.values()]
    return layout | _find_hemisphere_columns(unassigned, layout)


def _check_unambiguous(candidates: Sequence[Column], quantity: str, context: ParseContext) -> None:
    """Several candidates are equivalent only if they have one name and different units."""
    has_one_name = len({column.base_name for column in candidates}) == 1
    has_distinct_units = len({column.unit for column in candidates}) == len(candidates)
    if not (has_one_name and has_distinct_units):
        titles = " and ".join(quote_text(column.title) for column in candidates[:2])
        hint = _format_column_hint(quantity, context)
        raise context.create_header_error(f"both {titles} may be the {quantity}: choose with {hint}")


def _find_hemisphere_columns(unassigned: Sequence[Column], layout: ColumnLayout) -> dict[str, Column]:
    """Columns that may hold N, S, E or W: those titled so, and untitled ones that follow a coordinate."""
    return {
        HEMISPHERE_KEY_PREFIX + axis: column
        for axis, pattern in _HEMISPHERE_TITLE_PATTERNS.items()
        for column in unassigned
        if pattern.fullmatch(normalize_words(column.title))
        or (not column.title and column.index == layout[axis].index + 1)
    }


def _format_column_hint(quantity: str, context: ParseContext) -> str:
    if context.reader_name:
        return context.format_setting_hint(f"columns={quantity}=NAME")
    return f"the title {quantity}"


def _find_candidates(columns: Sequence[Column], quantity: str, aliases: Sequence[str]) -> list[Column]:
    """The columns with the most preferred name, and among those the ones with a unit."""
    native_titles = {f"{quantity}_{unit}" for unit in ("kt", "hpa", "km")}
    if quantity not in _KEYWORD_PATTERNS:
        native_titles.add(quantity)
    tiers = [[column for column in columns if column.title in native_titles]]
    tiers += [[column for column in columns if column.base_name == alias] for alias in aliases]
    if keyword_pattern := _KEYWORD_PATTERNS.get(quantity):
        tiers = [
            [column for column in tier if column.unit or column.base_name not in _ALIASES_REQUIRING_UNIT]
            for tier in tiers
        ]
        tiers.append([column for column in columns if _mentions_quantity(column.title, keyword_pattern)])
    if quantity == "rmw":
        tiers.append(
            [
                column
                for column in columns
                if column.unit and _RMW_PATTERN.search(normalize_words(column.title))
            ]
        )
    if quantity == "time":  # As in time_jst, which is then refused for its zone.
        tiers.append(
            [column for column in columns if _ZONED_TIME_PATTERN.fullmatch(normalize_words(column.title))]
        )
    if position_pattern := _PREFIXED_POSITION_PATTERNS.get(quantity):
        names = [normalize_words(remove_bracketed_suffix(column.title)) for column in columns]
        tiers.append(
            [column for column, name in zip(columns, names, strict=True) if position_pattern.fullmatch(name)]
        )
    best_tier = next(filter(None, tiers), [])
    return [column for column in best_tier if column.unit] or best_tier


def _mentions_quantity(title: str, keyword_pattern: re.Pattern[str]) -> bool:
    words = normalize_words(title)
    return bool(keyword_pattern.search(words)) and not OTHER_QUANTITY_PATTERN.search(words)


def _find_column_by_title(columns: Sequence[Column], title: str, context: ParseContext) -> Column:
    for normalize in (str, str.casefold):  # A NetCDF file may have both `v` and `V`.
        for column in columns:
            if normalize(title) in (
                normalize(column.title),
                normalize(remove_bracketed_suffix(column.title)),
            ):
                return column
    hint = context.format_setting_hint("columns")
    raise context.create_header_error(f"it has no column {quote_text(title)}, which {hint} names")
