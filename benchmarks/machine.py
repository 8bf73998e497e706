"""What a run was measured on, and the most that this machine can compute and read."""

import contextlib
import platform
import timeit
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from importlib import metadata
from typing import Any

import cpuinfo
import numba
import numpy as np
from llvmlite import binding
from threadpoolctl import threadpool_info

import fastetalon as fe
from fastetalon._runtime import cpu, simd

_PACKAGES = (
    *("numba", "llvmlite", "numpy", "pillow", "scipy", "scikit-learn", "cp_measure"),
    *("faiss-cpu", "mahotas", "numkong", "opencv-python-headless", "prysm"),
)
# The vector bits of OpenBLAS's kernels for x86; any other has 128.
_BLAS_BITS = {"haswell": 256, "zen": 256, "skylakex": 512, "cooperlake": 512, "sapphirerapids": 512}
_TILE = 4 * cpu.lanes(np.float32)
_STRIDE = 8 * cpu.lanes(np.float32)
_BUFFER_BYTES = [4**power for power in range(7, 15)]


def describe() -> dict[str, Any]:
    """Return the CPU, the code's vector width, the threads and the libraries, but no host name."""
    versions = {"python": platform.python_version(), "fastetalon": fe.__version__}
    for package in _PACKAGES:
        with contextlib.suppress(metadata.PackageNotFoundError):
            versions[package] = metadata.version(package)
    pools = [pool for pool in threadpool_info() if pool["user_api"] == "blas"]
    kernels = sorted({(pool["internal_api"], pool.get("architecture") or "") for pool in pools})
    return {
        "cpu": f"{cpuinfo.get_cpu_info().get('brand_raw')} ({binding.get_host_cpu_name()})",
        "system": f"{platform.system()} {platform.machine()}",
        "vector_bits": 8 * cpu.VECTOR_BYTES,
        "threads": fe.get_threads(),
        "versions": versions,
        "blas": [" ".join(kernel).strip() for kernel in kernels],
        "warnings": blas_warnings(kernels, 8 * cpu.VECTOR_BYTES),
    }


def blas_warnings(kernels: list[tuple[str, str]], vector_bits: int) -> list[str]:
    """Name each (library, kernel) of BLAS that uses narrower vectors than our code."""
    best = "SkylakeX" if vector_bits == 512 else "Haswell"
    return [
        f"OpenBLAS runs its {kernel} kernel, which is slower than this CPU allows, so the peers "
        f"are held back. Set OPENBLAS_CORETYPE={best}."
        for library, kernel in kernels
        if library == "openblas" and _BLAS_BITS.get(kernel.lower(), 128) < vector_bits
    ]


def peaks() -> dict[str, Any]:
    """Measure float32 operations a second, and bytes read a second from buffers of each size.

    Both use all the threads of the run.
    """
    threads, steps = fe.get_threads(), 2_000_000
    with ThreadPoolExecutor(threads) as pool:

        def rate(amount: float, job: Any, inputs: Any) -> float:
            return amount / min(timeit.repeat(lambda: list(pool.map(job, inputs)), number=1))

        operations = 2 * 3 * _TILE * steps * threads
        flops = rate(
            operations, partial(_multiply_add, steps), np.zeros((threads, 3 * _TILE), np.float32)
        )
        reading = []
        for size in _BUFFER_BYTES:
            passes, buffer = _BUFFER_BYTES[-1] // size, np.ones(size // 4 + 16, np.float32)
            aligned = buffer[-buffer.ctypes.data % 64 // 4 :][: size // 4]
            parts = np.array_split(aligned, threads)
            reading.append((size, rate(size * passes, partial(_read, passes), parts)))
    return {"flops": flops, "reading": reading}


@numba.njit(nogil=True)
def _multiply_add(steps: int, out: np.ndarray) -> None:
    # Twelve registers of sums hide the latency. They are loaded, or they would be merged.
    first, second = simd.load(out, 0, _TILE), simd.load(out, _TILE, _TILE)
    third, factor = simd.load(out, 2 * _TILE, _TILE), simd.splat(out[0], _TILE)
    for _ in range(steps):
        first = simd.fma(first, factor, factor)
        second = simd.fma(second, factor, factor)
        third = simd.fma(third, factor, factor)
    simd.store(out, 0, first + second + third)


@numba.njit(nogil=True)
def _read(passes: int, values: np.ndarray) -> float:
    sums = simd.zeros(np.float32, _STRIDE)
    for _ in range(passes):
        for start in range(0, len(values) - _STRIDE + 1, _STRIDE):
            sums += simd.load(values, start, _STRIDE)
    return simd.total(sums)
