"""The `abi` scene source: Level 1b radiances of the Advanced Baseline Imager on GOES-16 and later."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from tctoolkit import setting
from tctoolkit.files import detect_file_format, get_source_name, open_netcdf, translate_read_errors
from tctoolkit.runtime import create_file_error
from tctoolkit.scene import Layer, PixelArray, UnsupportedContentError, VariableStack

if TYPE_CHECKING:
    import xarray as xr

    from tctoolkit.scene import Cutout

_PLANCK_NAMES = ("planck_fk1", "planck_fk2", "planck_bc1", "planck_bc2")
# Bands 1 to 6 are reflective, and band 7 (3.9 µm) includes reflected sunlight by day.
_DEFAULT_BANDS = range(8, 17)
# The data quality flags out_of_range_pixel_qf and no_value_pixel_qf.
_INVALID_FLAGS = (2, 3)


@dataclass(frozen=True)
class Abi:
    """GOES-R ABI Level 1b radiances, converted to brightness temperature."""

    band: int | None = setting(
        None, "read only the files of this band; by default bands 8 to 16", ge=7, le=16
    )

    def read(self, source: Path | xr.Dataset) -> list[Layer] | None:
        """Open an ABI L1b file or Dataset as one image layer in kelvin; None for any other source."""
        if isinstance(source, Path) and detect_file_format(source) != "netcdf":
            return None
        dataset = open_netcdf(source) if isinstance(source, Path) else source
        if not {"Rad", "band_id", "goes_imager_projection"} <= set(dataset.variables):
            return None
        source_name = get_source_name(source)
        with translate_read_errors(source_name):
            self._check_band(dataset, source_name)
            coefficients = _read_planck_coefficients(dataset, source_name)
        arrays = {name: dataset[name] for name in ("Rad", "DQF") if name in dataset}
        stack = VariableStack.from_arrays(dataset, arrays, source_name)
        frame_coefficients = np.broadcast_to(coefficients, (len(stack.times), len(_PLANCK_NAMES)))

        def read_channels(
            frame_index: int, cutout: Cutout, requested: Collection[str]
        ) -> dict[str, PixelArray]:
            radiance = stack.read_cutout("Rad", frame_index, cutout)
            is_valid = radiance > 0
            if "DQF" in arrays:
                is_valid &= ~np.isin(stack.read_cutout("DQF", frame_index, cutout), _INVALID_FLAGS)
            fk1, fk2, bc1, bc2 = frame_coefficients[frame_index]
            return {
                "image": (fk2 / np.log1p(fk1 / np.where(is_valid, radiance, np.float32(np.nan))) - bc1) / bc2
            }

        return [stack.build_layer(["image"], read_channels)]

    def _check_band(self, dataset: xr.Dataset, source_name: str) -> None:
        bands = np.unique(dataset["band_id"].values).astype(int).tolist()
        if len(bands) > 1:
            raise create_file_error(source_name, f"it mixes the ABI bands {bands}: select one")
        if self.band is None and bands[0] not in _DEFAULT_BANDS:
            raise UnsupportedContentError(
                f"{source_name}: ABI band {bands[0]} depends on sunlight; supply one of the bands 8 to 16"
            )
        if self.band not in (None, bands[0]):
            raise UnsupportedContentError(
                f"{source_name}: it has ABI band {bands[0]}, not abi.band={self.band}"
            )


def _read_planck_coefficients(dataset: xr.Dataset, source_name: str) -> PixelArray:
    """Return an array of shape (1, 4), or (frame_count, 4) for concatenated files."""
    columns = [dataset[name].values.ravel() if name in dataset else [np.nan] for name in _PLANCK_NAMES]
    coefficients = np.column_stack(np.broadcast_arrays(*columns)).astype(np.float32)
    if not np.isfinite(coefficients).all():
        raise create_file_error(source_name, f"converting radiances needs {', '.join(_PLANCK_NAMES)}")
    return coefficients
