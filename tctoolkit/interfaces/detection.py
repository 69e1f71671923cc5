"""The `storm-detector` role, which finds cyclones in a frame with no first guess."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol, runtime_checkable

from tctoolkit.runtime.arrays import FloatArray

if TYPE_CHECKING:
    from tctoolkit.scene import Tile


@dataclass(frozen=True)
class ScanConfig:
    """The data that a storm detector needs, and the meaning of its probabilities.

    Attributes
    ----------
    primary_channels : tuple of str
        Alternatives in order of preference. A tile has the first one that its frame provides, such as
        "image" or "sea_level_pressure". A frame with none of them is skipped.
    auxiliary_channels : tuple of str
        Further channels, which a tile has if the frame provides them.
    resolution_deg : float
        The finest grid spacing that is useful. Tiles of a coarser source keep its spacing.
    margin_km : float
        The context that is needed around a center.
    max_lat : float
        Centers are sought up to this latitude in each hemisphere, in degrees.
    threshold : float
        A candidate with at least this probability is a detection. A weaker candidate only extends a track.
    """

    primary_channels: tuple[str, ...]
    auxiliary_channels: tuple[str, ...] = ()
    resolution_deg: float = 0.1
    margin_km: float = 500.0
    max_lat: float = 50.0
    threshold: float = 0.5


@dataclass(frozen=True)
class Candidates:
    """The possible cyclones in one tile. Every array has the shape (candidate_count,), which may be (0,).

    Attributes
    ----------
    lat, lon : ndarray
        The centers in degrees, in any longitude convention.
    probability : ndarray
        From 0 to 1.
    wind_kt : ndarray or None
        The estimated maximum 1-minute wind.
    pressure_hpa : ndarray or None
        The central pressure.
    position_error_km : ndarray or None
        The standard deviation of each center on each axis. The default is 50 km.
    """

    lat: FloatArray
    lon: FloatArray
    probability: FloatArray
    wind_kt: FloatArray | None = None
    pressure_hpa: FloatArray | None = None
    position_error_km: FloatArray | None = None


@runtime_checkable
class StormDetector(Protocol):
    """Finds cyclones in tiles. It is called from several threads, and is pickled for a cluster."""

    @property
    def scan_config(self) -> ScanConfig:
        """The data that the detector needs."""

    def detect_storms(self, tile: Tile) -> Candidates:
        """Find the cyclones in one tile.

        Parameters
        ----------
        tile : Tile
            It may span the equator or 180°, and may be partly or wholly NaN. It must not be modified.

        Returns
        -------
        Candidates
            Those in the tile's margin are discarded.
        """
