"""Every result attribute, output file and column that the manual and examples of 0.1.0 show still exists.

Change an entry only together with an upgrade step in CHANGELOG.md.
"""

import json
from pathlib import Path

import pandas as pd
import rasterio
import xarray as xr

import tctoolkit
from tctoolkit.geo.box import Box
from tctoolkit.geo.regions import find_region
from tctoolkit.scene import open_scenes

INPUT_DIRECTORY = Path(__file__).parent
SITES_PATH = INPUT_DIRECTORY / "florida_sites.csv"
KATRINA = "2005236N23285"
TRACK_COLUMNS = "storm_id name season time lat lon wind_kt pressure_hpa"
FORECAST_COLUMNS = "storm_id predictor init_time valid_time lead_h lat lon"
TRACK_RESULT_ATTRIBUTES = "forecasts groups leads extended outlooks sites notes simulated"


def assert_has_names(actual_names, expected_names):
    assert sorted(set(expected_names.split()) - set(actual_names)) == []


def assert_has_outputs(result, directory, expected_attributes, expected_filenames):
    assert_has_names(dir(result), expected_attributes)
    assert_has_names([path.name for path in directory.iterdir()], f"run.json {expected_filenames}")
    assert sorted(result.paths) == sorted(directory.iterdir())


def read_band_names(path):
    with rasterio.open(path) as raster:
        return raster.descriptions


def test_synth_has_documented_outputs(tmp_path):
    settings = {"autoencoder": {"steps": 1}}
    options = {"seasons": "2010:2024", "frequency": "negative-binomial", "settings": settings}

    result = tctoolkit.synth("fiji", years=5, out=tmp_path, report=False, **options)

    assert_has_outputs(result, tmp_path, "tracks rates storms", "catalogue.nc frequency.tif")
    assert_has_names(result.tracks.to_pandas(), f"{TRACK_COLUMNS} year basin rmw_km")
    catalogue = xr.load_dataset(tmp_path / "catalogue.nc")
    assert_has_names(catalogue.variables, "track_id year basin time lat lon wind_kt pressure_hpa rmw_km")
    assert_has_names(catalogue.attrs, "catalogue_years complete_area catalogue_region tctoolkit_format")
    assert len(read_band_names(tmp_path / "frequency.tif")) == 3


def test_validate_has_documented_outputs(tmp_path):
    recent_tracks = tctoolkit.read_tracks("bundled", seasons="2005:2024")

    result = tctoolkit.validate(
        recent_tracks, region="fiji", seasons="1980:1991", replay="1992:2004", out=tmp_path, report=False
    )

    assert_has_outputs(result, tmp_path, "errors statistics landfalls", "scores.json")
    assert_has_names(
        result.errors["error"],
        "density_error hurricane_density_error peak_wind_distance_kt lifetime_distance_h speed_distance_kmh "
        "landfall_error hurricane_landfall_error",
    )


def test_hazard_has_documented_outputs(tmp_path):
    options = {"region": "florida", "resolution": 1, "footprints": True, "format": "oasis"}

    result = tctoolkit.hazard("bundled", sites=SITES_PATH, out=tmp_path, report=False, **options)

    filenames = "return_periods.nc return_periods.tif sites.csv footprints.nc oasis"
    assert_has_outputs(result, tmp_path, "maps sites exceedance study", filenames)
    assert_has_names(dir(result.study), "averaging exposure")
    for maps in (result.maps, xr.load_dataset(tmp_path / "return_periods.nc")):
        assert maps["wind"].dims == ("return_period", "lat", "lon")
    assert_has_names(read_band_names(tmp_path / "return_periods.tif"), "wind_10y_ms")
    for sites in (result.sites, pd.read_csv(tmp_path / "sites.csv")):
        assert_has_names(sites, "site lat lon wind_10y_ms wind_10y_low_ms wind_10y_high_ms")
    footprints = xr.load_dataset(tmp_path / "footprints.nc")
    assert footprints["wind"].dims == ("storm", "lat", "lon")
    assert footprints["site_wind"].dims == ("storm", "site")
    assert footprints["year"].dims == ("storm",)
    assert_has_names(
        [path.name for path in (tmp_path / "oasis").iterdir()],
        "events.csv occurrence.csv footprint.csv intensity_bin_dict.csv areaperil_dict.csv about.json",
    )


