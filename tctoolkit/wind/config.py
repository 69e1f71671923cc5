"""The definition of one hazard calculation: its points, its years and the meaning of its winds."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tctoolkit.geo.grid import Grid
from tctoolkit.runtime.arrays import FloatArray, IntArray
from tctoolkit.tracks.climate import ClimateMetadata, encode_climate
from tctoolkit.wind.points import Points
from tctoolkit.wind.quantities import QUANTITY_NAMES, WindUnit
from tctoolkit.wind.surface import Averaging

if TYPE_CHECKING:
    import pandas as pd


def combine_points(grid: Grid | None, sites: pd.DataFrame | None) -> Points:
    """Return the cells of `grid`, row by row from the south-west, and then `sites` with any `elevation_m`."""
    parts = [] if grid is None else [Points.from_grid(grid.lat, grid.lon)]
    if sites is not None:
        elevation_m = sites.select_dtypes("number").get("elevation_m")
        parts.append(Points(sites["lat"], sites["lon"], elevation_m))
    return Points(*np.concatenate([[part.lat, part.lon, part.elevation_m] for part in parts], axis=1))


@dataclass(frozen=True, eq=False)
class HazardConfig:
    """The definition of one hazard calculation.

    Attributes
    ----------
    grid : Grid or None
    sites : DataFrame or None
        With the columns site, lat and lon, and any that the user added.
    points : Points
        The cells of `grid`, row by row from the south-west, followed by `sites`.
    years : int
        The length of the record.
    periods : tuple of int
        The return periods of the outputs, in years, ascending. It is empty for a short record.
    wind_model : str
        The name of the plugin.
    exposure : str
        The description of the surface that the winds refer to.
    threshold_description : str
        What a wind of 0 means.
    averaging_period : {"1min", "10min", "3s"}
    unit : WindUnit
        The unit of the maps and tables. `Footprints` and `Exceedance` are always in m/s.
    uncovered_cells : ndarray of shape (cell,)
        The indices of the cells of a basin's map that face the other ocean, which its catalogue omits.
    climate : mapping
        As `Tracks.climate`.
    observed_column : str or None
        The column of `sites` that holds measured winds.
    """

    grid: Grid | None
    sites: pd.DataFrame | None
    points: Points
    years: int
    periods: tuple[int, ...]
    wind_model: str
    exposure: str
    threshold_description: str
    averaging_period: Averaging
    unit: WindUnit
    uncovered_cells: IntArray = field(default_factory=lambda: np.empty(0, np.int64))
    climate: ClimateMetadata = field(default_factory=dict)
    observed_column: str | None = None

    @property
    def cell_count(self) -> int:
        """The number of grid cells, which is also the index of the first site among `points`."""
        return 0 if self.grid is None else self.grid.cell_count

    @property
    def quantity(self) -> str:
        """The name of the wind, with its averaging period."""
        return QUANTITY_NAMES[self.averaging_period]

    @property
    def averaging(self) -> str:
        """`quantity` with its height."""
        return f"{self.quantity} at 10 m"

    @property
    def attributes(self) -> dict[str, str]:
        """The metadata of winds in m/s."""
        return {
            "units": "m s-1",
            "averaging": self.averaging,
            "exposure": self.exposure,
            "wind_model": self.wind_model,
            "comment": f"0 means that {self.threshold_description}",
            **encode_climate(self.climate),
        }

    @property
    def output_attributes(self) -> dict[str, str]:
        """The metadata of winds in `unit`."""
        return self.attributes | {"units": self.unit.cf_name}

    @property
    def peak_column(self) -> str:
        """The name of the column for the strongest wind of any storm, such as `wind_peak_ms`."""
        return f"wind_peak_{self.unit.suffix}"

    def format_wind_column(self, period: int, bound: str = "") -> str:
        """Return a name such as `wind_100y_ms`, or `wind_100y_low_ms` for the `bound` "low" of the band."""
        return "_".join(filter(None, ["wind", f"{period}y", bound, self.unit.suffix]))

    def convert_wind(self, wind_ms: ArrayLike) -> FloatArray:
        """Convert winds in m/s to `unit`, rounded to two decimals."""
        return np.asarray(np.round(np.asarray(wind_ms, float) / self.unit.size_ms, 2))

    def reshape_to_grid(self, values: NDArray[Any]) -> NDArray[Any]:
        """Return the grid cells of (..., point) values, with shape (..., lat, lon)."""
        grid_shape = (0, 1) if self.grid is None else self.grid.shape
        return values[..., : self.cell_count].reshape(*values.shape[:-1], *grid_shape)

    def build_map(self, wind: FloatArray) -> FloatArray:
        """Do as `reshape_to_grid` for a statistic of all storms, which is NaN in the uncovered cells."""
        masked = wind.copy()
        masked[..., self.uncovered_cells] = np.nan
        return self.reshape_to_grid(masked)
