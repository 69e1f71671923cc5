"""Writing tables so that a spreadsheet never evaluates their text."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tctoolkit.files.atomic import name_write_errors
from tctoolkit.files.excel import write_xlsx

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa

# A spreadsheet evaluates a cell that starts with one of these characters. Leading apostrophes match too,
# so that removing one always restores the original text.
_FORMULA_START_PATTERN = r"'*[=+\-@\t\r]"


def get_table_suffix(format: str | None) -> str:
    """Return the suffix of a command's result tables: ".xlsx" if `format` is "xlsx", and otherwise ".csv"."""
    return ".xlsx" if format is not None and format.lower() == "xlsx" else ".csv"


def write_table(tables: pd.DataFrame | Iterable[pd.DataFrame | pa.Table], path: Path) -> None:
    """Write `tables` with `write_xlsx` if `path` ends in ".xlsx", and otherwise with `write_csv`."""
    if path.suffix.lower() == ".xlsx":
        write_xlsx(tables, path)
    else:
        write_csv(tables, path)


def write_csv(tables: pd.DataFrame | Iterable[pd.DataFrame | pa.Table], path: Path) -> None:
    """Write a table as CSV, without its index.

    Times are written in UTC to the second. Text that a spreadsheet would evaluate gets a leading apostrophe.

    Parameters
    ----------
    tables
        One table, or its consecutive chunks, which must have the same columns.
    path
        The output file.
    """
    import pandas as pd
    import pyarrow as pa
    from pyarrow import csv

    chunks: Iterable[Any] = [tables] if isinstance(tables, pd.DataFrame) else tables
    with name_write_errors(path), path.open("wb") as file:
        for chunk_index, chunk in enumerate(chunks):
            table = (
                pa.Table.from_pandas(chunk, preserve_index=False)
                if isinstance(chunk, pd.DataFrame)
                else chunk
            )
            if chunk_index == 0:
                header = _encode_csv_column(pa.array(table.column_names)).to_pylist()
                pd.DataFrame(columns=header).to_csv(file, index=False, lineterminator="\n")
            encoded = pa.table([_encode_csv_column(column) for column in table.columns], table.column_names)
            csv.write_csv(encoded, file, csv.WriteOptions(include_header=False))


def _encode_csv_column(column: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    """Truncate times to seconds, and escape text that starts like a formula."""
    import pyarrow as pa
    import pyarrow.compute as pc

    if pa.types.is_timestamp(column.type):
        return column.cast(pa.timestamp("s"), safe=False)
    if pa.types.is_dictionary(column.type):
        combined = column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column
        return _encode_csv_column(combined.dictionary).take(combined.indices)
    if pa.types.is_string(column.type) or pa.types.is_large_string(column.type):
        return pc.replace_substring_regex(column, f"^({_FORMULA_START_PATTERN})", r"'\1", max_replacements=1)
    return column


def unescape_formulas(text: pd.Series[str]) -> pd.Series[str]:
    """Remove the apostrophe that `write_csv` adds to each value of `text` that starts like a formula."""
    return text.str.replace(f"^'({_FORMULA_START_PATTERN})", r"\1", regex=True)
