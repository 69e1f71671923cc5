"""Moving vortices with a Holland profile, which a wind model passes to the compiled kernel."""

from dataclasses import dataclass

import numpy as np

from tctoolkit.runtime.arrays import FloatArray, IntArray
from tctoolkit.wind.points import Float32Array, Points
from tctoolkit.wind.surface import SurfaceFactors


@dataclass(frozen=True)
class Vortices:
    """The states of storms, concatenated in time order.

    At a distance r, with q = (rmw / r)^shape and c = coriolis r, the profile is
    V = √(strength² (q e^(1 − q))^power + c²) − c. It is that of Holland (1980) if `power` is 1, and otherwise
    that of Holland et al. (2010). With the motion **T** and a = min(1, asymmetry_radius / r), the wind is
    V − a abs(**T**) along the rotation plus a **T**, so V is the wind on the storm's stronger side.

    Attributes
    ----------
    offsets : ndarray of shape (storm + 1,)
        Storm i has the rows `offsets[i]:offsets[i + 1]`. Every other attribute has shape (row,).
    lat, lon : ndarray
        The center in degrees. `lon` is continuous within a storm, so it may pass 180.
    rmw_km, shape, power, strength_ms : ndarray
        The parameters of the profile.
    coriolis_ms_per_km : ndarray
        Half the Coriolis parameter.
    east_ms, north_ms : ndarray
        The motion **T**.
    asymmetry_radius_km : ndarray
        At least `rmw_km`.
    spin : ndarray
        1 for anticlockwise rotation, as north of the equator, and -1 for clockwise.
    """

    offsets: IntArray
    lat: FloatArray
    lon: FloatArray
    rmw_km: FloatArray
    shape: FloatArray
    power: FloatArray
    strength_ms: FloatArray
    coriolis_ms_per_km: FloatArray
    east_ms: FloatArray
    north_ms: FloatArray
    asymmetry_radius_km: FloatArray
    spin: FloatArray

    def peak_wind(
        self, points: Points, reach_km: float, *, step_rmw: float = 0.0, surface: SurfaceFactors | None = None
    ) -> Float32Array:
        """Compute the peak wind of each storm at each point.

        Parameters
        ----------
        points : Points
        reach_km : float
            The distance from the center beyond which there is no wind.
        step_rmw : float
            If positive, each storm also passes through the states between its rows, and moves at most this
            many radii of maximum wind in one step.
        surface : SurfaceFactors, optional
            Factors at `points`. The default is the open sea, with a threshold of 17.5 m/s.

        Returns
        -------
        ndarray of shape (storm, point)
            In m/s, and 0 below the threshold of `surface`.
        """
        from tctoolkit.wind import vortex_kernel  # numba is slow to import

        # In the order of the kernel's columns.
        position = (self.lat, self.lon)
        profile = (self.rmw_km, self.shape, self.power, self.strength_ms, self.coriolis_ms_per_km)
        asymmetry = (self.east_ms, self.north_ms, self.asymmetry_radius_km, self.spin)
        rows = np.stack([*position, *profile, *asymmetry], axis=1, dtype=float)
        check_kernel_rows(rows, self.offsets, self.rmw_km)
        surface = surface or SurfaceFactors(points)
        if len(surface.points) != len(points):
            raise ValueError(f"surface has {len(surface.points):,} points, and points has {len(points):,}")
        wind_ms = np.zeros((len(self.offsets) - 1, len(points)), np.float32)
        if len(rows) and len(points):
            tiled_surface = surface.get_layout(vortex_kernel.tile_surface)
            vortex_kernel.sweep_vortices(
                points.tiles,
                tiled_surface,
                rows,
                self.offsets,
                float(step_rmw),
                float(reach_km),
                float((tiled_surface.min_wind_ms / tiled_surface.max_factor).min()),
                vortex_kernel.create_workspace(points.tiles),
                wind_ms,
            )
        return wind_ms


def check_kernel_rows(rows: FloatArray | Float32Array, offsets: IntArray, rmw_km: FloatArray) -> None:
    """Raise `ValueError` for the indices and values that compiled code does not check.

    Parameters
    ----------
    rows : ndarray of shape (row, column)
    offsets : ndarray of shape (storm + 1,)
    rmw_km : ndarray of shape (row,)
    """
    if offsets[0] or offsets[-1] != len(rows) or (np.diff(offsets) < 0).any():
        raise ValueError(f"offsets must ascend from 0 to the row count, {len(rows):,}")
    if not (np.isfinite(rows).all() and (rmw_km > 0).all()):
        raise ValueError("every value must be finite, and rmw_km greater than 0")
