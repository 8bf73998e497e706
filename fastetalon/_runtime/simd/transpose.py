"""Transposing a square of values in registers."""

from typing import Any

from llvmlite import ir
from numba.core import types

from fastetalon._runtime import cpu
from fastetalon._runtime.simd.memory import masked_access, vector_pointer
from fastetalon._runtime.simd.vector import Emitter, Value, VectorType, primitive, suffix

_INDEX = ir.IntType(64)


def _transposed(code: Emitter, rows: list[Any]) -> list[Any]:
    """Swap the off-diagonal quarters of ever smaller squares."""
    size = half = len(rows)
    while half := half // 2:
        upper = [at + size - half if at & half else at for at in range(size)]
        lower = [at + size if at & half else at + half for at in range(size)]
        rows = [
            code.shuffle(rows[at & ~half], rows[at | half], lower if at & half else upper)
            for at in range(size)
        ]
    return rows


@primitive(lambda *_: types.none)
def copy_transposed(
    code: Emitter, source: Value, row: Value, column: Value, target: Value, at: Value, step: Value
) -> None:
    """Copy the square of `cpu.lanes` rows and columns that starts at `source[row, column]`.

    Its column c goes to the flat index `at + c * step` of `target`. Rows past the end of `source`
    repeat its last one, and columns past the end are zero.
    """
    builder, dtype = code.builder, source.kind.dtype
    kind = VectorType(dtype, cpu.lanes(dtype.name))
    vector = code.llvm_type(kind)
    shape = code.context.make_array(source.kind)(code.context, builder, source.llvm).shape
    height, width = (builder.extract_value(shape, axis) for axis in (0, 1))
    top, left, start, stride = (code.scalar(x, types.int64) for x in (row, column, at, step))
    count = Value(types.int64, builder.sub(width, left))
    offset = builder.add(builder.mul(top, width), left)
    last = builder.add(builder.mul(builder.sub(height, _INDEX(1)), width), left)

    rows = []
    for _ in range(kind.lanes):
        offset = builder.select(builder.icmp_signed("<", offset, last), offset, last)
        access = masked_access(code, source, Value(types.int64, offset), kind, count)
        name = f"llvm.masked.load.{suffix(kind)}.p0"
        rows.append(code.call(name, vector, *access, ir.Constant(vector, None)))
        offset = builder.add(offset, width)
    for values in _transposed(code, rows):
        builder.store(
            values, vector_pointer(code, target, Value(types.int64, start), kind), align=1
        )
        start = builder.add(start, stride)
