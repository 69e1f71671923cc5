"""The averaging periods and the units in which winds are reported."""

from typing import NamedTuple

from tctoolkit.runtime.errors import TctError, create_unknown_name_error
from tctoolkit.tracks.physics import MS_PER_KT
from tctoolkit.wind.surface import Averaging

QUANTITY_NAMES: dict[Averaging, str] = {
    "1min": "1-minute sustained wind",
    "10min": "10-minute sustained wind",
    "3s": "3-second gust",
}


class WindUnit(NamedTuple):
    """A unit of speed: its suffix in column names, its label in text, its UDUNITS name, and its size."""

    suffix: str
    label: str
    cf_name: str
    size_ms: float


WIND_UNITS = {
    unit.suffix: unit
    for unit in (
        WindUnit("ms", "m/s", "m s-1", 1.0),
        WindUnit("kt", "kt", "knot", MS_PER_KT),
        WindUnit("mph", "mph", "mile hour-1", 0.44704),
        WindUnit("kmh", "km/h", "km h-1", 1 / 3.6),
    )
}


def parse_unit(unit: str) -> WindUnit:
    """Look up a unit by its suffix or its label, such as "kmh" or "km/h", in any letter case."""
    suffix = unit.lower().replace("/", "")
    if suffix not in WIND_UNITS:
        raise create_unknown_name_error("unit", unit, WIND_UNITS)
    return WIND_UNITS[suffix]


def parse_averaging(averaging: str | None, gust: bool = False) -> Averaging:
    """Validate an averaging period. The default is "1min", and `gust` is a shorthand for "3s"."""
    name = (averaging or ("3s" if gust else "1min")).lower()
    if name not in QUANTITY_NAMES:
        raise create_unknown_name_error("averaging", name, QUANTITY_NAMES)
    if gust and name != "3s":
        raise TctError(f"averaging={averaging!r} contradicts gust=True, which means averaging='3s'")
    return name
