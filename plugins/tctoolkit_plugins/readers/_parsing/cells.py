"""A table's cells by column, and their conversion to numbers, positions and labels."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from itertools import chain, repeat
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import ArrayLike, NDArray

from tctoolkit.geo import wrap_lon
from tctoolkit.reading import ParseContext, quote_text
from tctoolkit.runtime import BoolArray, FloatArray, IntArray, limits
from tctoolkit_plugins.readers._parsing.number_formats import (
    AMBIGUOUS_NUMBER_PATTERN,
    CURRENCY_SYMBOL_PATTERN,
    get_number_parser,
    infer_decimal_mark,
    parse_amount,
)
from tctoolkit_plugins.readers._parsing.value_parsers import parse_angle

type TextArray = NDArray[np.object_]

MISSING_VALUE_TOKENS = (
    "",
    " ",
    "-",
    "--",
    "—",
    "–",
    ".",
    "na",
    "n/a",
    "#n/a",
    "nan",
    "nat",
    "null",
    "none",
    "missing",
)

_BOOLEAN_VALUES = {"true": 1, "yes": 1, "1": 1, "false": 0, "no": 0, "0": 0}
_TYPOGRAPHIC_TO_ASCII = str.maketrans("−–º\xa0\u202f\u2009", "--°   ") | {ord("″"): '"'}
_MAX_VALUE_CHARACTERS = 64
_ROWS_PER_CHUNK = 2**18
_CACHED_TEXT_COUNT = 2**13
_DECIMAL_MARK_SAMPLE_ROWS = 200
_ANGLE_PARSERS = {
    "latitude": partial(parse_angle, positive_letter="n", negative_letter="s"),
    "longitude": partial(parse_angle, positive_letter="e", negative_letter="w"),
}


@dataclass(frozen=True)
class Cells:
    """Rows of a table, before their values are interpreted.

    Methods take the `key` of a column, and return arrays of shape (n_rows,) unless they state otherwise.

    Attributes
    ----------
    table
        The columns by key: text, or the types that a binary format gave them.
    line_numbers : IntArray of shape (n_rows,)
        Each row's line in the file, from 1.
    context
        Reports invalid cells.
    """

    table: pa.Table
    line_numbers: IntArray
    context: ParseContext

    def __len__(self) -> int:
        return len(self.line_numbers)

    def __contains__(self, key: str) -> bool:
        return bool(self.table.schema.get_all_field_indices(key))

    def __getitem__(self, rows: BoolArray | slice) -> Cells:
        if isinstance(rows, slice):
            return replace(self, table=self.table[rows], line_numbers=self.line_numbers[rows])
        if rows.all():
            return self
        return replace(self, table=self.table.filter(rows), line_numbers=self.line_numbers[rows])

    @staticmethod
    def concatenate_blocks(blocks: Sequence[Cells]) -> Cells:
        """Concatenate `blocks` of one file. If their types differ, every column becomes text."""
        tables = [block.table for block in blocks]
        if any(table.schema != tables[0].schema for table in tables):
            text_schema = pa.schema([(name, pa.string()) for name in tables[0].column_names])
            tables = [table.cast(text_schema) for table in tables]
        line_numbers = np.concatenate([block.line_numbers for block in blocks])
        return Cells(pa.concat_tables(tables), line_numbers, blocks[0].context)

    def reject_rows(self, is_invalid: BoolArray, cause: str) -> None:
        """Pass the rows that `is_invalid` marks to `ParseContext.reject_rows`."""
        self.context.reject_rows(self.line_numbers[is_invalid], cause)

    def warn_rows(self, is_reported: BoolArray, message: str) -> None:
        """Pass the rows that `is_reported` marks to `ParseContext.warn_rows`."""
        self.context.warn_rows(self.line_numbers[is_reported], message)

    def is_numeric(self, key: str) -> bool:
        """Test whether the column has a numeric type."""
        dtype = self.table[key].type
        return bool(pa.types.is_floating(dtype) or pa.types.is_integer(dtype) or pa.types.is_decimal(dtype))

    def encode_dictionary(self, key: str) -> tuple[IntArray, list[str]]:
        """Get each row's index into the column's distinct texts, and those texts, to parse each only once."""
        column = self.table[key].combine_chunks()
        if pa.types.is_nested(column.type) or isinstance(column.type, pa.BaseExtensionType):
            column = pa.array(map(_format_cell, column.to_pylist()), pa.string())
        column = column.dictionary_encode()
        texts, indices = column.dictionary.to_pylist(), column.indices
        if column.dictionary.type != pa.string() or column.dictionary.null_count:
            texts = list(map(_format_cell, texts))
        if column.null_count:
            indices = indices.cast(pa.int32()).fill_null(len(texts))
        return indices.to_numpy(), [*texts, ""]

    def get_text(self, key: str, normalize: Callable[[str], str] = str.strip) -> TextArray:
        """Get each cell's text, after applying `normalize`."""
        codes, texts = self.encode_dictionary(key)
        return np.array(list(map(normalize, texts)), object)[codes]

    def match_text(self, key: str, predicate: Callable[[str], object]) -> BoolArray:
        """Evaluate `predicate` on each cell's stripped text."""
        codes, texts = self.encode_dictionary(key)
        return np.array([bool(predicate(text.strip())) for text in texts])[codes]

    def is_blank(self, key: str) -> BoolArray:
        """Mark the cells that are null, NaN or one of `MISSING_VALUE_TOKENS`."""
        if self.is_numeric(key):
            return np.isnan(self.parse_numbers(key))
        return self.match_text(key, lambda text: text.lower() in MISSING_VALUE_TOKENS)

    def factorize_labels(
        self, key: str, normalize: Callable[[str], str] = str.strip
    ) -> tuple[IntArray, TextArray]:
        """Get each row's label index, and the distinct labels after `normalize`, in order of appearance."""
        text_codes, texts = self.encode_dictionary(key)
        label_code_by_text, labels = pd.factorize(np.array(list(map(normalize, texts)), object))
        label_index, used_codes = pd.factorize(label_code_by_text[text_codes])
        return label_index, np.asarray(labels[used_codes], object)

    def parse_numbers(self, key: str, title: str = "", *, expects_thousands: bool = False) -> FloatArray:
        """Parse numbers, with NaN for a blank cell or an absent column.

        Parameters
        ----------
        key, title
            The column, and its name in messages.
        expects_thousands
            Whether "1,200" is 1200 in a table that shows no decimal mark. Otherwise it is an error there.
        """
        if key not in self or self.table[key].null_count == len(self):
            return np.full(len(self), np.nan)
        if self.is_numeric(key):
            return np.asarray(self.table[key].cast(pa.float64(), safe=False).to_numpy())
        decimal_mark = None
        if not self.context.is_published and _has_ambiguous_number(self.encode_dictionary(key)[1]):
            decimal_mark = self._find_decimal_mark(key)
            if decimal_mark is None and not expects_thousands:
                self._reject_ambiguous_numbers(key, title or key, ",")
            decimal_mark = decimal_mark or "."
        return self.parse_column(key, get_number_parser(decimal_mark), f"{title or key} {{}} is not a number")

    def parse_amounts(self, key: str, title: str, allows_percentages: bool) -> FloatArray:
        """Parse as `tctoolkit.reading.Table.parse_amounts` describes. Messages call the column `title`."""
        if self.is_numeric(key):
            return self.parse_numbers(key)
        texts = self.encode_dictionary(key)[1]
        if len(symbols := sorted(set(CURRENCY_SYMBOL_PATTERN.findall("".join(texts))))) > 1:
            raise self.context.create_error(
                f"{title} mixes {' and '.join(symbols)}: convert all amounts to one currency"
            )
        decimal_mark = self._find_decimal_mark(key) if _has_ambiguous_number(texts) else "."
        # Amounts seldom have three decimals, so "250.000 €" is suspect even if positions have points.
        if decimal_mark is None or (symbols and decimal_mark == "."):
            self._reject_ambiguous_numbers(key, title, ".")
        parse_cell = partial(
            parse_amount, decimal_mark=decimal_mark or ".", allows_percentages=allows_percentages
        )
        return self.parse_column(key, parse_cell, f"{title} {{}} is not a number")

    def _find_decimal_mark(self, key: str) -> str | None:
        """Infer the mark from the column, or else from the table's first rows. None if neither shows it."""
        head = self[:_DECIMAL_MARK_SAMPLE_ROWS]
        other_texts = (text for name in head.table.column_names for text in head.get_text(name))
        return infer_decimal_mark(self.encode_dictionary(key)[1]) or infer_decimal_mark(other_texts)

    def _reject_ambiguous_numbers(self, key: str, title: str, mark: str) -> None:
        is_ambiguous = self.match_text(
            key, lambda text: mark in text and AMBIGUOUS_NUMBER_PATTERN.fullmatch(text)
        )
        if is_ambiguous.any():
            cause = f"{title} {quote_text(self.get_text(key)[is_ambiguous][0])} is ambiguous"
            self.reject_rows(
                is_ambiguous, f"{cause}: write it with no thousands separator, or with more decimals"
            )

    def parse_booleans(self, key: str) -> BoolArray:
        """Parse true/false, yes/no or 1/0. A blank cell is false."""
        return np.equal(self.parse_column(key, _BOOLEAN_VALUES.get, "{} is neither true nor false"), 1)

    def parse_column(
        self, key: str, parse_cell: Callable[[str], Any], error_template: str, value_count: int = 0
    ) -> FloatArray:
        """Apply a parser to each cell that is not blank.

        Parameters
        ----------
        key
            The column.
        parse_cell
            Converts stripped, lowercase text to a number, or to `value_count` numbers; None if it is invalid.
            Its results are cached.
        error_template
            The cause to report for an invalid cell, with `{}` for its text.
        value_count
            The length of the parser's result, or 0 for a scalar.

        Returns
        -------
        FloatArray of shape (n_rows,) or (n_rows, value_count)
            NaN for blank and invalid cells.
        """
        codes, texts = self.encode_dictionary(key)
        values = list(map(_parse_cell_text, texts, repeat(parse_cell), repeat(value_count)))
        if None in values:
            is_invalid = np.array([value is None for value in values])[codes]
            if is_invalid.any():
                cause = error_template.replace("{}", quote_text(texts[codes[is_invalid][0]]))
                self.reject_rows(is_invalid, cause)
            missing_value = _parse_cell_text("", parse_cell, value_count)
            values = [missing_value if value is None else value for value in values]
        return np.array(values, float)[codes]

    def parse_degrees(
        self,
        key: str,
        axis_name: str,
        storm_index: IntArray | None = None,
        *,
        requires_hemisphere: bool = False,
        units_per_degree: ArrayLike = 1,
    ) -> FloatArray:
        """Parse coordinates such as -76.4, 76.4W or 76°24'W.

        Parameters
        ----------
        key
            The column.
        axis_name
            "latitude" or "longitude".
        storm_index : IntArray of shape (n_rows,), optional
            Where other cells have a hemisphere letter, a cell with neither letter nor sign takes the
            hemisphere that is nearer to its storm's neighbouring fix.
        requires_hemisphere
            Whether the format always has a hemisphere letter.
        units_per_degree : scalar or array of shape (n_rows,)
            10 for text in tenths of a degree.

        Returns
        -------
        FloatArray of shape (n_rows,)
            Degrees north or east.
        """
        if self.is_numeric(key):
            return self.parse_numbers(key)
        parsed = self.parse_column(key, _ANGLE_PARSERS[axis_name], f"{{}} is not a {axis_name}", 2)
        degrees = np.asarray(parsed[:, 0] / np.asarray(units_per_degree), float)
        has_letter = parsed[:, 1] == 1
        is_unsigned = ~has_letter & (degrees > 0)
        if not is_unsigned.any() or not (requires_hemisphere or has_letter.any()):
            return degrees

        groups = np.arange(len(self)) if storm_index is None else storm_index
        signed_by_storm = pd.Series(np.where(is_unsigned, np.nan, degrees)).groupby(groups)
        neighbour = signed_by_storm.ffill().fillna(signed_by_storm.bfill()).to_numpy()
        is_negative = np.abs(wrap_lon(-degrees - neighbour)) < np.abs(wrap_lon(degrees - neighbour))
        is_isolated = is_unsigned & np.isnan(neighbour)
        self.warn_rows(
            is_unsigned & ~is_isolated, f"a {axis_name} has no hemisphere; taken from its neighbours"
        )
        is_ambiguous = is_isolated & (requires_hemisphere or (has_letter & (degrees < 0)).any())
        self.reject_rows(is_ambiguous, f"a {axis_name} has no hemisphere letter")
        return np.where(is_ambiguous, np.nan, np.where(is_unsigned & is_negative, -degrees, degrees))


