"""Give every library the same threads and instruction set.

They read these variables as they load, so this module imports none of them at its top.
"""

import os
from importlib.util import find_spec

from llvmlite import binding

_THREAD_VARIABLES = (
    "FASTETALON_THREADS",
    "MKL_NUM_THREADS",
    "NUMBA_NUM_THREADS",
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "OPENCV_FOR_THREADS_NUM",
    "VECLIB_MAXIMUM_THREADS",
)
AVX2 = {
    "NUMBA_CPU_NAME": "haswell",
    "NUMBA_CPU_FEATURES": "+avx,+avx2,+fma,+bmi,+bmi2,+popcnt,+lzcnt,+f16c,+sse4.2",
    "NPY_ENABLE_CPU_FEATURES": "X86_V3",
    "OPENBLAS_CORETYPE": "Haswell",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    "FAISS_OPT_LEVEL": "AVX2",
    "FAISS_SIMD_LEVEL": "AVX2",
    "OPENCV_CPU_DISABLE": "AVX512-SKX,AVX512-CLX",
    "OPENCV_IPP": "avx2",
}


def apply(threads: int = 1, avx2: bool = False) -> None:
    """Set the environment of this process and its children; call it before numpy is imported."""
    features = binding.get_host_cpu_features()
    if threads < 1:
        raise ValueError(f"--threads must be 1 or more, not {threads}")
    if avx2 and not features.get("avx2"):
        raise ValueError("--avx2 needs a CPU that has AVX2")
    os.environ.update(dict.fromkeys(_THREAD_VARIABLES, str(threads)), **(AVX2 if avx2 else {}))
    # An OpenBLAS that is older than the CPU falls back to a slow kernel, which would flatter us.
    if features.get("avx2"):
        best = "SkylakeX" if features.get("avx512bw") else "Haswell"
        os.environ.setdefault("OPENBLAS_CORETYPE", best)
    if avx2 and find_spec("numkong"):  # which has no variable for it
        import numkong

        for capability, is_on in numkong.get_capabilities().items():
            if is_on and capability not in ("serial", "haswell"):
                numkong.disable_capability(capability)
