"""Opens a GeoTIFF, or a PNG, JPEG or GIF with a world file, as a lazy xarray Dataset."""

import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from tctoolkit.files import translate_read_errors
from tctoolkit.runtime import create_file_error, record_input
from tctoolkit.scene import UnsupportedContentError

if TYPE_CHECKING:
    import xarray as xr
    from affine import Affine
    from rasterio.crs import CRS

_MAX_SIDECAR_BYTES = 2**16


def open_image_file(path: Path) -> xr.Dataset:
    """Open the image at `path`, with the georeferencing in it or in its world file and .prj file.

    Returns
    -------
    xarray.Dataset
        The variable `image` on (band, y, x), with the band descriptions as the coordinate `label`. The
        dataset's encoding has `palette`, of shape (color_count, 3), for a palette image, and
        `color_band_count` for an RGB or gray-alpha image.

    Raises
    ------
    UnsupportedContentError
        If the image is not georeferenced.
    """
    import rasterio
    import rioxarray
    from rasterio.errors import NotGeoreferencedWarning

    with (
        translate_read_errors(path),
        warnings.catch_warnings(action="ignore", category=NotGeoreferencedWarning),
        rasterio.open(path) as raster,
    ):
        band_colors = [interpretation.name for interpretation in raster.colorinterp]
        transform, crs = raster.transform, raster.crs
        if crs is None or transform.is_identity:
            transform = _read_world_file(path) or transform
            if transform.is_identity:
                world_file_name = path.with_suffix(_list_world_suffixes(path)[0]).name
                raise UnsupportedContentError(
                    f"{path}: it has no georeferencing or world file ({world_file_name})"
                )
            crs = crs or _find_crs(path, transform, raster.shape)
        bands: Any = rioxarray.open_rasterio(path, parse_coordinates=False, mask_and_scale=True, cache=False)
        bands = bands.assign_coords(label=("band", list(map(str, raster.descriptions))))
        # A rotated grid has no coordinate axes, only its transform.
        if transform.b == transform.d == 0:
            bands = bands.assign_coords(
                x=transform.c + transform.a * (np.arange(raster.width) + 0.5),
                y=transform.f + transform.e * (np.arange(raster.height) + 0.5),
            )
        bands.rio.write_crs(crs, inplace=True).rio.write_transform(transform, inplace=True)
        dataset: xr.Dataset = bands.to_dataset(name="image")
        if band_colors[0] == "palette":
            dataset.encoding["palette"] = np.array(list(raster.colormap(1).values()), np.float32)[:, :3]
        elif raster.tags(ns="IMAGE_STRUCTURE").get("MINISWHITE"):
            dataset["image"].attrs["cold"] = "low"
    if band_colors[:3] == ["red", "green", "blue"] or band_colors[1:] == ["alpha"]:
        dataset.encoding["color_band_count"] = 3 if band_colors[0] == "red" else 1
    return dataset


def _list_world_suffixes(path: Path) -> list[str]:
    """For .png they are .pgw, .pngw and .wld."""
    suffix = path.suffix.lower()
    return [f"{suffix[:2]}{suffix[-1]}w", f"{suffix}w", ".wld"] if suffix else [".wld"]


def _read_sidecar(path: Path, suffixes: list[str]) -> tuple[Path, str] | None:
    for suffix in (*suffixes, *map(str.upper, suffixes)):
        if (sidecar_path := path.with_suffix(suffix)).is_file():
            record_input(sidecar_path)
            with translate_read_errors(sidecar_path), sidecar_path.open(encoding="utf-8-sig") as file:
                return sidecar_path, file.read(_MAX_SIDECAR_BYTES)
    return None


def _read_world_file(path: Path) -> Affine | None:
    """A world file has the terms A, D, B, E, C and F, where (C, F) is the center of the top left pixel."""
    from affine import Affine

    if (sidecar := _read_sidecar(path, _list_world_suffixes(path))) is None:
        return None
    world_path, text = sidecar
    try:
        a, d, b, e, c, f = terms = [float(word.replace(",", ".")) for word in text.split()]
    except ValueError:
        raise create_file_error(world_path, "a world file must have six numbers, one on each line") from None
    if not np.isfinite(terms).all() or a * e == b * d:
        raise create_file_error(world_path, "the pixel size is 0, or a number is not finite")
    return Affine(a, b, c - (a + b) / 2, d, e, f - (d + e) / 2)


def _find_crs(path: Path, transform: Affine, shape: tuple[int, int]) -> CRS:
    """Read the .prj file. Without one, the coordinates must be plausible as degrees."""
    from rasterio.crs import CRS

    if (sidecar := _read_sidecar(path, [".prj"])) is not None:
        with translate_read_errors(sidecar[0]):
            return CRS.from_wkt(sidecar[1].strip())
    corners = np.array([[0.5, shape[1] - 0.5] * 2, [0.5] * 2 + [shape[0] - 0.5] * 2, [1] * 4])
    x, y = np.reshape(transform[:6], (2, 3)) @ corners
    if np.abs(y).max() > 90.001 or np.abs(x).max() > 360.001:
        prj_name = path.with_suffix(".prj").name
        raise create_file_error(path, f"its coordinates are not degrees: put their projection in {prj_name}")
    return CRS.from_epsg(4326)
