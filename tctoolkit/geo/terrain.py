"""The bundled global grids of land cover and elevation."""

from pathlib import Path
from typing import NamedTuple

from tctoolkit.data import DATA_DIRECTORY


class TerrainPaths(NamedTuple):
    """Tiled GeoTIFF files in latitude and longitude.

    Attributes
    ----------
    land_percent : Path
        The percentage of each 0.05° cell that is neither sea nor lake.
    land_cover : Path
        The IGBP class of the land in each 0.05° cell, or of the nearest land.
    elevation : Path
        The elevation in m of each 5′ cell, with the sea at 0.
    """

    land_percent: Path
    land_cover: Path
    elevation: Path


TERRAIN_PATHS = TerrainPaths(*(DATA_DIRECTORY / f"{name}.tif" for name in TerrainPaths._fields))
