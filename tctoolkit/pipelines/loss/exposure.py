"""Reads the locations of a portfolio, from an OED location file or a plain table."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from tctoolkit.pipelines.loss.oed import OedTable, factorize_keys, fold_name
from tctoolkit.pipelines.loss.plain_columns import (
    DEDUCTIBLE_FIELD,
    LIMIT_FIELD,
    VALUE_FIELDS,
    list_term_titles,
    map_plain_columns,
)
from tctoolkit.pipelines.loss.terms import (
    ALL_COVERAGES,
    AMOUNT,
    BUSINESS_INTERRUPTION,
    COVERAGE_SUFFIXES,
    DEDUCTIBLE,
    DEDUCTIBLE_TYPE,
    FRACTION_OF_VALUE,
    LIMIT,
    LIMIT_TYPE,
    MAX_DEDUCTIBLE,
    MIN_DEDUCTIBLE,
    TERM_FIELD_COUNT,
    LocationTerms,
    parse_terms,
    resolve_value_fractions,
)
from tctoolkit.reading import drop_totals_row, parse_site_positions, quote_text, read_table
from tctoolkit.reading.tables import TableSource
from tctoolkit.runtime.arrays import BoolArray, FloatArray, IntArray
from tctoolkit.runtime.run_log import log_warning

_PERCENT_TITLE_PATTERN = re.compile("%|pct|percent", re.IGNORECASE)
# A deductible of 5 on a value of 500,000 is a percentage that lacks its sign, or a mistake.
_MAX_PERCENT_DEDUCTIBLE, _MIN_TYPICAL_VALUE = 25, 10_000
_UNKNOWN_CONSTRUCTION, _UNKNOWN_OCCUPANCY = 5000, 1000
# The first pattern that occurs in a plain description gives its OED code.
_CONSTRUCTION_CODES = {
    "mobile|manufactured": 5350,
    "light metal": 5201,
    "steel": 5200,
    "wood|timber|veneer": 5050,
    "masonry|brick|block": 5100,
    "concrete": 5150,
    # The remaining construction classes of the Insurance Services Office.
    "^frame$": 5050,
    "non.?combustible": 5201,
    "modified fire.?resist": 5200,
    "fire.?resist": 5150,
}
_OCCUPANCY_CODES = {
    "apartment|condo|multi": 1052,
    "[hm]otel": 1053,
    "warehouse|wholesale": 1102,
    "retail|shop": 1101,
    "commerc|office|restaurant": 1100,
    "industr|factory|manufacturing": 1150,
    r"resid|single|dwelling|^(house|home)\b": 1050,
}


@dataclass(frozen=True)
class Exposure:
    """The locations of a portfolio, in the order of the file.

    Attributes
    ----------
    locations : DataFrame
        As `Vulnerability.build_curves` describes.
    terms : LocationTerms
    covers_wind : ndarray of shape (location,)
    currency : str
        Empty if the file names none.
    table : OedTable
        The rows that were kept. OED repeats a location for each of its perils and conditions.
    location_index : ndarray of shape (row,)
        The location of each row.
    first_rows : ndarray of shape (location,)
    skipped_row_count, skipped_value
        The rows that `skip_incomplete` left out, and the sum of their known values.
    """

    locations: pd.DataFrame
    terms: LocationTerms
    covers_wind: BoolArray
    currency: str
    table: OedTable
    location_index: IntArray
    first_rows: IntArray
    skipped_row_count: int
    skipped_value: float


def read_exposure(
    source: TableSource, columns: Mapping[str, str] | None = None, skip_incomplete: bool = False
) -> Exposure:
    """Read and validate an exposure table. The parameters are those of `tctoolkit.loss`."""
    raw_table = drop_totals_row(read_table(source, has_position=True, name="exposure"))
    table = OedTable(raw_table, map_plain_columns(raw_table, columns or {}))
    lat, lon = parse_site_positions(raw_table)
    values = np.column_stack([table.parse_numbers(name, np.nan) for name in VALUE_FIELDS])
    has_position = ~np.isnan(lat + lon)
    is_complete = has_position & ~np.isnan(values).all(axis=1)
    values = np.nan_to_num(values)
    skipped_value = _report_incomplete_rows(table, is_complete, has_position, values, skip_incomplete)
    table, lat, lon, values = (
        table.select_rows(is_complete),
        lat[is_complete],
        lon[is_complete],
        values[is_complete],
    )
    if not len(table):
        raise raw_table.context.create_error("it has no location with a position and a value")

    location_index, first_rows = _index_locations(table)
    merged = table.merge_rows(
        location_index,
        len(first_rows),
        np.column_stack([lat, lon, values]),
        "the LocNumber of an earlier row of its account, with another position or value",
    )
    lat, lon, values = merged[:, 0], merged[:, 1], np.ascontiguousarray(merged[:, 2:])
    row_covers_wind = table.includes_wind("LocPerilsCovered")
    terms = _parse_location_terms(table, location_index, values, row_covers_wind)
    _warn_unapplied_columns(table)
    return Exposure(
        locations=_build_location_table(table, first_rows, lat, lon, values.sum(axis=1)),
        terms=terms,
        covers_wind=np.bincount(location_index, row_covers_wind) > 0,
        currency=table.parse_currency("LocCurrency"),
        table=table,
        location_index=location_index,
        first_rows=first_rows,
        skipped_row_count=int((~is_complete).sum()),
        skipped_value=skipped_value,
    )


def _index_locations(table: OedTable) -> tuple[IntArray, IntArray]:
    """Return each row's location, and each location's first row. Only a LocNumber identifies a location."""
    numbers, rows = table.get_text("LocNumber"), np.arange(len(table))
    unnumbered_rows = np.where(numbers == "", rows, -1)
    return factorize_keys(table.get_text("PortNumber"), table.get_text("AccNumber"), numbers, unnumbered_rows)


def _report_incomplete_rows(
    table: OedTable,
    is_complete: BoolArray,
    has_position: BoolArray,
    values: FloatArray,
    skip_incomplete: bool,
) -> float:
    """Raise or warn about the rows with no position or no value, and return their total value."""
    if is_complete.all():
        return 0.0
    _, first_rows = _index_locations(table.select_rows(~is_complete))
    skipped_value = float(values[~is_complete][first_rows].sum())
    counts = {"position": int((~has_position).sum()), "value": int((has_position & ~is_complete).sum())}
    causes = " and ".join(f"no {noun} in {count:,}" for noun, count in counts.items() if count)
    summary = f"of {len(table):,} rows there is {causes}"
    context, line_numbers = table.table.context, table.table.line_numbers[~is_complete]
    if not skip_incomplete:
        raise context.create_error(
            f"{summary}: complete them, or pass skip_incomplete=True to leave out "
            f"a value of {skipped_value:,.0f}",
            line_numbers[0],
        )
    context.warn_rows(line_numbers, f"{summary}; skipped, which leaves out a value of {skipped_value:,.0f}")
    return skipped_value


def _parse_location_terms(
    table: OedTable, location_index: IntArray, values: FloatArray, row_covers_wind: BoolArray
) -> LocationTerms:
    applies = row_covers_wind & table.includes_wind("LocPeril")
    insured_values = [*values.T, values[:, :BUSINESS_INTERRUPTION].sum(axis=1), values.sum(axis=1)]
    is_aggregate = (table.parse_numbers("IsAggregate") == 1) & (table.parse_numbers("NumberOfBuildings") > 1)
    subject = "the LocNumber of an earlier row of its account, with other wind terms"
    slots: list[FloatArray] = []
    slot_by_coverage = np.full(len(COVERAGE_SUFFIXES), -1)
    for coverage, suffix in enumerate(COVERAGE_SUFFIXES):
        if (row_terms := parse_terms(table, "Loc", suffix, applies)) is None:
            continue
        if coverage == ALL_COVERAGES:
            _infer_plain_fractions(table, row_terms, float(np.median(insured_values[coverage])))
        cause = "is not supported with terms that are amounts: give each building a row"
        table.reject_values(is_aggregate & _has_amounts(row_terms), "IsAggregate", np.ones(len(table)), cause)
        terms = table.merge_rows(location_index, len(values), row_terms, subject)
        resolve_value_fractions(terms, insured_values[coverage])
        slot_by_coverage[coverage] = len(slots)
        slots.append(terms)
    table.reject_unsupported_terms({"": row_covers_wind, "loc": applies})
    retained_share = np.where(row_covers_wind, 1 - table.parse_numbers("LocParticipation", 1, maximum=1), 0)
    participation = 1 - table.merge_rows(location_index, len(values), retained_share[:, None], subject)[:, 0]
    stacked = np.stack(slots, axis=1) if slots else np.zeros((len(values), 0, TERM_FIELD_COUNT))
    return LocationTerms(values, stacked, slot_by_coverage, participation)


def _infer_plain_fractions(table: OedTable, terms: FloatArray, median_value: float) -> None:
    """In a plain column, which has no OED type, a percentage or a number up to 1 is a share of the value."""
    for name, column, type_column in (
        (DEDUCTIBLE_FIELD, DEDUCTIBLE, DEDUCTIBLE_TYPE),
        (LIMIT_FIELD, LIMIT, LIMIT_TYPE),
    ):
        if (title := table.title_by_field.get(fold_name(name))) is None:
            continue
        numbers = terms[:, column]  # a view
        if _PERCENT_TITLE_PATTERN.search(title):
            # A workbook stores a cell that shows 2% as 0.02, so only larger numbers are in percent.
            is_unsigned = ~table.has_percent_signs(title)
            largest = numbers[is_unsigned].max(initial=0)
            if largest > 1 or (name == DEDUCTIBLE_FIELD and largest >= 0.5):
                table.reject_values(numbers > 100, name, numbers, "is not a percentage")
                numbers[is_unsigned] /= 100
        elif name == DEDUCTIBLE_FIELD and 1 < numbers.max() <= _MAX_PERCENT_DEDUCTIBLE:
            cause = "is too small for an amount: if it is a percentage, add % to the title or to the cells"
            table.reject_values((numbers > 1) & (median_value >= _MIN_TYPICAL_VALUE), name, numbers, cause)
        is_fraction = (numbers > 0) & (numbers <= 1) & (terms[:, type_column] == AMOUNT)
        terms[is_fraction, type_column] = FRACTION_OF_VALUE


def _has_amounts(terms: FloatArray) -> BoolArray:
    is_amount = terms[:, [DEDUCTIBLE_TYPE, LIMIT_TYPE]] == AMOUNT
    has_bounds = terms[:, [MIN_DEDUCTIBLE, MAX_DEDUCTIBLE]].any(axis=1)
    return np.asarray(((terms[:, [DEDUCTIBLE, LIMIT]] > 0) & is_amount).any(axis=1) | has_bounds)


def _warn_unapplied_columns(table: OedTable) -> None:
    titles = [title for title in list_term_titles(table.table) if title not in table.parsed_titles]
    if titles:
        log_warning(f"{table.table.context.name}: these columns are not applied: {', '.join(titles)}.")


def _build_location_table(
    table: OedTable, first_rows: IntArray, lat: FloatArray, lon: FloatArray, value: FloatArray
) -> pd.DataFrame:
    source = table.table
    site_title = table.find_title("LocNumber") or source.site_title
    labels = source.get_text(site_title)[first_rows] if site_title else np.full(len(first_rows), "", object)
    is_unlabelled = labels == ""
    labels[is_unlabelled] = (first_rows[is_unlabelled] + 1).astype(str)
    columns = {
        "site": labels,
        "lat": lat,
        "lon": lon,
        "value": value,
        "construction_code": _parse_codes(
            table, "ConstructionCode", _CONSTRUCTION_CODES, _UNKNOWN_CONSTRUCTION
        )[first_rows],
        "occupancy_code": _parse_codes(table, "OccupancyCode", _OCCUPANCY_CODES, _UNKNOWN_OCCUPANCY)[
            first_rows
        ],
        "storey_count": _parse_optional_integers(table, "NumberOfStoreys")[first_rows],
        "year_built": _parse_optional_integers(table, "YearBuilt")[first_rows],
    }
    titles = [source.site_title, *source.extra_titles] if source.site_title else source.extra_titles
    extra_columns = {
        title: source.get_values(title).array[first_rows]
        for title in titles
        if title != site_title
        and title not in table.parsed_titles
        and fold_name(title) not in map(fold_name, columns)
    }
    return pd.DataFrame(columns | extra_columns)


def _parse_codes(
    table: OedTable, name: str, code_by_pattern: Mapping[str, int], unknown_code: int
) -> IntArray:
    """Convert OED codes or plain descriptions to codes. OED numbers each kind from its `unknown_code`."""
    text_index, texts = pd.factorize(table.get_text(name))
    codes, is_unrecognized = np.full(len(texts), unknown_code), np.zeros(len(texts), bool)
    for index, text in enumerate(texts):
        if re.fullmatch(r"[0-9]{4}(\.0*)?", text) and 0 <= int(text[:4]) - unknown_code < 4000:
            codes[index] = int(text[:4])
        elif matches := [
            code for pattern, code in code_by_pattern.items() if re.search(pattern, text.lower())
        ]:
            codes[index] = matches[0]
        else:
            is_unrecognized[index] = text.lower() not in ("", "0", "unknown")
    if is_unrecognized.any():
        table.table.context.warn_rows(
            table.table.line_numbers[is_unrecognized[text_index]],
            f"{table.find_title(name)} is not an OED code or a known description, such as "
            f"{quote_text(texts[is_unrecognized][0])}; treated as unknown",
        )
    return codes[text_index]


def _parse_optional_integers(table: OedTable, name: str) -> IntArray:
    """Parse a descriptive field. OED marks an unknown value with 0 or a negative code."""
    if (title := table.find_title(name)) is None:
        return np.zeros(len(table), np.int64)
    table.parsed_titles.add(title)
    return np.ceil(np.nan_to_num(table.table.parse_numbers(title)).clip(0, 9999)).astype(np.int64)
