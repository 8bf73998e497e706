"""Counting and finding the set bits of an integer, such as a packed mask."""

from typing import Any

from llvmlite import ir
from numba.core import types

from fastetalon._runtime.simd.vector import Emitter, Value, primitive


@primitive(lambda word: types.int64)
def bit_length(code: Emitter, word: Value) -> Any:
    """Return the position just above an integer's highest set bit, or 0 for zero."""
    leading = code.builder.ctlz(code.scalar(word, types.int64), ir.IntType(1)(0))
    return code.builder.sub(ir.IntType(64)(64), leading)


@primitive(lambda word: types.int64)
def lowest_bit(code: Emitter, word: Value) -> Any:
    """Return the position of an integer's lowest set bit, or 64 for zero."""
    return code.builder.cttz(code.scalar(word, types.int64), ir.IntType(1)(0))


@primitive(lambda word: types.int64)
def count_bits(code: Emitter, word: Value) -> Any:
    """Count an integer's set bits."""
    return code.builder.ctpop(code.scalar(word, types.int64))
