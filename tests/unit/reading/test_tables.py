import numpy as np
import pandas as pd
import pytest

from tctoolkit import TctError
from tctoolkit.reading import parse_site_positions, read_table


def test_read_table_without_position_finds_header_and_parses_numbers(tmp_path):
    (path := tmp_path / "curve.csv").write_text("My curve\n\nWind_MS;Damage Ratio\n20;0\n;\n50;0,25\n")
    table = read_table(path, required_columns=["wind_ms", "damage_ratio"])
    assert table.parse_numbers(table.find_column("damage_ratio")).tolist() == [0, 0.25]
    assert table.line_numbers.tolist() == [4, 6]


def test_read_table_error_names_missing_column_and_invalid_cell(tmp_path):
    (path := tmp_path / "a.csv").write_text("lat,lon,value\n25,-80,100\n26,-81,high\n")
    with pytest.raises(TctError, match="line 1: it has no column limit"):
        read_table(path, has_position=True, required_columns=["value", "limit"])
    with pytest.raises(TctError, match="line 3: value 'high' is not a number"):
        read_table(path, has_position=True).parse_numbers("value")


def test_parse_site_positions_gives_nan_for_missing_position():
    frame = pd.DataFrame({"LocNumber": ["007", "8"], "Latitude": [25, None], "Longitude": [280, -999]})
    table = read_table(frame, has_position=True)
    np.testing.assert_array_equal(parse_site_positions(table), [[25, np.nan], [-80, np.nan]])
    assert table.get_text(table.site_title).tolist() == ["007", "8"]


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        (["25.5;1,200"], [1200]),
        (["25,5;1,200"], [1.2]),
        (["25,5;1.200"], [1200]),
        (["25.5;1.200"], [1.2]),
        (["25;1.200"], [1.2]),
        (["25;-1,200", "25;7.5"], [-1200, 7.5]),
        (["25.5;1,200", "25.5;7,5"], [1.2, 7.5]),
        (["25.5;0,125", "25.5;1234,125"], [0.125, 1234.125]),
        (["25;1,234,567", "25;12,34,567", "25;12,000"], [1_234_567, 1_234_567, 12_000]),
        (["25;1.234.567,5", "25;1 234"], [1_234_567.5, 1234]),
    ],
)
def test_parse_numbers_resolves_separators_from_other_cells(tmp_path, rows, expected):
    (path := tmp_path / "table.csv").write_text("\n".join(["other;height", *rows, ""]))
    assert read_table(path, required_columns=["height"]).parse_numbers("height").tolist() == expected


def test_parse_numbers_refuses_comma_that_no_cell_resolves(tmp_path):
    (path := tmp_path / "table.csv").write_text("other;height\n25;5\n25;12,500\n")
    with pytest.raises(TctError, match="line 3: height '12,500' is ambiguous"):
        read_table(path, required_columns=["height"]).parse_numbers("height")


def test_parse_site_positions_treats_only_the_origin_as_missing():
    table = read_table(pd.DataFrame({"lat": [0, 0, 5], "lon": [0, 100, 0]}), has_position=True)
    np.testing.assert_array_equal(parse_site_positions(table), [[np.nan, 0, 5], [np.nan, 100, 0]])
