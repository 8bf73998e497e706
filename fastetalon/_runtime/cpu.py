"""What the CPU that Numba compiles for can do."""

import platform

import numpy as np
from numba.core import codegen, config
from numpy.typing import DTypeLike

_DECLARED = codegen.get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
FEATURES = frozenset(name[1:] for name in _DECLARED.split(",") if name.startswith("+"))

_IS_ARM = platform.machine().lower() in ("arm64", "aarch64")
VECTOR_BYTES = 64 if "avx512bw" in FEATURES else 32 if "avx2" in FEATURES else 16
REGISTERS = 32 if VECTOR_BYTES == 64 or _IS_ARM else 16
HAS_FMA = "fma" in FEATURES or _IS_ARM
HAS_MASKS = VECTOR_BYTES == 64  # AVX2 has masked stores too, but many CPUs run them very slowly


def lanes(dtype: DTypeLike) -> int:
    """Return how many values of `dtype` fill one vector register."""
    return VECTOR_BYTES // np.dtype(dtype).itemsize
