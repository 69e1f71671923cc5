import numpy as np
import pytest
import rasterio
from pyproj import Transformer

from tctoolkit import TctError
from tctoolkit.wind import Points
from tctoolkit.wind.footprints import peak_wind
from tctoolkit_plugins.wind._terrain.boundary_layer import compute_terrain_factors
from tctoolkit_plugins.wind._terrain.open_terrain import OpenTerrain
from tctoolkit_plugins.wind.local_terrain import LocalTerrain
from tests.storms import make_storm

NORTH, EAST, SOUTH, WEST = 0, 2, 4, 6
OCEAN, ORLANDO, FORT_LAUDERDALE = Points([25], [-50]), Points([28.54], [-81.38]), Points([26.12], [-80.13])
CELL_DEG, CELL_COUNT = 0.001, 801  # about 100 m, centered on OCEAN


def write_raster(path, values, **profile):
    half_width = CELL_DEG * CELL_COUNT / 2
    transform = rasterio.Affine(CELL_DEG, 0, -50 - half_width, 0, -CELL_DEG, 25 + half_width)
    values = np.broadcast_to(values, (CELL_COUNT, CELL_COUNT))
    profile = {"crs": "EPSG:4326", "transform": transform, "dtype": values.dtype} | profile
    with rasterio.open(path, "w", "GTiff", CELL_COUNT, CELL_COUNT, 1, **profile) as raster:
        raster.write(values, 1)
    return path


def test_boundary_layer_matches_published_ratios():
    sea, open_land, suburb = (
        compute_terrain_factors(np.log(roughness_m)) for roughness_m in (0.0005, 0.03, 0.3)
    )
    assert (sea.one_minute, sea.ten_minute) == pytest.approx((1, 0.93), abs=0.001)  # WMO/TD-1555
    assert open_land.gust == pytest.approx(
        81 / 74, abs=0.02
    )  # ASCE 7: the gust over land in a 74 mph hurricane
    assert suburb.gust / open_land.gust == pytest.approx(
        np.sqrt(0.72), abs=0.02
    )  # ASCE 7: Kz of exposure B at 10 m


def test_open_terrain_is_marine_at_sea_and_uniform_inland():
    assert OpenTerrain().compute_factors(OCEAN).one_minute == pytest.approx(np.ones((1, 8)))
    kansas = OpenTerrain().compute_factors(Points([38.2], [-100.8], [3000]))
    assert (kansas.one_minute, kansas.gust) == (
        pytest.approx(0.82, abs=0.005),
        pytest.approx(1.09, abs=0.01),
    )


@pytest.mark.parametrize("terrain", [OpenTerrain(), LocalTerrain()])
def test_terrain_onshore_wind_exceeds_offshore_wind(terrain):
    (factors,) = terrain.compute_factors(FORT_LAUDERDALE).one_minute
    assert 1 > factors[EAST] > factors[WEST] + 0.04


@pytest.mark.parametrize("terrain", [OpenTerrain(), LocalTerrain()])
def test_terrain_treats_lake_as_water(terrain):
    lake_okeechobee = Points([26.95], [-80.82])
    assert terrain.compute_factors(lake_okeechobee).one_minute.min() > 0.94


def test_local_terrain_city_is_calmer_and_gustier_than_open_land():
    city, open_land = LocalTerrain().compute_factors(ORLANDO), OpenTerrain().compute_factors(ORLANDO)
    assert (city.gust < 0.9 * open_land.gust).all()
    assert (city.gust / city.one_minute > 1.1 * open_land.gust / open_land.one_minute).all()


def test_local_terrain_uses_site_elevation():
    """The sites share a position in hills whose grid is about 600 m high."""
    points = Points([18.17] * 3, [-66.59] * 3, [300, np.nan, 1338])
    valley, grid, summit = LocalTerrain().compute_factors(points).gust.mean(axis=1)
    assert (valley / grid < 0.9, summit / grid > 1.4) == (True, True)


def test_local_terrain_is_continuous_across_antimeridian():
    west, east = LocalTerrain().compute_factors(Points([-16.8, -16.8], [179.9999, -179.9999])).gust
    assert west == pytest.approx(east, abs=0.005)
    assert west.min() < 1.05  # the island of Taveuni


@pytest.mark.parametrize(
    ("legend", "water", "forest"),
    [("igbp", 0, 2), ("worldcover", 80, 10), ("nlcd", 11, 42), ("roughness", 0.0005, 1)],
)
def test_local_terrain_reads_land_cover_by_direction(tmp_path, legend, water, forest):
    path = write_raster(
        tmp_path / "cover.tif", np.where(np.arange(CELL_COUNT) < 400, forest, water).astype("f4")
    )
    (gusts,) = LocalTerrain(land_cover=path, legend=legend).compute_factors(OCEAN).gust
    assert gusts[EAST] == pytest.approx(1.2, abs=0.005)
    assert 0.8 < gusts[WEST] < 1


