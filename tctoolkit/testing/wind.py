"""Checks for wind models and terrains."""

import numpy as np

from tctoolkit.geo.sphere import displace_position
from tctoolkit.runtime.arrays import FloatArray
from tctoolkit.testing.harness import PluginUnderTest, create_sample_tracks
from tctoolkit.tracks import Tracks
from tctoolkit.tracks.physics import MS_PER_KT
from tctoolkit.wind.footprints import peak_wind
from tctoolkit.wind.points import Points
from tctoolkit.wind.surface import GALE_MS, SurfaceFactors, TerrainFactors


def check_wind_model(test: PluginUnderTest) -> None:
    """Check the winds along a north-south transect through each sample storm."""
    tracks = create_sample_tracks()
    middle_rows = tracks.first + 4
    north_km = np.arange(-90, 91, 10)
    points = Points(
        *displace_position(tracks.lat[middle_rows, None], tracks.lon[middle_rows, None], 0, north_km)
    )
    wind_ms = peak_wind(tracks, points, test.name, test.settings)
    transect_peak_ms = wind_ms.reshape(len(tracks), len(tracks), len(north_km)).max(axis=2)
    peak_ratios = transect_peak_ms / (tracks.peak_wind_kt * MS_PER_KT)
    test.check_rule(np.allclose(peak_ratios.diagonal(), 1, atol=0.4), "give about 50 m/s near a 100 kt storm")
    test.check_rule(peak_ratios[0, 1] == peak_ratios[1, 0] == 0, "give 0 in another ocean")
    (single_storm_wind_ms,) = peak_wind(tracks.select(1), points, test.name, test.settings)
    test.check_rule(
        np.array_equal(single_storm_wind_ms, wind_ms[1]), "give a storm the same winds in any batch"
    )
    gust_factors = np.asarray(test.plugin.gust_factor(points))
    test.check_rule(
        gust_factors.shape == (len(points),) and (gust_factors >= 1).all(),
        "give each point a gust factor of at least 1",
    )
    test.check_rule(getattr(test.plugin, "surface_description", ""), "have a surface_description")
    if hasattr(test.plugin, "resolve_terrain"):
        _check_surface_wind(test, tracks, points)


def _check_surface_wind(test: PluginUnderTest, tracks: Tracks, points: Points) -> None:
    marine_ms, doubled_ms = (
        test.plugin.compute_surface_wind(tracks, SurfaceFactors(points, factor, factor * GALE_MS))
        for factor in (1, 2)
    )
    test.check_rule(
        marine_ms.any() and np.allclose(doubled_ms, 2 * marine_ms, rtol=0.01),
        "multiply its winds by the surface factors",
    )


def check_terrain(test: PluginUnderTest) -> None:
    """Check the factors in the open ocean, in a city, on a coast, on a mountain and beside 180°."""
    lat, lon = np.array([[25, 28.54, 25.79, 18.17, -16.8], [-50, -81.38, -80.13, -66.59, 179.99]])
    elevation_m = np.array([np.nan, 30, np.nan, 1338, np.nan])

    def compute_factors(rows: slice) -> FloatArray:
        points = Points(lat[rows], lon[rows], elevation_m[rows])
        factors = test.plugin.compute_factors(points)
        test.check_rule(isinstance(factors, TerrainFactors), "return TerrainFactors")
        return np.array(
            [factors.select_averaging(points, period).factors for period in ("10min", "1min", "3s")], float
        )

    factors = compute_factors(slice(None))
    test.check_rule(((factors > 0.1) & (factors < 4)).all(), "give factors between 0.1 and 4")
    test.check_rule((np.diff(factors, axis=0) >= 0).all(), "give ten_minute <= one_minute <= gust")
    test.check_rule(
        np.allclose(compute_factors(slice(1, 3)), factors[:, 1:3], rtol=1e-4),
        "give a point the same factors among any other points",
    )
    test.check_rule(getattr(test.plugin, "surface_description", ""), "have a surface_description")
