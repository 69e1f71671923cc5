"""Applies the center network to a latitude-longitude tile."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np
import torch
from scipy import ndimage

from tctoolkit.geo import EARTH_RADIUS_KM, KM_PER_DEGREE
from tctoolkit.interfaces import Candidates
from tctoolkit.runtime import FloatArray, create_file_error
from tctoolkit.scene import PixelArray, Tile, repair_image
from tctoolkit_plugins.predictors.gan.coldness import compute_coldness
from tctoolkit_plugins.predictors.gan.networks import KM_PER_PX, CenterNetwork, TrackingNetworks
from tctoolkit_plugins.predictors.gan.scanning import (
    find_cyclones,
    infer_inversion_log_odds,
)
from tctoolkit_plugins.predictors.gan.settings import SCAN_MARGIN_KM
from tctoolkit_plugins.predictors.gan.weights_file import load_model
from tctoolkit_plugins.predictors.gan.wind_estimate import WINDOW_RADIUS_PX, estimate_wind_kt

_SCAN_KM_PER_PX = 14.5
"""Coarser than in training: the wider context rejects more false alarms on training frames, at less cost."""
_MIN_SIDE_PX = 16
_MIN_POSITION_ERROR_KM, _MAX_POSITION_ERROR_KM = 30.0, 80.0
_DAMAGE_RADIUS_PX = 46
_POLARITY_CROP_PX = 128
_MAX_POLARITY_CROP_COUNT = 6


def detect_cyclones(tile: Tile, weights_path: Path, device_name: str, min_probability: float) -> Candidates:
    """Find the cyclones in both hemispheres of a tile.

    Parameters
    ----------
    tile
        It has the channel `image`.
    weights_path, device_name
        The weights file, and the torch device on which to run it.
    min_probability
        The lowest probability to return.
    """
    network = _load_network(weights_path, weights_path.stat().st_mtime_ns, device_name)
    device = next(network.parameters()).device
    image = torch.tensor(tile.values["image"], device=device)
    if not tile.is_polarity_known and _is_inverted(network, image):
        image = -image
    coldness = compute_coldness(image[None], tile.image_units)[0]
    rows = [np.empty((0, 3))]
    for hemisphere_sign in (1, -1):
        if (grid := _MercatorGrid.from_tile(tile, hemisphere_sign)) is None:
            continue
        projected = grid.resample_image(tile, coldness)
        row, column, probability = find_cyclones(network, projected, min_probability)
        lat = np.interp(row, np.arange(len(grid.lat)), grid.lat)
        lon = np.interp(column, np.arange(len(grid.lon)), grid.lon)
        # Beyond the equator, the image is mirrored the wrong way.
        rows.append(np.column_stack([lat, lon, probability])[hemisphere_sign * lat > 0])
    intact_rows = [row for row in np.concatenate(rows) if not _is_in_damage(tile, *row[:2])]
    lat, lon, probability = np.reshape(intact_rows, (-1, 3)).T
    wind_kt = estimate_wind_kt(_sample_windows(tile, image.cpu().numpy(), lat, lon))
    error_km = np.interp(probability, [0, 1], [_MAX_POSITION_ERROR_KM, _MIN_POSITION_ERROR_KM])
    return Candidates(lat, lon, probability, wind_kt, position_error_km=error_km)


@dataclass(frozen=True)
class _MercatorGrid:
    """A conformal grid whose rows run poleward, with pixels of about `_SCAN_KM_PER_PX`."""

    lat: FloatArray
    lon: FloatArray

    @classmethod
    def from_tile(cls, tile: Tile, hemisphere_sign: int) -> _MercatorGrid | None:
        """Cover the part of `tile` in one hemisphere; None if its core has none."""
        core_low, core_high = sorted([hemisphere_sign * tile.core.south, hemisphere_sign * tile.core.north])
        if core_high <= 0:
            return None
        low, high = np.sort(hemisphere_sign * tile.lat[[0, -1]])
        low = max(low, -SCAN_MARGIN_KM / KM_PER_DEGREE)
        # The scale error is then equal and opposite at the two edges of the core.
        true_scale_cos = np.sqrt(np.cos(np.radians([max(core_low, 0), core_high])).prod())
        step_radians = _SCAN_KM_PER_PX / (EARTH_RADIUS_KM * true_scale_cos)
        y_low, y_high = np.arcsinh(np.tan(np.radians([low, high])))
        lat = hemisphere_sign * np.degrees(np.arctan(np.sinh(np.arange(y_low, y_high, step_radians))))
        lon = np.arange(tile.lon[0], tile.lon[-1], np.degrees(step_radians))
        return cls(lat, lon) if min(len(lat), len(lon)) >= _MIN_SIDE_PX else None

    def resample_image(self, tile: Tile, image: torch.Tensor) -> torch.Tensor:
        """Interpolate `image`, which is on the grid of `tile`, bilinearly."""
        for axis, (target, source) in enumerate([(self.lat, tile.lat), (self.lon, tile.lon)]):
            indices = torch.tensor(np.interp(target, source, np.arange(len(source))), device=image.device)
            before = indices.long().clamp(max=len(source) - 2)
            fraction = (indices - before).float().unsqueeze(1 - axis)
            image = torch.lerp(
                image.index_select(axis, before), image.index_select(axis, before + 1), fraction
            )
        return image


@lru_cache(1)
def _load_network(path: Path, modification_time_ns: int, device: str) -> CenterNetwork:
    model = load_model(path, device)
    if not isinstance(model, TrackingNetworks):
        raise create_file_error(path, "these weights have no center network: train with the default settings")
    return model.center_network


def _is_inverted(network: CenterNetwork, image: torch.Tensor) -> bool:
    """Infer the polarity from the crops that have the most contrast."""
    height, width = (min(side, _POLARITY_CROP_PX) for side in image.shape)
    crops = image.unfold(0, height, height).unfold(1, width, width).flatten(0, 1)
    deviations = crops - crops.nanmean((1, 2), keepdim=True)
    selected = deviations.abs().nansum((1, 2)).argsort(descending=True)[:_MAX_POLARITY_CROP_COUNT]
    return infer_inversion_log_odds(network, crops[selected]) > 0


def _is_in_damage(tile: Tile, lat: float, lon: float) -> bool:
    """Test whether a center is in a blank area, whose specks can resemble an eye. Lost lines do not count."""
    row, column = int(np.abs(tile.lat - lat).argmin()), int(np.abs(tile.lon - lon).argmin())
    top, left = max(row - _DAMAGE_RADIUS_PX, 0), max(column - _DAMAGE_RADIUS_PX, 0)
    repaired, _ = repair_image(
        tile.values["image"][top : row + _DAMAGE_RADIUS_PX, left : column + _DAMAGE_RADIUS_PX]
    )
    return bool(np.isnan(repaired[row - top, column - left]))


def _sample_windows(tile: Tile, image: PixelArray, lat: FloatArray, lon: FloatArray) -> PixelArray:
    """Return (center, y, x) windows of `image` for `estimate_wind_kt`. Beyond the edge, they repeat it."""
    offsets_deg = np.arange(-WINDOW_RADIUS_PX, WINDOW_RADIUS_PX + 1) * KM_PER_PX / KM_PER_DEGREE
    window_lon = lon[:, None] + offsets_deg / np.cos(np.radians(lat))[:, None]
    rows = np.interp(lat[:, None] + offsets_deg, tile.lat, np.arange(len(tile.lat)))
    columns = np.interp(window_lon, tile.lon, np.arange(len(tile.lon)))
    indices = np.array(np.broadcast_arrays(rows[:, :, None], columns[:, None, :]))
    return np.asarray(ndimage.map_coordinates(image, indices, order=1))
