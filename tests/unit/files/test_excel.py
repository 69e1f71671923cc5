from datetime import datetime

import numpy as np
import pandas as pd
import pytest
from python_calamine import CalamineWorkbook

from tctoolkit import TctError
from tctoolkit.files import write_table


def write_and_read(tables, path):
    write_table(tables, path)
    return CalamineWorkbook.from_path(path).get_sheet_by_index(0, load_merged_cells=False).to_python()


def test_write_xlsx_stores_text_as_text(tmp_path):
    texts = ["=1+1", "007", "1E5", "2005-08-29", "http://example.org", "{=A1}", "<r><t>&</t></r>", "Zoë"]
    rows = write_and_read(pd.DataFrame({"=name": texts}), tmp_path / "table.xlsx")
    assert rows == [["=name"], *([text] for text in texts)]


def test_write_xlsx_preserves_numbers_times_and_missing_values(tmp_path):
    table = pd.DataFrame(
        {
            "wind": np.array([0.1, np.nan], np.float32),
            "period": [2.5, np.inf],
            "id": [7, 12345678901234567],
            "flag": [True, False],
            "time": pd.to_datetime(["2005-08-29 11:10", None], utc=True),
            "historic_time": pd.to_datetime(["1851-06-25 06:00", "1900-09-09 06:00"]),
        }
    )
    _, *rows = write_and_read([table[:1], table[1:]], tmp_path / "table.xlsx")
    assert rows == [
        [0.1, 2.5, 7, True, datetime(2005, 8, 29, 11, 10), "1851-06-25 06:00:00"],
        ["", "inf", "12345678901234567", False, "", "1900-09-09 06:00:00"],
    ]


@pytest.mark.parametrize(
    ("column", "cause"), [(np.zeros(2**20), "1,048,577 rows"), (["a" * 32_768], "32,768 characters")]
)
def test_write_xlsx_rejects_a_table_beyond_excel_limits(tmp_path, column, cause):
    with pytest.raises(TctError, match=rf"table\.xlsx: {cause}"):
        write_table(pd.DataFrame({"value": column}), tmp_path / "table.xlsx")
    assert not list(tmp_path.iterdir())
