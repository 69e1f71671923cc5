"""`Layer`, a lazy sequence of frames, and the other types that scene sources exchange with the core."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np

from tctoolkit.geo.box import Box
from tctoolkit.runtime.arrays import HOUR, BoolArray, DatetimeArray, FloatArray
from tctoolkit.runtime.errors import TctError
from tctoolkit.runtime.run_log import log_warning
from tctoolkit.scene.grid import Cutout, PixelArray, SourceGrid
from tctoolkit.tracks import Tracks

Fault = Literal["", "lines", "blank", "missing"]

CHANNELS: tuple[str, ...] = ("image", "vorticity", "wind_speed", "height")
"""The channels that predictors use. A layer may declare others as well."""
FIELD_CHANNELS = CHANNELS[1:]
"""At 700 hPa: relative vorticity in 1/s, wind speed in m/s and geopotential height in m."""
STANDARD_FIELD_UNITS = {"vorticity": "s-1", "wind_speed": "m s-1", "height": "m"}

GRAVITY_MS2 = 9.80665
"""Standard gravity, which converts geopotential to geopotential height."""

SIMULATED_WARNING = "The imagery or its 700 hPa fields are simulated, not observed."

FRAME_STEP = 3 * HOUR
BEFORE_FIRST_FIX = 2 * FRAME_STEP
"""The period that an archive supplies before a storm's first fix."""
AFTER_LAST_FIX = 240 * HOUR
"""The period that an archive supplies after a storm's last fix, for tracking its remnant."""


class UnsupportedContentError(TctError):
    """A valid file lacks the requested content, such as a pressure level.

    The file is skipped if other files of the same source are usable.
    """


@dataclass(frozen=True)
class SampledFrame:
    """One frame, sampled at the points of a window.

    Attributes
    ----------
    values : mapping of str to ndarray of shape (height, width)
        The values of each channel, NaN where there are no data.
    fault : {"", "lines", "blank", "missing"}
        The damage that was detected in the image.
    """

    values: Mapping[str, PixelArray] = field(default_factory=dict)
    fault: Fault = ""


@dataclass(frozen=True)
class SceneQuery:
    """A request for the frames of a region and a period. None leaves that bound open.

    Attributes
    ----------
    box : Box or None
    start, end : numpy.datetime64 or None
        Inclusive UTC bounds.
    """

    box: Box | None = None
    start: np.datetime64 | None = None
    end: np.datetime64 | None = None

    def contains_times(self, times: DatetimeArray) -> BoolArray:
        """Return whether each of `times` is within the period."""
        is_inside = np.ones(len(times), bool)
        if self.start is not None:
            is_inside &= times >= self.start
        if self.end is not None:
            is_inside &= times <= self.end
        return is_inside

    def list_times(self, step: np.timedelta64, archive_name: str) -> DatetimeArray:
        """List the multiples of `step` UTC in the period, up to the present.

        Raises
        ------
        TctError
            If the period is open. The message names `archive_name`.
        """
        if self.start is None or self.end is None:
            raise TctError(f"the archive {archive_name} needs a period: pass both start and end")
        first_time = self.start + (np.datetime64(0, "s") - self.start) % step
        last_time = min(self.end, np.datetime64("now"))
        return np.arange(first_time, last_time + np.timedelta64(1, "s"), step)


type ChannelReader = Callable[[int, Cutout, Collection[str]], Mapping[str, PixelArray]]
"""Maps (frame index, cutout, channel names) to each channel's values on the cutout."""


class NativeGrid(NamedTuple):
    """The grid of a file, and the function that reads its cells without repair or resampling."""

    grid: SourceGrid
    read_channels: ChannelReader


def _is_finite_position(lat: FloatArray, lon: FloatArray) -> BoolArray:
    return np.isfinite(lat) & np.isfinite(lon)


@dataclass(frozen=True, eq=False)
class Layer:
    """A lazy sequence of frames that can be sampled at any positions.

    Attributes
    ----------
    times : ndarray of shape (frame_count,)
        UTC frame times.
    channels : tuple of str
        The names of the variables in the layer: any of `CHANNELS`, and any others.
    draw : callable
        ``draw(frame_index, lat, lon, channels)`` samples one frame at 2-D arrays of positions in degrees.
    covers : callable
        ``covers(lat, lon)`` returns whether each position is inside the layer. It reads no pixels.
    image_units : {"K", "degC", "counts"}
    cold_is_high : bool
        Whether colder cloud has higher image values.
    simulated : bool
    truth : Tracks or None
        The true storm centers of a simulated layer.
    source_name : str
        The file or archive name to use in messages.
    field_units : mapping of str to str
        The units of the channels that are not in `CHANNELS`.
    has_intact_images : bool
        Whether every frame is known to have an undamaged image, so that no fault check needs to draw it.
    is_polarity_known : bool
        False if `cold_is_high` is only an assumption, which a model may overrule.
    native : NativeGrid or None
        Direct access to the cells of a file, which makes it faster to scan whole frames.
    fetch_layers : callable or None
        For a deferred layer, returns the layers that hold a given time.
    """

    times: DatetimeArray
    channels: tuple[str, ...]
    draw: Callable[[int, FloatArray, FloatArray, Collection[str]], SampledFrame]
    covers: Callable[[FloatArray, FloatArray], BoolArray] = _is_finite_position
    image_units: str = "K"
    cold_is_high: bool = False
    simulated: bool = False
    truth: Tracks | None = None
    source_name: str = ""
    field_units: Mapping[str, str] = field(default_factory=dict)
    is_polarity_known: bool = True
    has_intact_images: bool = False
    native: NativeGrid | None = None
    fetch_layers: Callable[[np.datetime64], Sequence[Layer]] | None = None


def list_archive_times(storm: Tracks) -> DatetimeArray:
    """List the 3-hourly UTC times that an archive supplies for one storm.

    The times run from `BEFORE_FIRST_FIX` before the first fix of `storm` to `AFTER_LAST_FIX` after its last,
    and end at the present.
    """
    start = storm.time[0] - BEFORE_FIRST_FIX
    start -= (start - np.datetime64(0, "s")) % FRAME_STEP
    return SceneQuery(start=start, end=storm.time[-1] + AFTER_LAST_FIX).list_times(FRAME_STEP, "")


def create_deferred_layer(
    times: DatetimeArray,
    channels: tuple[str, ...],
    fetch_layers: Callable[[np.datetime64], Sequence[Layer]],
    **layer_attributes: Any,
) -> Layer:
    """Create a layer that downloads or opens its files only when a frame is sampled.

    Parameters
    ----------
    times : ndarray of shape (frame_count,)
        UTC frame times.
    channels : tuple of str
    fetch_layers : callable
        Returns the layers that hold a given time. If none holds it, the frame is missing.
    **layer_attributes
        Further fields of `Layer`, such as `covers` and `source_name`.
    """

    def sample_frame(
        frame_index: int, lat: FloatArray, lon: FloatArray, requested: Collection[str]
    ) -> SampledFrame:
        values: dict[str, PixelArray] = {}
        fault: Fault = ""
        for layer in fetch_layers(times[frame_index]):
            if layer.simulated:
                log_warning(SIMULATED_WARNING)
            matching_indices = np.flatnonzero(layer.times == times[frame_index])
            if len(matching_indices):
                available = [channel for channel in requested if channel in layer.channels]
                frame = layer.draw(int(matching_indices[0]), lat, lon, available)
                values.update(frame.values)
                fault = fault or frame.fault
        return SampledFrame(values, fault)

    return Layer(times, channels, sample_frame, fetch_layers=fetch_layers, **layer_attributes)
