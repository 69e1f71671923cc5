"""The check for storm detectors."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from tctoolkit.geo.box import Box
from tctoolkit.geo.sphere import compute_distance_km
from tctoolkit.interfaces.detection import ScanConfig, StormDetector
from tctoolkit.pipelines.detection.scanning import CANDIDATE_COLUMNS, detect_in_tile
from tctoolkit.runtime.arrays import FloatArray
from tctoolkit.scene import Tile, open_scenes
from tctoolkit.testing.harness import PluginUnderTest, create_sample_tracks

_TILE_RADIUS_DEG = 15
_MAX_ERROR_KM = 300


def check_storm_detector(test: PluginUnderTest) -> None:
    """Check that the detector finds a simulated storm in each hemisphere, and nothing in empty tiles."""
    detector = test.plugin
    test.check_rule(isinstance(detector, StormDetector), "have `scan_config` and `detect_storms`")
    config = detector.scan_config
    test.check_rule(isinstance(config, ScanConfig) and config.primary_channels, "name a primary channel")

    def find_centers(tile: Tile, min_probability: float) -> tuple[FloatArray, FloatArray]:
        columns = dict(zip(CANDIDATE_COLUMNS, detect_in_tile(test.name, detector, tile)[1].T, strict=True))
        is_selected = columns["probability"] >= min_probability
        return columns["lat"][is_selected], columns["lon"][is_selected]

    for storm_index in range(2):
        tile = _create_tile(test, config, storm_index)
        center = tile.lat.mean(), tile.lon.mean()
        test.check_rule(
            (compute_distance_km(*center, *find_centers(tile, 0)) < _MAX_ERROR_KM).any(),
            f"find a simulated 100 kt storm at latitude {center[0]:.0f}, within {_MAX_ERROR_KM} km",
        )
    for description, fill_value in (("NaN", np.nan), ("constant", None)):
        values = {
            name: np.full_like(pixels, np.median(pixels) if fill_value is None else fill_value)
            for name, pixels in tile.values.items()
        }
        lat, _ = find_centers(replace(tile, values=values), config.threshold)
        test.check_rule(not len(lat), f"detect nothing in a tile that is {description}")


def _create_tile(test: PluginUnderTest, config: ScanConfig, storm_index: int) -> Tile:
    """Render a read-only tile that is centered on a sample storm."""
    storm = create_sample_tracks().select(storm_index)
    (scene,) = open_scenes(storm, settings={"simulated": {"neighbours": 0}})
    frame_index = len(storm.time) - 1
    offsets_deg = (
        np.linspace(-1, 1, round(2 * _TILE_RADIUS_DEG / config.resolution_deg) + 1) * _TILE_RADIUS_DEG
    )
    lat, lon = storm.lat[frame_index] + offsets_deg, storm.lon[frame_index] + offsets_deg
    grid_lat, grid_lon = np.meshgrid(lat, lon, indexing="ij")
    rendered = scene.layers[0].draw(frame_index, grid_lat, grid_lon, scene.channels).values
    available: dict[str, NDArray[np.floating]] = {**rendered, "image": -rendered["image"]}
    height_anomaly_m = rendered["height"] - 3150
    available["sea_level_pressure"] = 1012 + height_anomaly_m / 8.5
    for level, mean_height_m in ((850, 1520), (700, 3150)):
        available |= {f"{name}_{level}": rendered[name] for name in ("vorticity", "u", "v")}
        available[f"height_{level}"] = mean_height_m + height_anomaly_m
    # The low weakens with height, which makes its core warm.
    available |= {
        "height_500": 5880 + height_anomaly_m / 2,
        "height_300": np.full_like(height_anomaly_m, 9700),
    }
    primary_channels = [name for name in config.primary_channels if name in available]
    test.check_rule(primary_channels, f"have a primary channel among {', '.join(sorted(available))}")
    names = [primary_channels[0], *(name for name in config.auxiliary_channels if name in available)]
    values = {name: np.array(available[name], np.float32) for name in names}
    for pixels in values.values():
        pixels.flags.writeable = False
    return Tile(storm.time[frame_index], lat, lon, values, Box.from_edges(lon[0], lat[0], lon[-1], lat[-1]))
