"""The roles of wind hazard: wind models, terrains and footprint writers."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Protocol, runtime_checkable

if TYPE_CHECKING:
    from tctoolkit.runtime.arrays import FloatArray
    from tctoolkit.tracks import Tracks
    from tctoolkit.wind.config import HazardConfig
    from tctoolkit.wind.footprints import Footprints
    from tctoolkit.wind.points import Float32Array, Points
    from tctoolkit.wind.surface import SurfaceFactors, TerrainFactors


@runtime_checkable
class WindModel(Protocol):
    """Computes peak winds from tracks. A model with a Holland profile can use the kernel of `Vortices`."""

    @property
    def surface_description(self) -> str:
        """The surface that the winds refer to, in a few words that every output repeats."""

    def peak_wind(self, tracks: Tracks, points: Points) -> Float32Array:
        """Compute the peak 1-minute wind at 10 m of each storm at each point.

        A storm's winds must not depend on the other storms. Several threads may call this at once.

        Parameters
        ----------
        tracks : Tracks
            As read, so values may be missing. `tctoolkit.wind.prepare_tracks` estimates them.
        points : Points

        Returns
        -------
        ndarray of shape (storm, point)
            In m/s, and 0 where the wind is negligible, such as below 17.5 m/s.
        """

    def gust_factor(self, points: Points) -> FloatArray:
        """Return the ratio of the 3-second gust to the 1-minute wind, with shape (point,)."""


@runtime_checkable
class Terrain(Protocol):
    """Relates the wind at each point to the wind that the same storm would have over the open sea."""

    @property
    def surface_description(self) -> str:
        """The surface that the winds refer to, in a few words that every output repeats."""

    def compute_factors(self, points: Points) -> TerrainFactors:
        """Compute the wind multipliers of each point and wind direction. It is called once per run.

        A point's factors must not depend on the other points.

        Parameters
        ----------
        points : Points
            With `lat`, `lon` and `elevation_m`, which is NaN where the user gave none.

        Returns
        -------
        TerrainFactors
            Positive ratios to the peak 1-minute wind over the open sea, broadcastable to (point, 8).
        """


@runtime_checkable
class TerrainWindModel(WindModel, Protocol):
    """A wind model that can apply a terrain. With one, these methods replace those of `WindModel`."""

    def resolve_terrain(self, terrain: Terrain | None) -> Terrain | None:
        """Return the terrain to use, given the one that the user selected, or None if they selected none.

        Returning None runs `peak_wind` and `gust_factor` instead.
        """

    def compute_surface_wind(self, tracks: Tracks, surface: SurfaceFactors) -> Float32Array:
        """Compute the peak over time of the 1-minute marine wind times the factor of its direction.

        Parameters
        ----------
        tracks : Tracks
            As for `peak_wind`.
        surface : SurfaceFactors
            The points, with their factors and thresholds. `Vortices` and `Profiles` accept it.

        Returns
        -------
        ndarray of shape (storm, point)
            In m/s, and 0 below `surface.min_wind_ms`.
        """


@runtime_checkable
class FootprintWriter(Protocol):
    """Writes footprints in the format of another tool."""

    def open(
        self, directory: Path, config: HazardConfig
    ) -> AbstractContextManager[Callable[[Footprints], None]]:
        """Start the output files.

        Parameters
        ----------
        directory : Path
            A new, empty directory.
        config : HazardConfig
            The grid, sites and years of the calculation, and the meaning of its winds.

        Returns
        -------
        context manager
            It yields a function that is called with each batch of `Footprints`, in storm order.
        """
