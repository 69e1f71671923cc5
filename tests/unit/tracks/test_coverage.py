from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from tctoolkit import TctError, hazard, read_tracks
from tctoolkit.geo.regions import find_region
from tests.unit.pipelines.hazard.catalogues import make_ranked_catalogue

MIAMI = pd.DataFrame({"site": ["Miami"], "lat": [25.77], "lon": [-80.19]})
ACAPULCO = pd.DataFrame({"site": ["Acapulco"], "lat": [16.85], "lon": [-99.88]})


def make_basin_catalogue(name):
    return replace(make_ranked_catalogue(), region=name, complete_area=find_region(name).box.padded(1))


@pytest.mark.parametrize(
    ("basin", "location"),
    [
        ("east-pacific", {"region": "florida"}),
        ("east-pacific", {"sites": MIAMI}),
        ("north-atlantic", {"region": "guerrero"}),
        ("north-atlantic", {"sites": ACAPULCO}),
    ],
)
def test_hazard_rejects_locations_outside_the_catalogue_basin(basin, location):
    with pytest.raises(TctError, match=f"outside the {basin} basin"):
        hazard(make_basin_catalogue(basin), **location)


def test_hazard_masks_the_other_ocean_and_accepts_states_in_the_basin():
    catalogue = make_basin_catalogue("north-atlantic")
    result = hazard(catalogue, resolution=1)
    wind = result.maps["wind"].sel(return_period=10)
    assert np.isnan(wind.sel(lat=12, lon=-102))
    assert wind.sel(lat=25, lon=-90) == 0
    assert result.build_summary(1).notna().all(axis=None)
    assert (
        hazard(catalogue, region="texas", resolution=1)
        .maps["wind"]
        .sel(lat=29, lon=-95, method="nearest")
        .notnull()
        .all()
    )


def test_hazard_names_a_basin_that_the_tracks_lack(caplog):
    global_tracks = read_tracks()
    hazard(global_tracks.select(global_tracks.storms["basin"] == "NA"), region="oaxaca", resolution=0.5)
    assert "lack the east-pacific basin" in caplog.text


def test_hazard_excludes_a_truncated_season():
    global_tracks = read_tracks()
    assert (
        hazard(global_tracks.where(global_tracks.time < np.datetime64("2024-06-25")), sites=MIAMI).study.years
        == 44
    )


def test_hazard_warns_when_years_contradicts_the_dates(caplog):
    hazard(read_tracks(seasons="2001:2010"), sites=MIAMI, years=1000)
    assert "dates cover 10 seasons" in caplog.text
