import csv

import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from tctoolkit import files


@given(st.text("'=+-@\t\r\n\",a1", min_size=1, max_size=5))
def test_write_csv_escapes_formulas_reversibly(tmp_path_factory, text):
    path = tmp_path_factory.getbasetemp() / "text.csv"
    files.write_csv(pd.DataFrame({"name": [text], "lon": [-80.5]}), path)
    with path.open(newline="") as file:
        _, (stored, lon) = csv.reader(file)
    assert stored[0] not in "=+-@\t\r"
    assert (files.unescape_formulas(pd.Series([stored]))[0], lon) == (text, "-80.5")
