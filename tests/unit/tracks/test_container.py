from dataclasses import replace

import numpy as np
import pytest

from tctoolkit import TctError, Tracks
from tctoolkit.geo.box import Box
from tctoolkit.tracks.interpolation import interpolate_fixes, interpolate_missing, resample_tracks
from tests.storms import assert_same_tracks, make_storm

FIJI = make_storm(
    [-15, -16, -17], [179, -179, -177], "F", "2003-12-31T18", wind_kt=[40, np.nan, 80], status="TS"
)
GULF = make_storm([25, 26], [-85, -86], "G", wind_kt=[100, 90], rmw_km=30)
TRACKS = Tracks.concat([FIJI, GULF])


def test_season_is_the_final_year_in_the_south():
    assert TRACKS.season.tolist() == [2004, 2001]


def test_concat_fills_missing_columns():
    assert TRACKS.fixes["status"].tolist() == ["TS", "TS", "TS", "", ""]
    np.testing.assert_array_equal(TRACKS.fixes["rmw_km"], [np.nan] * 3 + [30] * 2)


def test_unwrapped_lon_is_continuous_within_each_storm():
    assert TRACKS.unwrapped_lon.tolist() == [179, 181, 183, -85, -86]


def test_select_and_where_filter_storms_and_fixes():
    assert TRACKS.select([1, 0, 1]).peak_wind_kt.tolist() == [100, 80, 100]
    assert TRACKS.where(TRACKS.wind_kt > 85).storm_id.tolist() == ["G"]
    assert len(TRACKS.select([]).peak_wind_kt) == len(TRACKS.select([]).unwrapped_lon) == 0


def test_pandas_and_xarray_round_trips_are_lossless():
    catalogue = replace(
        TRACKS.with_storms(year=[1, 7]), years=10, complete_area=Box(176, -20, 182, -15), region="fiji"
    )
    assert_same_tracks(Tracks.from_pandas(catalogue.to_pandas()), catalogue)
    assert_same_tracks(Tracks.from_xarray(catalogue.to_xarray()), catalogue)


def test_from_xarray_rejects_a_newer_format():
    with pytest.raises(TctError, match="version 99"):
        Tracks.from_xarray(TRACKS.to_xarray().assign_attrs(tctoolkit_format=99))


def test_resample_tracks_crosses_the_antimeridian_and_fills_gaps():
    resampled = resample_tracks(TRACKS, 3)
    assert resampled.lon.tolist() == [179, -180, -179, -178, -177, -85, -85.5, -86]
    assert resampled.wind_kt.tolist() == [40, 50, 60, 70, 80, 100, 95, 90]


def test_interpolate_fixes_gives_nan_outside_the_storm_lifetime():
    times = np.array(["2003-12-31T17", "2004-01-01T07", "2004-01-01T06"], "datetime64[s]")
    interpolated = interpolate_fixes(TRACKS, np.zeros(3, int), times)
    np.testing.assert_array_equal(interpolated["lat"], [np.nan, np.nan, -17])
    assert np.isnan(interpolated["rmw_km"]).all()


def test_interpolate_missing_extends_end_values_within_each_storm():
    values = np.array([np.nan, 5, np.nan, np.nan, np.nan])
    np.testing.assert_array_equal(interpolate_missing(TRACKS, values), [5, 5, 5, np.nan, np.nan])
