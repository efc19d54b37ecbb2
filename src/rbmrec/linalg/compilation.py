"""Compilation of kernels with Numba, with a disk cache whose failure only costs a recompilation."""

import hashlib
import logging
import pickle
import sys
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache, wraps
from pathlib import Path
from typing import Any

import numba
from numba.core import caching, event, serialize

type Kernel = Callable[..., Any]

_FAST_MATH_FLAGS = {"reassoc", "contract", "nsz", "arcp"}  # NaN and infinity keep their meaning


def compile_kernel(function: Kernel) -> Kernel:
    """Compile `function` on its first call. It runs without the GIL and without bounds checks."""
    kernel: Any = numba.njit(nogil=True, fastmath=_FAST_MATH_FLAGS, error_model="numpy")(function)
    with suppress(RuntimeError):  # Numba found no writable cache directory
        kernel._cache = _KernelCache(function)
    return kernel


def specialize_kernel(build_function: Callable[..., Kernel]) -> Callable[..., Kernel]:
    """Compile the function that `build_function(*sizes)` returns, once for each tuple of sizes."""

    @cache
    @wraps(build_function)
    def get_kernel(*sizes: int) -> Kernel:
        function = build_function(*sizes)
        function.__qualname__ = "_".join(map(str, [build_function.__name__, *sizes]))  # a unique symbol
        return compile_kernel(function)

    return get_kernel


class _KernelCache(caching.FunctionCache):
    """Numba's cache, stored as one checksummed file for each signature, with no index to damage."""

    def __init__(self, function: Kernel) -> None:
        super().__init__(function)
        self._cache_file: Any = self
        self._source_hash = _hash_sources(function.__code__.co_filename)

    def save_overload(self, signature: object, compiled: object) -> None:
        with suppress(OSError):
            super().save_overload(signature, compiled)

    def flush(self) -> None:
        for path in Path(self.cache_path).glob(f"{self._py_func.__qualname__}-*.nbc"):
            path.unlink()

    def load(self, key: object) -> object:
        """Return the compiled code for `key`, or None if its file is missing, damaged or outdated."""
        with suppress(OSError, zlib.error):
            content = zlib.decompress(self._get_path(key).read_bytes())
            if content.startswith(self._source_hash):
                return pickle.loads(content.removeprefix(self._source_hash))
        return None

    def save(self, key: object, compiled: object) -> None:
        """Store the compiled code for `key`. A partial write fails zlib's checksum, so it needs no lock."""
        self._get_path(key).write_bytes(zlib.compress(self._source_hash + serialize.dumps(compiled), 1))

    def _get_path(self, key: object) -> Path:
        digest = hashlib.sha256(repr(key).encode()).hexdigest()[:16]
        return Path(self.cache_path, f"{self._py_func.__qualname__}-{digest}.nbc")


@cache
def _hash_sources(filename: str) -> bytes:
    """Hash a kernel's source file, the modules of `linalg` that it may inline, and the compiler's version."""
    paths = [Path(filename), *sorted(Path(__file__).parent.glob("*.py"))]
    versions = f"{sys.version} {numba.__version__}".encode()
    return hashlib.sha256(versions + b"".join(path.read_bytes() for path in paths)).digest()


class _CompilationListener(event.Listener):
    """Logs the first compilation. A kernel that is found in the cache raises no event."""

    has_logged = False

    def on_start(self, event: Any) -> None:
        if not self.has_logged and event.data["dispatcher"].py_func.__module__.startswith("rbmrec."):
            self.has_logged = True
            logging.getLogger("rbmrec.compile").warning("Compiling kernels for this CPU.")

    def on_end(self, event: Any) -> None:
        pass


event.register("numba:compile", _CompilationListener())
