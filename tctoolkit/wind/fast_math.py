"""The numba decorators of the kernels, and single-precision functions on SIMD vectors.

Numba's cache watches only the file of a kernel. After editing this file or `simd.py`, delete
`__pycache__/*.nbi`.
"""

import math
from typing import Any, Protocol

import numpy as np
from numba import njit

from tctoolkit.wind.points import Float32Array
from tctoolkit.wind.simd import Vector, extract_exponent, extract_mantissa, load_vector, shift_exponent

# The mean angle by which the surface wind of a hurricane turns toward its center (Zhang and Uhlhorn 2012).
_INFLOW_COS, _INFLOW_SIN = math.cos(math.radians(22.6)), math.sin(math.radians(22.6))


class _Decorator(Protocol):
    def __call__[Function](self, function: Function, /) -> Function: ...


# The kernels allocate nothing, so they need no reference counting (`_nrt`).
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "_nrt": False}
# Only an entry point is called from Python. The rest need no wrappers, which are slow to compile.
_INTERNAL_OPTIONS: dict[str, Any] = _OPTIONS | {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
jit_entry_point: _Decorator = njit(cache=True, nogil=True, **_OPTIONS)
jit_function: _Decorator = njit(**_INTERNAL_OPTIONS)
jit_inline: _Decorator = njit(forceinline=True, **_INTERNAL_OPTIONS)


@jit_inline
def approximate_log2(values: Vector) -> Vector:
    """Return the exponent of `values` plus a minimax polynomial in the mantissa, with an error under 3e-6."""
    m = extract_mantissa(values) - 1
    tail = -0.36749 + m * (0.3221549 + m * -0.2065917)
    return extract_exponent(values) + m * (1.4427135 + m * (-0.7211319 + m * (0.479348 + m * tail)))


@jit_inline
def approximate_exp2(exponent: Vector) -> Vector:
    """Return 2^`exponent`: the integer part goes into the exponent bits, and a polynomial takes the rest."""
    exponent = np.minimum(np.maximum(exponent, -60), 60)  # subnormal numbers are slow
    integer = np.rint(exponent)
    f = exponent - integer
    tail = 0.05550711 + f * (0.009671513 + f * 0.001326473)
    return shift_exponent(1 + f * (0.693147 + f * (0.2402221 + f * tail)), integer)


@jit_inline
def wrap_degrees(degrees: Any) -> Any:
    """Return the equivalent angle between -180 and 180, for a scalar or a vector."""
    return degrees - 360 * np.rint(degrees * (1 / 360))


@jit_inline
def interpolate_sectors(table: Float32Array, east: Vector, north: Vector, spin: float) -> Vector:
    """Interpolate the values by sector of a tile to the direction that a cyclone's wind comes from.

    Parameters
    ----------
    table : ndarray of shape (row, slot)
        Its first eight rows are the sectors, clockwise from north.
    east, north : Vector
        The unit vector from the cyclone's center to each point.
    spin : float
        1 for anticlockwise rotation, and -1 for clockwise.
    """
    tangential = spin * _INFLOW_COS
    upwind_east, upwind_north = (
        _INFLOW_SIN * east + tangential * north,
        _INFLOW_SIN * north - tangential * east,
    )
    is_east, is_north = upwind_east > 0, upwind_north > 0
    zonal = np.where(is_east, load_vector(table[2]), load_vector(table[6]))
    meridional = np.where(is_north, load_vector(table[0]), load_vector(table[4]))
    northern = np.where(is_east, load_vector(table[1]), load_vector(table[7]))
    southern = np.where(is_east, load_vector(table[3]), load_vector(table[5]))
    cardinal = np.where(abs(upwind_east) > abs(upwind_north), zonal, meridional)
    diagonal = np.where(is_north, northern, southern)
    sine = 2 * upwind_east * upwind_north
    return cardinal + sine * sine * (diagonal - cardinal)
