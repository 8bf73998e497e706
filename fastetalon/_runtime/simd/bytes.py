"""Products and counts of bytes, with the best instructions that the CPU has.

Every operand is an int32 vector of a power of two of whole registers, or a scalar. Each lane is
read as four bytes or as two *shorts* of 16 bits.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir

from fastetalon._runtime import cpu
from fastetalon._runtime.simd.vector import (
    INT32,
    Emitter,
    Value,
    constant,
    first_vector,
    primitive,
)

_BITS = 8 * cpu.VECTOR_BYTES
_LANES = cpu.VECTOR_BYTES // 4
_BYTE, _SHORT = ir.IntType(8), ir.IntType(16)
_WORDS, _SHORTS = ir.VectorType(INT32, _LANES), ir.VectorType(_SHORT, 2 * _LANES)
_BYTES = ir.VectorType(_BYTE, 4 * _LANES)

HAS_VNNI = ("avx512vnni" if _BITS == 512 else "avxvnni") in cpu.FEATURES
COUNTS_BY_TABLE = _BITS > 128 and "avx512vpopcntdq" not in cpu.FEATURES
_PMADDWD, _PMADDUBSW, _PSHUFB = {
    512: [f"llvm.x86.avx512.{name}.512" for name in ("pmaddw.d", "pmaddubs.w", "pshuf.b")],
    256: [f"llvm.x86.avx2.{name}" for name in ("pmadd.wd", "pmadd.ub.sw", "pshuf.b")],
}.get(_BITS, ["", "", ""])


def _by_register(code: Emitter, emit: Callable[..., Any], views: list[Any], *values: Value) -> Any:
    """Call `emit` on each register of the operands, seen as the types `views`."""
    operands, parts = [code.vector(value, code.result) for value in values], []
    for at in range(0, code.result.lanes, _LANES):
        registers = (code.shuffle(x, x, range(at, at + _LANES)) for x in operands)
        parts.append(
            code.builder.bitcast(emit(*map(code.builder.bitcast, registers, views)), _WORDS)
        )
    while len(parts) > 1:
        both = range(2 * parts[0].type.count)
        parts = [code.shuffle(a, b, both) for a, b in zip(parts[::2], parts[1::2], strict=True)]
    return parts[0]


def _dot_pairs(code: Emitter, a: Any, b: Any) -> Any:
    """Add neighbouring products of shorts, or of unsigned with signed bytes, in twice the width."""
    builder, count = code.builder, a.type.count
    name, result = (_PMADDWD, _WORDS) if a.type == _SHORTS else (_PMADDUBSW, _SHORTS)
    if name:
        return code.call(name, result, a, b)
    wide = ir.VectorType(result.element, count)
    widen = builder.sext if a.type == _SHORTS else builder.zext
    products = builder.mul(widen(a, wide), builder.sext(b, wide))
    return builder.add(*(code.shuffle(products, products, range(at, count, 2)) for at in (0, 1)))


@primitive(first_vector)
def dot_shorts(code: Emitter, sums: Value, a: Value, b: Value) -> Any:
    """Add to each lane of `sums` the dot product of two signed shorts with two others."""

    def emit(sums: Any, a: Any, b: Any) -> Any:
        return code.builder.add(sums, _dot_pairs(code, a, b))

    return _by_register(code, emit, [_WORDS, _SHORTS, _SHORTS], sums, a, b)


@primitive(first_vector)
def dot_into_shorts(code: Emitter, sums: Value, unsigned: Value, signed: Value) -> Any:
    """Add to each short of `sums` the dot product of two bytes with two others. It must fit."""

    def emit(sums: Any, a: Any, b: Any) -> Any:
        return code.builder.add(sums, _dot_pairs(code, a, b))

    return _by_register(code, emit, [_SHORTS, _BYTES, _BYTES], sums, unsigned, signed)


@primitive(first_vector)
def dot_bytes(code: Emitter, sums: Value, unsigned: Value, signed: Value) -> Any:
    """Add to each lane of `sums` the dot product of four bytes with four others. It needs VNNI."""

    def emit(*operands: Any) -> Any:
        return code.call(f"llvm.x86.avx512.vpdpbusd.{_BITS}", _WORDS, *operands)

    return _by_register(code, emit, [_WORDS] * 3, sums, unsigned, signed)


@primitive(first_vector)
def count_nibbles(code: Emitter, x: Value) -> Any:
    """Count the set bits of each byte, which is below 16. It needs COUNTS_BY_TABLE."""
    counts = constant(_BYTE, [(at % 16).bit_count() for at in range(_BYTES.count)])
    return _by_register(code, lambda x: code.call(_PSHUFB, _BYTES, counts, x), [_BYTES], x)
