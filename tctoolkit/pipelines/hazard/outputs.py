"""Return-period maps, site tables and footprints, as arrays and as files."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import netCDF4
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tctoolkit.files import name_write_errors, write_geotiff, write_table
from tctoolkit.geo.grid import GRID_MAPPING_ATTRIBUTES, Grid
from tctoolkit.pipelines.hazard.exceedance import Exceedance
from tctoolkit.runtime.arrays import FloatArray
from tctoolkit.tracks.climate import CLIMATE_ATTRIBUTES, encode_climate
from tctoolkit.wind.config import HazardConfig
from tctoolkit.wind.footprints import Footprints
from tctoolkit.wind.points import Float32Array, Points

Variables = dict[str, tuple[tuple[str, ...], NDArray[Any], dict[str, Any]]]

TABLE_FORMATS = ("csv", "parquet", "geojson", "xlsx")

_COORDINATE_ATTRIBUTES = {
    "lat": {"standard_name": "latitude", "units": "degrees_north"},
    "lon": {"standard_name": "longitude", "units": "degrees_east"},
}


@dataclass(frozen=True, eq=False)
class WindMaps:
    """The return-period maps, without xarray, whose imports take a second."""

    config: HazardConfig
    grid: Grid
    wind: Float32Array
    """(period, lat, lon), in `config.unit`."""

    @property
    def variables(self) -> Variables:
        """The dimensions, values and attributes of each NetCDF variable."""
        attributes = {
            "long_name": "wind reached on average once in the return period",
            "grid_mapping": "crs",
            **self.config.output_attributes,
        }
        return {
            "return_period": (
                ("return_period",),
                np.array(self.config.periods, np.int32),
                {"long_name": "return period", "units": "year"},
            ),
            **build_coordinates(self.grid),
            "wind": (("return_period", "lat", "lon"), self.wind, attributes),
        }

    @property
    def bands(self) -> dict[str, Float32Array]:
        """The (lat, lon) map of each period, by column name."""
        return dict(zip(map(self.config.format_wind_column, self.config.periods), self.wind, strict=True))


def build_wind_maps(config: HazardConfig, exceedance: Exceedance) -> WindMaps | None:
    """Build the map of each return period, or return None with no grid or no period."""
    if config.grid is None or not config.periods:
        return None
    wind = config.convert_wind(exceedance.wind(config.periods, slice(config.cell_count)))
    return WindMaps(config, config.grid, config.build_map(wind).astype(np.float32))


def build_coordinates(grid: Grid) -> Variables:
    """Return the CF coordinate variables of `grid`."""
    axes: Variables = {
        name: ((name,), getattr(grid, name), attributes)
        for name, attributes in _COORDINATE_ATTRIBUTES.items()
    }
    return axes | {"crs": ((), np.array(0, np.int32), GRID_MAPPING_ATTRIBUTES)}


def build_file_attributes(config: HazardConfig) -> dict[str, Any]:
    """Return the global attributes of a NetCDF output."""
    return {
        "Conventions": "CF-1.8",
        "title": "Tropical cyclone wind hazard",
        "history": "Written by tctoolkit",
        "years": config.years,
        **encode_climate(config.climate),
    }


def build_site_table(
    config: HazardConfig, exceedance: Exceedance, storm_wind: FloatArray | None = None
) -> pd.DataFrame | None:
    """Build a row per site with the wind of each return period and its band, or else the peak wind.

    `storm_wind`, of shape (point,) in `config.unit`, gives the peak of a single storm without binning.
    """
    periods, site_points = config.periods, slice(config.cell_count, None)
    if config.sites is None:
        return None
    if periods:
        wind = config.convert_wind(exceedance.wind(periods, site_points))
        columns = dict(zip(map(config.format_wind_column, periods), wind, strict=True))
        band = config.convert_wind(exceedance.band(periods, site_points))
        for period, low, high in zip(periods, *band, strict=True):
            columns[config.format_wind_column(period, "low")] = low
            columns[config.format_wind_column(period, "high")] = high
    elif storm_wind is None:
        columns = {config.peak_column: config.convert_wind(exceedance.get_ranked_wind([1], site_points)[0])}
    else:
        columns = {config.peak_column: storm_wind[site_points]}
    # The sites may be the output of an earlier run, whose wind columns would be stale.
    stale_columns = config.sites.filter(regex=r"^wind_(peak|\d+y)_(low_|high_)?(ms|kt|mph|kmh)$").columns
    sites = config.sites.drop(columns=[*stale_columns, *CLIMATE_ATTRIBUTES.values()], errors="ignore")
    return sites.assign(**columns, **_build_metadata_columns(config))


def _build_metadata_columns(config: HazardConfig) -> dict[str, Any]:
    """Return the metadata columns, prefixed so as not to replace a user's column such as `exposure`."""
    return {
        "wind_years": config.years,
        "wind_averaging": config.averaging,
        "wind_exposure": config.exposure,
        **encode_climate(config.climate),
    }


