"""Roughness lengths by land-cover class, after the classification of Davenport and Wieringa."""

from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from tctoolkit.runtime import FloatArray, create_file_error
from tctoolkit_plugins.wind._terrain.boundary_layer import OPEN_ROUGHNESS_M, SEA_ROUGHNESS_M

Legend = Literal["igbp", "worldcover", "nlcd", "roughness"]

_ICE, _BARE, _CROPS, _WETLAND, _SHRUBS, _WOODLAND, _FOREST, _URBAN = (
    0.001,
    0.005,
    0.1,
    0.15,
    0.2,
    0.4,
    1.0,
    1.0,
)
_MIN_ROUGHNESS_M, _MAX_ROUGHNESS_M = 0.0001, 3.0

_ROUGHNESS_M_BY_CLASS: dict[str, dict[int, float]] = {
    "igbp": {
        **dict.fromkeys((0, 17), SEA_ROUGHNESS_M),
        **dict.fromkeys((1, 2, 3, 4, 5), _FOREST),
        6: _SHRUBS,
        7: 0.05,  # open shrubland
        8: _WOODLAND,
        9: 0.15,  # savanna
        10: OPEN_ROUGHNESS_M,
        11: _WETLAND,
        12: _CROPS,
        13: _URBAN,
        14: 0.25,  # a mosaic of crops and natural vegetation
        15: _ICE,
        16: _BARE,
    },
    "worldcover": {
        10: _FOREST,
        20: _SHRUBS,
        30: OPEN_ROUGHNESS_M,
        40: _CROPS,
        50: _URBAN,
        60: _BARE,
        70: _ICE,
        80: SEA_ROUGHNESS_M,
        90: _WETLAND,
        95: _FOREST,  # mangroves
        100: _BARE,  # moss and lichen
    },
    "nlcd": {
        11: SEA_ROUGHNESS_M,
        12: _ICE,
        21: 0.1,  # developed, from open space to high intensity
        22: 0.4,
        23: 0.6,
        24: _URBAN,
        31: _BARE,
        **dict.fromkeys((41, 42, 43, 90), _FOREST),
        **dict.fromkeys((51, 52), _SHRUBS),
        **dict.fromkeys((71, 72, 73, 74, 81), OPEN_ROUGHNESS_M),
        82: _CROPS,
        95: _WETLAND,
    },
}


def convert_to_log_roughness(path: Path, legend: Legend, values: NDArray[Any]) -> FloatArray:
    """Convert the cell values of the raster at `path` to ln(roughness length in m)."""
    if legend == "roughness":
        if (is_invalid := (values < 0) | (values > _MAX_ROUGHNESS_M)).any():
            cause = f"a roughness length of {values[is_invalid][0]:g} m is outside 0 to {_MAX_ROUGHNESS_M:g}"
            raise create_file_error(path, cause)
        return np.asarray(np.log(np.maximum(values, _MIN_ROUGHNESS_M)))
    classes, roughness_m = np.array(sorted(_ROUGHNESS_M_BY_CLASS[legend].items())).T
    index = np.minimum(np.searchsorted(classes, values), len(classes) - 1)
    if (is_unknown := classes[index] != values).any():
        raise create_file_error(
            path,
            f"{values[is_unknown][0]:g} is not a class of the {legend} legend: "
            "set local.legend to igbp, worldcover, nlcd or roughness",
        )
    return np.asarray(np.log(roughness_m)[index])
