"""Making vectors, moving their lanes, and reducing them to scalars."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba.core import types

from fastetalon._runtime.simd.vector import (
    Emitter,
    Value,
    VectorType,
    compare,
    constant,
    is_float,
    primitive,
)


def vector_of(dtype: Any, lanes: Any) -> VectorType | None:
    """Return the vector type with a constant number of lanes, or None if it is not constant."""
    is_constant = isinstance(lanes, types.IntegerLiteral)
    return VectorType(types.unliteral(dtype), lanes.literal_value) if is_constant else None


def _half(x: VectorType) -> VectorType:
    return VectorType(x.dtype, x.lanes // 2)


def _doubled(a: VectorType, b: VectorType) -> VectorType:
    return VectorType(a.dtype, 2 * a.lanes)


@primitive(vector_of)
def splat(code: Emitter, value: Value, lanes: Value) -> Any:
    """Copy a scalar to every lane, keeping its type."""
    return code.vector(value, code.result)


@primitive(lambda dtype, lanes: vector_of(dtype.dtype, lanes))
def zeros(code: Emitter, dtype: Value, lanes: Value) -> Any:
    """Return a vector of zeros."""
    return ir.Constant(code.llvm_type(code.result), None)


@primitive(lambda dtype, lanes: vector_of(dtype.dtype, lanes))
def iota(code: Emitter, dtype: Value, lanes: Value) -> Any:
    """Return 0, 1, 2 and so on."""
    return constant(code.llvm_type(code.result.dtype), range(code.result.lanes))


@primitive(lambda x, index: x.dtype)
def lane(code: Emitter, x: Value, index: Value) -> Any:
    """Return one lane."""
    return code.builder.extract_element(x.llvm, index.llvm)


@primitive(_doubled)
def concat(code: Emitter, a: Value, b: Value) -> Any:
    """Lay two vectors end to end."""
    return code.shuffle(a.llvm, b.llvm, range(code.result.lanes))


@primitive(_half)
def first_half(code: Emitter, x: Value) -> Any:
    """Return the first half of the lanes."""
    return code.shuffle(x.llvm, x.llvm, range(code.result.lanes))


@primitive(_half)
def second_half(code: Emitter, x: Value) -> Any:
    """Return the second half of the lanes."""
    return code.shuffle(x.llvm, x.llvm, range(code.result.lanes, x.kind.lanes))


def shuffler(picks: tuple[int, ...]) -> Callable[..., Any]:
    """Make `shuffle(a, b)`, which returns the lanes `picks` of `a` and `b` laid end to end."""

    def shuffle(code: Emitter, a: Value, b: Value) -> Any:
        return code.shuffle(a.llvm, b.llvm, picks)

    shuffle.__qualname__ += repr(picks)
    return primitive(lambda a, b: VectorType(a.dtype, len(picks)))(shuffle)


def _fold(code: Emitter, x: Value, combine: Callable[[Any, Any], Any]) -> Any:
    """Reduce by halving, in a fixed order, so that a sum rounds the same way every time."""
    folded, count = x.llvm, x.kind.lanes
    if count & (count - 1):
        raise TypeError(f"only a power of two of lanes can be reduced, not {count}")
    while count := count // 2:
        halves = (code.shuffle(folded, folded, range(at, at + count)) for at in (0, count))
        folded = combine(*halves)
    return code.builder.extract_element(folded, ir.IntType(32)(0))


def _extreme(code: Emitter, symbol: str, x: Value) -> Any:
    builder = code.builder
    return _fold(code, x, lambda a, b: builder.select(compare(builder, symbol, x.kind, a, b), a, b))


@primitive(lambda x: x.dtype)
def total(code: Emitter, x: Value) -> Any:
    """Sum the lanes, in their own dtype."""
    return _fold(code, x, code.builder.fadd if is_float(x.kind) else code.builder.add)


@primitive(lambda x: x.dtype)
def smallest(code: Emitter, x: Value) -> Any:
    """Return the smallest lane."""
    return _extreme(code, "<", x)


@primitive(lambda x: x.dtype)
def largest(code: Emitter, x: Value) -> Any:
    """Return the largest lane."""
    return _extreme(code, ">", x)


@primitive(lambda mask: types.int64 if mask.lanes <= 64 else None)
def bits(code: Emitter, mask: Value) -> Any:
    """Pack a mask of up to 64 lanes into an integer, lane 0 lowest; 0 if no lane is true."""
    packed = code.builder.bitcast(mask.llvm, ir.IntType(mask.kind.lanes))
    return code.builder.zext(packed, ir.IntType(64))
