"""Telling LLVM how to treat a loop."""

from typing import Any

from llvmlite import ir
from numba.core import types

from fastetalon._runtime.simd.vector import Emitter, primitive


@primitive(lambda: types.none)
def keep_rolled(code: Emitter) -> Any:
    """Stop the enclosing loop from being unrolled, which would spill a tile that fills registers.

    It emits no instruction. A loop with a constant count may still be unrolled in full.
    """
    code.call("llvm.sideeffect", ir.VoidType()).attributes.add("convergent")
