from dataclasses import replace

import numpy as np
import pytest

from tctoolkit import TctError, Tracks, read_tracks, write_tracks
from tests.storms import assert_same_tracks, make_storm

FIRST = make_storm([20, 21], -60, "A", wind_kt=50, rmw_km=30, env_pressure_hpa=1010)
FORMATS = ["cf", "csv", "parquet", "geojson", "storm", "climada"]
SCHEMA_FORMATS = FORMATS[:3]


@pytest.mark.parametrize("format", SCHEMA_FORMATS)
def test_write_tracks_aligns_reordered_and_missing_columns(tmp_path, format):
    reordered = make_storm(
        [22, 23], -61, "an id that is longer than the first, Zoë", env_pressure_hpa=1005, rmw_km=40
    )
    chunks = [FIRST, reordered, make_storm([24, 25], -62, "C", env_pressure_hpa=1000)]
    path = write_tracks([FIRST.select([]), *chunks], tmp_path / "out", format=format).path
    assert_same_tracks(read_tracks(path), Tracks.concat(chunks))


@pytest.mark.parametrize("format", SCHEMA_FORMATS)
@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"rank": [1, 2], "extra": [1, 2]}, "adds the column 'extra'"),
        ({"rank": [1.5, 2]}, "dtype"),
        ({}, "lacks"),
    ],
)
def test_write_tracks_refuses_columns_that_do_not_fit_the_schema(tmp_path, format, columns, message):
    chunks = [FIRST.with_fixes(rank=np.array([1, 2])), make_storm([22, 23], -61, "B").with_fixes(**columns)]
    with pytest.raises(TctError, match=f"chunk 2 .*{message}"):
        write_tracks(chunks, tmp_path / "out", format=format)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("change", [{"years": 20}, {"climate": {"warming_celsius": "2"}}])
def test_write_tracks_refuses_chunks_of_different_catalogues(tmp_path, format, change):
    catalogue = replace(FIRST.with_storms(year=[1]), years=10)
    with pytest.raises(TctError, match=f"chunk 2 .*its {min(change)}"):
        write_tracks([catalogue, replace(catalogue, **change)], tmp_path / "out", format=format)


@pytest.mark.parametrize("format", FORMATS)
def test_write_tracks_refuses_an_empty_iterable(tmp_path, format):
    with pytest.raises(TctError, match="no chunk"):
        write_tracks(iter([]), tmp_path / "out", format=format)
    assert not list(tmp_path.iterdir())
