import csv
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tctoolkit import TctError, Tracks, read_tracks, write_tracks
from tctoolkit.geo.box import Box
from tests.storms import assert_same_tracks
from tests.unit.reading.samples import HURDAT2, read_content

EDGE_CASE_TEXTS = [
    "NA",
    "nan",
    "007",
    "1e5",
    "=1+1",
    "'=1",
    "<script>",
    "#1",
    'a,"b"',
    "a\nb",
    " a ",
    "lat",
    "Zoë",
]
TEXTS = st.sampled_from(EDGE_CASE_TEXTS) | st.text(
    st.characters(exclude_categories=["C"]), min_size=1, max_size=6
)


def floats_or_nan(minimum, maximum):
    return st.floats(minimum, maximum) | st.just(np.nan)


@st.composite
def generate_tracks(draw):
    def draw_column(values, size):
        return draw(st.lists(values, min_size=size, max_size=size))

    ids = draw(st.lists(TEXTS, min_size=1, max_size=4, unique=True))
    sizes = draw_column(st.integers(1, 4), len(ids))
    fixes = {
        "time": st.integers(1, 10**8),
        "lat": st.floats(-90, 90),
        "lon": st.floats(-180, 180, exclude_max=True),
        "wind_kt": floats_or_nan(0, 250),
        "pressure_hpa": floats_or_nan(800, 1100),
        "rmw_km": floats_or_nan(1, 500),
        "status": st.sampled_from(["", "HU", "EX"]),
        "interpolated": st.booleans(),
    }
    fixes = {name: draw_column(values, sum(sizes)) for name, values in fixes.items()}
    fixes["time"] = np.datetime64("1851-06-01", "s") + np.cumsum(fixes["time"]).astype("timedelta64[s]")
    storms = {"storm_id": ids, "name": draw_column(TEXTS | st.just(""), len(ids))}
    storms["basin"] = draw_column(st.sampled_from(["NA", "SP"]), len(ids))
    tracks = Tracks.from_columns(sizes, storms, fixes)
    if (years := draw(st.none() | st.integers(1, 10**6))) is None:
        return tracks
    tracks = tracks.with_storms(year=draw_column(st.integers(1, years), len(ids)))
    area = draw(st.sampled_from([None, Box.parse("170,-25,-170,-10")]))
    return replace(
        tracks, years=years, complete_area=area, region=draw(st.sampled_from([None, "=1+1", "NA"]))
    )


@pytest.mark.parametrize("suffix", [".nc", ".csv", ".parquet"])
@given(generate_tracks())
def test_native_formats_round_trip_values_and_years(suffix, tracks):
    with tempfile.TemporaryDirectory() as directory:
        assert_same_tracks(read_tracks(write_tracks(tracks, Path(directory, f"a{suffix}")).path), tracks)


@given(generate_tracks())
def test_geojson_round_trips_with_five_decimals(tracks):
    tracks = tracks.with_fixes(lat=tracks.lat.round(5), lon=tracks.lon.round(5).clip(max=179.99999))
    with tempfile.TemporaryDirectory() as directory:
        assert_same_tracks(read_tracks(write_tracks(tracks, Path(directory, "a.geojson")).path), tracks)


def test_truncated_geojson_is_refused(tmp_path):
    path = write_tracks(read_content(tmp_path, HURDAT2), tmp_path / "a.geojson").path
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(TctError, match=r"a\.geojson: .*cut short"):
        read_tracks(path)


@pytest.mark.parametrize("name", ["=1+1", "<SCRIPT>"])
def test_csv_round_trip_keeps_formula_like_names_as_text(tmp_path, name):
    path = write_tracks(read_content(tmp_path, HURDAT2.replace("TESTA", name)), tmp_path / "out.csv").path
    assert {row["name"] for row in csv.DictReader(path.read_text().splitlines())} == {name.replace("=", "'=")}
    assert set(read_tracks(path).storms["name"]) == {name}
