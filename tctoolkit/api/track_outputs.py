"""Writes the output files of `run_track`."""

import numpy as np

from tctoolkit.api.run_context import RunContext
from tctoolkit.files import get_table_suffix, name_write_errors, write_geotiff, write_json, write_table
from tctoolkit.interfaces.writing import Writer
from tctoolkit.pipelines.forecast.result import ForecastResult
from tctoolkit.runtime.run_log import log_warning
from tctoolkit.tracks import Tracks

TABLE_SUFFIXES, GEOJSON_SUFFIX = (".csv", ".xlsx"), ".geojson"
"""The formats in which forecasts have a layout of their own, instead of being written as storms."""

_MAX_DEFAULT_GEOJSON_CASES = 500


def write_outputs(result: ForecastResult, run: RunContext, format: str, writer: Writer) -> None:
    """Write all files of a forecast run except the report.

    Parameters
    ----------
    result
        The result to write.
    run
        The run, which must have an output directory.
    format, writer
        The name of the track writer, and the plugin itself.
    """

    def write_storms(tracks: Tracks, stem: str) -> None:
        if result.simulated:
            tracks = tracks.with_fixes(imagery=np.full(len(tracks.time), "simulated", object))
        path = run.reserve_path(stem + writer.suffix)
        with name_write_errors(path):
            writer.write([tracks], path)

    _write_data_files(result, run, get_table_suffix(format))
    forecasts = result.primary_forecasts
    if writer.suffix == GEOJSON_SUFFIX or len(forecasts.cases) <= _MAX_DEFAULT_GEOJSON_CASES:
        _write_geojson(result, run)
    elif "cone_km" in result.forecasts:
        log_warning(
            f"More than {_MAX_DEFAULT_GEOJSON_CASES} forecasts and their cones are written to GeoJSON "
            "only with format='geojson'."
        )
    if getattr(writer, "requires_wind", False) and forecasts.positions.wind_kt is None:
        log_warning(f"The forecasts have no wind, which format={format!r} needs: pass members.")
    elif writer.suffix not in (*TABLE_SUFFIXES, GEOJSON_SUFFIX):
        write_storms(forecasts.to_tracks(), "forecasts")
    if result.extended is not None:
        write_storms(result.extended, "extended")
    if result.outlooks:
        write_storms(Tracks.concat([outlook.members for outlook in result.outlooks]), "members")
        _write_probabilities(result, run)


def _write_data_files(result: ForecastResult, run: RunContext, table_suffix: str) -> None:
    """Write the tables, the scores and the predicted frames."""
    tables = {"forecasts": result.forecasts, "centers": result.centers, "sites": result.sites}
    for stem, table in tables.items():
        if table is not None:
            write_table(table, run.reserve_path(stem + table_suffix))
    write_json(result.scores, run.reserve_path("scores.json"))
    if result.frames is not None:
        encoding = {name: {"zlib": True, "complevel": 1} for name in result.frames.data_vars}
        with name_write_errors(path := run.reserve_path("frames.nc")):
            result.frames.assign_attrs(result.metadata).to_netcdf(path, encoding=encoding)


def _write_geojson(result: ForecastResult, run: RunContext) -> None:
    # These modules import shapely, which other runs do not need.
    from tctoolkit.geo.geojson import write_features
    from tctoolkit.pipelines.forecast.cones import iterate_features

    features = (
        feature
        for name, forecasts in result.forecasts_by_predictor.items()
        for feature in iterate_features(forecasts, name)
    )
    write_features(features, run.reserve_path("forecasts.geojson"), **result.metadata)


def _write_probabilities(result: ForecastResult, run: RunContext) -> None:
    for number, outlook in enumerate(result.outlooks, 1):
        name = "wind_probabilities.tif" if len(result.outlooks) == 1 else f"wind_probabilities_{number}.tif"
        tags = result.metadata | {"storm_id": outlook.storm_id, "init_time": f"{outlook.members.time[0]}Z"}
        path = run.reserve_path(name)
        write_geotiff(outlook.bands, outlook.lat, outlook.lon, outlook.resolution_deg, path, **tags)
