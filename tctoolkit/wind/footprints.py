"""Footprints: the peak wind of each storm at each point, from any wind model."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from numpy.typing import NDArray

from tctoolkit import registry
from tctoolkit.runtime.arrays import DatetimeArray, FloatArray, IntArray
from tctoolkit.runtime.errors import TctError
from tctoolkit.settings import Settings
from tctoolkit.tracks import Tracks
from tctoolkit.tracks.physics import TEN_MINUTE_FACTOR
from tctoolkit.wind.points import Float32Array, Points
from tctoolkit.wind.quantities import parse_averaging
from tctoolkit.wind.surface import GALE_MS

DEFAULT_WIND_MODEL = "holland"


@dataclass(frozen=True)
class Footprints:
    """The non-zero peak winds of a batch of consecutive storms, in compressed sparse row layout.

    Attributes
    ----------
    first_storm_index : int
        The number of storms in earlier batches.
    storm_id, year, time : ndarray of shape (storm,)
        The id, the year of the record (from 1) and the time of the first fix.
    offsets : ndarray of shape (storm + 1,)
        Storm i has the entries `offsets[i]:offsets[i + 1]`.
    point_index : ndarray of shape (entry,)
        Ascending within a storm.
    wind_ms : ndarray of shape (entry,)
    """

    first_storm_index: int
    storm_id: NDArray[np.object_]
    year: IntArray
    time: DatetimeArray
    offsets: IntArray
    point_index: NDArray[np.int32]
    wind_ms: Float32Array

    @cached_property
    def storm_index(self) -> IntArray:
        """The index in this batch of each entry's storm."""
        return np.repeat(np.arange(len(self.storm_id)), np.diff(self.offsets))


@dataclass(frozen=True)
class WindCalculator:
    """A wind model bound to points, a terrain and an averaging period. It can be sent to a cluster.

    Create one with `create_wind_calculator`.
    """

    points: Points
    model_name: str
    surface_description: str
    threshold_description: str
    _compute_model_wind: Callable[[Tracks], Float32Array]
    _averaging_factor: FloatArray | None = None

    def compute_peak_wind(self, tracks: Tracks) -> Float32Array:
        """Return the peak wind in m/s, of shape (storm, point), with 0 below the model's threshold."""
        wind_ms = self._run_model(tracks)
        self._check_values(wind_ms)
        return (
            wind_ms
            if self._averaging_factor is None
            else (wind_ms * self._averaging_factor).astype(np.float32)
        )

    def compute_footprints(self, batch: tuple[int, Tracks]) -> Footprints:
        """Return the non-zero winds of a batch: the index of its first storm, and storms with a `year`."""
        first_storm_index, tracks = batch
        year, time = tracks.storms["year"], tracks.time[tracks.first]
        return Footprints(first_storm_index, tracks.storm_id, year, time, *self.compute_sparse_wind(tracks))

    def compute_sparse_wind(self, tracks: Tracks) -> tuple[IntArray, NDArray[np.int32], Float32Array]:
        """Return the non-zero peak winds, as the `offsets`, `point_index` and `wind_ms` of `Footprints`."""
        from tctoolkit.wind.footprint_kernel import compress_rows  # numba is slow to import

        dense_ms, offsets = np.ascontiguousarray(self._run_model(tracks)), np.empty(len(tracks) + 1, np.int64)
        point_index, wind_ms = np.empty(dense_ms.size, np.int32), np.empty(dense_ms.size, np.float32)
        compress_rows(dense_ms, offsets, point_index, wind_ms)
        point_index, wind_ms = point_index[: offsets[-1]].copy(), wind_ms[: offsets[-1]].copy()
        self._check_values(wind_ms)
        if self._averaging_factor is not None:
            wind_ms *= self._averaging_factor[point_index]
        return offsets, point_index, wind_ms

    def _run_model(self, tracks: Tracks) -> Float32Array:
        shape = (len(tracks), len(self.points))
        if not all(shape):
            return np.zeros(shape, np.float32)
        wind_ms = np.asarray(self._compute_model_wind(tracks), np.float32)
        if wind_ms.shape != shape:
            raise TctError(
                f"wind model {self.model_name!r} returned shape {wind_ms.shape}, not (storm, point) = {shape}"
            )
        return wind_ms

    def _check_values(self, wind_ms: Float32Array) -> None:
        if not 0 <= wind_ms.min(initial=0) <= wind_ms.max(initial=0) < np.inf:
            raise TctError(
                f"wind model {self.model_name!r} returned a wind that is NaN, infinite or negative"
            )


def create_wind_calculator(
    points: Points,
    wind_model: str = DEFAULT_WIND_MODEL,
    settings: Settings | None = None,
    *,
    terrain: str | None = None,
    averaging: str = "1min",
) -> WindCalculator:
    """Bind a wind model to points, and compute their terrain factors.

    Parameters
    ----------
    points : Points
    wind_model : str
        The name of a `wind-model` plugin.
    settings : mapping, optional
        Plugin settings, by plugin name.
    terrain : str, optional
        The name of a `terrain` plugin, such as "open" or "local". The default depends on the model.
    averaging : {"1min", "10min", "3s"}
        The averaging period of the wind.
    """
    period = parse_averaging(averaging)
    model = registry.create_plugin("wind-model", wind_model, settings)
    terrain_model = None if terrain is None else registry.create_plugin("terrain", terrain, settings)
    if hasattr(model, "resolve_terrain"):
        terrain_model = model.resolve_terrain(terrain_model)
    elif terrain is not None:
        raise TctError(f"terrain={terrain!r}: wind model {wind_model!r} does not support terrains; omit it")

    if terrain_model is None:
        factor = None
        if period != "1min":
            factor = model.gust_factor(points) if period == "3s" else np.full(len(points), TEN_MINUTE_FACTOR)
        threshold = f"the 1-minute wind stays below {GALE_MS} m/s"
        compute_wind = partial(_call_with_second_argument, model.peak_wind, points)
        return WindCalculator(points, wind_model, model.surface_description, threshold, compute_wind, factor)

    terrain_factors = terrain_model.compute_factors(points)
    try:
        surface = terrain_factors.select_averaging(points, period)
    except ValueError as error:
        raise TctError(f"terrain {terrain!r} returned invalid factors: {error}") from error
    threshold = f"the 3-second gust stays below {GALE_MS} m/s"
    compute_wind = partial(_call_with_second_argument, model.compute_surface_wind, surface)
    return WindCalculator(points, wind_model, terrain_model.surface_description, threshold, compute_wind)


def _call_with_second_argument[Argument](
    method: Callable[[Tracks, Argument], Float32Array], argument: Argument, tracks: Tracks
) -> Float32Array:
    """Plugins name their parameters freely, so `partial` cannot bind the second by keyword."""
    return method(tracks, argument)


def peak_wind(
    tracks: Tracks,
    points: Points,
    wind_model: str = DEFAULT_WIND_MODEL,
    settings: Settings | None = None,
    *,
    terrain: str | None = None,
    averaging: str = "1min",
) -> Float32Array:
    """Compute the peak wind of each storm at each point.

    Parameters
    ----------
    tracks : Tracks
        The result is dense, so for many storms and points pass each of `tracks.iterate_batches(...)`.
    points, wind_model, settings, terrain, averaging
        As for `create_wind_calculator`.

    Returns
    -------
    ndarray of shape (storm, point)
        In m/s. It is 0 where the gust stays below 17.5 m/s or, with no terrain, where the 1-minute wind does.
    """
    calculator = create_wind_calculator(points, wind_model, settings, terrain=terrain, averaging=averaging)
    return calculator.compute_peak_wind(tracks)
