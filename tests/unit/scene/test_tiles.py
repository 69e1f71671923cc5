import numpy as np
import pytest
import xarray as xr

from tctoolkit.geo import Box, wrap_lon
from tctoolkit.scene import dataset_layer, tiles
from tctoolkit.scene.tiles import FrameSource, iterate_tiles
from tests.unit.scene.helpers import START_TIME

GLOBE = Box(-180, -30, 180, 30)


def compute_field(lat, lon):
    return 250 + lat + 20 * np.sin(np.radians(lon))


def read_tiles(lat, lon, area=GLOBE, resolution_deg=0.5):
    dims = ("y", "x")
    grid_lat, grid_lon = np.meshgrid(lat, lon, indexing="ij") if lat.ndim == 1 else (lat, lon)
    coordinates = {"time": START_TIME, "lat": (dims, grid_lat), "lon": (dims, grid_lon)}
    layer = dataset_layer(xr.Dataset({"image": (dims, compute_field(grid_lat, grid_lon))}, coordinates))
    return list(iterate_tiles(FrameSource(layer, 0, ["image"]), [], area, resolution_deg, 500))


def assert_values_match_coordinates(tile):
    errors = -tile.values["image"] - compute_field(tile.lat[:, None], tile.lon)
    assert np.nanpercentile(np.abs(errors), 90) < 0.02


@pytest.mark.parametrize("first_lon", [0, -180, 20.25])
def test_iterate_tiles_partitions_global_grid_with_margins(first_lon, monkeypatch):
    monkeypatch.setattr(tiles, "_MAX_CORE_SIDE_CELLS", 100)
    result = read_tiles(
        np.arange(40, -40.1, -0.5), wrap_lon(first_lon + np.arange(0, 360, 0.5), 180 * (first_lon >= 0))
    )
    assert (
        sum((tile.core.east - tile.core.west) * (tile.core.north - tile.core.south) for tile in result)
        == 360 * 60
    )
    for tile in result:
        assert max(tile.values["image"].shape) < 125
        assert tile.lon[0] < tile.core.west - 4 < tile.core.east + 4 < tile.lon[-1]
        assert_values_match_coordinates(tile)


def test_iterate_tiles_averages_fine_cells_in_region_across_antimeridian():
    lat, lon = np.arange(-30, 0, 0.1), wrap_lon(np.arange(150, 215, 0.1))
    (tile,) = read_tiles(lat, lon, Box.from_edges(175, -20, -170, 10))
    assert (tile.core.west, tile.core.east) == (175, 190)
    np.testing.assert_allclose(np.diff(tile.lon), 0.5)
    assert_values_match_coordinates(tile)
    assert read_tiles(lat, lon, Box(0, -20, 30, 10)) == []


def test_iterate_tiles_resamples_curvilinear_grid():
    y, x = np.mgrid[-10:10:0.2, -10:10:0.2]
    (tile,) = read_tiles(15 + y + 0.3 * x, wrap_lon(178 + x - 0.3 * y))
    assert 0.2 < np.isfinite(tile.values["image"]).mean() < 0.8
    assert_values_match_coordinates(tile)
