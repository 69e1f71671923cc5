"""Selection of the agency that supplies each fix's intensity, and conversion to 1-minute winds."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from tctoolkit.geo import BASIN_NAMES, find_basin_index
from tctoolkit.reading import convert_to_one_minute
from tctoolkit.runtime import HOUR, BoolArray, DatetimeArray, FloatArray, IntArray, log_warning
from tctoolkit.tracks import Columns
from tctoolkit_plugins.readers._parsing.cells import Cells

Agency = Literal[
    "any", "usa", "wmo", "tokyo", "newdelhi", "reunion", "bom", "nadi", "wellington", "cma", "hko", "kma",
    "neumann", "mlc", "ds824", "td9636", "td9635",
]  # fmt: skip

PERIOD_MINUTES = {"usa": 1, "wmo": 10, "tokyo": 10, "newdelhi": 3, "reunion": 10, "bom": 10, "nadi": 10}
PERIOD_MINUTES |= {"wellington": 10, "cma": 2, "hko": 10, "kma": 10}
PERIOD_MINUTES |= {"neumann": 1, "mlc": 1, "ds824": 1, "td9636": 1, "td9635": 1}
"""The averaging period of each agency and reanalysis, in their default order of preference."""

# The order of the characters of IFLAG. The NetCDF attribute lists ds824 after td9635, but the data do not.
_FLAG_ORDER = ("usa", "tokyo", "cma", "hko", "kma", "newdelhi", "reunion", "bom", "nadi", "wellington")
_FLAG_ORDER_REANALYSES = ("ds824", "td9636", "td9635", "neumann", "mlc")
_FLAG_COUNT_WITH_KMA = 15
_SHORT_PERIOD_WMO_AGENCIES = ("hurdat", "atcf", "cphc", "newdelhi")
_SHORT_PERIOD_BASINS = ("NA", "EP", "NI", "SA")
_MAX_REPORT_GAP = 24 * HOUR
_MIN_JUMP_KT = 20


def select_intensity(
    cells: Cells, agencies: Sequence[str], storm_index: IntArray, fixes: Columns
) -> tuple[IntArray, dict[str, NDArray[Any]]]:
    """Choose one agency for each fix, and read its wind and pressure.

    A storm keeps its preferred agency wherever that agency covers it, even between two of its reports.
    Elsewhere the next agency supplies the wind. If the wind would jump at a change of agency, the agency
    that covers the most fixes goes first, provided that this leaves fewer jumps.
    The wind and the pressure of a fix come from one agency, because agencies relate the two differently.

    Parameters
    ----------
    cells
        IBTrACS rows.
    agencies
        The candidates among `PERIOD_MINUTES`, in that order.
    storm_index : IntArray of shape (n_rows,)
    fixes
        `time`, and `lat` and `lon` in degrees, each of shape (n_rows,).

    Returns
    -------
    agency_index : IntArray of shape (n_rows,)
        An index into `agencies`.
    columns : dict
        `wind_kt` (1-minute mean), `pressure_hpa` and `interpolated`, each of shape (n_rows,).
    """
    time, rows = fixes["time"], np.arange(len(cells))
    wind_kt = np.array([_read_wind_kt(cells, agency, fixes) for agency in agencies])
    pressure_hpa = np.array([cells.parse_numbers(f"{agency}_pres") for agency in agencies])
    is_responsible = _find_responsible_agencies(cells, agencies)
    agency_index, jumping_storm_count = np.zeros(len(cells), np.int64), 0
    order = np.lexsort((time, storm_index))
    for storm_rows in np.split(order, np.flatnonzero(np.diff(storm_index[order])) + 1):
        ranking = _rank_agencies(agencies, is_responsible[:, storm_rows].sum(axis=1))
        selection = np.ix_(ranking, storm_rows)
        wind_rank, jump_count = _choose_wind_agencies(wind_kt[selection], time[storm_rows])
        jumping_storm_count += jump_count > 0
        pressure_rank = np.argmax(pressure_hpa[selection] > 0, axis=0)
        agency_index[storm_rows] = ranking[np.where(wind_rank >= 0, wind_rank, pressure_rank)]
    if jumping_storm_count:
        hint = cells.context.format_setting_hint("agency")
        log_warning(
            f"{cells.context.name}: in {jumping_storm_count:,} storms the wind jumps by {_MIN_JUMP_KT} kt "
            f"or more where one agency's record ends and another's continues (see {hint})"
        )
    return agency_index, {
        "wind_kt": wind_kt[agency_index, rows],
        "pressure_hpa": pressure_hpa[agency_index, rows],
        "interpolated": _find_interpolated_rows(cells, agencies, agency_index, time),
    }


def _read_wind_kt(cells: Cells, agency: str, fixes: Columns) -> FloatArray:
    wind_kt = cells.parse_numbers(f"{agency}_wind")
    period_minutes = np.full(len(cells), PERIOD_MINUTES[agency])
    if agency == "wmo":
        period_minutes[_has_short_wmo_period(cells, fixes["lat"], fixes["lon"])] = 1
    return convert_to_one_minute(np.where(wind_kt > 0, wind_kt, np.nan), period_minutes)


def _has_short_wmo_period(cells: Cells, lat: FloatArray, lon: FloatArray) -> BoolArray:
    """Whether the responsible agency reports 1- or 3-minute winds. If it is not named, the basin decides."""
    basin_index = find_basin_index(lat, np.nan_to_num(lon))
    by_basin = np.array([code in _SHORT_PERIOD_BASINS for code in BASIN_NAMES])[basin_index]
    if "wmo_agency" not in cells:
        return by_basin
    by_name = cells.match_text("wmo_agency", lambda text: text.lower().startswith(_SHORT_PERIOD_WMO_AGENCIES))
    return np.where(cells.is_blank("wmo_agency"), by_basin, by_name)


def _find_responsible_agencies(cells: Cells, agencies: Sequence[str]) -> BoolArray:
    """Whether WMO_AGENCY names each agency on each row. Shape (n_agencies, n_rows)."""
    if "wmo_agency" not in cells:
        return np.zeros((len(agencies), len(cells)), bool)
    codes, texts = cells.encode_dictionary("wmo_agency")
    return np.array([[text.strip().lower() == agency for text in texts] for agency in agencies])[:, codes]


def _rank_agencies(agencies: Sequence[str], responsible_row_counts: IntArray) -> IntArray:
    """Indices into `agencies`: the US, then those responsible for most of the storm, then the rest."""
    return np.lexsort((-responsible_row_counts, np.array(agencies) != "usa"))


def _choose_wind_agencies(wind_kt: FloatArray, time: DatetimeArray) -> tuple[IntArray, int]:
    """Each fix's agency rank (or -1) and the jump count, from one storm's winds: (n_agencies, n_fixes)."""
    is_covered = ~np.isnan(wind_kt)
    for rank in np.flatnonzero(is_covered.any(axis=1)):
        is_covered[rank] = _find_covered_fixes(is_covered[rank], time)
    by_preference = np.where(is_covered.any(axis=0), is_covered.argmax(axis=0), -1)
    if not (jump_count := _count_jumps(wind_kt, by_preference, time)):
        return by_preference, 0
    longest_rank = is_covered.sum(axis=1).argmax()
    by_coverage = np.where(is_covered[longest_rank], longest_rank, by_preference)
    coverage_jump_count = _count_jumps(wind_kt, by_coverage, time)
    return (
        (by_coverage, coverage_jump_count)
        if coverage_jump_count < jump_count
        else (by_preference, jump_count)
    )


def _count_jumps(wind_kt: FloatArray, rank: IntArray, time: DatetimeArray) -> int:
    """The changes of agency at which the wind changes by `_MIN_JUMP_KT` or more within a day."""
    chosen_kt = wind_kt[rank, np.arange(len(rank))]
    rows = np.flatnonzero(~np.isnan(chosen_kt))
    is_handover = (np.diff(rank[rows]) != 0) & (np.diff(time[rows]) <= _MAX_REPORT_GAP)
    return int((np.abs(np.diff(chosen_kt[rows]))[is_handover] >= _MIN_JUMP_KT).sum())


def _find_covered_fixes(has_report: BoolArray, time: DatetimeArray) -> BoolArray:
    """The fixes with a report, and those between two reports that are at most a day apart."""
    report_rows = np.flatnonzero(has_report)
    is_short_gap = np.append(np.diff(time[report_rows]) <= _MAX_REPORT_GAP, False)
    previous_report = np.cumsum(has_report) - 1
    return np.asarray(has_report | is_short_gap[previous_report])


def _find_interpolated_rows(
    cells: Cells, agencies: Sequence[str], agency_index: IntArray, time: DatetimeArray
) -> BoolArray:
    """Whether a row depends on the next fix. Without IFLAG, those at 03, 09, 15 and 21 UTC do."""
    if "iflag" not in cells:
        return np.asarray(time.astype(np.int64) % (6 * 3600) == 3 * 3600)

    def is_interpolated(flags: str, agency: str) -> bool:
        order = [name for name in _FLAG_ORDER if name != "kma" or len(flags) >= _FLAG_COUNT_WITH_KMA]
        flag = dict(zip([*order, *_FLAG_ORDER_REANALYSES], flags, strict=False)).get(agency, "_")
        return flag in "PI" if flag != "_" else not set(flags) & set("OV")

    codes, texts = cells.encode_dictionary("iflag")
    by_flags = np.array([[is_interpolated(flags.strip(), agency) for agency in agencies] for flags in texts])
    return by_flags[codes, agency_index]
