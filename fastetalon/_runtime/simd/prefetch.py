"""Asking for memory ahead of its use."""

from typing import Any

from llvmlite import ir
from numba.core import types

from fastetalon._runtime.simd.vector import INT32, Emitter, Value, primitive


@primitive(lambda array, index: types.none)
def prefetch(code: Emitter, array: Value, index: Value) -> Any:
    """Start to load the cache line at a flat index. Past the array's end, this does no harm."""
    data = code.context.make_array(array.kind)(code.context, code.builder, array.llvm).data
    address = code.builder.gep(data, [code.scalar(index, types.int64)])
    line = code.builder.bitcast(address, ir.IntType(8).as_pointer())
    for_reading, keep_close, is_data = INT32(0), INT32(3), INT32(1)
    code.call("llvm.prefetch.p0", ir.VoidType(), line, for_reading, keep_close, is_data)
