"""Primitives that pack values: the chosen lanes of a vector, and the mean of two bytes."""

from typing import Any

from llvmlite import ir
from numba.core import types

from fastetalon._runtime.cpu import FEATURES
from fastetalon._runtime.simd.vector import INT32, Emitter, Value, first_vector, primitive, suffix


@primitive(lambda x, mask: x if x.dtype == types.float32 else None)
def compress(code: Emitter, x: Value, mask: Value) -> Any:
    """Move the float32 lanes where `mask` is true to the front; the rest hold anything."""
    builder, lanes = code.builder, x.kind.lanes
    if "avx512f" in FEATURES and lanes == 16:
        name = f"llvm.x86.avx512.mask.compress.{suffix(x.kind)}"
        return code.call(name, x.llvm.type, x.llvm, x.llvm, mask.llvm)
    with builder.goto_entry_block():
        packed = builder.alloca(x.llvm.type)
    slots, count = builder.bitcast(packed, x.llvm.type.element.as_pointer()), INT32(0)
    for lane in map(INT32, range(lanes)):  # always store, advance only if chosen: no branches
        builder.store(builder.extract_element(x.llvm, lane), builder.gep(slots, [count]))
        count = builder.add(count, builder.zext(builder.extract_element(mask.llvm, lane), INT32))
    return builder.load(packed)


@primitive(first_vector)
def average(code: Emitter, a: Value, b: Value) -> Any:
    """Return the mean of two uint8 vectors, rounded up; one instruction on x86 and Arm."""
    builder, wide = code.builder, ir.VectorType(ir.IntType(16), a.kind.lanes)
    one = ir.Constant(wide, [1] * a.kind.lanes)
    total = builder.add(builder.add(builder.zext(a.llvm, wide), builder.zext(b.llvm, wide)), one)
    return builder.trunc(builder.lshr(total, one), a.llvm.type)
