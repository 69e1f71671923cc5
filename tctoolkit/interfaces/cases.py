"""The input and output of a predictor: storms as known at each initial time, and forecast positions."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tctoolkit.geo.sphere import displace_position
from tctoolkit.runtime.arrays import HOUR, BoolArray, DatetimeArray, FloatArray, IntArray
from tctoolkit.tracks import Tracks

if TYPE_CHECKING:
    from tctoolkit.scene import Scene

FORECAST_STEP_HOURS = 3
"""The interval between lead times, and between the frames that a predictor receives."""


@dataclass(frozen=True)
class Positions:
    """Forecast centers. Every array has shape (case, lead), or (case, member, lead) for an ensemble.

    Attributes
    ----------
    lat, lon
        The centers in degrees. NaN in both means "no center", which verification counts as a missed
        forecast. Ensemble members cannot be NaN.
    wind_kt
        The maximum 1-minute wind, or None if the predictor does not forecast it. NaN where unknown.
    cone_km
        The radius that should contain the true center with probability 2/3, or None. It cannot be negative.
    """

    lat: FloatArray
    lon: FloatArray
    wind_kt: FloatArray | None = None
    cone_km: FloatArray | None = None

    def to_dict(self) -> dict[str, FloatArray]:
        """Return the arrays that are not None, by field name."""
        return {name: values for name, values in vars(self).items() if values is not None}


@dataclass(frozen=True, eq=False, repr=False)
class Cases:
    """A batch of forecast cases. A case is one storm at one initial time.

    No public member exposes a fix or a frame later than a case's `init_time`. The cases of one storm are
    consecutive and in time order, and every case has at least one fix.

    Attributes
    ----------
    storm_index : ndarray of int, shape (case,)
        The index of each case's storm in the run.
    init_time : ndarray of datetime64, shape (case,)
        The initial time of each forecast, in UTC.
    memory : dict
        State that a predictor may store by `storm_index`. All steps of `follow` share one dictionary.
    """

    storm_index: IntArray
    init_time: DatetimeArray
    _latest_row: IntArray
    _tracks: Tracks
    _scenes: Sequence[Scene] | None
    memory: dict[int, Any] = field(default_factory=dict)

    @classmethod
    def from_tracks(
        cls,
        tracks: Tracks,
        storm_index: ArrayLike,
        init_time: ArrayLike,
        scenes: Sequence[Scene] | None = None,
    ) -> Cases:
        """Create one case for each pair of `storm_index` and `init_time`.

        Parameters
        ----------
        tracks
            The fixes of all storms.
        storm_index : array_like of int, shape (case,)
            Indices into `tracks`.
        init_time : array_like of datetime64, shape (case,)
            Initial times in UTC, none before the first fix of its storm.
        scenes
            One scene for each storm of `tracks`, or None without imagery.
        """
        storm_index, init_time = np.asarray(storm_index, np.int64), np.asarray(init_time, "datetime64[s]")
        latest_row = find_last_row_at(tracks, storm_index, init_time)
        if (latest_row < tracks.first[storm_index]).any():
            raise ValueError("init_time precedes the first fix of its storm")
        return cls(storm_index, init_time, latest_row, tracks, scenes)

    def __len__(self) -> int:
        return len(self.storm_index)

    def __repr__(self) -> str:
        return f"<Cases: {len(self):,}>"

    @property
    def storm_id(self) -> NDArray[np.object_]:
        """The id of each case's storm, shape (case,)."""
        return self._tracks.storm_id[self.storm_index]

    @property
    def lat(self) -> FloatArray:
        """The latitude of the latest fix in degrees, shape (case,)."""
        return self._tracks.lat[self._latest_row]

    @property
    def lon(self) -> FloatArray:
        """The longitude of the latest fix in degrees, shape (case,)."""
        return self._tracks.lon[self._latest_row]

    @property
    def fix_age_h(self) -> FloatArray:
        """The hours from the latest fix to `init_time`, shape (case,)."""
        return np.asarray((self.init_time - self._tracks.time[self._latest_row]) / HOUR)

    @property
    def has_replaced_history(self) -> BoolArray:
        """Whether `replace_histories` changed the past fixes of each case, shape (case,)."""
        return np.asarray(self._tracks.storm_index[self._latest_row] != self.storm_index)

    @cached_property
    def past(self) -> Tracks:
        """One storm for each case, with all fixes up to its `init_time`."""
        return self.recent(len(self._tracks.time))

    def latest(self, column: str, default: Any = np.nan) -> NDArray[Any]:
        """Return one column of each case's latest fix, shape (case,).

        Parameters
        ----------
        column
            A fix column, such as "wind_kt".
        default
            The value to return if the tracks lack `column`.
        """
        return self._tracks.get_column(column, default)[self._latest_row]

    def recent(self, fix_count: int) -> Tracks:
        """Return one storm for each case, with its latest fixes up to `init_time`.

        Parameters
        ----------
        fix_count
            The maximum number of fixes for each case.
        """
        first_row = self._tracks.first[self._tracks.storm_index[self._latest_row]]
        sizes = np.minimum(self._latest_row - first_row + 1, fix_count)
        return self._tracks.slice_rows(self.storm_index, self._latest_row - sizes + 1, sizes)

    def scene(self, case_index: int) -> Scene:
        """Return the scene of one case, truncated at its `init_time`. No pixels are read.

        Parameters
        ----------
        case_index
            The index of the case in this batch.
        """
        if self._scenes is None:
            raise ValueError("these cases have no imagery")
        return self._scenes[int(self.storm_index[case_index])].truncate_at(self.init_time[case_index])

    def select(self, selection: ArrayLike | slice) -> Cases:
        """Return a subset of the cases.

        Parameters
        ----------
        selection
            A boolean mask, a slice, an index or an array of indices.
        """
        index = np.atleast_1d(np.arange(len(self))[selection])  # type: ignore[index]
        return replace(
            self,
            storm_index=self.storm_index[index],
            init_time=self.init_time[index],
            _latest_row=self._latest_row[index],
        )

    def replace_histories(self, case_index: IntArray, histories: Tracks) -> Cases:
        """Return a copy in which some cases have different past fixes.

        Parameters
        ----------
        case_index : ndarray of int, shape (replaced_case,)
            The cases to change.
        histories
            One storm for each of `case_index`.
        """
        latest_row = self._latest_row.copy()
        latest_row[case_index] = len(self._tracks.time) + histories.last
        return replace(self, _latest_row=latest_row, _tracks=Tracks.concat([self._tracks, histories]))

    def hours_from_fix(self, lead_h: FloatArray) -> FloatArray:
        """Return the hours from the latest fix to each valid time, shape (case, lead).

        Parameters
        ----------
        lead_h : ndarray, shape (lead,)
            Lead times in hours after `init_time`.
        """
        return self.fix_age_h[:, None] + lead_h

    def moved(self, east_km: ArrayLike, north_km: ArrayLike) -> Positions:
        """Return the positions at given displacements from each case's latest fix.

        Parameters
        ----------
        east_km, north_km : array_like, broadcastable to (case, lead)
            The displacements. NaN gives "no center".
        """
        return Positions(*displace_position(self.lat[:, None], self.lon[:, None], east_km, north_km))


def find_last_row_at(tracks: Tracks, storm_index: IntArray, time: DatetimeArray) -> IntArray:
    """Find the row of each storm's last fix at or before a time.

    Parameters
    ----------
    tracks
        The fixes to search.
    storm_index : ndarray of int, shape (query,)
        Indices into `tracks`.
    time : ndarray of datetime64, shape (query,)
        The times, in UTC.

    Returns
    -------
    ndarray of int, shape (query,)
        Fix rows. For a time before a storm's first fix, the result is that fix's row minus 1.
    """
    # Complex numbers sort by their real part and then by their imaginary part.
    fix_keys = tracks.storm_index + 1j * tracks.time.astype("datetime64[s]").astype(np.int64)
    query_keys = storm_index + 1j * time.astype("datetime64[s]").astype(np.int64)
    return np.searchsorted(fix_keys, query_keys, "right") - 1
