"""The center detector of the multi-scale GAN paper (its Algorithm 2)."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tctoolkit import setting
from tctoolkit.geo import compute_distance_km, displace_position
from tctoolkit.interfaces import Frames
from tctoolkit.runtime import FloatArray
from tctoolkit.scene import compute_pixel_offsets_km

_RED_HUE_TOLERANCE_DEG = 20


class _RedBlob(NamedTuple):
    """A connected component of red pixels. Its centroid is an offset from the window's center."""

    east_km: float
    north_km: float
    saturation: float


@dataclass(frozen=True)
class ReddestClosest:
    """The red blob closest to the previous center if one is within search_km, and otherwise the reddest."""

    search_km: float = setting(500.0, "The search radius around the previous center.", ge=0)
    least_redness: float = setting(0.15, "The minimum chroma of a red pixel.", gt=0, lt=1)

    def detect(self, frames: Frames, lat: FloatArray, lon: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Locate the marker in each frame. See `tctoolkit.interfaces.Detector.detect`."""
        center_lat, center_lon = np.full((2, len(frames.rgb)), np.nan)
        for case, rgb in enumerate(frames.rgb):
            if blobs := self._find_red_blobs(rgb, frames.km_per_px):
                east_km, north_km, saturation = np.transpose(blobs)
                blob_lat, blob_lon = displace_position(frames.lat[case], frames.lon[case], east_km, north_km)
                distance_km = compute_distance_km(lat[case], lon[case], blob_lat, blob_lon)
                index = distance_km.argmin() if distance_km.min() <= self.search_km else saturation.argmax()
                center_lat[case], center_lon[case] = blob_lat[index], blob_lon[index]
        return center_lat, center_lon

    def _find_red_blobs(self, rgb: NDArray[np.float32], km_per_px: float) -> list[_RedBlob]:
        import cv2

        hsv = cv2.cvtColor(np.ascontiguousarray(rgb, np.float32), cv2.COLOR_RGB2HSV)
        hue, saturation, brightness = np.moveaxis(np.asarray(hsv, float), -1, 0)
        # Saturation alone increases over a dark background, which would bias the centroid towards an eye.
        excess_chroma = saturation * brightness - self.least_redness
        is_red = (np.minimum(hue, 360 - hue) <= _RED_HUE_TOLERANCE_DEG) & (excess_chroma > 0)
        structuring_element = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))
        opened_mask = cv2.morphologyEx(is_red.astype(np.uint8), cv2.MORPH_OPEN, structuring_element)
        label_count, labels = cv2.connectedComponents(opened_mask)
        row_south_km, column_east_km = (compute_pixel_offsets_km(size, km_per_px) for size in is_red.shape)
        blobs = []
        for label in range(1, label_count):
            rows, columns = np.nonzero(labels == label)
            east_km, south_km = np.average(
                [column_east_km[columns], row_south_km[rows]], axis=1, weights=excess_chroma[rows, columns]
            )
            blobs.append(_RedBlob(east_km, -south_km, saturation[rows, columns].mean()))
        return blobs
