"""The jit decorator and its cache. All use of Numba's private API is in this file.

Numba's own cache misses a change in a helper's file, raises where nothing is writable, and
shares an index that two processes can tear. Here each compiled kernel is one file, named after
everything that selects its machine code and sealed with a hash of its content and of all kernel
sources. A stale, damaged or unreadable file is a miss, and a failed write is ignored.
"""

import contextlib
import hashlib
import pickle
import sys
from collections.abc import Callable, Iterator
from importlib.resources import files
from importlib.resources.abc import Traversable
from pathlib import Path
from typing import Any, TypeVar, cast

import llvmlite
import numba
import numpy as np
from numba.core import config, serialize, types
from numba.core.caching import NullCache
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler, CompileResult
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import CPUDispatcher
from numba.misc.appdirs import AppDirs

from fastetalon import __version__
from fastetalon._runtime import forks

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS = {
    "nopython": True,
    "nogil": True,
    "fastmath": {"contract"},
    "error_model": "numpy",
    "boundscheck": None,  # follow NUMBA_BOUNDSCHECK
    "no_cfunc_wrapper": True,
    "_nrt": False,  # no heap and no reference counts: kernels cannot leak, and views are free
}
_CODE_SETTINGS = ("BOUNDSCHECK", "OPT", "LOOP_VECTORIZE", "SLP_VECTORIZE", "DEBUGINFO_DEFAULT")
_SEAL_BYTES = hashlib.sha256().digest_size


def kernel(function: Function) -> Function:
    """Compile `function` on first use, for calls from Python, and cache it on disk.

    It runs without the GIL, cannot allocate, and takes only aligned C-contiguous arrays.
    """
    dispatcher = _Kernel(_named_after_closure(function), targetoptions=dict(_OPTIONS))
    dispatcher._cache = _Cache(function)
    return cast(Function, dispatcher)


def helper(function: Function) -> Function:
    """Compile `function` for calls from kernels only, into which it is inlined."""
    options = _OPTIONS | {"forceinline": True, "no_cpython_wrapper": True}
    function = _named_after_closure(function)
    return cast(Function, _Helper(function, targetoptions=options, pipeline_class=_HelperCompiler))


def _named_after_closure(function: Function) -> Function:
    """Give each product of a factory its own symbol and cache file."""
    captured = [cell.cell_contents for cell in function.__closure__ or ()]
    if captured:
        function.__qualname__ += "_" + _short_hash(_describe(captured))
    return function


def _describe(value: object) -> str:
    """Name a captured constant in the same way in every process."""
    if isinstance(value, tuple | list):
        return f"({', '.join(map(_describe, value))})"
    if isinstance(value, np.ndarray):
        return _describe((value.dtype, value.shape, value.tobytes()))
    if hasattr(value, "__qualname__"):
        return f"{value.__module__}.{value.__qualname__}"
    return repr(value)


def _short_hash(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]


class _Kernel(CPUDispatcher):  # type: ignore[misc]
    def _compile_for_args(self, *args: object) -> object:
        """Compile once for writable and read-only arrays alike."""
        with global_compiler_lock, _jit_enabled():
            given = [numba.typeof(argument) for argument in args]
            entry_point = self.compile(tuple(map(_writable, given)))
            if tuple(given) not in self.overloads:
                self._insert([kind._code for kind in given], entry_point, False)
        return entry_point


@contextlib.contextmanager
def _jit_enabled() -> Iterator[None]:
    """Compile even under NUMBA_DISABLE_JIT, since vectors do not exist in plain Python."""
    chosen, config.DISABLE_JIT = config.DISABLE_JIT, False
    try:
        yield
    finally:
        config.DISABLE_JIT = chosen


def _writable(kind: Any) -> Any:
    if isinstance(kind, types.BaseTuple):
        return types.BaseTuple.from_types(
            [_writable(member) for member in kind], getattr(kind, "instance_class", None)
        )
    if not isinstance(kind, types.Array):
        return kind
    if kind.layout != "C" or not kind.aligned:
        raise TypeError(f"kernels take aligned C-contiguous arrays, not {kind}")
    return kind.copy(readonly=False)


