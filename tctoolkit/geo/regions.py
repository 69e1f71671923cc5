"""Regions by name, box or GIS file."""

import json
import re
import unicodedata
from dataclasses import dataclass
from functools import cache
from itertools import permutations
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import shapely
from numpy.typing import ArrayLike, NDArray
from shapely.geometry.base import BaseGeometry

from tctoolkit.data import DATA_DIRECTORY
from tctoolkit.files.formats import detect_file_format
from tctoolkit.files.sources import expand_user_path
from tctoolkit.files.text import decode_text
from tctoolkit.files.vector import is_vector_file, read_vector_layers
from tctoolkit.geo.basins import BASIN_NAMES, get_basin_outline
from tctoolkit.geo.box import Box
from tctoolkit.runtime import limits
from tctoolkit.runtime.arrays import BoolArray
from tctoolkit.runtime.errors import TctError, create_file_error, create_unknown_name_error
from tctoolkit.runtime.run_log import record_input

if TYPE_CHECKING:
    import pyarrow as pa

_BOX_PATTERN = re.compile(r"[-+.\d,;\s()\[\]]+")
_FILE_SUFFIXES = ("json", ".shp", ".gpkg", ".kml", ".kmz", ".zip")
_MAX_EDGE_DEG = 30
_MAX_OVERLAP_FRACTION = 0.9
_MAX_COMPLETIONS = 8
_ALIASES = {
    "usa": "united-states",
    "us": "united-states",
    "uk": "united-kingdom",
    "atlantic": "north-atlantic",
} | {code.lower(): name for code, name in BASIN_NAMES.items()}


class City(NamedTuple):
    """A city's name and its position in degrees."""

    name: str
    lat: float
    lon: float


@dataclass(frozen=True)
class Region:
    """A geographic area.

    Attributes
    ----------
    name : str
        The argument for which `find_region` returns this region.
    title : str
        The name for display.
    box : Box
        The bounding box.
    outline : shapely geometry
        The area in degrees, in the longitude convention of `box`.
    basin : str or None
        The basin code, if the region is a whole basin.
    cities : tuple of City
        The default sites: the largest settlements of a country or state, or else one point inside it.
    """

    name: str
    title: str
    box: Box
    outline: BaseGeometry
    basin: str | None = None
    cities: tuple[City, ...] = ()

    @property
    def is_administrative(self) -> bool:
        """Whether the region was given by the name of a country or a state, or includes one."""
        return bool(self.cities)

    def contains(self, lat: ArrayLike, lon: ArrayLike) -> BoolArray:
        """Test whether positions are inside the outline or on it.

        Parameters
        ----------
        lat, lon
            Positions in degrees, with broadcastable shapes, in any longitude convention.
        """
        return np.asarray(
            shapely.intersects_xy(self.outline, self.box.unwrap_lon(lon), np.asarray(lat, float))
        )


RegionLike = str | PathLike[str] | Box | Region


def find_region(region: RegionLike) -> Region:
    """Resolve a region argument.

    Parameters
    ----------
    region
        The name of a country, state or basin, or several separated by commas; a `Box` or the text
        `WEST,SOUTH,EAST,NORTH` in degrees; the path of a GeoJSON file, shapefile, GeoPackage, KML or KMZ
        file, whose polygons are merged; or a `Region`, which is returned unchanged.

    Raises
    ------
    TctError
        If the name is unknown or ambiguous, or the box or file is invalid.
    """
    if isinstance(region, Region):
        return region
    if isinstance(region, Box):
        return _create_box_region(region)
    text = str(region)
    if _BOX_PATTERN.fullmatch(text):
        return _create_box_region(Box.parse(text))
    path = expand_user_path(text)
    is_existing_file = "." in text and path.is_file()
    if isinstance(region, PathLike) or text.lower().endswith(_FILE_SUFFIXES) or is_existing_file:
        return _read_region_file(path)
    # A name with no Latin letters has no slug, and is reported as it was typed.
    names = [slugify_name(name) or name.strip() for name in re.split("[,;+]", text) if name.strip()]
    # "Queensland, Australia" is one name.
    if len(names) < 2 or "-".join(names) in _load_named_regions()[1]:
        return _find_named_region("-".join(names))
    regions = {region.name: region for region in map(_find_named_region, names)}
    return _merge_regions(list(regions.values()))


def is_region_file_name(name: str) -> bool:
    """Test whether `name`, the name of a `Region`, is a path rather than a box or a list of names."""
    return not (_BOX_PATTERN.fullmatch(name) or re.fullmatch(r"[\w ,'-]+", name))


def slugify_name(name: str) -> str:
    """Convert `name` to lower-case ASCII words with hyphens: `La Réunion` becomes `la-reunion`."""
    ascii_name = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode()
    return "-".join(re.findall(r"[a-z0-9]+", ascii_name.lower().replace("'", "")))


