"""A SIMD vector type for numba, so that a kernel computes on all the points of a tile at once.

In compiled code, a `Vector` behaves as a float32 array of shape (`SLOT_COUNT`,) under the operators and NumPy
functions of `_OPERATIONS`, and scalars broadcast. It lives in registers, and LLVM maps it to the instructions
of the CPU. Loops over 32 values vectorise automatically too, but spend most of their time on their set-up.
"""

import operator
from collections.abc import Callable
from functools import partial
from itertools import product
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core.cgutils import get_or_insert_function
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin, models, register_model

from tctoolkit.wind.points import SLOT_COUNT, Float32Array

# NumPy's annotations would promote float32 to float64 in arithmetic, which compiled vectors never do.
type Vector = Any
type Mask = Any


class _VectorType(types.Type):
    """The numba type of a `Vector` or a `Mask`."""


_VECTOR, _MASK = _VectorType("Vector"), _VectorType("Mask")
_FLOATS, _INTEGERS = ir.VectorType(ir.FloatType(), SLOT_COUNT), ir.VectorType(ir.IntType(32), SLOT_COUNT)
_BOOLEANS = ir.VectorType(ir.IntType(1), SLOT_COUNT)
_ROW, _READ_ONLY_ROW = (types.Array(types.float32, 1, "C", readonly=flag) for flag in (False, True))
_MANTISSA_BIT_COUNT, _SQRT_HALF_BITS = 23, 0x3F3504F3


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: _VectorType) -> None:
        llvm_type = _FLOATS if numba_type == _VECTOR else _BOOLEANS
        super().__init__(manager, numba_type, llvm_type)  # type: ignore[no-untyped-call]


def load_vector(row: Float32Array) -> Vector:
    """Read the first `SLOT_COUNT` values of the contiguous `row`. Its length is not checked."""
    return row[:SLOT_COUNT].copy()


def store_vector(row: Float32Array, values: Vector | float) -> None:
    """Write the first `SLOT_COUNT` values of the contiguous `row`. Its length is not checked."""
    row[:SLOT_COUNT] = values


def pack_mask(mask: Mask) -> int:
    """Return an integer whose bit i is `mask[i]`."""
    return int.from_bytes(np.packbits(mask, bitorder="little"), "little")


def find_lowest_bit(bits: int) -> int:
    """Return the index of the lowest set bit of `bits`, which must not be 0."""
    return (bits & -bits).bit_length() - 1


def extract_exponent(values: Vector) -> Vector:
    """Return the integers nearest to the base-2 logarithms of positive, normal `values`."""
    return np.asarray(np.rint(np.log2(values, dtype=float)), np.float32)


def extract_mantissa(values: Vector) -> Vector:
    """Return `values` over 2 to the power of `extract_exponent(values)`, which is between 1/√2 and √2."""
    return shift_exponent(values, -extract_exponent(values))


def shift_exponent(values: Vector, shift: Vector) -> Vector:
    """Multiply `values` by 2 to the power of the integers `shift`. Both sides must be normal numbers."""
    return np.ldexp(values, shift.astype(int))


def _emit_intrinsic(name: str, builder: Any, values: Any, result_type: Any = _FLOATS) -> Any:
    function_type = ir.FunctionType(result_type, [_FLOATS])
    function = get_or_insert_function(builder.module, function_type, f"llvm.{name}.v{SLOT_COUNT}f32")
    return builder.call(function, [values], fastmath=["nnan"])


def _emit_arithmetic(instruction: str, builder: Any, left: Any, right: Any) -> Any:
    # Fused multiply-add is the only liberty: with fastmath, a cached kernel rounds unlike a fresh one.
    return getattr(builder, instruction)(left, right, flags=["contract"])


def _emit_comparison(symbol: str, builder: Any, left: Any, right: Any) -> Any:
    return builder.fcmp_ordered(symbol, left, right)


def _emit_extreme(symbol: str, builder: Any, left: Any, right: Any) -> Any:
    return builder.select(builder.fcmp_ordered(symbol, left, right), left, right)


def _emit_pack_mask(builder: Any, mask: Any) -> Any:
    return builder.zext(builder.bitcast(mask, ir.IntType(SLOT_COUNT)), ir.IntType(64))


def _emit_extract_exponent(builder: Any, values: Any) -> Any:
    bits = builder.sub(builder.bitcast(values, _INTEGERS), _INTEGERS(_SQRT_HALF_BITS))
    return builder.sitofp(builder.ashr(bits, _INTEGERS(_MANTISSA_BIT_COUNT)), _FLOATS)


def _emit_extract_mantissa(builder: Any, values: Any) -> Any:
    bits = builder.sub(builder.bitcast(values, _INTEGERS), _INTEGERS(_SQRT_HALF_BITS))
    bits = builder.and_(bits, _INTEGERS(2**_MANTISSA_BIT_COUNT - 1))
    return builder.bitcast(builder.add(bits, _INTEGERS(_SQRT_HALF_BITS)), _FLOATS)


