"""`Tracks`: storms stored as flat arrays of fixes, with one offset per storm."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tctoolkit.geo.sphere import wrap_lon
from tctoolkit.runtime.arrays import (
    BoolArray,
    DatetimeArray,
    FloatArray,
    IntArray,
    compute_offsets,
    concatenate_ranges,
)
from tctoolkit.runtime.colors import OBSERVED_COLOR
from tctoolkit.runtime.errors import TctError
from tctoolkit.tracks.climate import merge_climates
from tctoolkit.tracks.columns import MISSING_VALUE_BY_DTYPE_KIND, Columns, TrackColumns
from tctoolkit.tracks.seasons import compute_season

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr
    from matplotlib.axes import Axes


@dataclass(frozen=True, eq=False, repr=False)
class Tracks(TrackColumns):
    """An immutable collection of storm tracks. Every storm has at least one fix.

    A missing number is NaN, and missing text is "".

    Attributes
    ----------
    offsets : ndarray of shape (storm_count + 1,)
        Storm `i` has the fixes `offsets[i]:offsets[i + 1]`, in time order.
    storms : mapping of ndarray of shape (storm_count,)
        Always has storm_id, name and season, and may have basin and year.
    fixes : mapping of ndarray of shape (fix_count,)
        Always has time (UTC), lat, lon (-180 to 180), wind_kt (1-minute mean) and pressure_hpa. Optional
        columns include rmw_km, roci_km, env_pressure_hpa, status, position_error_km
        (the standard deviation on each
        axis) and interpolated (true where a row depends on a later fix).
    years : int or None
        The number of years that a catalogue spans, including empty ones; None for observed tracks.
    complete_area : Box or None
        The area in which a regional catalogue has every storm whose wind can reach it.
    region : str or None
        The name of the region that a catalogue was generated for.
    climate : mapping of str
        The climate of a catalogue, under the keys of `CLIMATE_TEMPLATES`; empty if it is not recorded.
    """

    @classmethod
    def from_columns(
        cls,
        sizes: ArrayLike,
        storms: Mapping[str, ArrayLike],
        fixes: Mapping[str, ArrayLike],
        **metadata: Any,
    ) -> Tracks:
        """Create tracks from fixes that are already sorted by storm and time.

        Parameters
        ----------
        sizes : array-like of shape (storm_count,)
            The number of fixes of each storm.
        storms : mapping of array-like of shape (storm_count,)
            Storm columns. Only storm_id is required.
        fixes : mapping of array-like of shape (fix_count,)
            Fix columns. Only time, lat and lon are required.
        **metadata
            Any of `years`, `complete_area`, `region` and `climate`.
        """
        offsets = compute_offsets(sizes)
        first_rows = offsets[:-1]
        time = np.asarray(fixes["time"], "datetime64[s]")
        lat, lon = np.asarray(fixes["lat"], float), wrap_lon(fixes["lon"])
        coordinates: dict[str, NDArray[Any]] = {"time": time, "lat": lat, "lon": lon}
        fix_columns = coordinates | {name: np.full(len(time), np.nan) for name in ("wind_kt", "pressure_hpa")}
        fix_columns |= {name: _to_column(values) for name, values in fixes.items() if name not in coordinates}
        storm_columns: dict[str, NDArray[Any]] = {
            "storm_id": np.empty(0),
            "name": np.full(len(first_rows), "", object),
            "season": compute_season(time[first_rows], lat[first_rows]),
        }
        storm_columns |= {name: _to_column(values) for name, values in storms.items()}
        return cls(offsets, storm_columns, fix_columns, **metadata)

    def __repr__(self) -> str:
        if self.years is not None:
            period = f" in {self.years:,} simulated years"
        elif len(self) == 1:
            period = (
                f" ({self.storm_id[0]}), {self.time[0].astype('M8[D]')} to {self.time[-1].astype('M8[D]')}"
            )
        else:
            period = f" of {self.season.min()} to {self.season.max()}" if len(self) else ""
        noun = "storm" if len(self) == 1 else "storms"
        return f"<Tracks: {len(self):,} {noun}{period}, {self.offsets[-1]:,} fixes>"

    @property
    def storm_id(self) -> NDArray[np.object_]:
        """The identifier of each storm."""
        return self.storms["storm_id"]

    @property
    def season(self) -> IntArray:
        """The season of each storm."""
        return self.storms["season"]

    @property
    def time(self) -> DatetimeArray:
        """The UTC time of each fix."""
        return self.fixes["time"]

    @property
    def lat(self) -> FloatArray:
        """The latitude of each fix in degrees."""
        return self.fixes["lat"]

    @property
    def lon(self) -> FloatArray:
        """The longitude of each fix in degrees, from -180 to 180."""
        return self.fixes["lon"]

    @property
    def wind_kt(self) -> FloatArray:
        """The maximum 1-minute wind of each fix in knots."""
        return self.fixes["wind_kt"]

    @property
    def pressure_hpa(self) -> FloatArray:
        """The central pressure of each fix in hPa."""
        return self.fixes["pressure_hpa"]

    @property
    def first(self) -> IntArray:
        """The row of each storm's first fix."""
        return self.offsets[:-1]

    @property
    def last(self) -> IntArray:
        """The row of each storm's last fix."""
        return self.offsets[1:] - 1

    @cached_property
    def unwrapped_lon(self) -> FloatArray:
        """The longitude of each fix in degrees, continuous across the antimeridian within each storm."""
        wrap_counts = np.cumsum(np.round(np.diff(self.lon, prepend=0.0) / 360))
        return self.lon - 360 * (wrap_counts - wrap_counts[self.first][self.storm_index])

    @property
    def peak_wind_kt(self) -> FloatArray:
        """The lifetime maximum wind of each storm in knots."""
        return self.per_storm(np.fmax, self.wind_kt)

    def get_column(self, name: str, default: Any = np.nan) -> NDArray[Any]:
        """Return the fix column `name` or, if it is absent, a column filled with `default`."""
        return self.fixes[name] if name in self.fixes else _to_column(np.full(self.offsets[-1], default))

    def per_storm(self, reduction: np.ufunc, values: NDArray[Any]) -> NDArray[Any]:
        """Reduce one value per fix to one value per storm.

        Parameters
        ----------
        reduction
            A binary ufunc, such as `np.fmax` or `np.logical_or`.
        values : ndarray of shape (fix_count, ...)

        Returns
        -------
        ndarray of shape (storm_count, ...)
        """
        return reduction.reduceat(values, self.first)

    def select(self, storms: ArrayLike | slice) -> Tracks:
        """Select storms.

        Parameters
        ----------
        storms
            A Boolean mask of shape (storm_count,), a slice, or storm indices, which may repeat.
        """
        indices = np.atleast_1d(np.arange(len(self))[storms])  # type: ignore[index]
        first_rows = self.offsets[indices]
        return self.slice_rows(indices, first_rows, self.offsets[indices + 1] - first_rows)

    def slice_rows(self, storms: IntArray, first_rows: IntArray, sizes: IntArray) -> Tracks:
        """Create one storm from each range of fix rows.

        Parameters
        ----------
        storms : ndarray of shape (range_count,)
            The index of the storm whose storm columns each range inherits.
        first_rows, sizes : ndarray of shape (range_count,)
            The first row and the length of each range.
        """
        return self._take_rows(storms, concatenate_ranges(first_rows, sizes), sizes)

    def where(self, keep: BoolArray) -> Tracks:
        """Select fixes. A storm with no selected fix is dropped.

        Parameters
        ----------
        keep : ndarray of bool, shape (fix_count,)
        """
        sizes = np.bincount(self.storm_index[keep], minlength=len(self))
        return self._take_rows(np.flatnonzero(sizes), np.flatnonzero(keep), sizes[sizes > 0])

    def _take_rows(self, storm_indices: IntArray, fix_rows: IntArray, sizes: IntArray) -> Tracks:
        storm_columns = {name: values[storm_indices] for name, values in self.storms.items()}
        fix_columns = {name: values[fix_rows] for name, values in self.fixes.items()}
        return replace(self, offsets=compute_offsets(sizes), storms=storm_columns, fixes=fix_columns)

    def with_fixes(self, **columns: ArrayLike) -> Tracks:
        """Return a copy in which `columns`, each of shape (fix_count,), are added or replaced."""
        new_columns = {name: _to_column(values) for name, values in columns.items()}
        return replace(self, fixes={**self.fixes, **new_columns})

    def with_storms(self, **columns: ArrayLike) -> Tracks:
        """Return a copy in which `columns`, each of shape (storm_count,), are added or replaced."""
        new_columns = {name: _to_column(values) for name, values in columns.items()}
        return replace(self, storms={**self.storms, **new_columns})

    def iterate_batches(self, batch_size: int) -> Iterator[Tracks]:
        """Yield consecutive batches of at most `batch_size` storms. Empty tracks give one empty batch."""
        for start in range(0, max(len(self), 1), batch_size):
            yield self.select(slice(start, start + batch_size))

    @staticmethod
    def concat(parts: Sequence[Tracks]) -> Tracks:
        """Concatenate the storms of several collections.

        Parameters
        ----------
        parts
            At least one collection. A column that one lacks is filled with missing values. The result has
            the years, area and region of the first, and lists the climates of all.
        """
        return replace(
            parts[0],
            offsets=compute_offsets(np.concatenate([part.sizes for part in parts])),
            storms=_concatenate_columns([part.storms for part in parts]),
            fixes=_concatenate_columns([part.fixes for part in parts]),
            climate=merge_climates([part.climate for part in parts if len(part) or part.years is not None]),
        )

    def plot(self, ax: Axes | None = None, *, title: str = "", **style: Any) -> Axes:
        """Draw one line for each storm, on a map with coastlines.

        Parameters
        ----------
        ax
            The axes to draw on. By default, those of a new figure. Axes that already show a map keep it, so
            several sets of tracks can be overlaid.
        title
            The title of a new map.
        **style
            Passed to matplotlib's `LineCollection`, for example `color` and `label`.

        Returns
        -------
        matplotlib.axes.Axes
        """
        from tctoolkit.geo import basemap

        if not len(self):
            raise TctError("cannot plot tracks with 0 storms")
        axes = basemap.ensure_axes(ax)
        if (box := basemap.get_map_box(axes)) is None:
            box = basemap.compute_map_extent([self.lat], [self.lon])
            basemap.draw_basemap(axes, box, title)
        opacity = float(np.clip(100 / len(self), 0.1, 1))
        style = {"color": OBSERVED_COLOR, "alpha": opacity} | style
        basemap.draw_polylines(axes, box, self.lat, self.unwrapped_lon, self.offsets, **style)
        return axes

    def to_pandas(self) -> pd.DataFrame:
        """Convert to a DataFrame with one row per fix."""
        from tctoolkit.tracks.layouts import to_frame

        return to_frame(self)

    @staticmethod
    def from_pandas(frame: pd.DataFrame) -> Tracks:
        """Convert a `frame` from `to_pandas`. Use `read_tracks` for a frame that needs validation."""
        from tctoolkit.tracks.layouts import split_frame

        sizes, storms, fixes, metadata = split_frame(frame)
        return Tracks.from_columns(sizes, storms, fixes, **metadata)

    def to_xarray(self) -> xr.Dataset:
        """Convert to CF trajectories in the contiguous ragged array representation."""
        from tctoolkit.tracks.layouts import to_dataset

        return to_dataset(self)

    @staticmethod
    def from_xarray(dataset: xr.Dataset) -> Tracks:
        """Convert a `dataset` from `to_xarray`."""
        from tctoolkit.tracks.layouts import split_dataset

        sizes, storms, fixes, metadata = split_dataset(dataset)
        return Tracks.from_columns(sizes, storms, fixes, **metadata)


def _to_column(values: ArrayLike) -> NDArray[Any]:
    """Convert to an array. Text gets the object dtype, so that one long value does not widen the others."""
    array = np.asarray(values)
    return array.astype(object) if array.dtype.kind in "UT" else array


def _concatenate_columns(parts: Sequence[Columns]) -> Columns:
    """Concatenate columns by name, with missing values where a part lacks a column."""
    dtypes = {name: values.dtype for part in parts for name, values in part.items()}
    lengths = [len(next(iter(part.values()))) for part in parts]
    columns = {}
    for name, dtype in dtypes.items():
        missing_value = MISSING_VALUE_BY_DTYPE_KIND.get(dtype.kind, np.nan)
        columns[name] = np.concatenate(
            [
                part[name] if name in part else _to_column(np.full(length, missing_value))
                for part, length in zip(parts, lengths, strict=True)
            ]
        )
    return columns
