"""Reading of GIS vector files: shapefile, GeoPackage, KML, KMZ and GeoJSON."""

import warnings
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tctoolkit.files.formats import (
    SHAPEFILE_SIGNATURE,
    detect_file_format,
    list_vector_members,
    translate_read_errors,
)
from tctoolkit.runtime import limits
from tctoolkit.runtime.errors import create_file_error

if TYPE_CHECKING:
    import numpy as np
    import pyarrow as pa
    from numpy.typing import NDArray

_SIDECAR_SUFFIXES = (".dbf", ".shx", ".prj", ".cpg", ".sbn", ".sbx", ".qix", ".qpj", ".qmd")
_MAX_COORDINATE_DEG = 360
_KML_STYLE_FIELDS = ("altitudeMode", "tessellate", "extrude", "visibility", "drawOrder", "icon", "snippet")


@dataclass(frozen=True)
class VectorLayer:
    """The features of one layer.

    Attributes
    ----------
    name
        The layer's name in the file.
    geometries : object array of shape (n_features,)
        Shapely geometries in degrees of longitude and latitude (WGS 84), or None.
    attributes
        One row per feature, without the fields that are null throughout.
    """

    name: str
    geometries: NDArray[np.object_]
    attributes: pa.Table


def is_vector_file(path: Path) -> bool:
    """Test whether the content of the regular file `path` is in a vector format."""
    return detect_file_format(path) == "vector"


def is_sidecar_file(path: Path) -> bool:
    """Test whether `path` is an auxiliary file of a shapefile in the same directory."""
    has_shapefile = any(path.with_suffix(suffix).exists() for suffix in (".shp", ".SHP"))
    return path.name.lower().endswith(".shp.xml") or (
        path.suffix.lower() in _SIDECAR_SUFFIXES and has_shapefile
    )


def read_vector_layers(path: Path, source_name: str | None = None) -> list[VectorLayer]:
    """Read every layer that has features with geometries.

    Parameters
    ----------
    path
        A file that `is_vector_file` accepts, which may be a zip of such files.
    source_name
        The file's name in messages; `path` by default.

    Returns
    -------
    list of VectorLayer
        At least one. The folders of a KML document form one layer. A layer that states no coordinate
        system is assumed to be in degrees.
    """
    import numpy as np
    import shapely
    from pyogrio.errors import DataLayerError, DataSourceError
    from pyproj.exceptions import ProjError
    from shapely.errors import ShapelyError

    name = source_name or str(path)
    error_types = (
        DataLayerError,
        DataSourceError,
        ProjError,
        ShapelyError,
        zipfile.BadZipFile,
        OSError,
        ValueError,
    )
    # GDAL warns of an unexpected suffix, which a temporary copy has.
    with translate_read_errors(name, error_types), warnings.catch_warnings(action="ignore"):
        layers = [layer for dataset in _list_datasets(path, name) for layer in _read_dataset(dataset)]
    if not layers:
        raise create_file_error(name, "it has no features with a geometry")
    for layer in layers:
        if np.abs(shapely.get_coordinates(layer.geometries)).max(initial=0) > _MAX_COORDINATE_DEG:
            cause = (
                "its coordinates are not in degrees: is its reference system (.prj file) missing or wrong?"
            )
            raise create_file_error(name, cause)
    return layers


def _list_datasets(path: Path, name: str) -> list[str]:
    """GDAL's name for the file, or for each vector file in a zip."""
    limits.MAX_AGENCY_FILE_BYTES.check_amount(path.stat().st_size, name)
    if not zipfile.is_zipfile(path):
        _check_shapefile_length(path, name)
        return [str(path.absolute())]
    with zipfile.ZipFile(path) as archive:
        limits.MAX_AGENCY_FILE_BYTES.check_amount(
            sum(member.file_size for member in archive.infolist()), name
        )
        return [
            f"/vsizip/{{{path.absolute()}}}/{member}" for member in list_vector_members(archive.namelist())
        ]


def _check_shapefile_length(path: Path, name: str) -> None:
    """GDAL reads the missing end of a .shp file as features without a geometry."""
    with path.open("rb") as stream:
        header = stream.read(28)
    # The header ends with the file's length in 16-bit words.
    if header.startswith(SHAPEFILE_SIGNATURE) and path.stat().st_size < 2 * int.from_bytes(header[24:]):
        raise create_file_error(name, "it is cut short: its header states a greater length")


def _read_dataset(dataset: str) -> list[VectorLayer]:
    import numpy as np
    import pyarrow as pa
    import pyogrio

    layer_names = [name for name, geometry_type in pyogrio.list_layers(dataset) if geometry_type is not None]
    layers = [layer for name in layer_names if len((layer := _read_layer(dataset, name)).geometries)]
    if not layers or "KML" not in pyogrio.read_info(dataset, layer=layers[0].name)["driver"]:
        return layers
    attributes = pa.concat_tables([layer.attributes for layer in layers], promote_options="permissive")
    attributes = attributes.drop_columns(
        [name for name in _KML_STYLE_FIELDS if name in attributes.column_names]
    )
    return [VectorLayer(layers[0].name, np.concatenate([layer.geometries for layer in layers]), attributes)]


def _read_layer(dataset: str, layer_name: str) -> VectorLayer:
    import numpy as np
    import pyarrow as pa
    import pyogrio
    import shapely
    from pyproj import Transformer

    # Only as text do times keep their UTC offsets.
    metadata, table = pyogrio.read_arrow(dataset, layer=layer_name, datetime_as_string=True)
    # GDAL stops without an error at the end of a truncated .dbf file.
    if dataset.lower().endswith(".shp") and len(table) < len(pyogrio.read_bounds(dataset)[0]):
        raise ValueError("the .dbf file lacks the attributes of some features")
    geometry_column = metadata["geometry_name"] or "wkb_geometry"
    geometries: Any = shapely.force_2d(shapely.from_wkb(table[geometry_column].to_numpy()))
    if metadata["crs"]:
        transformer = Transformer.from_crs(metadata["crs"], "EPSG:4326", always_xy=True)
        geometries = shapely.transform(geometries, lambda xy: np.column_stack(transformer.transform(*xy.T)))
    fields = {name: table[name] for name in table.column_names if table[name].null_count < len(table)}
    fields.pop(geometry_column, None)
    # The placeholder keeps the row count of a layer with no fields.
    attributes = pa.table({geometry_column: pa.nulls(len(table)), **fields}).drop_columns(geometry_column)
    return VectorLayer(layer_name, geometries, attributes)
