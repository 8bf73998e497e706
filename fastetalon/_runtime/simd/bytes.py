"""Dot products of bytes, with the best instruction that the CPU has."""

from typing import Any

from llvmlite import ir

from fastetalon._runtime import cpu
from fastetalon._runtime.simd.vector import INT32, Emitter, Value, constant, primitive

_BITS = 8 * cpu.VECTOR_BYTES
_WORDS = cpu.VECTOR_BYTES // 4
HAS_VNNI = ("avx512vnni" if _BITS == 512 else "avxvnni") in cpu.FEATURES
BIAS = 128 if HAS_VNNI else 0  # its instruction wants one side signed
TOP_BITS = -0x7F7F7F80  # 0x80808080 as an int32
_PMADDWD = {512: "llvm.x86.avx512.pmaddw.d.512", 256: "llvm.x86.avx2.pmadd.wd"}.get(_BITS)


def _dot_pairs(code: Emitter, a: Any, b: Any) -> Any:
    """Multiply 16-bit lanes and add the neighbouring products in 32 bits."""
    builder = code.builder
    if _PMADDWD:
        return code.call(_PMADDWD, ir.VectorType(INT32, _WORDS), a, b)
    wide = ir.VectorType(INT32, 2 * _WORDS)
    products = builder.mul(builder.sext(a, wide), builder.sext(b, wide))
    return builder.add(
        *(code.shuffle(products, products, range(at, 2 * _WORDS, 2)) for at in (0, 1))
    )


def _dot_register(code: Emitter, sums: Any, a: Any, b: Any, is_signed: bool) -> Any:
    builder = code.builder
    if HAS_VNNI:
        b = b if is_signed else builder.xor(b, constant(INT32, [TOP_BITS] * _WORDS))
        return code.call(f"llvm.x86.avx512.vpdpbusd.{_BITS}", sums.type, sums, a, b)
    eight = constant(ir.IntType(16), [8] * 2 * _WORDS)
    a, b = builder.bitcast(a, eight.type), builder.bitcast(b, eight.type)
    widen = builder.ashr if is_signed else builder.lshr
    for left, right in ((a, b), (builder.shl(a, eight), builder.shl(b, eight))):
        sums = builder.add(sums, _dot_pairs(code, builder.lshr(left, eight), widen(right, eight)))
    return sums


def _dot(code: Emitter, *values: Value, is_signed: bool) -> Any:
    operands = [code.vector(value, code.result) for value in values]
    parts = []
    for at in range(0, code.result.lanes, _WORDS):
        sums, a, b = (code.shuffle(x, x, range(at, at + _WORDS)) for x in operands)
        parts.append(_dot_register(code, sums, a, b, is_signed))
    while len(parts) > 1:
        both = range(2 * parts[0].type.count)
        parts = [code.shuffle(a, b, both) for a, b in zip(parts[::2], parts[1::2], strict=True)]
    return parts[0]


@primitive(lambda sums, unsigned, signed: sums)
def dot_bytes(code: Emitter, sums: Value, unsigned: Value, signed: Value) -> Any:
    """Add to each int32 of `sums` the dot product of the four bytes in that lane of the others.

    All three are int32 vectors of a power of two of whole registers.
    """
    return _dot(code, sums, unsigned, signed, is_signed=True)


@primitive(lambda sums, a, b: sums)
def dot_biased(code: Emitter, sums: Value, a: Value, b: Value) -> Any:
    """Do the same for two unsigned sides, but with a * (b - BIAS), which is the cheapest."""
    return _dot(code, sums, a, b, is_signed=False)
