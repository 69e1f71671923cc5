"""Access to the fields of an Open Exposure Data (OED) table, and the rules that its two files share."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tctoolkit.reading import Table, quote_text
from tctoolkit.runtime.arrays import BoolArray, FloatArray, IntArray

_WIND_PERILS = {"WTC", "WW1", "WW2", "AA1"}
_OTHER_PERILS = set(
    "QEQ QFF QTS QSL QLS QLF QQ1 WEC WSS ORF OSF OO1 XSL XTD XHL XLT XCH XX1 XZ1 ZSN ZIC ZFZ ZST ZZ1 "  # noqa: SIM905
    "BFR BBF BSK BB1 MNT MTR MM1 SSD SBU GG1 CSB CPD CC1 PNF PP1 VVA VVE VVL VV1".split()
)
_TERM_PATTERN = re.compile(r"(loc|cond|pol|acc)(min|max)?(ded|limit).*")
# The OED 5.0 fields that change a property loss and are not applied, with the values that have no effect.
_UNSUPPORTED_FIELDS = {
    "BIPOI": (0, 365),
    "BIWaitingPeriod": (0,),
    "PayoutBasis": (0,),
    "HoursClause": (0,),
    "LayerAggLimit": (0,),
    "LayerAggAttachment": (0,),
    "PolSIR": (0,),
    "StepTriggerType": (0,),
    "StepNumber": (0,),
    "ScaleFactor": (1,),
    "MinimumTIV": (0,),
    "ExtraExpenseFactor": (0,),
    "DebrisRemovalFactor": (0,),
}


@dataclass(frozen=True)
class OedTable:
    """A user's table whose columns are addressed by OED field name.

    Attributes
    ----------
    table : Table
    title_by_field : mapping
        The columns whose titles are not their field's name.
    parsed_titles : set of str
        The columns that have been read so far.
    """

    table: Table
    title_by_field: Mapping[str, str] = field(default_factory=dict)
    parsed_titles: set[str] = field(default_factory=set)

    def __len__(self) -> int:
        return len(self.table)

    def select_rows(self, mask: BoolArray) -> Self:
        """Keep the rows where `mask` is true."""
        return self if mask.all() else replace(self, table=self.table.select_rows(mask))

    def find_title(self, name: str) -> str | None:
        """Return the title of the column that holds the field `name`, or None."""
        return self.title_by_field.get(fold_name(name)) or self.table.find_column(name)

    def get_text(self, name: str) -> NDArray[np.object_]:
        """Return the field `name` as text, which is empty if the column is absent."""
        title = self.find_title(name)
        return np.full(len(self), "", object) if title is None else self.table.get_text(title)

    def parse_numbers(self, name: str, default: float = 0.0, maximum: float = np.inf) -> FloatArray:
        """Parse the field `name`, which must be from 0 to `maximum`. A blank cell has the value `default`."""
        title = self.find_title(name)
        if title is None:
            return np.full(len(self), default)
        self.parsed_titles.add(title)
        # A percentage is clear in a field that is always a fraction, and in a plain term, which has no type.
        allows_percentages = maximum == 1 or bool(
            _TERM_PATTERN.fullmatch(fold_name(name)) and fold_name(name) in self.title_by_field
        )
        if np.isinf(maximum) or (allows_percentages and self.has_percent_signs(title).any()):
            numbers = self.table.parse_amounts(title, allows_percentages)
        else:
            numbers = self.table.parse_numbers(title)
        is_invalid = (numbers < 0) | (numbers > maximum) | np.isinf(numbers)
        valid_range = "finite and at least 0" if np.isinf(maximum) else f"from 0 to {maximum:g}"
        self.reject_values(is_invalid, name, numbers, f"must be {valid_range}")
        return np.where(np.isnan(numbers), default, numbers)

    def has_percent_signs(self, title: str) -> BoolArray:
        """Test whether each cell of the column `title` has a percent sign."""
        text_index, texts = pd.factorize(self.table.get_text(title))
        return np.array(["%" in text for text in texts], bool)[text_index]

    def includes_wind(self, name: str) -> BoolArray:
        """Test whether the peril codes in the field `name` include tropical cyclone wind, as a blank does."""
        texts = self.get_text(name)
        text_index, distinct_texts = pd.factorize(texts)
        peril_sets = [set(re.findall(r"[^;,\s]+", text.upper())) for text in distinct_texts]
        is_unknown = np.array([bool(perils - _WIND_PERILS - _OTHER_PERILS) for perils in peril_sets], bool)
        self.reject_values(
            is_unknown[text_index], name, texts, "is not an OED peril code, such as WTC or WW1"
        )
        return np.array([not perils or bool(perils & _WIND_PERILS) for perils in peril_sets], bool)[
            text_index
        ]

    def reject_values(self, is_invalid: BoolArray, name: str, values: NDArray[Any], cause: str) -> None:
        """Raise `TctError` for the first row in `is_invalid`, quoting its entry of `values`."""
        if is_invalid.any():
            row = int(is_invalid.argmax())
            value = quote_text(values[row]) if isinstance(values[row], str) else f"{values[row]:.10g}"
            message = f"{self.find_title(name) or name} {value} {cause}"
            raise self.table.context.create_error(message, self.table.line_numbers[row])

    def reject_unsupported_terms(self, applies_by_prefix: Mapping[str, BoolArray]) -> None:
        """Refuse each financial field that is in effect and has not been parsed.

        Parameters
        ----------
        applies_by_prefix
            For "loc", "cond", "pol" or "acc", the rows whose terms at that level apply to wind. The
            entry "" is for fields with no level.
        """
        cause = "is an OED term that is not supported: clear it to compute losses without it"
        for name, neutral_values in _UNSUPPORTED_FIELDS.items():
            numbers = self.parse_numbers(name, neutral_values[0])
            self.reject_values(
                ~np.isin(numbers, neutral_values) & applies_by_prefix[""], name, numbers, cause
            )
        for title in self.table.titles:
            match = _TERM_PATTERN.fullmatch(fold_name(title))
            # A type or a code qualifies an amount, and has no effect without one.
            if match and title not in self.parsed_titles and not re.search("type|code", match[0]):
                numbers = self.parse_numbers(title)
                applies = applies_by_prefix.get(match[1], applies_by_prefix[""])
                self.reject_values((numbers > 0) & applies, title, numbers, cause)

    def merge_rows(
        self, group_index: IntArray, group_count: int, values: FloatArray, subject: str
    ) -> FloatArray:
        """Reduce (row, field) `values` to (group, field). The rows that are not all 0 must agree in a group.

        OED repeats a location or a policy for each of its perils and conditions. `subject` completes the
        error "this row repeats ...".
        """
        rows = np.flatnonzero(values.any(axis=1) & (group_index >= 0))
        merged = np.zeros((group_count, values.shape[1]))
        groups, first_indices = np.unique(group_index[rows], return_index=True)
        merged[groups] = values[rows[first_indices]]
        if len(groups) < len(rows):
            conflicting_rows = rows[(merged[group_index[rows]] != values[rows]).any(axis=1)]
            self.table.context.reject_rows(
                self.table.line_numbers[conflicting_rows], f"this row repeats {subject}"
            )
        return merged

    def parse_currency(self, name: str, expected: str = "") -> str:
        """Return the one currency in the field `name`, which must equal `expected` unless that is empty."""
        texts = self.get_text(name)
        for text in filter(None, pd.unique(texts)):
            expected = expected or text.upper()
            if text.upper() != expected:
                cause = f"differs from {expected}: convert all values and terms to one currency"
                self.reject_values(texts == text, name, texts, cause)
        return expected


def fold_name(name: str) -> str:
    """Reduce a field name or a column title to its lower-case letters and digits."""
    return re.sub(r"[\W_]", "", name.lower())


def factorize_keys(*columns: NDArray[Any]) -> tuple[IntArray, IntArray]:
    """Number the distinct rows of `columns` by first appearance. Return each row's key and each key's row."""
    key_index = np.zeros(len(columns[0]), np.int64)
    for column in columns:
        codes, distinct_values = pd.factorize(column, use_na_sentinel=False)
        key_index, _ = pd.factorize(key_index * len(distinct_values) + codes)
    return key_index.astype(np.int64), np.unique(key_index, return_index=True)[1]
