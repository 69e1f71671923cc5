"""Finds the columns of a plain exposure table, and the OED fields that they stand for."""

import re
from collections.abc import Iterable, Mapping

from tctoolkit.pipelines.loss.oed import fold_name
from tctoolkit.reading import Table, quote_text
from tctoolkit.runtime.errors import create_unknown_name_error

VALUE_FIELDS = ("BuildingTIV", "OtherTIV", "ContentsTIV", "BITIV")
DEDUCTIBLE_FIELD, LIMIT_FIELD = "LocDed6All", "LocLimit6All"

_TOTAL_VALUE_TITLES = (
    *("value", "tiv", "total insured value", "total insurable value", "insured value"),
    *("sum insured", "total sum insured", "total value", "tsi"),
)
_COVERAGE_TITLES = {
    "BuildingTIV": ("building value", "buildings value", "bldg value", "dwelling value"),
    "OtherTIV": ("other value", "other structures value", "other structures"),
    "ContentsTIV": ("contents value", "content value", "contents"),
    "BITIV": ("bi value", "business interruption value", "business interruption", "business income"),
}
_DESCRIPTIVE_TITLES = {
    "LocCurrency": ("currency",),
    "ConstructionCode": ("construction", "construction type", "construction class"),
    "OccupancyCode": ("occupancy", "occupancy type"),
    "NumberOfStoreys": (
        "storeys",
        "stories",
        "number of stories",
        "no of stories",
        "no of storeys",
        "floors",
    ),
    "YearBuilt": ("year_built", "yr built"),
}
_FIELD_BY_KEY = {"value": "BuildingTIV", "deductible": DEDUCTIBLE_FIELD, "limit": LIMIT_FIELD}
_FIELD_BY_KEY |= {titles[0]: name for name, titles in _DESCRIPTIVE_TITLES.items()}
_FIELD_BY_KEY |= {name: name for name in VALUE_FIELDS}

_VALUE_PATTERN = re.compile(r"\btiv|valu|insured")
_TERM_PATTERNS = {
    "deductible": re.compile(r"\b(deduct\w*|ded|excess)\b"),
    "limit": re.compile(r"\blimits?\b"),
}
# In order of precedence: a hurricane deductible replaces a wind deductible, which replaces a general one.
_WIND_PERIL_PATTERNS = (
    re.compile(r"\b(hurricane|hu|named (wind)?storm|(tropical )?cyclone|typhoon|tc)\b"),
    re.compile(r"\b(wind(storm)?( (and )?hail)?|ws)\b"),
)
_NEUTRAL_WORD_PATTERN = re.compile(r"\b(site|location|loc|amount|amt|usd|pct|percent(age)?)\b")
_OTHER_PERIL_PATTERN = re.compile(
    r"\b(flood|fl|surge|(earth)?quake|eq|(wild)?fire|fr|sinkhole|theft|liability|terror\w*)\b"
)
_EXCLUSION_PATTERN = re.compile(r"\b(ex|excl\w*|except|non|other than|without)\b")
_OED_TITLE_PATTERN = re.compile("(loc|cond|pol|acc)(min|max)?(ded|limit)(type|code)?[1-6]|flexi|roof")


def map_plain_columns(table: Table, columns: Mapping[str, str]) -> dict[str, str]:
    """Find the title of each OED field that a plain column supplies.

    Parameters
    ----------
    table
        The exposure.
    columns
        The user's titles, by key. An empty title reads no column.

    Returns
    -------
    dict
        Titles by folded field name.

    Raises
    ------
    TctError
        If no column clearly holds the value, or if a column may hold a wind deductible or limit but its
        title does not say so.
    """
    title_by_field = {
        name: title
        for name, titles in _DESCRIPTIVE_TITLES.items()
        if not table.find_column(name) and (title := table.find_column(*titles))
    }
    title_by_field |= _resolve_requested_titles(table, columns)
    if "BuildingTIV" not in title_by_field:
        title_by_field |= _find_value_columns(table, title_by_field)
    for key in _TERM_PATTERNS:
        name = _FIELD_BY_KEY[key]
        if name not in title_by_field and not table.find_column(name):
            title_by_field[name] = _find_term_column(table, key, set(title_by_field.values()))
    return {fold_name(name): title for name, title in title_by_field.items() if title}


def list_term_titles(table: Table) -> list[str]:
    """List the plain columns of `table` that may hold a deductible, a limit or an attachment for wind."""
    return [
        title
        for title in table.titles
        if any(pattern.search(_split_words(title)) for pattern in _TERM_PATTERNS.values())
        or title.lower().endswith("attachment")
        if not _OED_TITLE_PATTERN.match(fold_name(title)) and _may_apply_to_wind(_split_words(title))
    ]


