from dataclasses import dataclass
from types import SimpleNamespace

import pytest

import tctoolkit
from tctoolkit import TctError, hookimpl, setting
from tctoolkit.settings import read_settings


@dataclass(frozen=True)
class Toy:
    """A plugin for tests."""

    order: tuple[int, int, int] | None = setting(None, "Three numbers.")
    size: int = setting(3, "How large.", ge=1)
    fast: bool = False
    label: str = "none"


@pytest.fixture
def create_toy(registry):
    registry.register("seeder", "toy", Toy)
    return lambda *assignments, config=None: registry.create_plugin(
        "seeder", "toy", read_settings(config, assignments)
    )


@pytest.mark.parametrize("order", ["4,1,1", "(4, 1, 1)", "[4,1,1]"])
def test_setting_text_converts_to_the_declared_type(create_toy, order):
    assert create_toy(f"toy.order={order}", "toy.fast=true", "toy.label=a,b") == Toy(
        (4, 1, 1), 3, True, "a,b"
    )


def test_setting_none_clears_only_an_optional_field(create_toy):
    assert create_toy("toy.order=none", "toy.label=none") == Toy()


def test_assignment_overrides_the_config_file(create_toy, tmp_path):
    (config := tmp_path / "a.toml").write_text("[toy]\nsize = 5\norder = [1, 0, 1]\n")
    assert create_toy("toy.size=7", config=config) == Toy((1, 0, 1), 7)


@pytest.mark.parametrize(
    ("assignment", "message"),
    [
        ("toy.size=0", "toy.size=0: it should be greater than or equal to 1"),
        ("toy.size=big", "valid integer"),
        ("toy.sise=2", "Did you mean toy.size"),
        ("tyo.size=2", "unknown plugin 'tyo'"),
        ("size=2", "PLUGIN.KEY=VALUE"),
    ],
)
@pytest.mark.usefixtures("create_toy")
def test_check_settings_rejects_an_invalid_setting(registry, assignment, message):
    with pytest.raises(TctError, match=message):
        registry.check_settings(read_settings(None, [assignment]))


@pytest.mark.parametrize(
    ("text", "cause"), [("[toy\n", "not valid TOML"), ("size = 1", "in a plugin's table")]
)
def test_read_settings_names_an_invalid_config_file(tmp_path, text, cause):
    (config := tmp_path / "a.toml").write_text(text)
    with pytest.raises(TctError, match=rf"a\.toml.*{cause}"):
        read_settings(config)


def test_create_plugin_lists_known_names_for_an_unknown_one(registry):
    with pytest.raises(TctError, match=r"Did you mean csv\? Known: cf, climada, csv"):
        registry.create_plugin("writer", "cvs")


def test_registry_isolates_and_reports_broken_packages(registry):
    @hookimpl
    def register_plugins(register):
        register("writer", "csv", Toy)
        register("writer", "missing", "no_such_module:Writer")

    registry.load_registry().add_package("raising", lambda: 1 / 0)
    registry.load_registry().add_package("hookless", SimpleNamespace)
    registry.load_registry().add_package(
        "conflicting", lambda: SimpleNamespace(register_plugins=register_plugins)
    )
    errors = [f"{plugin['origin']}: {plugin['error']}" for plugin in tctoolkit.plugins() if plugin["error"]]
    expected = [
        "no_such_module",
        "raising: ZeroDivisionError",
        "hookless: TctError",
        "conflicting: writer 'csv' is already",
    ]
    assert [part in error for part, error in zip(expected, errors, strict=True)] == [True] * 4
    assert registry.create_plugin("writer", "csv").suffix == ".csv"


@pytest.mark.parametrize("role", ["track-source", "scene-source", "writer", "predictor"])
def test_plugin_with_a_failing_constructor_fails_alone(registry, tct, role):
    class Unlicensed:
        def __init__(self):
            raise RuntimeError("no license key")

    expected_names = list(registry.create_available_plugins(role))
    registry.register(role, "unlicensed", Unlicensed)
    message = f"{role} 'unlicensed' from this program failed to initialize: RuntimeError('no license key')"
    assert list(registry.create_available_plugins(role)) == expected_names
    assert [plugin["error"] for plugin in tctoolkit.plugins() if plugin["error"]] == [message]
    assert message in tct("plugins").out
    with pytest.raises(TctError, match="no license key"):
        registry.create_plugin(role, "unlicensed")


def test_create_available_plugins_raises_for_an_invalid_setting(registry):
    registry.register("track-source", "toy", Toy)
    with pytest.raises(TctError, match=r"toy\.size=0"):
        registry.create_available_plugins("track-source", {"toy": {"size": 0}})


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_read_settings_decodes_usual_encodings(tmp_path, encoding):
    (config := tmp_path / "a.toml").write_text('[toy]\r\nlabel = "Réunion – 25 °S"\r\n', encoding, newline="")
    assert read_settings(config) == {"toy": {"label": "Réunion – 25 °S"}}


def test_register_refuses_name_of_installed_plugin(registry):
    with pytest.raises(tctoolkit.TctError, match="predictor 'Linear' is already registered"):
        tctoolkit.register("predictor", "Linear", object)


@pytest.mark.parametrize(
    "call",
    [
        lambda plugin: tctoolkit.run_track(plugin),
        lambda plugin: tctoolkit.run_track(["linear", type(plugin)]),
        lambda plugin: tctoolkit.hazard("bundled", wind_model=plugin),
        lambda plugin: tctoolkit.loss("bundled", exposure="unread.csv", vulnerability=plugin),
        lambda plugin: tctoolkit.synth("fiji", seeder=plugin),
    ],
)
def test_plugin_in_place_of_its_name_is_refused(call):
    class Unregistered:
        def build_curves(self, locations): ...

    with pytest.raises(
        tctoolkit.TctError, match=r"must be a name, not Unregistered: call tctoolkit\.register"
    ):
        call(Unregistered())