def chunk_by_storm(blocks: Iterator[Cells], key: str | None) -> Iterator[Cells]:
    """Regroup the blocks of a table into chunks of whole storms.

    Parameters
    ----------
    blocks
        At least one block, in file order.
    key
        A column whose value changes only between storms; None if the table has no such column.

    Yields
    ------
    Cells
        The whole table up to `MAX_UNSORTED_ROWS` rows, or else chunks that end where `key` changes.
    """
    max_unsorted_rows = limits.MAX_UNSORTED_ROWS.maximum
    lookahead, row_count = deque[Cells](), 0
    while row_count <= max_unsorted_rows:
        if (block := next(blocks, None)) is None:
            yield Cells.concatenate_blocks(lookahead)
            return
        lookahead.append(block)
        row_count += len(block)
    pending: list[Cells] = []
    for block in chain((lookahead.popleft() for _ in range(len(lookahead))), blocks):
        if sum(map(len, pending)) > _ROWS_PER_CHUNK:
            chunk = Cells.concatenate_blocks(pending)
            if key is not None and len(last_rows := np.flatnonzero(np.diff(chunk.encode_dictionary(key)[0]))):
                split_row = last_rows[-1] + 1
                pending = [chunk[split_row:]]
                yield chunk[:split_row]
            elif len(chunk) > max_unsorted_rows:
                cause = f"over {max_unsorted_rows:,} rows belong to one storm: give each storm an id"
                raise chunk.context.create_error(cause)
        pending.append(block)
    yield Cells.concatenate_blocks(pending)


@lru_cache(_CACHED_TEXT_COUNT)
def _parse_cell_text(text: str, parse_cell: Callable[[str], Any], value_count: int) -> Any:
    """NaN for a blank cell, and None for an invalid one. Thousands of small files repeat the same texts."""
    text = _normalize_value_text(text)
    if text in MISSING_VALUE_TOKENS:
        return (np.nan,) * value_count if value_count else np.nan
    return parse_cell(text) if len(text) <= _MAX_VALUE_CHARACTERS else None


def _has_ambiguous_number(texts: list[str]) -> bool:
    return any(map(AMBIGUOUS_NUMBER_PATTERN.fullmatch, map(str.strip, texts)))


def _normalize_value_text(text: str) -> str:
    """Strip and lowercase `text`, and replace typographic minus signs, spaces and marks."""
    return (text if text.isascii() else text.translate(_TYPOGRAPHIC_TO_ASCII)).strip().lower()


def _format_cell(value: object) -> str:
    if isinstance(value, float):
        return "" if np.isnan(value) else f"{value:.15g}"
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    return "" if value is None else str(value)
