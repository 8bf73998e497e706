"""Explicit vectors for kernels.

A vector has a dtype and a constant number of lanes. It supports ``+ - * / & | ^ << >>`` and
comparisons, with another vector of its type or with a scalar. Any lane count is right on any CPU;
`cpu.lanes(dtype)` is one register, and a small multiple of it makes a register tile.
"""

from fastetalon._runtime.simd.arithmetic import (
    absolute,
    convert,
    floor,
    fma,
    maximum,
    minimum,
    popcount,
    reinterpret,
    select,
    sqrt,
)
from fastetalon._runtime.simd.lanes import (
    bits,
    concat,
    first_half,
    iota,
    lane,
    largest,
    second_half,
    shuffler,
    smallest,
    splat,
    total,
    zeros,
)
from fastetalon._runtime.simd.memory import item, load, load_first, scratch, store, store_first
from fastetalon._runtime.simd.vector import Vector
from fastetalon._runtime.simd.words import bit_length, count_bits, lowest_bit

__all__ = [
    "Vector",
    "absolute",
    "bit_length",
    "bits",
    "concat",
    "convert",
    "count_bits",
    "first_half",
    "floor",
    "fma",
    "iota",
    "item",
    "lane",
    "largest",
    "load",
    "load_first",
    "lowest_bit",
    "maximum",
    "minimum",
    "popcount",
    "reinterpret",
    "scratch",
    "second_half",
    "select",
    "shuffler",
    "smallest",
    "splat",
    "sqrt",
    "store",
    "store_first",
    "total",
    "zeros",
]
