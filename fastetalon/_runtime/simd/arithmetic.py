"""Lane-wise functions. A scalar beside a vector is copied to every lane."""

from typing import Any

from llvmlite import ir
from numba.core import types

from fastetalon._runtime.cpu import HAS_FMA
from fastetalon._runtime.simd.vector import (
    Emitter,
    Value,
    VectorType,
    compare,
    constant,
    first_vector,
    is_float,
    is_signed,
    primitive,
    suffix,
)


def _lanewise(code: Emitter, name: str, *values: Value) -> Any:
    arguments = [code.vector(value, code.result) for value in values]
    return code.call(f"llvm.{name}.{suffix(code.result)}", arguments[0].type, *arguments)


def _pick(code: Emitter, symbol: str, a: Value, b: Value) -> Any:
    left, right = code.vector(a, code.result), code.vector(b, code.result)
    return code.builder.select(compare(code.builder, symbol, code.result, left, right), left, right)


def fenced(code: Emitter, x: Any, kind: VectorType) -> Any:
    """Return floats unchanged, in a way that LLVM cannot see through."""
    return code.call(f"llvm.arithmetic.fence.{suffix(kind)}", x.type, x)


@primitive(first_vector)
def add_by_fma(code: Emitter, a: Value, b: Value) -> Any:
    """Return a + b in floats, from the multipliers, for a loop whose adders are busy."""
    if not HAS_FMA:
        return code.builder.fadd(a.llvm, b.llvm)
    ones = Value(a.kind, fenced(code, constant(a.llvm.type.element, [1] * a.kind.lanes), a.kind))
    return _lanewise(code, "fma", a, ones, b)


@primitive(first_vector)
def fma(code: Emitter, a: Value, b: Value, c: Value) -> Any:
    """Return a * b + c in floats: fused wherever the CPU can, so it always rounds alike."""
    return _lanewise(code, "fma" if HAS_FMA else "fmuladd", a, b, c)


@primitive(first_vector)
def minimum(code: Emitter, a: Value, b: Value) -> Any:
    """Return the smaller of each pair, or `b` where either is NaN."""
    return _pick(code, "<", a, b)


@primitive(first_vector)
def maximum(code: Emitter, a: Value, b: Value) -> Any:
    """Return the larger of each pair, or `b` where either is NaN."""
    return _pick(code, ">", a, b)


@primitive(first_vector)
def absolute(code: Emitter, x: Value) -> Any:
    """Return the magnitude of floats or signed integers."""
    if is_float(x.kind):
        return _lanewise(code, "fabs", x)
    return code.call(f"llvm.abs.{suffix(x.kind)}", x.llvm.type, x.llvm, ir.IntType(1)(0))


@primitive(first_vector)
def sqrt(code: Emitter, x: Value) -> Any:
    """Return the square root."""
    return _lanewise(code, "sqrt", x)


@primitive(first_vector)
def floor(code: Emitter, x: Value) -> Any:
    """Round floats down."""
    return _lanewise(code, "floor", x)


@primitive(first_vector)
def popcount(code: Emitter, x: Value) -> Any:
    """Count the set bits in each lane."""
    return _lanewise(code, "ctpop", x)


@primitive(lambda mask, a, b: first_vector(a, b))
def select(code: Emitter, mask: Value, a: Value, b: Value) -> Any:
    """Return `a` where `mask` is true and `b` elsewhere."""
    return code.builder.select(mask.llvm, code.vector(a, code.result), code.vector(b, code.result))


@primitive(lambda x, dtype: VectorType(dtype.dtype, x.lanes))
def convert(code: Emitter, x: Value, dtype: Value) -> Any:
    """Convert each lane to `dtype`, such as np.float32. Floats must fit; they round toward zero."""
    source, target, builder = x.kind, code.result, code.builder
    if source == target:
        return x.llvm
    widens = source.dtype == types.boolean or source.dtype.bitwidth < target.dtype.bitwidth
    if is_float(source) and is_float(target):
        instruction = builder.fpext if widens else builder.fptrunc
    elif is_float(source):
        instruction = builder.fptosi if is_signed(target) else builder.fptoui
    elif is_float(target):
        instruction = builder.sitofp if is_signed(source) else builder.uitofp
    elif widens:
        instruction = builder.sext if is_signed(source) else builder.zext
    else:
        instruction = builder.trunc
    return instruction(x.llvm, code.llvm_type(target))


@primitive(
    lambda x, dtype: VectorType(dtype.dtype, x.lanes * x.dtype.bitwidth // dtype.dtype.bitwidth)
)
def reinterpret(code: Emitter, x: Value, dtype: Value) -> Any:
    """Read the same bits as lanes of `dtype`."""
    return code.builder.bitcast(x.llvm, code.llvm_type(code.result))
