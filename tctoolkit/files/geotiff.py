"""Writing maps as GeoTIFF."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tctoolkit.files.atomic import name_write_errors
from tctoolkit.runtime.arrays import FloatArray


def write_geotiff(
    bands: Mapping[str, NDArray[Any]],
    lat: FloatArray,
    lon: FloatArray,
    resolution_deg: float,
    path: Path,
    **tags: str,
) -> None:
    """Write a float32 GeoTIFF in EPSG:4326, with NaN as its nodata value.

    GIS tools do not wrap longitudes. A grid that crosses the antimeridian is therefore extended west to
    -180°, where its cells beyond 180° are repeated, so that both longitude conventions give the value.

    Parameters
    ----------
    bands
        Arrays of shape (row_count, column_count), by band description.
    lat, lon : ndarray of shape (row_count,) and (column_count,)
        Ascending cell centers in degrees.
    resolution_deg
        The cell size in degrees.
    path
        The output file.
    **tags
        File metadata. The tag `units` also becomes the unit of each band.
    """
    import rasterio
    from rasterio.windows import Window

    values = np.array(list(bands.values()), np.float32)[:, ::-1]
    row_count, column_count = values.shape[1:]
    crosses_antimeridian = lon[-1] > 180
    wrapped_values = values[:, :, lon + resolution_deg / 2 > 180]
    padding_columns = 0
    if crosses_antimeridian:
        first_wrapped_column = column_count - wrapped_values.shape[2]
        padding_columns = max(round(360 / resolution_deg) - first_wrapped_column, 0)
    west = lon[0] - (padding_columns + 0.5) * resolution_deg
    north = lat[-1] + resolution_deg / 2
    profile = {
        "driver": "GTiff",
        "crs": "EPSG:4326",
        "transform": rasterio.Affine(resolution_deg, 0, west, 0, -resolution_deg, north),
        "compress": "deflate",
        "tiled": bool(padding_columns),
        "width": padding_columns + column_count,
        "height": row_count,
        "count": len(bands),
        "dtype": "float32",
        "nodata": np.nan,
    }
    # GDAL only logs a write error that occurs on close, so it encodes in memory and Python writes the file.
    with rasterio.MemoryFile() as memory_file:
        with memory_file.open(**profile) as tiff:
            if padding_columns:
                tiff.write(wrapped_values, window=Window(0, 0, wrapped_values.shape[2], row_count))
            tiff.write(values, window=Window(padding_columns, 0, column_count, row_count))
            tiff.descriptions = tuple(bands)
            tiff.units = (tags.get("units"),) * len(bands)
            tiff.update_tags(**tags)
        with name_write_errors(path):
            path.write_bytes(memory_file.read())
