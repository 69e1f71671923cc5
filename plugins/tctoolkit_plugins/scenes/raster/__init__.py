"""The `raster` scene source: NetCDF, GeoTIFF, PNG or JPEG images on any grid or projection."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, Literal

from tctoolkit import setting
from tctoolkit.files import detect_file_format, get_source_name, open_netcdf, translate_read_errors
from tctoolkit.runtime import create_file_error
from tctoolkit.scene import FIELD_CHANNELS, Layer, PixelArray, VariableStack
from tctoolkit_plugins.scenes.raster.image_files import open_image_file
from tctoolkit_plugins.scenes.raster.pixel_values import convert_to_gray, infer_image_units, mask_fill_values
from tctoolkit_plugins.scenes.raster.timestamps import assign_frame_times
from tctoolkit_plugins.scenes.raster.variables import (
    find_map_variables,
    find_moving_grid_dimension,
    select_bands,
    select_image_variable,
)

if TYPE_CHECKING:
    import xarray as xr

    from tctoolkit.scene import Cutout

_RASTER_SUFFIXES = (".nc", ".nc4", ".tif", ".tiff", ".png", ".jpg", ".jpeg")
_SIDECAR_SUFFIXES = (".ovr", ".msk")
_COMPRESSED_SUFFIXES = (".gz", ".bz2", ".xz", ".zip")


@dataclass(frozen=True)
class Raster:
    """NetCDF, GeoTIFF, or PNG or JPEG with a world file, in kelvin or gray levels, on any grid."""

    is_fallback: ClassVar[bool] = True

    variable: str | None = setting(None, "the NetCDF variable of the image; by default found by name")
    band: int | None = setting(None, "the band of the image, counted from 1, where there are several", ge=1)
    cold: Literal["auto", "high", "low"] = setting("auto", "whether cold cloud has high or low values")
    name_pattern: str | None = setting(None, "how file names give the time, such as ir%y%m%d%H.tif")

    def read(self, source: Path | xr.Dataset) -> list[Layer] | None:
        """Open a raster file or Dataset as layers; None if it has no two-dimensional variable."""
        dataset = _open_raster(source) if isinstance(source, Path) else source
        if dataset is None or not find_map_variables(dataset):
            return None
        if (dimension := find_moving_grid_dimension(dataset)) is not None:
            frames = [dataset.isel({dimension: index}) for index in range(dataset.sizes[dimension])]
            return [self._build_layer(frame, get_source_name(source)) for frame in frames]
        return [self._build_layer(dataset, get_source_name(source))]

    def _build_layer(self, dataset: xr.Dataset, source_name: str) -> Layer:
        variables = find_map_variables(dataset)
        image = select_image_variable(variables, self.variable, source_name)
        # Beside an image with another name, `height` is more likely to be the cloud-top height.
        has_standard_names = image is None or image.name == "image"
        fields = {
            name: variables[name] for name in FIELD_CHANNELS if has_standard_names and name in variables
        }
        primary = next(iter(fields.values())) if image is None else image
        with translate_read_errors(source_name):
            primary = assign_frame_times(dataset, primary, source_name, self.name_pattern)
        fields = {name: array.assign_coords(primary.coords) for name, array in fields.items()}
        if image is None:
            return VariableStack.from_arrays(dataset, fields, source_name).build_layer(fields)
        bands = select_bands(dataset, primary, self.band, source_name)
        return self._build_image_layer(dataset, bands, fields, source_name)

    def _build_image_layer(
        self,
        dataset: xr.Dataset,
        bands: list[xr.DataArray],
        fields: dict[str, xr.DataArray],
        source_name: str,
    ) -> Layer:
        bands_by_name = {f"band_{index}": band for index, band in enumerate(bands)}
        stack = VariableStack.from_arrays(dataset, bands_by_name | fields, source_name)
        with translate_read_errors(source_name):
            units = infer_image_units(bands[0])
        cold_is_high = self._find_polarity(bands[0], units, source_name)

        def read_channels(
            frame_index: int, cutout: Cutout, requested: Collection[str]
        ) -> dict[str, PixelArray]:
            values = {
                name: stack.read_cutout(name, frame_index, cutout) for name in requested if name in fields
            }
            if "image" in requested:
                band_values = [stack.read_cutout(name, frame_index, cutout) for name in bands_by_name]
                gray = convert_to_gray(band_values, dataset.encoding.get("palette"), source_name)
                values["image"] = mask_fill_values(gray, units)
            return values

        return stack.build_layer(
            ["image", *fields],
            read_channels,
            image_units=units or "counts",
            cold_is_high=cold_is_high is not False,
            is_polarity_known=cold_is_high is not None,
        )

    def _find_polarity(self, image: xr.DataArray, units: str, source_name: str) -> bool | None:
        """Return whether cold cloud has the high values, or None for gray levels that do not say."""
        polarity = str(image.attrs.get("cold", "auto")).lower() if self.cold == "auto" else self.cold
        if polarity in ("high", "low"):
            return polarity == "high"
        if not units:
            raise create_file_error(
                source_name,
                "the values are not temperatures or gray levels: pass the setting raster.cold=high or low",
            )
        return None if units == "counts" else False


def _open_raster(path: Path) -> xr.Dataset | None:
    file_format, suffix = detect_file_format(path), path.suffix.lower()
    if file_format in ("tiff", "picture"):
        return None if suffix in _SIDECAR_SUFFIXES else open_image_file(path)
    if file_format == "netcdf":
        return open_netcdf(path)
    if suffix in _RASTER_SUFFIXES:
        raise create_file_error(path, f"the suffix is {suffix}, but the content is not NetCDF or an image")
    decompressed_path = path.with_suffix("")
    is_compressed_raster = suffix in _COMPRESSED_SUFFIXES and decompressed_path.suffix in _RASTER_SUFFIXES
    if is_compressed_raster and not decompressed_path.exists():
        raise create_file_error(path, "decompress it first: reading a window needs random access")
    return None
