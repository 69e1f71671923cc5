import numpy as np
import pandas as pd
import pytest
import xarray as xr

from tctoolkit import TctError, Tracks, hazard
from tctoolkit.files import read_json
from tests.storms import make_storm
from tests.unit.pipelines.hazard.catalogues import make_eyewall_site, make_ranked_catalogue


@pytest.fixture(scope="module")
def output_directory(tmp_path_factory):
    out, tracks = tmp_path_factory.mktemp("oasis"), make_ranked_catalogue(300, 179.9, -1)
    far = make_storm([-10, -11], 100, "far", wind_kt=90).with_storms(year=[2])
    tracks = Tracks.concat([tracks.select(0), far, tracks.select(slice(1, None))])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("tctoolkit.pipelines.hazard.counting._MAX_BATCH_SIZE", 7)
        sites = pd.DataFrame(make_eyewall_site(179.9, -1))
        hazard(
            tracks,
            region="179,-26,-179,-24",
            sites=sites,
            format="oasis",
            footprints=True,
            out=out,
            report=False,
        )
    return out


def read_oasis_table(output_directory, name):
    return pd.read_csv(output_directory / "oasis" / f"{name}.csv")


def test_oasis_occurrence_uses_simulated_years(output_directory):
    assert read_oasis_table(output_directory, "events")["event_id"].tolist() == [1, *range(3, 32)]
    assert read_oasis_table(output_directory, "occurrence").iloc[1].to_dict() == {
        "event_id": 3,
        "period_no": 3,
        "occ_year": 3,
        "occ_month": 9,
        "occ_day": 1,
    }
    assert read_json(output_directory / "oasis/about.json")["number_of_periods"] == 300


def test_oasis_footprint_rows_match_netcdf(output_directory):
    rows, wind = (
        read_oasis_table(output_directory, "footprint"),
        xr.load_dataset(output_directory / "footprints.nc")["wind"],
    )
    assert pd.MultiIndex.from_frame(rows[["event_id", "areaperil_id"]]).is_monotonic_increasing
    assert (len(rows), set(rows["probability"])) == ((wind > 0).sum(), {1})

    areas = (
        read_oasis_table(output_directory, "areaperil_dict")
        .drop_duplicates("AREA_PERIL_ID")
        .set_index("AREA_PERIL_ID")
    )
    cells, bins = (
        areas.loc[rows["areaperil_id"]],
        read_oasis_table(output_directory, "intensity_bin_dict").set_index("bin_index"),
    )
    centers = {"lat": (cells["LAT1"] + cells["LAT4"]) / 2, "lon": (cells["LON1"] + cells["LON4"]) / 2 % 360}
    indexers = {name: xr.DataArray(values.to_numpy()) for name, values in centers.items()}
    expected = wind.isel(storm=xr.DataArray(rows["event_id"].to_numpy() - 1)).sel(indexers, method="nearest")
    np.testing.assert_allclose(bins.loc[rows["intensity_bin_id"], "interpolation"], expected, atol=0.51)


@pytest.mark.parametrize("lon", [179.03, 179.97, -179.97])
def test_oasis_position_lies_in_one_area(output_directory, lon):
    areas = read_oasis_table(output_directory, "areaperil_dict").query(
        f"LON1 < {lon} < LON3 and LAT1 < -25.01 < LAT2"
    )
    assert (areas["COVERAGE_TYPE"].tolist(), areas["AREA_PERIL_ID"].nunique()) == ([1, 3], 1)


def test_oasis_requires_grid(tmp_path):
    with pytest.raises(TctError, match="pass a region"):
        hazard(
            make_storm([20, 21], -50, wind_kt=90),
            sites=pd.DataFrame(make_eyewall_site()),
            format="oasis",
            out=tmp_path,
        )
