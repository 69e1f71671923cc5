"""Interprets pixel values: their units, undeclared fill values, and colors."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
from scipy import ndimage

from tctoolkit.runtime import create_file_error
from tctoolkit.scene import PixelArray, get_time_dimensions

if TYPE_CHECKING:
    import xarray as xr

_TEMPERATURE_UNIT_PATTERNS = {
    "K": re.compile(r"(°|deg(rees?)?)?[ _]?k(elvins?)?"),
    "degC": re.compile(r"(°|deg(rees?)?)?[ _]?c(elsius)?"),
}
_VALID_RANGES = {"K": (140, 375), "degC": (-133, 102)}
_DEFAULT_VALID_RANGE = (-998, 1e19)
_MAX_DISTINCT_FILL_VALUES = 4
# Chroma is a pixel's largest RGB component minus its smallest, 0 to 255. True-color deserts stay below this.
_MAX_NATURAL_CHROMA = 150
_MAX_SATURATED_FRACTION = 0.01


def infer_image_units(image: xr.DataArray) -> str:
    """Infer the units of `image` from its attributes, or else from its data type and value range.

    Returns
    -------
    {"K", "degC", "counts", ""}
        "counts" means display gray levels. "" means any other quantity, such as radiances or raw counts.
    """
    declared_units = str(image.attrs.get("units", "")).lower().strip()
    for units, pattern in _TEMPERATURE_UNIT_PATTERNS.items():
        if pattern.fullmatch(declared_units):
            return units
    if declared_units not in ("", "1", "none") and "count" not in declared_units:
        return ""
    file_dtype = np.dtype(image.encoding.get("rasterio_dtype") or image.encoding.get("dtype", image.dtype))
    if "cold" in image.attrs or (file_dtype.itemsize == 1 and image.encoding.get("scale_factor", 1) == 1):
        return "counts"
    for frame in _iterate_subsampled_frames(image):
        values = mask_fill_values(frame, "")
        values = values[np.isfinite(values) & (values != 0)]
        if values.size and np.ptp(values):
            return _classify_value_range(*np.percentile(values, [2, 98]))
    return "counts"


def mask_fill_values(image: PixelArray, units: str) -> PixelArray:
    """Replace undeclared fill values, such as -999 or 0 K, with NaN.

    Parameters
    ----------
    image : ndarray
    units : str
        The result of `infer_image_units`, which selects the valid range. If most values are outside the range
        and they vary, the units are assumed to be wrong and the values are kept.
    """
    min_value, max_value = _VALID_RANGES.get(units, _DEFAULT_VALID_RANGE)
    is_invalid = (image < min_value) | (image > max_value)
    if not is_invalid.any():
        return image
    is_mostly_invalid = is_invalid.sum() > np.isfinite(image).sum() / 2
    if is_mostly_invalid and len(np.unique(image[is_invalid])) > _MAX_DISTINCT_FILL_VALUES:
        return mask_fill_values(image, "") if units in _VALID_RANGES else image
    return np.where(is_invalid, np.float32(np.nan), image)


def convert_to_gray(bands: list[PixelArray], palette: PixelArray | None, source_name: str) -> PixelArray:
    """Reduce an image to one band. For color it is the red band, which has the least haze.

    Parameters
    ----------
    bands : list of ndarray of shape (height, width)
        One band, or the red, green and blue bands.
    palette : ndarray of shape (color_count, 3), or None
        The RGB color of each value of a palette image.
    source_name : str
        The file name to use in error messages.

    Raises
    ------
    TctError
        If the image is color-enhanced.
    """
    if palette is not None:
        colors = palette[np.nan_to_num(bands[0]).astype(int)]
        bands = list(np.where(np.isnan(bands[0]), bands[0], np.moveaxis(colors, -1, 0)))
    if len(bands) > 1:
        # Erosion removes coastlines and labels, which are saturated but thin.
        is_saturated = ndimage.binary_erosion(
            np.ptp(bands, axis=0) > _MAX_NATURAL_CHROMA, np.ones((3, 3), bool)
        )
        if is_saturated.mean() > _MAX_SATURATED_FRACTION:
            raise create_file_error(
                source_name,
                "the image is colour-enhanced, so brighter is not colder: supply gray levels or temperatures",
            )
    return bands[0]


def _classify_value_range(low: float, high: float) -> str:
    if low > 170 and high < 345:
        return "K"
    if -105 < low < -15 and high < 70:
        return "degC"
    return "counts" if low >= 0 and high <= 255 else ""


def _iterate_subsampled_frames(image: xr.DataArray) -> Iterator[PixelArray]:
    time_dimensions = get_time_dimensions(image)
    for frame_index in range(image.sizes[time_dimensions[0]] if time_dimensions else 1):
        frame = image.variable.isel(dict.fromkeys(time_dimensions, frame_index))
        yield frame[tuple(slice(None, None, size // 200 + 1) for size in frame.shape)].values
