from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from pyarrow import parquet

from tctoolkit import TctError, Tracks, read_tracks, write_tracks
from tests.storms import assert_same_tracks

STORM_COUNT, FIX_COUNT = 300, 4


@pytest.fixture(scope="module")
def catalogue():
    """100 years of 3 storms."""
    rng, size = np.random.default_rng(0), STORM_COUNT * FIX_COUNT
    hours = np.tile(6 * np.arange(FIX_COUNT), STORM_COUNT).astype("timedelta64[h]")
    fixes = {name: rng.uniform(1, 60, size) for name in ("lat", "lon", "wind_kt")}
    storms = {
        "storm_id": [f"S{index}" for index in range(STORM_COUNT)],
        "year": np.arange(STORM_COUNT) // 3 + 1,
    }
    fixes["time"] = np.datetime64("2001-09-01") + hours
    return Tracks.from_columns([FIX_COUNT] * STORM_COUNT, storms, fixes, years=100)


def write_without_row_count(tracks, path):
    """The CSV layout of release 0.1.0."""
    tracks.to_pandas().to_csv(path, index=False)
    return path


@pytest.mark.parametrize("kept_rows", [1, 600, 602, 1199])
def test_csv_truncated_at_a_row_is_refused(tmp_path, catalogue, kept_rows):
    path = write_tracks(catalogue.iterate_batches(100), tmp_path / "a.csv").path
    path.write_text("".join(path.read_text().splitlines(keepends=True)[: kept_rows + 1]))
    with pytest.raises(TctError, match=rf"a\.csv: the catalogue is truncated .* {kept_rows:,} rows"):
        read_tracks(path)


@pytest.mark.parametrize("suffix", [".csv", ".nc", ".parquet"])
@pytest.mark.parametrize("lost_bytes", [2, 30, 10_000])
def test_file_truncated_at_a_byte_is_refused(tmp_path, catalogue, suffix, lost_bytes):
    path = write_tracks(catalogue, tmp_path / f"a{suffix}").path
    path.write_bytes(path.read_bytes()[:-lost_bytes])
    with pytest.raises(TctError, match=path.name):
        read_tracks(path)


def test_csv_row_count_survives_sorting_and_is_not_a_fix_column(tmp_path, catalogue):
    path = write_tracks(catalogue, tmp_path / "a.csv").path
    pd.read_csv(path).sort_values("lat").to_csv(path, index=False)
    for tracks in (read_tracks(path), Tracks.from_pandas(pd.read_csv(path))):
        assert (len(tracks), tracks.fixes.keys()) == (STORM_COUNT, catalogue.fixes.keys())


def test_csv_of_a_selection_is_complete(tmp_path, catalogue):
    chunks = (chunk.select(chunk.storms["year"] <= 20) for chunk in catalogue.iterate_batches(50))
    assert_same_tracks(
        read_tracks(write_tracks(chunks, tmp_path / "a.csv").path), catalogue.select(slice(60))
    )


def test_csv_without_row_count_is_refused_if_its_last_years_are_impossibly_empty(tmp_path, catalogue):
    with pytest.raises(TctError, match="catalogue_years is 100, but its 180 storms end in year 60"):
        read_tracks(write_without_row_count(catalogue.select(slice(180)), tmp_path / "a.csv"))


@pytest.mark.parametrize("storms", [slice(None), slice(1), slice(0, 240, 20)])
def test_csv_without_row_count_may_be_sparse(tmp_path, catalogue, storms):
    tracks = read_tracks(write_without_row_count(catalogue.select(storms), tmp_path / "a.csv"))
    assert (tracks.years, len(tracks)) == (100, len(catalogue.select(storms)))


@pytest.mark.parametrize(("suffix", "column"), [(".nc", "lon"), (".nc", "storm_id"), (".parquet", "lon")])
def test_zeroed_values_fail_the_checksum(tmp_path, catalogue, suffix, column):
    path = write_tracks(catalogue, tmp_path / f"a{suffix}").path
    content = path.read_bytes()
    if suffix == ".parquet":
        index = parquet.read_schema(path).names.index(column)
        start = parquet.read_metadata(path).row_group(0).column(index).dictionary_page_offset + 4000
    else:
        start = content.index(catalogue.lon[600].tobytes() if column == "lon" else b"S123")
    path.write_bytes(content[:start] + bytes(8) + content[start + 8 :])
    with pytest.raises(TctError, match=f"{path.name}.*damaged"):
        read_tracks(path)


def test_netcdf_with_a_zeroed_chunk_index_is_refused(tmp_path, catalogue):
    path = write_tracks(catalogue, tmp_path / "a.nc").path
    content = path.read_bytes()
    # An HDF5 B-tree node has its entry count at byte 6. With 0 entries the variable reads as fill values.
    start = content.rindex(b"TREE", 0, content.index(catalogue.wind_kt[0].tobytes())) + 6
    path.write_bytes(content[:start] + bytes(2) + content[start + 2 :])
    with pytest.raises(TctError, match=r"a\.nc: it is damaged"):
        read_tracks(path)


def test_netcdf_edited_with_xarray_is_read(tmp_path, catalogue):
    dataset = xr.load_dataset(write_tracks(catalogue, tmp_path / "a.nc").path)
    dataset.assign(wind_kt=2 * dataset.wind_kt).to_netcdf(tmp_path / "b.nc")
    assert_same_tracks(read_tracks(tmp_path / "b.nc"), catalogue.with_fixes(wind_kt=2 * catalogue.wind_kt))


@pytest.mark.parametrize("suffix", [".csv", ".nc", ".parquet"])
def test_climate_survives_a_round_trip(tmp_path, catalogue, suffix):
    climate = {"frequency_model": "arima", "fitted_seasons": "1980-1985, 1990", "warming_celsius": "-0.5"}
    path = write_tracks(replace(catalogue, climate=climate).select(slice(9)), tmp_path / f"a{suffix}").path
    assert read_tracks(path).climate == climate
