"""The cropper of the multi-scale GAN paper (its Algorithm 1)."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from tctoolkit import setting
from tctoolkit.geo import displace_position
from tctoolkit.interfaces import CLIP_FRAME_COUNT, Clips, find_consecutive_frames
from tctoolkit.runtime import IntArray

if TYPE_CHECKING:
    from tctoolkit.scene import Scene
    from tctoolkit.tracks import Tracks

# The unit of `least_change` in each channel: kelvin or counts, 1/s, m/s and m.
_CHANGE_UNITS = np.array([1.0, 1e-5, 1.0, 1.0])


@dataclass(frozen=True)
class MotionCropper:
    """Stationary windows at random positions, kept where consecutive frames differ."""

    size_px: int = setting(32, "The side length of a window.", ge=32, le=256)
    reach_km: float = setting(
        1500.0, "The maximum offset of a window from the storm, on each axis.", ge=0, le=8000
    )
    least_change: float = setting(
        1.0, "The minimum root-mean-square change, in kelvin or counts, 1e-5/s, m/s or m.", ge=0
    )
    trials: int = setting(100, "The maximum number of positions to try for each clip.", ge=1)
    clips_per_frame: int = setting(4, "The number of clips that start at each frame.", ge=1, le=1000)
    marker_share: float = setting(
        0.75,
        "The fraction of clips in which the red marker must change too, so that they hold the center.",
        ge=0,
        le=1,
    )

    def crop(self, scene: Scene, storm: Tracks, km_per_px: float, rng: np.random.Generator) -> Clips:
        """Select the clips of one storm. See `tctoolkit.interfaces.Cropper.crop`."""
        clip_rows = np.repeat(find_consecutive_frames(storm.time), self.clips_per_frame, axis=0)
        positions = np.reshape(
            [self._find_changing_window(scene, storm, rows[:-1], km_per_px, rng) for rows in clip_rows],
            (-1, 2),
        )
        is_found = ~np.isnan(positions[:, 0])
        lat, lon = np.repeat(positions[is_found], CLIP_FRAME_COUNT, axis=0).T
        window_indices = np.arange(len(lat)).reshape(-1, CLIP_FRAME_COUNT)
        return Clips(self.size_px, storm.time[clip_rows[is_found].ravel()], lat, lon, window_indices)

    def _find_changing_window(
        self, scene: Scene, storm: Tracks, input_rows: IntArray, km_per_px: float, rng: np.random.Generator
    ) -> tuple[float, float]:
        """Return the center of a random window whose change exceeds `least_change`, or NaN."""
        last_row = input_rows[-1]
        offsets_km = rng.uniform(-self.reach_km, self.reach_km, (self.trials, 2))
        # Cloud changes almost everywhere, so its change alone selects too few markers to learn from.
        if rng.random() < self.marker_share:
            offsets_km = offsets_km[np.abs(offsets_km).max(axis=1) < self.size_px * km_per_px / 2]
        for east_km, north_km in offsets_km:
            lat, lon = displace_position(storm.lat[last_row], storm.lon[last_row], east_km, north_km)
            values = scene.sample(storm.time[input_rows], lat, lon, self.size_px, km_per_px).values
            differences = np.nan_to_num(np.diff(values, axis=0))
            rms_change = np.sqrt(np.mean(differences**2, axis=(2, 3)))
            if (rms_change > self.least_change * _CHANGE_UNITS).any():
                return float(lat), float(lon)
        return np.nan, np.nan