class _Helper(CPUDispatcher):  # type: ignore[misc]
    def __call__(self, *args: object) -> None:
        raise TypeError(f"{self.__name__} can be called only from a kernel")

    def get_call_template(self, args: Any, kws: Any) -> Any:
        """Compile once for all constant arguments: inlining folds them anyway."""
        return super().get_call_template(tuple(map(types.unliteral, args)), kws)

    def add_overload(self, compiled: Any) -> None:
        """Register code that has no entry point, under a key of its own."""
        key = object()
        self.targetctx.insert_user_function(key, compiled.fndesc, [compiled.library])
        self.overloads[tuple(compiled.signature.args)] = compiled._replace(entry_point=key)


class _HelperCompiler(Compiler):  # type: ignore[misc]
    def define_pipelines(self) -> Any:
        state = self.state
        state.flags.no_compile = True
        state.library = _HelperLibrary(state.targetctx.codegen(), state.func_id.func_qualname)
        return super().define_pipelines()


class _HelperLibrary(JITCodeLibrary):  # type: ignore[misc]
    """Code that is optimised and turned into machine code only inside the kernels that call it."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _Cache(NullCache):  # type: ignore[misc]
    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function

    def load_overload(self, signature: Any, context: Any) -> Any:
        for path in self._paths(signature, context):
            with contextlib.suppress(Exception):
                stored = path.read_bytes()
                seal, payload = stored[:_SEAL_BYTES], stored[_SEAL_BYTES:]
                if seal == _seal(payload):
                    return CompileResult._rebuild(context, *pickle.loads(payload))
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        if compiled.library.has_dynamic_globals:  # addresses that only this process knows
            return
        # Only code that handles Python objects needs its callees' environments, whose modules
        # are slow to import.
        payload = serialize.dumps((*compiled._reduce()[:-1], ()))
        for path in self._paths(signature, compiled.target_context):
            # A write that is torn or raced breaks the seal, so it needs no lock or rename.
            with contextlib.suppress(OSError):
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(_seal(payload) + payload)
                return

    def _paths(self, signature: Any, context: Any) -> list[Path]:
        selectors = (
            _describe(self._function),
            str(signature),
            context.codegen().magic_tuple(),
            [getattr(config, setting) for setting in _CODE_SETTINGS],
            (sys.version, __version__, numba.__version__, llvmlite.__version__, np.__version__),
        )
        name = f"{self._function.__name__}-{_short_hash(repr(selectors))}.kernel"
        return [folder / name for folder in cache_folders()]


def cache_folders() -> list[Path]:
    """Return where compiled kernels are looked for; the first writable one receives them."""
    if config.CACHE_DIR:
        return [Path(config.CACHE_DIR, "fastetalon")]
    user_folder = AppDirs("fastetalon", appauthor=False).user_cache_dir
    folders = Path(__file__).parents[1].absolute() / "__pycache__", Path(user_folder)
    return [folder for folder in folders if folder.is_absolute()]  # a user may have no home


def _seal(payload: bytes) -> bytes:
    return hashlib.sha256(_SOURCES_HASH + payload).digest()


def _sources(folder: Traversable) -> Iterator[bytes]:
    for entry in sorted(folder.iterdir(), key=lambda entry: entry.name):
        if entry.name.endswith(".py"):
            yield entry.read_bytes()
        elif entry.is_dir() and entry.name != "__pycache__":
            yield from _sources(entry)


# Taken at import, so that an upgrade under a running process cannot seal old code as new.
_SOURCES_HASH = hashlib.sha256(
    b"".join(
        source
        for package in ("_runtime", "_kernels")
        for source in _sources(files("fastetalon") / package)
    )
).digest()

forks.LOCKS.append(global_compiler_lock)
