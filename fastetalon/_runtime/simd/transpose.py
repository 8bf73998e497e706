"""Transposing a square of values in registers."""

from typing import Any

from llvmlite import ir
from numba.core import types

from fastetalon._runtime import cpu
from fastetalon._runtime.simd.memory import load_masked, vector_pointer
from fastetalon._runtime.simd.vector import Emitter, Value, VectorType, primitive

_INDEX = ir.IntType(64)


def _transposed(code: Emitter, rows: list[Any], group: int) -> list[Any]:
    """Transpose by shuffles that are one instruction each; `group` lanes make 128 bits."""
    size = len(rows)
    for bit in (1 << shift for shift in reversed(range(size.bit_length() - 1))):
        if bit >= group:  # swap the off-diagonal quarters of a square
            upper = [at + size - bit if at & bit else at for at in range(size)]
            lower = [at + size if at & bit else at + bit for at in range(size)]
        else:  # interleave the two rows, within each group
            upper = [at - at % group + at % group // 2 + at % 2 * size for at in range(size)]
            lower = [pick + group // 2 for pick in upper]
        rows = [
            code.shuffle(rows[at & ~bit], rows[at | bit], lower if at & bit else upper)
            for at in range(size)
        ]
    return rows


@primitive(lambda *_: types.none)
def copy_transposed(
    code: Emitter, source: Value, row: Value, column: Value, target: Value, at: Value, step: Value
) -> None:
    """Copy the square of `cpu.lanes` rows and columns that starts at `source[row, column]`.

    Its column c goes to the flat index `at + c * step` of `target`. Rows past the end of `source`
    repeat its last one, and columns past the end hold anything.
    """
    builder, dtype = code.builder, source.kind.dtype
    kind = VectorType(dtype, cpu.lanes(dtype.name))
    fields = code.context.make_array(source.kind)(code.context, builder, source.llvm)
    top, left, start, stride = (code.scalar(x, types.int64) for x in (row, column, at, step))
    width = builder.extract_value(fields.shape, 1)
    corner = builder.add(builder.mul(top, width), left)
    offsets = [builder.add(corner, builder.mul(width, _INDEX(line))) for line in range(kind.lanes)]

    def load_whole(offset: Any) -> Any:
        return builder.load(vector_pointer(code, source, Value(types.int64, offset), kind), align=1)

    def load_clipped(offset: Any) -> Any:
        last = builder.add(builder.sub(fields.nitems, width), left)
        offset = builder.select(builder.icmp_signed("<", offset, last), offset, last)
        count = Value(types.int64, builder.sub(width, left))
        return load_masked(code, source, Value(types.int64, offset), kind, count)

    fits = builder.icmp_signed("<=", builder.add(offsets[-1], _INDEX(kind.lanes)), fields.nitems)
    with builder.if_else(fits, likely=True) as branches:
        for branch, load in zip(branches, (load_whole, load_clipped), strict=True):
            with branch:
                columns = _transposed(code, list(map(load, offsets)), 128 // dtype.bitwidth)
                for line, values in enumerate(columns):
                    to = Value(types.int64, builder.add(start, builder.mul(stride, _INDEX(line))))
                    builder.store(values, vector_pointer(code, target, to, kind), align=1)
