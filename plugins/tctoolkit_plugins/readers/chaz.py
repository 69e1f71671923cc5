"""The reader of CHAZ, the Columbia hazard model (Lee et al. 2018)."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from tctoolkit.reading import ParseContext, Rows, TrackFile
from tctoolkit.runtime import FloatArray, limits
from tctoolkit_plugins.readers._parsing.netcdf import read_variable
from tctoolkit_plugins.readers._parsing.simulated_years import (
    StormRateSettings,
    assign_simulated_years,
    warn_uncalibrated_rate,
)
from tctoolkit_plugins.readers._parsing.times import add_seconds

if TYPE_CHECKING:
    from netCDF4 import Dataset, Variable

_TRACK_DIMENSIONS = ("stormID", "lifelength")
_MEMBER_DIMENSION = "ensembleNum"
_DIMENSIONS_BY_VARIABLE = {
    "Mwspd": (_MEMBER_DIMENSION, *_TRACK_DIMENSIONS),
    **dict.fromkeys(("time", "latitude", "longitude"), _TRACK_DIMENSIONS),
}
_EPOCH = np.datetime64("1950-01-01", "s")
_TIME_FILL_DAYS = -54786  # 1 January 1800


@dataclass(frozen=True)
class ChazReader(StormRateSettings):
    """CHAZ catalogues in NetCDF, in which each track has an ensemble of intensities."""

    published: ClassVar[bool] = True

    def recognizes(self, file: TrackFile) -> bool:
        """Test whether `file` has CHAZ's dimensions and wind variable."""
        if file.format != "netcdf":
            return False
        with file.open_netcdf() as dataset:
            return all(
                name in dataset.variables and set(dataset[name].dimensions) == set(dimensions)
                for name, dimensions in _DIMENSIONS_BY_VARIABLE.items()
            )

    def read(self, file: TrackFile) -> Iterator[Rows]:
        """Parse `file` into a chunk per intensity member. The members' years follow each other."""
        with file.open_netcdf() as dataset:
            yield from self._read_members(dataset, file.context)

    def _read_members(self, dataset: Dataset, context: ParseContext) -> Iterator[Rows]:
        limits.MAX_FIXES.check_amount(dataset["Mwspd"].size, context.name)
        limits.MAX_PADDED_FIXES.check_amount(dataset["time"].size, context.name)
        if (unit := getattr(dataset["Mwspd"], "units", "kt")) not in ("kt", "kts", "knot", "knots"):
            raise context.create_error(f"Mwspd has the unit {unit!r}, and CHAZ writes knots")
        days, lat, lon = (_read_by_storm(dataset[name]) for name in ("time", "latitude", "longitude"))
        has_position = np.isfinite(days + lat + lon) & (days != _TIME_FILL_DAYS)
        time = add_seconds(np.full(days.shape, _EPOCH), days * 86400)
        has_track = has_position.any(axis=1)
        if not has_track.any():
            return
        genesis_time = time[np.arange(len(time)), has_position.argmax(axis=1)]
        model_year = genesis_time.astype("datetime64[Y]").astype(np.int64)
        if "year" in dataset.variables and dataset["year"].dimensions == _TRACK_DIMENSIONS[:1]:
            model_year = read_variable(dataset["year"], context).astype(np.int64)
        year_offset = model_year - model_year[has_track].min()
        years_per_member = int(year_offset[has_track].max()) + 1

        # A member lacks the storms that fail to develop in it.
        members = range(len(dataset.dimensions[_MEMBER_DIMENSION]))
        storms_by_member = [
            np.flatnonzero((has_position & np.isfinite(_read_by_storm(dataset["Mwspd"], member))).any(axis=1))
            for member in members
        ]
        storm_counts = [len(storms) for storms in storms_by_member]
        if self.storms_per_year is None:
            year_count = years_per_member * len(members)
            years_by_member = [
                member * years_per_member + year_offset[storms] + 1
                for member, storms in enumerate(storms_by_member)
            ]
            warn_uncalibrated_rate(sum(storm_counts), year_count, context)
        else:
            all_years, year_count = assign_simulated_years(sum(storm_counts), self.storms_per_year)
            years_by_member = np.split(all_years, np.cumsum(storm_counts)[:-1])

        for member, storms, year in zip(members, storms_by_member, years_by_member, strict=True):
            wind_kt = _read_by_storm(dataset["Mwspd"], member)[storms]
            is_fix = has_position[storms] & np.isfinite(wind_kt)
            fixes = {"time": time[storms], "lat": lat[storms], "lon": lon[storms], "wind_kt": wind_kt}
            ids = np.array([f"{storm}-{member}" for storm in storms], object)
            yield Rows(
                np.nonzero(is_fix)[0],
                {"storm_id": ids, "season": year, "year": year},
                {name: values[is_fix] for name, values in fixes.items()},
                metadata={"years": year_count},
            )


def _read_by_storm(variable: Variable[Any], member: int = 0) -> FloatArray:
    """Read one member of a variable with the shape (storm, step), whatever its dimension order."""
    index = tuple(member if name == _MEMBER_DIMENSION else slice(None) for name in variable.dimensions)
    values = np.ma.filled(np.ma.asarray(variable[index], float), np.nan)
    is_storm_major = variable.dimensions.index("stormID") < variable.dimensions.index("lifelength")
    return np.asarray(values if is_storm_major else values.T)
