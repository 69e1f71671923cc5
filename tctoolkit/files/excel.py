"""Writing a table as an Excel workbook."""

import io
import math
from collections.abc import Iterable
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tctoolkit.files.atomic import get_final_path, name_write_errors
from tctoolkit.runtime import limits

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa

_ROWS_PER_BATCH = 10_000
_MIN_EXCEL_TIME = datetime(1900, 3, 1)  # earlier serial numbers are absent, or count a false 29 February 1900
_MAX_EXACT_INTEGER = 10**15 - 1
_TIME_COLUMN_WIDTH = 20


def write_xlsx(tables: pd.DataFrame | Iterable[pd.DataFrame | pa.Table], path: Path) -> None:
    """Write a table as a workbook with one sheet, without its index.

    Text is stored as text, so it is never evaluated or converted. Times are UTC dates. Values that Excel
    cannot represent are stored as text: times in a column that starts before March 1900, infinities, and
    integers of more than 15 digits.

    Parameters
    ----------
    tables
        One table, or its consecutive chunks, which must have the same columns.
    path
        The output file.

    Raises
    ------
    TctError
        If the table exceeds Excel's limit on rows, columns or characters in a cell.
    """
    from xlsxwriter import Workbook
    from xlsxwriter.exceptions import FileCreateError

    table = _collect_chunks(tables, get_final_path(path))
    content = io.BytesIO()
    options = {"constant_memory": True, "tmpdir": path.parent, "default_date_format": "yyyy-mm-dd hh:mm:ss"}
    with name_write_errors(path):
        try:
            with Workbook(content, options) as workbook:
                workbook.set_properties({"created": _MIN_EXCEL_TIME})  # equal tables give equal files
                _write_sheet(workbook.add_worksheet(), table)
        except FileCreateError as error:
            raise error.args[0] from None  # the OSError of a temporary file
        path.write_bytes(content.getbuffer())


def _collect_chunks(tables: pd.DataFrame | Iterable[pd.DataFrame | pa.Table], final_path: Path) -> pa.Table:
    """Concatenate the chunks, checking Excel's limits before any cell is written."""
    import pandas as pd
    import pyarrow as pa

    chunks: Iterable[Any] = [tables] if isinstance(tables, pd.DataFrame) else tables
    arrow_chunks, row_count = [], 1
    for chunk in chunks:
        row_count += len(chunk)
        limits.MAX_EXCEL_ROWS.check_amount(row_count, final_path)
        is_frame = isinstance(chunk, pd.DataFrame)
        arrow_chunks.append(pa.Table.from_pandas(chunk, preserve_index=False) if is_frame else chunk)
    table = pa.concat_tables(arrow_chunks, promote_options="permissive")
    limits.MAX_EXCEL_COLUMNS.check_amount(table.num_columns, final_path)
    return pa.table([_convert_column(column, final_path) for column in table.columns], table.column_names)


def _convert_column(column: pa.ChunkedArray, final_path: Path) -> pa.ChunkedArray:
    """Convert a column to a type whose values Excel stores faithfully."""
    import pyarrow as pa
    import pyarrow.compute as pc

    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    if pa.types.is_timestamp(column.type):
        column = column.cast(pa.timestamp("s"), safe=False)
        is_too_early = pc.any(pc.less(column, pa.scalar(_MIN_EXCEL_TIME, column.type))).as_py()
        return column.cast(pa.string()) if is_too_early else column
    if pa.types.is_float32(column.type):
        return column.cast(pa.string()).cast(pa.float64())  # 0.1 rather than 0.100000001490116
    if pa.types.is_string(column.type) or pa.types.is_large_string(column.type):
        limits.MAX_EXCEL_CELL_LENGTH.check_amount(pc.max(pc.utf8_length(column)).as_py() or 0, final_path)
    return column


def _write_sheet(sheet: Any, table: pa.Table) -> None:
    import pyarrow as pa

    sheet.freeze_panes(1, 0)
    for column_index, field in enumerate(table.schema):
        width = _TIME_COLUMN_WIDTH if pa.types.is_timestamp(field.type) else max(len(field.name) + 2, 12)
        sheet.set_column(column_index, column_index, width)
        _write_cell(sheet, 0, column_index, field.name)
    row_index = 0
    for batch in table.to_batches(_ROWS_PER_BATCH):
        for row in zip(*(column.to_pylist() for column in batch.columns), strict=True):
            row_index += 1
            for column_index, value in enumerate(row):
                _write_cell(sheet, row_index, column_index, value)


def _write_cell(sheet: Any, row: int, column: int, value: object) -> None:
    match value:
        case None | "":
            pass
        case bool():
            sheet.write_boolean(row, column, value)
        case float() if math.isfinite(value):
            sheet.write_number(row, column, value)
        case float() if math.isnan(value):
            pass
        case int() if abs(value) <= _MAX_EXACT_INTEGER:
            sheet.write_number(row, column, value)
        case datetime():
            sheet.write_datetime(row, column, value)
        case str() if value.startswith("<r>"):
            # `write_string` would copy this into the file as rich-text markup, without escaping it.
            sheet.write_rich_string(row, column, value[0], value[1], value[2:])
        case _:
            sheet.write_string(row, column, str(value))
