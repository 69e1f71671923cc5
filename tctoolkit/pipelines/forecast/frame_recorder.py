"""Collects the frames that a predictor returns, as an xarray Dataset."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tctoolkit.interfaces.cases import Cases
from tctoolkit.interfaces.tracking import Frames
from tctoolkit.runtime import limits
from tctoolkit.runtime.arrays import HOUR, FloatArray
from tctoolkit.runtime.errors import TctError
from tctoolkit.scene import Scene
from tctoolkit.scene.marker import compute_pixel_offsets_km

if TYPE_CHECKING:
    import xarray as xr


class _RecordedFrame(NamedTuple):
    image: NDArray[np.float32]
    rgb: NDArray[np.uint8]
    lat: float
    lon: float


@dataclass
class FrameRecorder:
    """Stores each predicted frame once, by (storm id, initial time, lead in hours)."""

    _frames: dict[tuple[str, np.datetime64, int], _RecordedFrame] = field(default_factory=dict)
    _geometries: set[tuple[tuple[int, ...], float]] = field(default_factory=set)
    _image_units: set[str] = field(default_factory=set)

    def record_frames(self, cases: Cases, lead_h: FloatArray, frames_by_lead: Sequence[Frames]) -> None:
        """Store `frames_by_lead`, the result of calling `predict_frames` with `cases` and `lead_h`."""
        for case_index, (storm_id, init_time) in enumerate(zip(cases.storm_id, cases.init_time, strict=True)):
            scene = cases.scene(case_index)
            self._image_units.add(scene.image_units)
            for lead, frames in zip(lead_h, frames_by_lead, strict=True):
                self._geometries.add((frames.rgb.shape[1:3], frames.km_per_px))
                image = np.float32(_get_source_sign(scene)) * frames.image[case_index]
                rgb = quantize_rgb(frames.rgb[case_index])
                key = storm_id, init_time, int(lead)
                self._frames.setdefault(
                    key, _RecordedFrame(image, rgb, frames.lat[case_index], frames.lon[case_index])
                )
        limits.MAX_SAVED_FRAMES.check_amount(len(self._frames), "save_frames")
        if len(self._geometries) > 1:
            raise TctError("save_frames: the predictor returned frames of different sizes")

    def to_xarray(self) -> xr.Dataset:
        """Return the frames on the dimensions (frame, y, x), sorted by storm id, initial time and lead."""
        import xarray as xr

        keys = sorted(self._frames)
        storm_id, init_time, lead_h = map(np.array, zip(*keys, strict=True))
        image, rgb, lat, lon = map(np.array, zip(*(self._frames[key] for key in keys), strict=True))
        (((height_px, width_px), km_per_px),) = self._geometries
        image_attributes = {"long_name": "predicted image", "units": " or ".join(sorted(self._image_units))}
        variables = {
            "image": (("frame", "y", "x"), image, image_attributes),
            "rgb": (
                ("frame", "y", "x", "color"),
                rgb,
                {"long_name": "predicted image with the center marker"},
            ),
        }
        coordinates = {
            "storm_id": ("frame", storm_id),
            "init_time": ("frame", init_time),
            "valid_time": ("frame", init_time + lead_h * HOUR),
            "lead_h": ("frame", lead_h),
            "lat": ("frame", lat, {"long_name": "latitude of the window center", "units": "degrees_north"}),
            "lon": ("frame", lon, {"long_name": "longitude of the window center", "units": "degrees_east"}),
            "y": (
                "y",
                -compute_pixel_offsets_km(height_px, km_per_px),
                {"long_name": "northward offset", "units": "km"},
            ),
            "x": (
                "x",
                compute_pixel_offsets_km(width_px, km_per_px),
                {"long_name": "eastward offset", "units": "km"},
            ),
            "color": ["red", "green", "blue"],
        }
        return xr.Dataset(variables, coordinates)


def quantize_rgb(rgb: NDArray[np.float32]) -> NDArray[np.uint8]:
    """Convert colors from 0 to 1 to bytes."""
    return np.asarray((255 * rgb.clip(0, 1)).round(), np.uint8)


def _get_source_sign(scene: Scene) -> int:
    """Return the factor that undoes the negation of temperatures by `Scene.sample`."""
    image_layers = [layer for layer in scene.layers if "image" in layer.channels]
    return -1 if image_layers and not image_layers[0].cold_is_high else 1
