"""Primitives that pack values: the chosen lanes of a vector, and the mean of two bytes."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types

from fastetalon._runtime.cpu import FEATURES
from fastetalon._runtime.simd.vector import INT32, Emitter, Value, first_vector, primitive, suffix


def _chosen_first(code: Emitter, bits: Any) -> Any:
    """Look up the order of eight lanes that puts those whose bit is set first."""
    builder = code.builder
    orders = np.argsort(~np.arange(256)[:, None] >> np.arange(8) & 1, kind="stable")
    table = code.context.insert_unique_const(
        builder.module, "chosen_first", cgutils.make_bytearray(orders.astype(np.uint8).tobytes())
    )
    rows = builder.bitcast(table, ir.VectorType(ir.IntType(8), 8).as_pointer())
    order = builder.load(builder.gep(rows, [builder.zext(bits, INT32)]), align=1)
    return builder.zext(order, ir.VectorType(INT32, 8))


@primitive(lambda x, bits: x if x.dtype == types.float32 else None)
def compress(code: Emitter, x: Value, bits: Value) -> Any:
    """Move the float32 lanes whose bit is set to the front; the rest hold anything."""
    builder, lanes = code.builder, x.kind.lanes
    chosen = builder.trunc(code.scalar(bits, types.int64), ir.IntType(lanes))
    mask = builder.bitcast(chosen, ir.VectorType(ir.IntType(1), lanes))
    if "avx512f" in FEATURES and lanes == 16:
        name = f"llvm.x86.avx512.mask.compress.{suffix(x.kind)}"
        return code.call(name, x.llvm.type, x.llvm, x.llvm, mask)
    if "avx2" in FEATURES and lanes == 8:
        return code.call("llvm.x86.avx2.permps", x.llvm.type, x.llvm, _chosen_first(code, chosen))
    with builder.goto_entry_block():
        packed = builder.alloca(x.llvm.type)
    slots, count = builder.bitcast(packed, x.llvm.type.element.as_pointer()), INT32(0)
    for lane in map(INT32, range(lanes)):  # always store, advance only if chosen: no branches
        builder.store(builder.extract_element(x.llvm, lane), builder.gep(slots, [count]))
        count = builder.add(count, builder.zext(builder.extract_element(mask, lane), INT32))
    return builder.load(packed)


@primitive(first_vector)
def average(code: Emitter, a: Value, b: Value) -> Any:
    """Return the mean of two uint8 vectors, rounded up; one instruction on x86 and Arm."""
    builder, wide = code.builder, ir.VectorType(ir.IntType(16), a.kind.lanes)
    one = ir.Constant(wide, [1] * a.kind.lanes)
    total = builder.add(builder.add(builder.zext(a.llvm, wide), builder.zext(b.llvm, wide)), one)
    return builder.trunc(builder.lshr(total, one), a.llvm.type)
