"""Every name that the manual and examples of 0.1.0 show still exists.

Change an entry only together with an upgrade step in CHANGELOG.md.
"""

import inspect
import re
from annotationlib import Format
from importlib import import_module
from importlib.metadata import metadata
from pkgutil import resolve_name
from typing import get_protocol_members, is_protocol

import pytest

import tctoolkit

RUN_PARAMETERS = "out seed report settings"
# "module:name": (leading parameters in their order, other keyword parameters)
CALLABLES = {
    "tctoolkit:synth": (
        "region",
        "years tracks seasons frequency seeder generator intensity warming format workers scheduler "
        + RUN_PARAMETERS,
    ),
    "tctoolkit:validate": ("catalogue", f"tracks seasons replay region years {RUN_PARAMETERS}"),
    "tctoolkit:hazard": (
        "tracks",
        "region resolution sites years seasons wind_model gust footprints format workers scheduler "
        + RUN_PARAMETERS,
    ),
    "tctoolkit:run_track": (
        "predictor",
        "imagery reanalysis tracks storm seasons at lead follow members detector weights truth forecasts "
        f"models sites format {RUN_PARAMETERS}",
    ),
    "tctoolkit:train_track": (
        "predictor",
        f"imagery reanalysis tracks storm seasons cropper steps device resume {RUN_PARAMETERS}",
    ),
    "tctoolkit:convert": ("source out", "format storm seasons force settings"),
    "tctoolkit:plugins": ("", ""),
    "tctoolkit:read_tracks": ("", "storm seasons settings"),
    "tctoolkit:stream_tracks": ("", "storm seasons settings"),
    "tctoolkit:write_tracks": ("", ""),
    "tctoolkit:register": ("", ""),
    "tctoolkit:setting": ("default description", ""),
    "tctoolkit:hookimpl": ("", ""),
    "tctoolkit:Tracks.concat": ("", ""),
    "tctoolkit.files:write_csv": ("", ""),
    "tctoolkit.geo.box:Box.around": ("", ""),
    "tctoolkit.geo.box:Box.from_edges": ("", ""),
    "tctoolkit.geo.box:Box.padded": ("", ""),
    "tctoolkit.geo.box:Box.parse": ("", ""),
    "tctoolkit.geo.box:Box.rounded_out": ("", ""),
    "tctoolkit.geo.regions:find_region": ("", ""),
    "tctoolkit.geo.sphere:offset_km": ("", ""),
    "tctoolkit.interfaces.tracking:Positions": ("lat lon", ""),
    "tctoolkit.reading:read_sites": ("", ""),
    "tctoolkit.scene:open_scenes": ("tracks imagery", "reanalysis"),
    "tctoolkit.scene.datasets:dataset_layer": ("", ""),
    "tctoolkit.settings:read_settings": ("", ""),
    "tctoolkit.testing:check_plugin": ("", "sample"),
    "tctoolkit.wind.footprints:peak_wind": ("tracks points", ""),
    "tctoolkit.wind.points:Points": ("lat lon", ""),
    "tctoolkit.wind.vortices:Vortices": ("", ""),
}
TRACKS_MEMBERS = """
    storm_id season time lat lon wind_kt pressure_hpa peak_wind_kt fixes storms select where per_storm
    storm_index first last sizes unwrapped_lon with_fixes with_storms concat to_pandas to_xarray years
    complete_area
"""
CASES_MEMBERS = "init_time storm_id lat lon fix_age_h latest past recent scene hours_from_fix moved"

RUN_OPTIONS = "--out --seed --no-report --set --config"
COMMAND_OPTIONS = {
    "": "--debug --help",
    "synth": "--region --years --tracks --seasons --frequency --seeder --generator --intensity --warming "
    f"--format --workers --scheduler {RUN_OPTIONS}",
    "validate": f"--tracks --seasons --replay --region --years {RUN_OPTIONS}",
    "hazard": "--region --resolution --sites --years --seasons --wind-model --gust --footprints --format "
    f"--workers --scheduler {RUN_OPTIONS}",
    "run track": "--predictor --tracks --storm --seasons --imagery --reanalysis --at --lead --follow --truth "
    f"--weights --detector --format --members --sites --forecasts --models {RUN_OPTIONS}",
    "train track": "--predictor --tracks --storm --seasons --imagery --reanalysis --cropper --steps --resume "
    + RUN_OPTIONS,
    "convert": "--format --force --seasons --storm --set",
    "plugins": "--help",
}

