"""`Scene`, the layers of a storm or a region, and the square windows that are sampled from it."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tctoolkit.geo.box import Box
from tctoolkit.geo.sphere import displace_position
from tctoolkit.runtime.arrays import HOUR, BoolArray, DatetimeArray, FloatArray, IntArray, concatenate_ranges
from tctoolkit.runtime.errors import TctError
from tctoolkit.scene.grid import PixelArray
from tctoolkit.scene.layer import CHANNELS, STANDARD_FIELD_UNITS, Fault, Layer
from tctoolkit.scene.marker import compute_pixel_offsets_km
from tctoolkit.tracks import Tracks

if TYPE_CHECKING:
    import xarray as xr

_MAX_FRAME_AGE = HOUR
_MAX_SCAN_DELAY = np.timedelta64(15, "m")


@dataclass(frozen=True)
class Windows:
    """Square windows that were sampled from a scene.

    Attributes
    ----------
    values : ndarray of shape (window_count, channel_count, size_px, size_px)
        Row 0 is the northern edge. Values are NaN where data are absent or could not be repaired. Cold cloud
        has high image values, so temperatures are negated. Cyclonic vorticity is always positive.
    faults : ndarray of shape (window_count,)
        The damage in each window's image: "", "lines", "blank" or "missing".
    """

    values: PixelArray
    faults: NDArray[np.object_]


class _FrameReference(NamedTuple):
    layer: Layer
    frame_index: int


class _ChannelSample(NamedTuple):
    layer: Layer
    values: PixelArray


def compute_window_coordinates(
    lat: float, lon: float, size_px: int, km_per_px: float
) -> tuple[FloatArray, FloatArray]:
    """Compute the position of each pixel of a north-up window.

    Parameters
    ----------
    lat, lon : float
        The window's center in degrees, at pixel index (size_px - 1) / 2.
    size_px : int
        The side length of the window.
    km_per_px : float

    Returns
    -------
    lat, lon : ndarray of shape (size_px, size_px)
        Degrees.
    """
    offsets_km = compute_pixel_offsets_km(size_px, km_per_px)
    return displace_position(lat, lon, offsets_km[None, :], -offsets_km[:, None])


@dataclass(frozen=True, eq=False)
class Scene:
    """Lazy imagery and fields.

    A query for a time uses the latest frame that is less than an hour old. Because scans deviate from their
    schedule, a frame up to 15 minutes later is accepted if there is none.

    Attributes
    ----------
    layers : sequence of Layer
        In order of preference.
    end : numpy.datetime64 or None
        Frames after this time are never used.
    """

    layers: Sequence[Layer] = ()
    end: np.datetime64 | None = None

    def truncate_at(self, time: np.datetime64) -> Scene:
        """Return the scene as known at `time`: it has no later frame and no `truth`."""
        return Scene(self.layers, time if self.end is None else min(time, self.end))

    @cached_property
    def times(self) -> DatetimeArray:
        """The sorted times of the images, or of the fields if the scene has no image."""
        times = np.unique(_concatenate_times(self._select_layers("image") or self.layers))
        return times if self.end is None else times[times <= self.end]

    @property
    def channels(self) -> tuple[str, ...]:
        """The channels that the layers declare, starting with those of `CHANNELS` in its order."""
        declared = dict.fromkeys(channel for layer in self.layers for channel in layer.channels)
        standard = [channel for channel in CHANNELS if channel in declared]
        return (*standard, *(channel for channel in declared if channel not in CHANNELS))

    @property
    def simulated(self) -> bool:
        """Whether any layer is simulated."""
        return any(layer.simulated for layer in self.layers)

    @property
    def truth(self) -> Tracks | None:
        """The true centers of a simulated storm and its remnant at every frame, or None."""
        if self.end is not None:
            return None
        return next((layer.truth for layer in self.layers if layer.truth is not None), None)

    @property
    def image_units(self) -> str:
        """The units of the first image layer, or "" if there is none."""
        return next((layer.image_units for layer in self._select_layers("image")), "")

    @property
    def is_polarity_known(self) -> bool:
        """Whether cold cloud certainly has the high values in sampled images. See `Layer`."""
        return all(layer.is_polarity_known for layer in self._select_layers("image"))

    def covers(self, times: ArrayLike, lat: ArrayLike, lon: ArrayLike) -> BoolArray:
        """Test whether a frame, damaged or not, contains each point. No pixels are read.

        Parameters
        ----------
        times, lat, lon : array-like
            UTC times and positions in degrees. They are broadcast together and flattened.

        Returns
        -------
        ndarray of bool, of shape (point_count,)
        """
        points = _broadcast_points(times, lat, lon)
        return np.array([any(self._find_frames_at_point(*point)) for point in points], bool)

    def sample(
        self,
        times: ArrayLike,
        lat: ArrayLike,
        lon: ArrayLike,
        size_px: int = 64,
        km_per_px: float = 12.5,
        channels: Sequence[str] = CHANNELS,
    ) -> Windows:
        """Sample a north-up window at each point.

        Parameters
        ----------
        times, lat, lon : array-like
            UTC times and window centers in degrees. They are broadcast together and flattened.
        size_px : int
            The side length of a window.
        km_per_px : float
        channels : sequence of str
            The channels to sample, in output order. A channel that the scene lacks is NaN.

        Returns
        -------
        Windows
        """
        points = _broadcast_points(times, lat, lon)
        values = np.full((len(points), len(channels), size_px, size_px), np.nan, np.float32)
        faults = np.full(len(points), "", object)
        # In time order, each file is opened and decompressed once.
        for window_index in sorted(range(len(points)), key=lambda index: points[index][0]):
            time, center_lat, center_lon = points[window_index]
            pixel_lat, pixel_lon = compute_window_coordinates(center_lat, center_lon, size_px, km_per_px)
            frames = list(self._find_frames_at_point(time, center_lat, center_lon))
            frames = _sort_by_coverage(frames, pixel_lat, pixel_lon)
            samples, faults[window_index] = self._sample_channels(frames, pixel_lat, pixel_lon, channels)
            for channel, (layer, pixels) in samples.items():
                is_negated = (channel == "image" and not layer.cold_is_high) or (
                    channel == "vorticity" and center_lat < 0
                )
                values[window_index, channels.index(channel)] = -pixels if is_negated else pixels
        return Windows(values, faults)

    def detect_faults(self, times: ArrayLike, lat: ArrayLike, lon: ArrayLike) -> NDArray[np.object_]:
        """Classify the image damage within 400 km of each point.

        Parameters
        ----------
        times, lat, lon : array-like
            UTC times and positions in degrees. They are broadcast together and flattened.

        Returns
        -------
        ndarray of shape (point_count,)
            "", "lines", "blank" or "missing".
        """
        image_layers = self._select_layers("image")
        if image_layers and all(layer.has_intact_images for layer in image_layers):
            has_image = Scene(image_layers, self.end).covers(times, lat, lon)
            return np.where(has_image, "", "missing").astype(object)
        return self.sample(times, lat, lon, channels=("image",)).faults

    def to_xarray(self, box: Box, resolution_deg: float = 0.1) -> xr.Dataset:
        """Resample every channel lazily to a latitude-longitude grid.

        Parameters
        ----------
        box : Box
            The extent of the grid.
        resolution_deg : float

        Returns
        -------
        xarray.Dataset
            One Dask-backed variable for each channel on (time, lat, lon), with the source's signs and units.
        """
        import dask.array
        import xarray as xr

        lat, lon = box.build_grid_axes(resolution_deg)
        grid_lat, grid_lon = np.meshgrid(lat, lon, indexing="ij")

        def sample_chunk(chunk_times: DatetimeArray, channel: str) -> PixelArray:
            frames = self._find_frames_at_time(chunk_times[0])
            overlapping = (frame for frame in frames if frame.layer.covers(grid_lat, grid_lon).any())
            samples, _ = self._sample_channels(overlapping, grid_lat, grid_lon, [channel])
            pixels = samples[channel].values if samples else np.full(grid_lat.shape, np.nan, np.float32)
            return pixels[None]

        lazy_times = dask.array.from_array(self.times, 1)
        variables = {}
        for channel in self.channels:
            lazy_values = lazy_times.map_blocks(
                sample_chunk,
                channel,
                chunks=(1, *grid_lat.shape),
                new_axis=(1, 2),
                meta=np.empty((0, 0, 0), np.float32),
            )
            variables[channel] = ("time", "lat", "lon"), lazy_values, self._get_attributes(channel)
        coordinates = {"time": self.times, "lat": lat, "lon": lon}
        return xr.Dataset(variables, coordinates, {"simulated": int(self.simulated)})

    def _get_attributes(self, channel: str) -> dict[str, str]:
        layer = self._select_layers(channel)[0]
        if channel == "image":
            return {"units": layer.image_units, "cold": "high" if layer.cold_is_high else "low"}
        return {"units": STANDARD_FIELD_UNITS.get(channel) or layer.field_units.get(channel, "")}

    def _select_layers(self, channel: str) -> list[Layer]:
        return [layer for layer in self.layers if channel in layer.channels]

    @cached_property
    def _has_image(self) -> bool:
        return bool(self._select_layers("image"))

    @cached_property
    def _frame_table(self) -> tuple[DatetimeArray, IntArray, IntArray]:
        """The time, layer index and frame index of every frame."""
        frame_counts = [len(layer.times) for layer in self.layers]
        layer_indices = np.repeat(np.arange(len(frame_counts)), frame_counts)
        frame_indices = concatenate_ranges(np.zeros(len(frame_counts)), frame_counts)
        return _concatenate_times(self.layers), layer_indices, frame_indices

    def _find_frames_at_time(self, time: np.datetime64) -> list[_FrameReference]:
        """Return the frames that can represent `time`, most recent first."""
        first_index = np.searchsorted(self.times, time - _MAX_FRAME_AGE, "right")
        if first_index < len(self.times) and time < self.times[first_index] <= time + _MAX_SCAN_DELAY:
            time = self.times[first_index]
        latest_time = time if self.end is None else min(time, self.end)
        frame_times, layer_indices, frame_indices = self._frame_table
        rows = np.flatnonzero((time - _MAX_FRAME_AGE < frame_times) & (frame_times <= latest_time))
        rows = rows[np.argsort(time - frame_times[rows], kind="stable")]
        return [_FrameReference(self.layers[layer_indices[row]], int(frame_indices[row])) for row in rows]

    def _find_frames_at_point(self, time: np.datetime64, lat: float, lon: float) -> Iterator[_FrameReference]:
        frames = self._find_frames_at_time(time)
        return (frame for frame in frames if frame.layer.covers(np.array(lat), np.array(lon)))

    def _sample_channels(
        self, frames: Iterable[_FrameReference], lat: FloatArray, lon: FloatArray, channels: Collection[str]
    ) -> tuple[dict[str, _ChannelSample], Fault]:
        """Sample each channel from the first frame in which it is not all NaN."""
        samples: dict[str, _ChannelSample] = {}
        fault: Fault = "missing" if "image" in channels and self._has_image else ""
        for layer, frame_index in frames:
            pending = [
                channel for channel in channels if channel in layer.channels and channel not in samples
            ]
            if not pending:
                continue
            frame = layer.draw(frame_index, lat, lon, pending)
            for channel in filter(frame.values.__contains__, pending):
                pixels = frame.values[channel]
                if pixels.shape != lat.shape:
                    raise TctError(
                        f"{layer.source_name} returned {channel} with shape {pixels.shape}; "
                        f"expected {lat.shape}"
                    )
                if not np.isnan(pixels).all():
                    samples[channel] = _ChannelSample(layer, pixels)
            if "image" in pending:
                fault = frame.fault or ("" if "image" in samples else "missing")
        return samples, fault


def _concatenate_times(layers: Iterable[Layer]) -> DatetimeArray:
    return np.concatenate([np.empty(0, "datetime64[s]"), *(layer.times for layer in layers)])


def _sort_by_coverage(
    frames: list[_FrameReference], lat: FloatArray, lon: FloatArray
) -> list[_FrameReference]:
    """Sort overlapping frames so that the one that covers the most of the window comes first."""
    if sum("image" in frame.layer.channels for frame in frames) < 2:
        return frames
    return sorted(frames, key=lambda frame: -frame.layer.covers(lat[::7, ::7], lon[::7, ::7]).sum())


def _broadcast_points(
    times: ArrayLike, lat: ArrayLike, lon: ArrayLike
) -> list[tuple[np.datetime64, float, float]]:
    columns = np.asarray(times, "datetime64[s]"), np.asarray(lat, float), np.asarray(lon, float)
    return list(zip(*map(np.ravel, np.broadcast_arrays(*columns)), strict=True))