def write_maps(maps: WindMaps, netcdf_path: Path, geotiff_path: Path) -> None:
    """Write the maps as NetCDF and as GeoTIFF."""
    with name_write_errors(netcdf_path), netCDF4.Dataset(netcdf_path, "w") as file:
        file.setncatts(build_file_attributes(maps.config))
        _write_variables(file, maps.variables)
        _attach_crs(file)
    (lat, lon, resolution_deg), config = maps.grid, maps.config
    write_geotiff(
        maps.bands,
        lat,
        lon,
        resolution_deg,
        geotiff_path,
        years=str(config.years),
        **config.output_attributes,
    )


def _attach_crs(file: netCDF4.Dataset) -> None:
    """Reference `crs` from `wind`: as its grid mapping for GIS tools, and as a coordinate for xarray."""
    file["wind"].setncatts({"grid_mapping": "crs", "coordinates": "crs"})


def _write_variables(file: netCDF4.Dataset, variables: Variables) -> None:
    """Write `variables`, in which each coordinate must precede the variables that use it."""
    for name, (dimensions, values, attributes) in variables.items():
        if dimensions == (name,):
            file.createDimension(name, len(values))
        file.createVariable(name, values.dtype, dimensions, "zlib", complevel=1).setncatts(attributes)
        file[name][:] = values


def write_map_table(maps: WindMaps, path: Path) -> None:
    """Write a row or a GeoJSON point per cell, in the format of the suffix of `path`."""
    config, cells = maps.config, Points.from_grid(maps.grid.lat, maps.grid.lon)
    columns = {name: wind.ravel().astype(float).round(2) for name, wind in maps.bands.items()}
    table = pd.DataFrame({"lat": cells.lat, "lon": cells.lon.round(9), **columns})
    if path.suffix == ".geojson":
        from tctoolkit.geo.geojson import write_features

        rows = (dict(zip(table.columns, row.tolist(), strict=True)) for row in table.to_numpy())
        points = (({"type": "Point", "coordinates": [row.pop("lon"), row.pop("lat")]}, row) for row in rows)
        write_features(points, path, years=config.years, **config.output_attributes)
        return
    table = table.assign(**_build_metadata_columns(config))
    if path.suffix != ".parquet":
        write_table(table, path)
    else:
        with name_write_errors(path):
            table.to_parquet(path)


@contextmanager
def open_footprint_file(path: Path, config: HazardConfig) -> Iterator[Callable[[Footprints], None]]:
    """Yield a function that appends to `wind(storm, lat, lon)` and `site_wind(storm, site)` in NetCDF."""
    with name_write_errors(path), netCDF4.Dataset(path, "w") as file:
        file.setncatts(build_file_attributes(config))
        file.createDimension("storm", None)
        file.createVariable("storm", str, ("storm",)).long_name = "storm id"
        file.createVariable("year", "i4", ("storm",)).long_name = "year of the record, from 1"
        if config.grid is not None:
            _write_variables(file, build_coordinates(config.grid))
            _create_wind_variable(file, "wind", ("lat", "lon"), config)
            _attach_crs(file)
        if config.sites is not None:
            file.createDimension("site", len(config.sites))
            file.createVariable("site", str, ("site",))[:] = config.sites["site"].astype(str).to_numpy(object)
            for name, attributes in _COORDINATE_ATTRIBUTES.items():
                # Only the grid's axes have the standard names, by which the grid mapping finds them.
                file.createVariable(f"site_{name}", "f8", ("site",)).setncatts(
                    {
                        "long_name": f"site {attributes['standard_name']}",
                        "units": attributes["units"],
                        "axis": "Y" if name == "lat" else "X",
                    }
                )
                file[f"site_{name}"][:] = config.sites[name].to_numpy()
            _create_wind_variable(file, "site_wind", ("site",), config)

        @name_write_errors(path)
        def append_footprints(footprints: Footprints) -> None:
            storms = slice(
                footprints.first_storm_index, footprints.first_storm_index + len(footprints.storm_id)
            )
            wind = np.zeros((len(footprints.storm_id), len(config.points)), np.float32)
            # Rounding to 1/64 zeroes the low mantissa bits, which then compress.
            wind[footprints.storm_index, footprints.point_index] = (
                np.round(footprints.wind_ms * (64 / config.unit.size_ms)) / 64
            )
            file["storm"][storms], file["year"][storms] = footprints.storm_id, footprints.year
            if config.grid is not None:
                file["wind"][storms] = config.reshape_to_grid(wind)
            if config.sites is not None:
                file["site_wind"][storms] = wind[:, config.cell_count :]

        yield append_footprints


def _create_wind_variable(
    file: netCDF4.Dataset, name: str, dimensions: tuple[str, ...], config: HazardConfig
) -> None:
    shape = [len(file.dimensions[dimension]) for dimension in dimensions]
    chunk_shape = (int(np.clip(2**16 // np.prod(shape), 1, 256)), *shape)
    wind = file.createVariable(
        name, "f4", ("storm", *dimensions), "zlib", complevel=1, chunksizes=chunk_shape
    )
    wind.setncatts({"long_name": "peak wind of the storm", **config.output_attributes})
