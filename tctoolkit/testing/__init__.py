"""Conformance checks for plugins. The test suite runs `check_plugin` on every bundled plugin."""

from collections.abc import Callable
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory

from tctoolkit import registry
from tctoolkit.hookspecs import Role
from tctoolkit.runtime.errors import create_unknown_name_error
from tctoolkit.settings import Settings
from tctoolkit.testing import detection, sources, synthesis, tracking, vulnerability, wind, writers
from tctoolkit.testing.harness import ConformanceError, PluginUnderTest

__all__ = ["ConformanceError", "check_plugin"]

_CHECK_BY_ROLE: dict[Role, Callable[[PluginUnderTest], None]] = {
    "track-source": sources.check_track_source,
    "scene-source": sources.check_scene_source,
    "writer": writers.check_writer,
    "footprint-writer": writers.check_footprint_writer,
    "cropper": tracking.check_cropper,
    "predictor": tracking.check_predictor,
    "detector": tracking.check_detector,
    "storm-detector": detection.check_storm_detector,
    "frequency": synthesis.check_frequency,
    "seeder": synthesis.check_seeder,
    "generator": synthesis.check_generator,
    "intensity": synthesis.check_intensity,
    "wind-model": wind.check_wind_model,
    "vulnerability": vulnerability.check_vulnerability,
    "terrain": wind.check_terrain,
}


def check_plugin(
    role: Role, name: str, *, sample: str | PathLike[str] | None = None, settings: Settings | None = None
) -> None:
    """Run a plugin on small inputs, and check the rules of its role.

    Parameters
    ----------
    role, name
        The role and the name under which the plugin is registered.
    sample
        A file in the format of a track source or scene source. Without one, an archive is asked for its
        data, which may start a download.
    settings
        Plugin settings, as {plugin name: {key: value}}.

    Raises
    ------
    ConformanceError
        A `TctError` that names the plugin, and the first rule that it breaks or the exception that it raises.
    """
    if role not in _CHECK_BY_ROLE:
        raise create_unknown_name_error("role", role, _CHECK_BY_ROLE)
    registry.check_settings(settings)
    plugin = registry.create_plugin(role, name, settings)
    sample_path = None if sample is None else Path(sample)
    with TemporaryDirectory() as directory:
        try:
            _CHECK_BY_ROLE[role](PluginUnderTest(role, name, plugin, settings, sample_path, Path(directory)))
        except ConformanceError:
            raise
        except Exception as error:  # third-party code can raise anything
            raise ConformanceError(f"{role} {name!r} failed with {type(error).__name__}: {error}") from error
