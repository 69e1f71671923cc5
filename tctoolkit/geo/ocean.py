"""The monthly climatology of sea surface temperature (SST), in cells of 1°."""

from functools import cache

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tctoolkit.data import DATA_DIRECTORY
from tctoolkit.runtime.arrays import DatetimeArray

SST_PATH = DATA_DIRECTORY / "sst.npz"
SST_OFFSET_C, SST_SCALE_C = 6.5, 0.1
"""The file stores ``(SST - SST_OFFSET_C) / SST_SCALE_C`` as bytes, which span 6.5 to 32 °C."""

_MONTH_S = 365.2425 * 86400 / 12


def sample_sst_c(
    lat: ArrayLike, lon: ArrayLike, time: DatetimeArray
) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """Look up the climatological SST. Land has the values of the nearby sea.

    Parameters
    ----------
    lat, lon : array-like of shape (position_count,)
        Finite positions in degrees, in any longitude convention.
    time : ndarray of shape (position_count,)
        Only the time of year is used.

    Returns
    -------
    sst_c : ndarray of shape (position_count,)
        SST in °C, linear in time between the middles of the months, and clipped to 6.5 to 32 °C.
    winter_sst_c : ndarray of shape (position_count,)
        The SST of the coldest month in °C.
    """
    monthly_c, winter_c = _load_sst_c()
    rows = np.clip(np.add(lat, 90), 0, 179).astype(np.int64)
    cells = rows * 360 + np.floor(np.add(lon, 180)).astype(np.int64) % 360
    months = time.astype("datetime64[s]").astype(np.int64) / _MONTH_S - 0.5
    whole_months = np.floor(months)
    index = cells * 13 + whole_months.astype(np.int64) % 12
    earlier_c, later_c = monthly_c[index], monthly_c[index + 1]
    return earlier_c + (months - whole_months).astype(np.float32) * (later_c - earlier_c), winter_c[cells]


@cache
def _load_sst_c() -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """Return flat arrays over (lat, lon, month), with January repeated last, and over (lat, lon)."""
    with np.load(SST_PATH) as stored:
        sst_c = stored["packed"].astype(np.float32) * SST_SCALE_C + SST_OFFSET_C
    return np.moveaxis(np.concatenate([sst_c, sst_c[:1]]), 0, -1).ravel(), sst_c.min(axis=0).ravel()
