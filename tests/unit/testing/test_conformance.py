import runpy
from pathlib import Path

import numpy as np
import pytest

import tctoolkit
from tctoolkit.interfaces import Climate, Positions
from tctoolkit.testing import ConformanceError, check_plugin

EXAMPLE_PATH = Path(__file__).parents[3] / "examples/predictor_plugin/tctoolkit_example.py"
BUNDLED_PLUGINS = [
    (plugin["role"], plugin["name"])
    for plugin in tctoolkit.plugins()
    if plugin["origin"] == "tctoolkit" and not plugin["role"].endswith("source")
]


def create_plugin_class(**attributes):
    namespace = {
        name: staticmethod(value) if callable(value) else value for name, value in attributes.items()
    }
    return type("Stub", (), namespace)


def predict_stationary(cases, lead_h):
    return cases.moved(np.zeros((len(cases), len(lead_h))), 0)


def predict_negative_cone(cases, lead_h):
    positions = predict_stationary(cases, lead_h)
    return Positions(positions.lat, positions.lon, cone_km=np.full_like(positions.lat, -1))


def predict_after_reading_scenes(cases, lead_h):
    for case in range(len(cases)):
        windows = cases.scene(case).sample(cases.init_time[[case]], cases.lat[case], cases.lon[case])
        assert np.isfinite(windows.values[0, 0]).any()
    return predict_stationary(cases, lead_h)


def predict_no_center_from_one_fix(cases, lead_h):
    return cases.moved(np.where(cases.past.sizes[:, None] > 1, lead_h, np.nan), 0)


@pytest.mark.parametrize(("role", "name"), BUNDLED_PLUGINS)
def test_check_plugin_accepts_bundled_plugins(role, name):
    assert check_plugin(role, name) is None


@pytest.mark.parametrize("predict", [predict_after_reading_scenes, predict_no_center_from_one_fix])
def test_check_plugin_accepts_valid_predictors(registry, predict):
    registry.register("predictor", "stub", create_plugin_class(predict=predict))
    assert check_plugin("predictor", "stub") is None


def test_example_plugin_conforms_and_runs(registry, tct):
    runpy.run_path(EXAMPLE_PATH)["register_plugins"](registry.register)
    check_plugin("predictor", "example")
    assert tct("run", "track", "--predictor", "example", "--seasons", 2005, "--no-report").status == 0
    assert len(EXAMPLE_PATH.read_text().splitlines()) < 30


@pytest.mark.parametrize(
    ("role", "attributes", "expected_message"),
    [
        ("predictor", {"predict": lambda cases, lead_h: cases.moved(0, 0)}, "shape"),
        ("predictor", {"predict": lambda cases, lead_h: cases.moved(lead_h * np.nan, 0)}, "NaN"),
        ("predictor", {"predict": lambda cases, lead_h: cases.moved(lead_h * len(cases), 0)}, "batch"),
        ("predictor", {"predict": predict_negative_cone}, "cone_km"),
        ("predictor", {"predict": predict_stationary, "train": lambda job: 1 / 0}, "ZeroDivisionError"),
        ("predictor", {"predict": predict_stationary, "train": lambda job: {}}, r"job\.weights"),
        ("predictor", {"predict": predict_stationary, "train": lambda job: job.weights.touch()}, "dict"),
        ("detector", {"detect": lambda frames, lat, lon: (lat, lon)}, "within a pixel"),
        ("frequency", {"forecast": lambda seasons, counts: Climate(np.array([5.0]), 1)}, "about 10"),
        (
            "seeder",
            {
                "fit": lambda *_: {},
                "draw": lambda _, count, rng: np.random.default_rng().integers(9, size=count),
            },
            "rng",
        ),
        (
            "wind-model",
            {
                "surface_description": "sea",
                "peak_wind": lambda tracks, points: np.full((len(tracks), len(points)), 50),
            },
            "ocean",
        ),
        (
            "writer",
            {"suffix": ".txt", "write": lambda chunks, path: path.write_text(str(next(chunks)))},
            "every chunk",
        ),
    ],
)
def test_check_plugin_names_plugin_and_broken_rule(registry, role, attributes, expected_message):
    registry.register(role, "faulty", create_plugin_class(**attributes))
    with pytest.raises(ConformanceError, match=f"'faulty'.*{expected_message}"):
        check_plugin(role, "faulty")