# role: (module of tctoolkit.interfaces, members of its Protocols)
ROLE_MEMBERS = {
    "predictor": ("tracking", "predict predict_frames draw_members train"),
    "detector": ("tracking", "detect"),
    "cropper": ("training", "crop"),
    "frequency": ("synthesis", "forecast"),
    "seeder": ("synthesis", "fit draw"),
    "generator": ("synthesis", "fit generate"),
    "intensity": ("synthesis", "fit wind_kt structure"),
    "wind-model": ("wind", "peak_wind gust_factor surface_description"),
    "track-source": ("reading", "recognizes read published fetch"),
    "scene-source": ("scenes", "read layers"),
    "writer": ("writing", "write suffix"),
    "footprint-writer": ("wind", "open"),
}
TABLE_SETTINGS = "wind_unit radius_unit time_format utc_offset_hours columns wind_minutes"
# role: {plugin: its --set keys}
PLUGIN_SETTINGS = {
    "predictor": {
        "gan": "motion_prior simulated_storms lp_order gdl_order lp_weight gdl_weight adversarial_weight",
        "cliper": "fix_noise",
        "kalman": "",
        "linear": "",
        "stay": "",
    },
    "detector": {"reddest-closest": "search_km"},
    "cropper": {"storm": "", "motion": "size_px trials least_change"},
    "frequency": {"arima": "order horizon by_class trust", "negative-binomial": ""},
    "seeder": {"kmeans": "clusters share"},
    "generator": {
        "autoencoder": "steps spacing loss training_shift noise spread residuals steer redraws stretch "
        "jitter_days"
    },
    "intensity": {"statistical": "simulate size_spread"},
    "wind-model": {"holland": "step_rmw land_factor land_gust_factor", "h08": ""},
    "track-source": {
        "bundled": "",
        "hurdat2": "radii url",
        "ibtracs": "radii agency subset url",
        "atcf": "radii",
        "bom": "",
        "storm": "",
        "cf": "",
        "table": TABLE_SETTINGS,
        "forecast-table": "",
    },
    "scene-source": {
        "gridsat": "channel url",
        "era5": "step_hours",
        "raster": "variable band cold name_pattern",
        "simulated": "channel neighbours blank",
    },
    "writer": dict.fromkeys(["cf", "csv", "parquet", "geojson", "storm", "climada"], ""),
    "footprint-writer": {"oasis": "bin_ms"},
}


def find_missing(expected_names, actual_names):
    return sorted(set(expected_names.split()) - set(actual_names))


@pytest.mark.parametrize("path", CALLABLES)
def test_callable_has_documented_parameters(path):
    leading_parameters, keyword_parameters = CALLABLES[path]

    parameters = list(inspect.signature(resolve_name(path), annotation_format=Format.STRING).parameters)

    assert parameters[: len(leading_parameters.split())] == leading_parameters.split()
    assert find_missing(keyword_parameters, parameters) == []


def test_package_has_documented_error_and_extras():
    with pytest.raises(tctoolkit.TctError, match="no-such-predictor"):
        tctoolkit.run_track("no-such-predictor")
    assert find_missing("cluster era5", metadata("tctoolkit").get_all("Provides-Extra")) == []


def test_tracks_has_documented_members():
    tracks = tctoolkit.read_tracks("bundled", seasons=2005)

    assert isinstance(tracks, tctoolkit.Tracks)
    assert find_missing(TRACKS_MEMBERS, dir(tracks)) == []


@pytest.mark.usefixtures("registry")
def test_cases_has_documented_members():
    member_names = []

    class RecordingPredictor:
        def predict(self, cases, lead_h):
            member_names.extend(dir(cases))
            return cases.moved(east_km=cases.hours_from_fix(lead_h), north_km=0)

    tctoolkit.register("predictor", "recording", RecordingPredictor)
    tctoolkit.run_track("recording", storm="2005236N23285")

    assert find_missing(CASES_MEMBERS, member_names) == []


@pytest.mark.parametrize("command", COMMAND_OPTIONS)
def test_command_has_documented_options(command, tct):
    result = tct(*command.split(), "--help")

    assert result.status == 0
    option_columns = re.findall(r"^  (-.*?)(?:  |$)", result.out, re.MULTILINE)
    assert find_missing(COMMAND_OPTIONS[command], re.findall(r"--[\w-]+", " ".join(option_columns))) == []


@pytest.mark.parametrize("role", ROLE_MEMBERS)
def test_role_has_documented_members(role):
    module_name, expected_members = ROLE_MEMBERS[role]
    module = import_module(f"tctoolkit.interfaces.{module_name}")

    protocols = [value for value in vars(module).values() if is_protocol(value)]

    assert find_missing(expected_members, set().union(*map(get_protocol_members, protocols))) == []


@pytest.mark.parametrize("role", PLUGIN_SETTINGS)
def test_plugins_have_documented_settings(role):
    plugins = {plugin["name"]: plugin for plugin in tctoolkit.plugins() if plugin["role"] == role}

    for name, expected_settings in PLUGIN_SETTINGS[role].items():
        assert find_missing(expected_settings, plugins[name]["settings"]) == [], name
