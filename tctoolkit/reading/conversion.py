"""Conversion of workbooks and GIS files to the plain formats that readers parse."""

import csv
import zipfile
from pathlib import Path

import numpy as np
import pyarrow as pa

from tctoolkit.files.atomic import name_write_errors
from tctoolkit.files.formats import translate_read_errors
from tctoolkit.files.vector import VectorLayer, read_vector_layers
from tctoolkit.reading.track_geojson import is_track_geojson, tabulate_track_geojson
from tctoolkit.runtime import limits
from tctoolkit.runtime.errors import create_file_error

_POSITION_FIELDS = {"lat", "lon"}


def convert_workbook_to_csv(path: Path, source_name: str, output_directory: Path) -> dict[str, Path]:
    """Write each visible, non-empty sheet of a workbook as CSV, with row n on line n.

    Parameters
    ----------
    path
        An .xlsx, .xlsm, .xlsb, .xls or .ods file. A formula is read as its stored result.
    source_name
        The file's name in messages.
    output_directory
        Receives the files.

    Returns
    -------
    dict of str to Path
        At least one file, by a description such as "sheet 'Tracks'".
    """
    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    limits.MAX_AGENCY_FILE_BYTES.check_amount(_measure_uncompressed_bytes(path), source_name)
    csv_paths = {}
    with translate_read_errors(source_name, (CalamineError,)), path.open("rb") as stream:
        workbook = CalamineWorkbook.from_filelike(stream)
        for index, sheet in enumerate(workbook.sheets_metadata):
            if sheet.typ != SheetTypeEnum.WorkSheet or sheet.visible != SheetVisibleEnum.Visible:
                continue
            if rows := workbook.get_sheet_by_index(index, load_merged_cells=False).to_python(
                skip_empty_area=False
            ):
                csv_path = csv_paths[f"sheet {sheet.name!r}"] = output_directory / f"{index}.csv"
                with name_write_errors(csv_path), csv_path.open("w", encoding="utf-8", newline="") as output:
                    csv.writer(output, lineterminator="\n").writerows(map(_format_cell, row) for row in rows)
    if not csv_paths:
        raise create_file_error(source_name, "the workbook is empty")
    return csv_paths


def convert_vector_to_parquet(path: Path, source_name: str, output_directory: Path) -> dict[str, Path]:
    """Write the attributes and positions of a GIS file's layers as Parquet, with one row per feature.

    Parameters
    ----------
    path
        A vector file. If some of its layers have points, the others are ignored.
    source_name
        The file's name in messages.
    output_directory
        Receives the files.

    Returns
    -------
    dict of str to Path
        At least one file, by a description such as "layer 'points'".
    """
    import shapely
    from pyarrow import parquet

    if is_track_geojson(path):
        tables = {"tracks": tabulate_track_geojson(path, source_name)}
    else:
        layers = read_vector_layers(path, source_name)
        point_layers = [layer for layer in layers if (shapely.get_dimensions(layer.geometries) == 0).any()]
        tables = {layer.name: _tabulate_layer(layer, source_name) for layer in point_layers or layers}
    parquet_paths = {}
    for index, (layer_name, table) in enumerate(tables.items()):
        parquet_path = parquet_paths[f"layer {layer_name!r}"] = output_directory / f"{index}.parquet"
        with name_write_errors(parquet_path):
            parquet.write_table(table, parquet_path)
    return parquet_paths


def _measure_uncompressed_bytes(path: Path) -> int:
    if not zipfile.is_zipfile(path):
        return path.stat().st_size
    with zipfile.ZipFile(path) as archive:
        return sum(member.file_size for member in archive.infolist())


def _format_cell(value: object) -> str:
    """Workbooks store whole numbers as floats. Dates and times become ISO 8601."""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return " ".join(str(value).splitlines())


def _tabulate_layer(layer: VectorLayer, source_name: str) -> pa.Table:
    """A polygon's position is a point inside it. A line has none, except in its attributes."""
    import shapely

    is_line = shapely.get_dimensions(layer.geometries) == 1
    if is_line.all():
        if not any("lat" in name.lower() for name in layer.attributes.column_names):
            raise create_file_error(source_name, "it has only lines: export one point for each fix or site")
        return layer.attributes
    # The geometry takes precedence, since attributes such as LAT may be rounded or outdated.
    kept_names = [name for name in layer.attributes.column_names if name.lower() not in _POSITION_FIELDS]
    points = shapely.point_on_surface(layer.geometries)
    points = np.where(shapely.is_empty(points), np.array(None), points)
    columns = {"lat": shapely.get_y(points), "lon": shapely.get_x(points)}
    # A track in KML often has a line through its points.
    return pa.table({name: layer.attributes[name] for name in kept_names} | columns).filter(~is_line)