def _emit_shift_exponent(builder: Any, values: Any, shift: Any) -> Any:
    bits = builder.shl(builder.fptosi(shift, _INTEGERS), _INTEGERS(_MANTISSA_BIT_COUNT))
    return builder.bitcast(builder.add(builder.bitcast(values, _INTEGERS), bits), _FLOATS)


def _emit_store(builder: Any, pointer: Any, values: Any) -> None:
    builder.store(values, pointer, align=4)


_UNARY, _BINARY = (_VECTOR,), (_VECTOR, _VECTOR)
# For each function: its result type, its parameter types, and the emitter of its LLVM instructions.
_OPERATIONS: dict[Callable[..., Any], tuple[Any, tuple[Any, ...], Callable[..., Any]]] = {
    operator.add: (_VECTOR, _BINARY, partial(_emit_arithmetic, "fadd")),
    operator.sub: (_VECTOR, _BINARY, partial(_emit_arithmetic, "fsub")),
    operator.mul: (_VECTOR, _BINARY, partial(_emit_arithmetic, "fmul")),
    operator.truediv: (_VECTOR, _BINARY, partial(_emit_arithmetic, "fdiv")),
    operator.neg: (_VECTOR, _UNARY, ir.IRBuilder.fneg),
    operator.gt: (_MASK, _BINARY, partial(_emit_comparison, ">")),
    operator.ge: (_MASK, _BINARY, partial(_emit_comparison, ">=")),
    operator.lt: (_MASK, _BINARY, partial(_emit_comparison, "<")),
    operator.le: (_MASK, _BINARY, partial(_emit_comparison, "<=")),
    np.minimum: (_VECTOR, _BINARY, partial(_emit_extreme, "<")),
    np.maximum: (_VECTOR, _BINARY, partial(_emit_extreme, ">")),
    np.where: (_VECTOR, (_MASK, *_BINARY), ir.IRBuilder.select),
    np.sqrt: (_VECTOR, _UNARY, partial(_emit_intrinsic, "sqrt")),
    np.rint: (_VECTOR, _UNARY, partial(_emit_intrinsic, "rint")),
    abs: (_VECTOR, _UNARY, partial(_emit_intrinsic, "fabs")),
    np.min: (
        types.float32,
        _UNARY,
        partial(_emit_intrinsic, "vector.reduce.fmin", result_type=ir.FloatType()),
    ),
    load_vector: (
        _VECTOR,
        (_READ_ONLY_ROW,),
        lambda builder, pointer: builder.load(pointer, align=4, typ=_FLOATS),
    ),
    store_vector: (types.none, (_ROW, _VECTOR), _emit_store),
    pack_mask: (types.int64, (_MASK,), _emit_pack_mask),
    find_lowest_bit: (
        types.int64,
        (types.int64,),
        lambda builder, bits: builder.cttz(bits, ir.IntType(1)(1)),
    ),
    extract_exponent: (_VECTOR, _UNARY, _emit_extract_exponent),
    extract_mantissa: (_VECTOR, _UNARY, _emit_extract_mantissa),
    shift_exponent: (_VECTOR, _BINARY, _emit_shift_exponent),
}


def _convert_argument(context: Any, builder: Any, value: Any, actual_type: Any, parameter_type: Any) -> Any:
    """Turn a row into a pointer, and broadcast a scalar that stands for a vector."""
    if isinstance(parameter_type, types.Array):
        return builder.bitcast(context.make_array(_ROW)(context, builder, value).data, _FLOATS.as_pointer())
    if actual_type == parameter_type:
        return value
    scalar = context.cast(builder, value, actual_type, types.float32)
    first_lane = builder.insert_element(_FLOATS(ir.Undefined), scalar, ir.IntType(32)(0))
    return builder.shuffle_vector(first_lane, first_lane, _INTEGERS(0))


def _register_operation(
    function: Callable[..., Any], result_type: Any, parameter_types: tuple[Any, ...], emit: Callable[..., Any]
) -> None:
    choices = [(_VECTOR, types.float32) if type_ == _VECTOR else (type_,) for type_ in parameter_types]
    # An operation on scalars alone stays with numba.
    signatures = [signature for signature in product(*choices) if set(signature) != {types.float32}]

    @infer_global(function)
    class Template(AbstractTemplate):
        def generic(self, argument_types: Any, _keywords: Any) -> Any:
            for signature in signatures:
                if len(signature) == len(argument_types) and all(
                    map(self.context.can_convert, argument_types, signature, strict=True)
                ):
                    return result_type(*signature)
            return None

    def lower_call(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        convert = partial(_convert_argument, context, builder)
        return emit(builder, *map(convert, arguments, signature.args, parameter_types, strict=True))

    for signature in signatures:
        lower_builtin(function, *signature)(lower_call)


for _function, _definition in _OPERATIONS.items():
    _register_operation(_function, *_definition)
