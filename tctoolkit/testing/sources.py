"""Checks for track sources and scene sources."""

from pathlib import Path

import numpy as np

from tctoolkit.interfaces.reading import TrackArchive
from tctoolkit.interfaces.scenes import SceneArchive, SceneReader
from tctoolkit.reading.opening import open_track_file
from tctoolkit.reading.sources import SourceFile, read_file
from tctoolkit.scene import CHANNELS, Layer
from tctoolkit.testing.harness import PluginUnderTest, create_sample_tracks

_MAX_SAMPLE_POINT_COUNT = 16


def check_track_source(test: PluginUnderTest) -> None:
    """Check that the source recognizes and reads its own format, and no other."""
    source = test.plugin
    test.check_rule(test.sample_path or isinstance(source, TrackArchive), "be checked with a `sample` file")
    test.check_rule(isinstance(getattr(source, "published", None), bool), "have a boolean `published`")
    with open_track_file(_write_unrelated_file(test)) as file:
        test.check_rule(not source.recognizes(file), "not recognize a file in another format")
    for path in [test.sample_path] if test.sample_path else source.fetch():
        with open_track_file(path) as file:
            test.check_rule(source.recognizes(file), f"recognize {path}")
        storm_count = sum(
            len(tracks) for tracks, _ in read_file(SourceFile(path, str(path)), {test.name: source})
        )
        test.check_rule(storm_count, f"find storms in {path}")


def check_scene_source(test: PluginUnderTest) -> None:
    """Check that the source declines other formats, and returns layers that can be sampled."""
    source = test.plugin
    if isinstance(source, SceneReader):
        test.check_rule(source.read(_write_unrelated_file(test)) is None, "return None for another format")
    if test.sample_path:
        layers = source.read(test.sample_path)
    else:
        test.check_rule(isinstance(source, SceneArchive), "be checked with a `sample` file")
        layers = source.layers(create_sample_tracks().select(1), 0)
    test.check_rule(layers, "return at least one layer")
    for layer in layers:
        _check_layer(test, layer)


def _check_layer(test: PluginUnderTest, layer: Layer) -> None:
    declared_channels = {*CHANNELS, *layer.field_units}
    test.check_rule(
        set(layer.channels) <= declared_channels, f"name its channels from {CHANNELS}, or in field_units"
    )
    test.check_rule(len(layer.times) and layer.times.dtype.kind == "M", "give times as datetime64")
    grid_lat, grid_lon = np.meshgrid(np.arange(-70, 70, 0.25), np.arange(-180, 180, 0.25), indexing="ij")
    is_covered = layer.covers(grid_lat, grid_lon)
    test.check_rule(is_covered.any(), "cover at least one point")
    stride = is_covered.sum() // _MAX_SAMPLE_POINT_COUNT + 1
    lat, lon = grid_lat[is_covered][None, ::stride], grid_lon[is_covered][None, ::stride]
    channel_values = layer.draw(0, lat, lon, layer.channels).values.values()
    test.check_rule(
        channel_values and all(values.shape == lat.shape for values in channel_values),
        "return one value for each of the given points",
    )


def _write_unrelated_file(test: PluginUnderTest) -> Path:
    path = test.temporary_directory / "notes.dat"
    path.write_text("Nothing about storms.\n")
    return path
