"""The `closed-contour` storm detector: published physical criteria for reanalysis and model fields.

The pressure, merging and warm-core criteria are those of TempestExtremes (Zarzycki and Ullrich 2017; Ullrich
et al. 2021). The vorticity threshold is that of Bengtsson et al. (1995) and Vitart et al. (1997).
"""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from tctoolkit import setting
from tctoolkit.geo import KM_PER_DEGREE
from tctoolkit.interfaces import Candidates, ScanConfig
from tctoolkit.runtime import log_warning
from tctoolkit.scene import PixelArray, Tile, compute_vorticity
from tctoolkit_plugins.storm_detectors._lows import (
    PRESSURE_CHANNELS,
    Neighbourhood,
    build_candidates,
    find_minima,
    get_pressure_hpa,
    get_spacing_deg,
)

_VORTICITY_CHANNELS = ("vorticity_850", "u_850", "v_850", "vorticity_700", "u_700", "v_700", "vorticity")
_THICKNESS_CHANNELS = ("height_300", "height_500")
_VORTICITY_SMOOTHING_DEG = 1.125
"""The grid spacing of the T106 model for which the vorticity threshold was published."""
_VORTICITY_RADIUS_DEG = 3 * _VORTICITY_SMOOTHING_DEG
"""Half of the 7 x 7 cells within which the published vorticity maximum and pressure minimum must lie."""
_WARM_CORE_RADIUS_DEG = 6.5
_WARM_CORE_OFFSET_DEG = 1.0


@dataclass(frozen=True)
class ClosedContour:
    """Lows in reanalysis or model fields, with a closed contour, cyclonic vorticity and a warm core."""

    depth_hpa: float = setting(2.0, "the pressure rise to a closed contour; 1 hPa is 8.5 m of height", gt=0)
    radius_deg: float = setting(5.5, "the distance within which the contour must close", gt=0, le=15)
    merge_deg: float = setting(6.0, "a minimum this close to a lower one is dropped", ge=0, le=15)
    vorticity: float = setting(3.5e-5, "the cyclonic vorticity in 1/s that is needed; 0 tests the sign", ge=0)
    warm_core_m: float = setting(
        6.0, "the fall of 300-500 hPa thickness to a closed contour; 0 for no test", ge=0
    )
    weak_fraction: float = setting(
        0.5, "a track continues on lows with this fraction of depth_hpa and vorticity", gt=0, le=1
    )
    max_lat: float = setting(50.0, "the highest latitude that is searched", gt=0, le=70)

    @property
    def scan_config(self) -> ScanConfig:
        """Pressure or height, with any vorticity, wind and thickness fields, at 0.25° or coarser."""
        reach_deg = max(self.radius_deg, self.merge_deg, _WARM_CORE_RADIUS_DEG + _WARM_CORE_OFFSET_DEG)
        return ScanConfig(
            PRESSURE_CHANNELS,
            (*_VORTICITY_CHANNELS, *(_THICKNESS_CHANNELS if self.warm_core_m else ())),
            resolution_deg=0.25,
            margin_km=(reach_deg + 5) * KM_PER_DEGREE,
            max_lat=self.max_lat,
        )

    def detect_storms(self, tile: Tile) -> Candidates:
        """Find the lows in `tile`. The probability is 1 if a low meets all criteria, and 0 if it is weak."""
        pressure_hpa = get_pressure_hpa(tile)
        vorticity, thickness_m = _compute_cyclonic_vorticity(tile), _compute_thickness_m(tile)
        if vorticity is None:
            log_warning("The fields have no vorticity or winds at 850 or 700 hPa, so rotation is not tested.")
        if thickness_m is None and self.warm_core_m:
            log_warning(
                "The fields have no 300 and 500 hPa heights, so lows without a warm core are included."
            )
        cells, is_cyclone = [], []
        for row, column in find_minima(tile, pressure_hpa, self.merge_deg):
            neighbourhood = Neighbourhood.from_cell(tile, row, column, self.radius_deg)
            if not _has_closed_contour(
                pressure_hpa, neighbourhood, self.weak_fraction * self.depth_hpa, self.radius_deg
            ):
                continue
            max_vorticity = np.inf if vorticity is None else _find_max_vorticity(tile, vorticity, row, column)
            if max_vorticity <= self.weak_fraction * self.vorticity:
                continue
            cells.append((row, column))
            is_cyclone.append(
                max_vorticity > self.vorticity
                and _has_closed_contour(pressure_hpa, neighbourhood, self.depth_hpa, self.radius_deg)
                and (thickness_m is None or self._has_warm_core(tile, thickness_m, row, column))
            )
        return build_candidates(
            tile, pressure_hpa, np.array(cells, int).reshape(-1, 2), np.array(is_cyclone, float)
        )

    def _has_warm_core(self, tile: Tile, thickness_m: PixelArray, row: int, column: int) -> bool:
        search_area = Neighbourhood.from_cell(tile, row, column, _WARM_CORE_OFFSET_DEG)
        nearby_m = np.nan_to_num(search_area.select_circle(thickness_m, _WARM_CORE_OFFSET_DEG), nan=-np.inf)
        offset = np.subtract(np.unravel_index(nearby_m.argmax(), nearby_m.shape), search_area.center)
        neighbourhood = Neighbourhood.from_cell(
            tile, row + offset[0], column + offset[1], _WARM_CORE_RADIUS_DEG
        )
        return _has_closed_contour(thickness_m, neighbourhood, -self.warm_core_m, _WARM_CORE_RADIUS_DEG)


def _has_closed_contour(
    field: PixelArray, neighbourhood: Neighbourhood, change: float, radius_deg: float
) -> bool:
    """Test whether `field` changes by `change` on every path from the center to `radius_deg` or the edge."""
    values = field[neighbourhood.slices]
    is_enclosed = ~((values - values[neighbourhood.center]) / change >= 1)
    labels, _ = ndimage.label(is_enclosed)
    is_open = (neighbourhood.distance_deg > radius_deg) | np.isnan(values)
    is_open[[0, -1], :] = is_open[:, [0, -1]] = True
    return not is_open[labels == labels[neighbourhood.center]].any()


def _compute_cyclonic_vorticity(tile: Tile) -> PixelArray | None:
    """Return the vorticity of the lowest level, positive if cyclonic, and averaged over about 1°."""
    values = tile.values
    for level in (850, 700):
        if f"vorticity_{level}" in values:
            vorticity = values[f"vorticity_{level}"]
            break
        if f"u_{level}" in values and f"v_{level}" in values:
            vorticity = compute_vorticity(values[f"u_{level}"], values[f"v_{level}"], tile.lat, tile.lon)
            break
    else:
        if "vorticity" not in values:
            return None
        vorticity = values["vorticity"]
    window_cells = 2 * int(_VORTICITY_SMOOTHING_DEG / get_spacing_deg(tile) / 2) + 1
    smoothed = ndimage.uniform_filter(np.nan_to_num(vorticity), window_cells)
    return np.asarray(smoothed * np.sign(tile.lat)[:, None], np.float32)


def _find_max_vorticity(tile: Tile, vorticity: PixelArray, row: int, column: int) -> float:
    neighbourhood = Neighbourhood.from_cell(tile, row, column, _VORTICITY_RADIUS_DEG)
    return float(np.nanmax(neighbourhood.select_circle(vorticity, _VORTICITY_RADIUS_DEG)))


def _compute_thickness_m(tile: Tile) -> PixelArray | None:
    if not all(channel in tile.values for channel in _THICKNESS_CHANNELS):
        return None
    return tile.values["height_300"] - tile.values["height_500"]
