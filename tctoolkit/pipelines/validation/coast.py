"""A region's coastline in segments, and the landfalls on each."""

from dataclasses import dataclass

import numpy as np
import shapely
from scipy.spatial import KDTree

from tctoolkit.geo.box import Box
from tctoolkit.geo.land import is_land, load_land_outlines
from tctoolkit.geo.sphere import KM_PER_DEGREE, compute_distance_km, to_cartesian_km
from tctoolkit.pipelines.validation.density import is_basin_scale
from tctoolkit.runtime.arrays import FloatArray, IntArray
from tctoolkit.tracks import Tracks

_POINT_SPACING_DEGREES = 0.1
_BASIN_SEGMENT_KM, _REGIONAL_SEGMENT_KM = 400.0, 150.0


@dataclass(frozen=True)
class Coastline:
    """Consecutive points along the simplified shores, starting with the largest land mass.

    Attributes
    ----------
    lat, lon : ndarray of shape (point_count,)
        Positions in degrees.
    segment_index : ndarray of shape (point_count,)
        The segment of each point, ascending from 0.
    segment_km : float
        The nominal length of a segment.
    """

    lat: FloatArray
    lon: FloatArray
    segment_index: IntArray
    segment_km: float

    @classmethod
    def from_box(cls, box: Box) -> Coastline:
        """Divide the shores in `box` into segments of about 150 km, or 400 km if it is basin-scale."""
        segment_km = _BASIN_SEGMENT_KM if is_basin_scale(box) else _REGIONAL_SEGMENT_KM
        points, polygon_index = _sample_shores(tolerance_deg=segment_km / KM_PER_DEGREE / 8)
        rows = np.flatnonzero(box.contains(points[:, 1], points[:, 0]))
        lon, lat = points[rows].T
        # A line ends with its polygon or at the edge of the box, and is divided into equal segments.
        is_line_start = (np.diff(rows, prepend=-2) > 1) | (np.diff(polygon_index[rows], prepend=-1) != 0)
        line_index = np.cumsum(is_line_start) - 1
        step_km = np.where(is_line_start, 0, compute_distance_km(np.roll(lat, 1), np.roll(lon, 1), lat, lon))
        cumulative_km, line_km = np.cumsum(step_km), np.bincount(line_index, step_km) + 1e-6
        segment_counts = np.maximum(np.round(line_km / segment_km), 1)
        line_fraction = (cumulative_km - cumulative_km[is_line_start][line_index]) / line_km[line_index]
        first_segment = np.cumsum(segment_counts) - segment_counts
        segment = (first_segment[line_index] + line_fraction * segment_counts[line_index]).astype(np.int64)
        return cls(lat, lon, np.unique(segment, return_inverse=True)[1], segment_km)

    @property
    def midpoints(self) -> tuple[FloatArray, FloatArray]:
        """The latitude and longitude halfway along each segment."""
        point_counts = np.bincount(self.segment_index)
        rows = np.cumsum(point_counts) - (point_counts + 1) // 2
        return self.lat[rows], self.lon[rows]

    def count_landfalls(self, hourly_tracks: Tracks, min_wind_kt: float) -> IntArray:
        """Count the storms that make landfall on each segment.

        Parameters
        ----------
        hourly_tracks
            Tracks at 1-hour steps.
        min_wind_kt
            The minimum wind at the last fix over the sea.

        Returns
        -------
        ndarray of shape (segment_count,)
            A storm counts at most once on each segment.
        """
        lat, lon = hourly_tracks.lat, hourly_tracks.lon
        rows = np.flatnonzero(hourly_tracks.wind_kt >= min_wind_kt)
        rows = np.setdiff1d(rows, hourly_tracks.last, assume_unique=True)
        rows = rows[is_land(lat[rows + 1], lon[rows + 1])]
        rows = rows[~is_land(lat[rows], lon[rows])]
        tree = KDTree(to_cartesian_km(self.lat, self.lon))
        distance_km, point_index = map(np.asarray, tree.query(to_cartesian_km(lat[rows + 1], lon[rows + 1])))
        is_on_coastline = distance_km < self.segment_km / 4
        storm_index = hourly_tracks.storm_index[rows[is_on_coastline]]
        pairs = np.column_stack([storm_index, self.segment_index[point_index[is_on_coastline]]])
        return np.bincount(np.unique(pairs, axis=0)[:, 1], minlength=self.segment_index.max(initial=-1) + 1)


def _sample_shores(tolerance_deg: float) -> tuple[FloatArray, IntArray]:
    """Return (lon, lat) points along each land mass larger than the tolerance, and its rank by area."""
    polygons = shapely.get_parts(load_land_outlines())
    areas = shapely.area(polygons)
    largest_first = np.argsort(-areas)[: np.count_nonzero(areas > tolerance_deg**2)]
    shores = shapely.get_exterior_ring(shapely.simplify(polygons[largest_first], tolerance_deg))
    return shapely.get_coordinates(shapely.segmentize(shores, _POINT_SPACING_DEGREES), return_index=True)
