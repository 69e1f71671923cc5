import numpy as np
import pytest

from tctoolkit import TctError
from tests.unit.reading.samples import BOM, read_content


def test_bom_converts_ten_minute_ms_to_one_minute_knots(tmp_path):
    actual = read_content(tmp_path, BOM.replace("a comment", "à propos").encode("cp1252"))
    assert (actual.storms["name"].tolist(), actual.season.tolist()) == (["TESTD", ""], [2001, 2001])
    np.testing.assert_allclose(actual.wind_kt * 0.514444, [30, 40, 36, np.nan], rtol=1e-5)
    assert actual.lon[:3] == pytest.approx([178.4, 179.3, -179.8])


@pytest.mark.parametrize(
    ("old", "new"), [("978, ,", "978 ,"), ("d ,AU200001_41U,2001-01-01 00", "d, ,AU200001_41U,2001-01-01 00")]
)
def test_bom_drops_row_with_shifted_cells_and_warns(tmp_path, caplog, old, new):
    assert read_content(tmp_path, BOM.replace("\r", "").replace(old, new)).lat.tolist() == [-15.2, -16, -12]
    assert "line 6: " in caplog.text


def test_bom_rejects_file_truncated_inside_a_cell(tmp_path):
    with pytest.raises(TctError, match="cut short"):
        read_content(tmp_path, BOM[: BOM.index("37.2") + 1])