def _may_apply_to_wind(words: str) -> bool:
    """True for "wind flood ded" and "ded excl flood", and false for "flood ded"."""
    return not _OTHER_PERIL_PATTERN.search(words) or any(
        pattern.search(words) for pattern in (*_WIND_PERIL_PATTERNS, _EXCLUSION_PATTERN)
    )


def _resolve_requested_titles(table: Table, columns: Mapping[str, str]) -> dict[str, str]:
    field_by_folded_key = {fold_name(key): name for key, name in _FIELD_BY_KEY.items()}
    title_by_field = {}
    for key, requested_title in columns.items():
        if fold_name(key) not in field_by_folded_key:
            raise create_unknown_name_error("key of columns", key, _FIELD_BY_KEY)
        is_exact = requested_title in ("", *table.titles)
        if (title := requested_title if is_exact else table.find_column(requested_title)) is None:
            raise table.context.create_header_error(
                f"it has no column {quote_text(requested_title)}, which columns gives for {key}"
            )
        title_by_field[field_by_folded_key[fold_name(key)]] = title
    return title_by_field


def _find_value_columns(table: Table, chosen_titles: dict[str, str]) -> dict[str, str]:
    """Find a total, or else the coverages that `chosen_titles` lacks, if no other column may hold a value."""
    oed_fields = [name for name in VALUE_FIELDS if table.find_column(name)]
    has_chosen_value = any(map(chosen_titles.get, VALUE_FIELDS))
    if not (oed_fields or has_chosen_value) and (total_title := table.find_column(*_TOTAL_VALUE_TITLES)):
        return {"BuildingTIV": total_title}
    title_by_field = {
        name: title
        for name, titles in _COVERAGE_TITLES.items()
        if name not in (*oed_fields, *chosen_titles) and (title := table.find_column(*titles))
        if title not in chosen_titles.values()
    }
    candidates = [title for title in table.titles if _VALUE_PATTERN.search(_split_words(title))]
    is_complete = set(candidates) <= {*title_by_field.values(), *chosen_titles.values()}
    if oed_fields or (is_complete and (has_chosen_value or "BuildingTIV" in title_by_field)):
        return title_by_field
    hint = f" ({' or '.join(map(quote_text, candidates[:4]))}?)" if candidates else ""
    raise table.context.create_header_error(
        f"it has no column value or BuildingTIV: name one in columns, as value=TITLE{hint}, "
        f"or one for each of {', '.join(VALUE_FIELDS)}"
    )


def _find_term_column(table: Table, key: str, used_titles: set[str]) -> str:
    """Find the location's wind term `key`, or return "" if the table has no column that may hold it."""
    term_pattern = _TERM_PATTERNS[key]
    qualifiers = {
        title: _NEUTRAL_WORD_PATTERN.sub("", term_pattern.sub("", _split_words(title))).strip()
        for title in list_term_titles(table)
        if title not in used_titles and term_pattern.search(_split_words(title))
        if not table.is_blank(title).all()
    }
    for peril_pattern in (*_WIND_PERIL_PATTERNS, re.compile("")):
        candidates = [title for title, words in qualifiers.items() if peril_pattern.search(words)]
        clear_titles = [title for title in candidates if peril_pattern.fullmatch(qualifiers[title])]
        if len(clear_titles) == 1:
            _reject_partial_term_column(table, key, clear_titles[0], qualifiers)
            return clear_titles[0]
        if candidates:
            raise table.context.create_header_error(
                f"{' or '.join(map(quote_text, candidates))} may be each location's wind {key}: "
                f"choose in columns, as {key}=TITLE, or {key}= for none"
            )
    return ""


def _reject_partial_term_column(table: Table, key: str, title: str, term_titles: Iterable[str]) -> None:
    """A blank cell in `title` may mean that another of `term_titles` applies, or that none does."""
    is_blank = table.is_blank(title)
    for other_title in term_titles:
        table.context.reject_rows(
            table.line_numbers[is_blank & ~table.is_blank(other_title)],
            f"{quote_text(title)} is blank but {quote_text(other_title)} is not: "
            f"fill it in, or choose in columns, as {key}=TITLE",
        )


def _split_words(title: str) -> str:
    """Convert "WindDed_%" to "wind ded"."""
    return " ".join(re.findall(r"[a-z]+|\d+", re.sub("(?<=[a-z])(?=[A-Z])", " ", title).lower()))
