"""Moving power-law wind profiles, which can pass through observed wind radii in each quadrant."""

from dataclasses import dataclass

import numpy as np

from tctoolkit.runtime.arrays import FloatArray, IntArray
from tctoolkit.tracks.physics import WIND_REACH_KM
from tctoolkit.wind import profile_layout
from tctoolkit.wind.points import PLANAR_KM_PER_DEGREE, Float32Array
from tctoolkit.wind.size import EYEWALL_OUTER_RMW
from tctoolkit.wind.surface import SurfaceFactors
from tctoolkit.wind.vortices import check_kernel_rows

OBSERVED_REACH_KM = 2 * WIND_REACH_KM
"""The reach of a profile with observed radii, whose gales can extend well beyond `WIND_REACH_KM`."""


@dataclass(frozen=True)
class Profiles:
    """The states of storms, concatenated in time order. Every attribute is linear in time between rows.

    The wind rises in proportion to the radius up to the eyewall, and then falls as `tctoolkit.wind.size`
    defines. At an angle θ from the asymmetry vector **a**, it is multiplied by e^(abs(**a**) (cos θ − 1)).

    Attributes
    ----------
    offsets : ndarray of shape (storm + 1,)
        Storm i has the rows `offsets[i]:offsets[i + 1]`.
    lat, lon : ndarray of shape (row,)
        The center in degrees. `lon` is continuous within a storm.
    peak_ms, rmw_km, decay : ndarray of shape (row,)
        The maximum 1-minute wind over the sea, its radius, and the exponent of its decay.
    asymmetry_east, asymmetry_north : ndarray of shape (row,)
        The vector **a**, which points to the stronger side.
    spin : ndarray of shape (row,)
        1 for anticlockwise rotation, and -1 for clockwise.
    knots : ndarray of shape (row, 4, knot, 2), optional
        For the quadrants NE, SE, SW and NW, a correction to log2(wind) that is piecewise linear in
        log2(radius / the eyewall's outer radius), and constant beyond its ends. The last axis has that
        abscissa, ascending, and the correction. A row of zeros is not corrected. The corrected wind is
        at most `peak_ms`.
    """

    offsets: IntArray
    lat: FloatArray
    lon: FloatArray
    peak_ms: FloatArray
    rmw_km: FloatArray
    decay: FloatArray
    asymmetry_east: FloatArray
    asymmetry_north: FloatArray
    spin: FloatArray
    knots: FloatArray | None = None

    def compute_peak_wind(self, surface: SurfaceFactors, step_rmw: float) -> Float32Array:
        """Compute the peak wind of each storm at each point.

        Parameters
        ----------
        surface : SurfaceFactors
            The points, their factors and their thresholds.
        step_rmw : float
            The longest distance that a storm moves in one time step, in radii of maximum wind.

        Returns
        -------
        ndarray of shape (storm, point)
            In m/s, and 0 below the threshold of `surface`.
        """
        from tctoolkit.wind import profile_kernel  # numba is slow to import

        knots = np.zeros((0, 4, 1, 2), np.float32) if self.knots is None else self.knots.astype(np.float32)
        states = self._build_states()
        check_kernel_rows(states.T, self.offsets, self.rmw_km)
        if self.knots is not None and (knots.shape[:2] + knots.shape[3:] != (len(self.lat), 4, 2)):
            raise ValueError(f"knots has shape {knots.shape}, not ({len(self.lat)}, 4, knot, 2)")
        wind_ms = np.zeros((len(self.offsets) - 1, len(surface.points)), np.float32)
        if len(self.lat) and len(surface.points):
            tiles = surface.get_layout(profile_layout.pack_tiles)
            storms = profile_layout.pack_storms(states, knots, self.offsets, step_rmw)
            profile_kernel.sweep_profiles(tiles, storms, profile_layout.create_workspace(storms), wind_ms)
        return wind_ms

    def _build_states(self) -> Float32Array:
        """Return the states with shape (row, state), in the row order of `profile_layout`."""
        max_correction = np.full(len(self.lat), -1.0)
        if self.knots is not None:
            is_corrected = self.knots.any(axis=(1, 2, 3))
            max_correction[is_corrected] = self.knots[is_corrected, ..., 1].max(axis=(1, 2), initial=0)
        asymmetry_east, asymmetry_north = self.asymmetry_east / np.log(2), self.asymmetry_north / np.log(2)
        rows = [
            PLANAR_KM_PER_DEGREE * np.cos(np.radians(self.lat)),
            self.peak_ms,
            EYEWALL_OUTER_RMW * self.rmw_km,
            self.decay,
            np.sqrt(asymmetry_east**2 + asymmetry_north**2),
            asymmetry_east,
            asymmetry_north,
            self.lat,
            self.lon,
            self.spin,
            np.where(max_correction < 0, WIND_REACH_KM, OBSERVED_REACH_KM),
            max_correction,
        ]
        return np.stack(rows, dtype=np.float32)