def test_hazard_of_short_record_has_peak_wind_column(tmp_path):
    result = tctoolkit.hazard(
        "bundled", seasons=2005, sites=SITES_PATH, footprints=True, out=tmp_path, report=False
    )

    assert_has_names(result.sites, "wind_peak_ms")


def test_run_track_with_imagery_has_documented_outputs(tmp_path):
    options = {"imagery": "simulated", "tracks": INPUT_DIRECTORY / "landfall_fixes.csv", "follow": True}

    result = tctoolkit.run_track("linear", out=tmp_path, report=False, **options)

    filenames = "forecasts.csv forecasts.geojson scores.json extended.csv"
    assert_has_outputs(result, tmp_path, TRACK_RESULT_ATTRIBUTES, filenames)
    assert_has_names(
        pd.read_csv(tmp_path / "forecasts.csv"), f"{FORECAST_COLUMNS} damaged fault followed imagery"
    )
    assert set(pd.read_csv(tmp_path / "extended.csv")["track_type"]) == {"best", "extended"}
    assert_has_names(json.loads((tmp_path / "scores.json").read_text()), "groups leads")
    assert_has_names(result.groups, "by cases missed error_km sd_km land_km best_km extended_km")
    assert_has_names(result.groups["by"], "all season storm surface track frames start truth")


def test_run_track_with_members_has_documented_outputs(tmp_path):
    options = {"storm": KATRINA, "at": "2005-08-25", "lead": 24, "members": 5, "sites": SITES_PATH}

    result = tctoolkit.run_track("cliper", out=tmp_path, report=False, **options)

    filenames = "forecasts.csv members.csv wind_probabilities.tif sites.csv"
    assert_has_outputs(result, tmp_path, TRACK_RESULT_ATTRIBUTES, filenames)
    assert_has_names(pd.read_csv(tmp_path / "forecasts.csv"), f"{FORECAST_COLUMNS} wind_kt cone_km")
    assert_has_names(pd.read_csv(tmp_path / "members.csv"), f"{TRACK_COLUMNS} rmw_km")
    assert_has_names(pd.read_csv(tmp_path / "sites.csv"), "site p34 p50 p64 true_track_wind_kt")
    assert read_band_names(tmp_path / "wind_probabilities.tif") == ("p34", "p50", "p64")
    assert_has_names(result.groups["by"], "lead")
    assert_has_names(result.groups, "ocean_km")
    assert_has_names(
        result.leads,
        "cases storms error_km along_km cross_km along_bias_km cross_bias_km skill_pct predictor_skill_pct "
        "error_low_km error_high_km skill_low_pct skill_high_pct predictor_skill_low_pct "
        "predictor_skill_high_pct in_cone wind_error_kt",
    )


def test_train_track_has_documented_outputs(tmp_path):
    result = tctoolkit.train_track("cliper", seasons="2015:2016", steps=2, out=tmp_path, report=False)

    assert_has_outputs(result, tmp_path, "figures weights", "weights.safetensors")
    assert result.weights == tmp_path / "weights.safetensors"


def test_convert_has_documented_outputs(tmp_path):
    result = tctoolkit.convert("bundled", tmp_path / "katrina.csv", storm=KATRINA)

    table = pd.read_csv(result.path)
    assert (result.storms, result.fixes) == (1, len(table))
    assert_has_names(table, f"{TRACK_COLUMNS} basin position_error_km tctoolkit_format")


def test_scene_has_documented_outputs():
    tracks = tctoolkit.read_tracks("bundled", storm=KATRINA)
    (scene,) = open_scenes(tracks, imagery="simulated", reanalysis="simulated")

    windows = scene.sample(tracks.time[:1], tracks.lat[:1], tracks.lon[:1], size_px=16, km_per_px=12.5)
    dataset = scene.to_xarray(Box.from_edges(-80, 20, -70, 30), resolution_deg=1)

    assert_has_names(dir(windows), "values faults")
    assert_has_names(dataset.data_vars, "image vorticity wind_speed height")
    assert dataset["image"].dims == ("time", "lat", "lon")


def test_region_has_contains_method():
    assert find_region("australia").contains([-25.0, 25.0], [135.0, 135.0]).tolist() == [True, False]