def test_local_terrain_reads_projected_raster(tmp_path):
    x, y = Transformer.from_crs(4326, 32622, always_xy=True).transform(-50, 25)
    transform = rasterio.Affine(100, 0, x - 40_050, 0, -100, y + 40_050)
    classes = np.where(np.arange(CELL_COUNT)[:, None] < 400, 13, 0).astype("u1")
    path = write_raster(tmp_path / "cover.tif", classes, crs="EPSG:32622", transform=transform)
    (gusts,) = LocalTerrain(land_cover=path).compute_factors(OCEAN).gust
    assert gusts[NORTH] < 1 < 1.18 < gusts[SOUTH]


def test_local_terrain_ridge_speed_up_follows_eurocode(tmp_path):
    """Across the crest of a ridge of slope 0.3, EN 1991-1-4 multiplies the mean wind by 1.6."""
    distance_m = 100.8 * abs(np.arange(CELL_COUNT) - 400)
    path = write_raster(tmp_path / "dem.tif", np.maximum(150 - 0.3 * distance_m, 0).astype("f4"))
    (ratio,) = (
        LocalTerrain(dem=path).compute_factors(OCEAN).ten_minute
        / LocalTerrain().compute_factors(OCEAN).ten_minute
    )
    assert ratio[[EAST, WEST, NORTH, SOUTH]] == pytest.approx([1.6, 1.6, 1, 1], abs=0.01)


def test_local_terrain_edge_of_dem_is_not_a_cliff(tmp_path, caplog):
    path = write_raster(
        tmp_path / "dem.tif", np.where(np.arange(CELL_COUNT) < 403, 500, -9999).astype("i2"), nodata=-9999
    )
    gusts = LocalTerrain(dem=path).compute_factors(Points([25, 25], [-50, -45])).gust
    assert gusts == pytest.approx(np.full((2, 8), 1.2), abs=0.005)
    assert "no data at 1 of 2 points" in caplog.text


@pytest.mark.parametrize(
    ("key", "value", "profile", "cause"),
    [
        ("land_cover", 80, {}, "80 is not a class of the igbp legend"),
        ("land_cover", 2, {"nodata": 2}, "no data at any"),
        ("dem", 20_000, {}, "20000 is above 9,000 m"),
        ("dem", 5, {"crs": None}, "no coordinate reference system"),
    ],
)
def test_local_terrain_rejects_invalid_raster(tmp_path, key, value, profile, cause):
    path = write_raster(tmp_path / "input.tif", np.int16(value), **profile)
    with pytest.raises(TctError, match=f"input.tif: .*{cause}"):
        LocalTerrain(**{key: path}).compute_factors(OCEAN)


def test_local_terrain_names_unreadable_file(tmp_path):
    path = write_raster(tmp_path / "dem.tif", np.int16(5))
    path.write_bytes(path.read_bytes()[:100_000])
    with pytest.raises(TctError, match=r"dem\.tif: cannot read"):
        LocalTerrain(dem=path).compute_factors(OCEAN)
    with pytest.raises(TctError, match=r"absent\.tif: no such file"):
        LocalTerrain(dem=tmp_path / "absent.tif").compute_factors(OCEAN)


@pytest.mark.parametrize("wind_model", ["holland", "h08"])
def test_wind_model_applies_terrain_to_each_averaging_period(wind_model):
    tracks = make_storm([27, 30], -81.8, wind_kt=100)
    ten_minute, one_minute, gust, open_gust = (
        peak_wind(tracks, ORLANDO, wind_model, terrain=terrain, averaging=averaging)[0, 0]
        for terrain, averaging in [("local", "10min"), ("local", "1min"), ("local", "3s"), ("open", "3s")]
    )
    assert 15 < ten_minute < one_minute < gust < open_gust


def test_holland_land_settings_apply_to_open_terrain_only():
    settings, kansas = {"holland": {"land_factor": 0.5, "land_gust_factor": 2}}, Points([38.2], [-100.8])
    land, sea = (make_storm([37, 39], lon, wind_kt=100, rmw_km=60, roci_km=400) for lon in (-101.2, -51.2))
    marine_ms = peak_wind(sea, Points([38.2], [-50.8]))
    assert peak_wind(land, kansas, settings=settings) == pytest.approx(0.5 * marine_ms, rel=1e-3)
    assert peak_wind(land, kansas, settings=settings, terrain="open", averaging="3s") == pytest.approx(
        marine_ms, rel=1e-3
    )
    with pytest.raises(TctError, match="only to terrain='open'"):
        peak_wind(land, kansas, settings=settings, terrain="local")