def _create_box_region(box: Box) -> Region:
    name = str(box).replace(" ", ",")
    return Region(name, f"the box {name}", box, shapely.box(box.west, box.south, box.east, box.north))


@cache
def _load_named_regions() -> tuple[pa.Table, dict[str, int]]:
    """Load the table of countries and states, and the row of each name."""
    import pyarrow.parquet as pq

    table = pq.ParquetFile(DATA_DIRECTORY / "regions.parquet").read(use_threads=False)
    return table, {alias: row for row, aliases in enumerate(table["names"].to_pylist()) for alias in aliases}


def _find_named_region(slug: str) -> Region:
    name = _ALIASES.get(slug, slug)
    for code, basin_name in BASIN_NAMES.items():
        if name == basin_name:
            title = name.replace("-", " ").title()
            return _create_region(name, title, shapely.Polygon(get_basin_outline(code)), code)
    table, row_by_name = _load_named_regions()
    if name not in row_by_name:
        completions = [alias for alias in row_by_name if alias.startswith(f"{name}-")][:_MAX_COMPLETIONS]
        if completions:
            raise TctError(
                f"region {name!r} is ambiguous or incomplete. Choose from: {', '.join(completions)}."
            )
        raise create_unknown_name_error("region", name, [*row_by_name, *BASIN_NAMES.values()])
    (record,) = table.slice(row_by_name[name], 1).to_pylist()
    cities = tuple(City(*city) for city in json.loads(record["cities"]))
    return _create_region(name, record["title"], shapely.from_wkb(record["outline"]), cities=cities)


def _merge_regions(regions: list[Region]) -> Region:
    if len(regions) == 1:
        return regions[0]
    # Short edges keep a basin's outline from being taken for one that crosses the antimeridian.
    outlines = _unwrap_polygons(shapely.segmentize([region.outline for region in regions], _MAX_EDGE_DEG))
    for (inner, inner_outline), (outer, outer_outline) in permutations(
        zip(regions, outlines, strict=True), 2
    ):
        if inner_outline.intersection(outer_outline).area > _MAX_OVERLAP_FRACTION * inner_outline.area:
            raise TctError(f"region {outer.name!r} already contains {inner.name!r}: give only one of them")
    *first_titles, last_title = (region.title for region in regions)
    return _create_region(
        ",".join(region.name for region in regions),
        f"{', '.join(first_titles)} and {last_title}",
        shapely.union_all(outlines),
        cities=tuple(dict.fromkeys(city for region in regions for city in region.cities)),
    )


def _read_region_file(path: Path) -> Region:
    if not path.exists():
        raise create_file_error(path, "no such file")
    limits.MAX_REGION_FILE_BYTES.check_amount(path.stat().st_size, path)
    record_input(path)
    geometries = _read_geometries(path)
    while (shapely.get_type_id(geometries) >= shapely.GeometryType.MULTIPOINT).any():
        geometries = shapely.get_parts(geometries)
    polygons = shapely.force_2d(geometries[shapely.get_type_id(geometries) == shapely.GeometryType.POLYGON])
    if not (shapely.area(polygons) > 0).any():
        raise create_file_error(path, "it contains no polygon")
    lon, lat = shapely.get_coordinates(polygons).T
    if not ((np.abs(lat) <= 90) & (np.abs(lon) <= 360)).all():
        raise create_file_error(path, "its positions are not [longitude, latitude] in degrees")
    return _create_region(str(path), path.stem, shapely.union_all(_unwrap_polygons(polygons)))


def _read_geometries(path: Path) -> NDArray[np.object_]:
    if is_vector_file(path):
        return np.concatenate([layer.geometries for layer in read_vector_layers(path)])
    if detect_file_format(path):
        raise create_file_error(path, "not a GeoJSON file, shapefile, GeoPackage, KML or KMZ file")
    try:
        return np.array([shapely.from_geojson(decode_text(path.read_bytes()))])
    except shapely.errors.GEOSException as error:
        raise create_file_error(path, f"not valid GeoJSON: {error}") from error


def _unwrap_polygons(polygons: NDArray[np.object_]) -> NDArray[np.object_]:
    """Shift longitudes so that they are continuous across all polygons, and repair invalid ones."""
    lon, lat = shapely.get_coordinates(polygons).T
    box = Box.around(lat, lon)
    unwrapped = shapely.transform(
        polygons, lambda points: np.column_stack([box.unwrap_lon(points[:, 0]), points[:, 1]])
    )
    return np.asarray(shapely.make_valid(unwrapped))


def _create_region(
    name: str, title: str, outline: BaseGeometry, basin: str | None = None, cities: tuple[City, ...] = ()
) -> Region:
    return Region(name, title, Box.from_edges(*outline.bounds).rounded_out(0.1), outline, basin, cities)
