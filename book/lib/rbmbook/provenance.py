"""Describe what a result was computed with: the hardware, the library versions and the code."""

import hashlib
import os
import platform
import re
from collections.abc import Iterable
from importlib.metadata import version
from pathlib import Path

import rbmrec

CODE_DIRECTORIES = [Path(rbmrec.__file__).parent, Path(__file__).parent]
#: The names of vector instruction sets by LLVM's feature flag, widest first.
VECTOR_INSTRUCTION_SETS = {
    "avx512f": "AVX-512",
    "avx2": "AVX2",
    "avx": "AVX",
    "sse2": "SSE2",
    "sve": "SVE",
    "neon": "NEON",
}


def describe_hardware() -> str:
    """Return the CPU's model, core count and widest vector instruction set, and the operating system."""
    parts = [_read_cpu_model(), f"{os.cpu_count()} cores", _find_vector_instruction_set(), platform.system()]
    return ", ".join(part for part in parts if part)


def get_versions(extra_libraries: Iterable[str] = ()) -> dict[str, str]:
    """Return the versions of Python, rbmrec, its numerical dependencies and `extra_libraries`."""
    names = ["rbmrec", "numpy", "scipy", "numba", "pandas", *extra_libraries]
    return {"python": platform.python_version()} | {name: version(name) for name in names}


def compute_code_digest() -> str:
    """Return a digest of every source file of rbmrec and rbmbook."""
    digest = hashlib.sha256()
    for directory in CODE_DIRECTORIES:
        for path in sorted(directory.rglob("*.py")):
            digest.update(path.read_bytes())
    return digest.hexdigest()


def _read_cpu_model() -> str:
    path = Path("/proc/cpuinfo")
    match = re.search(r"model name\s*: (.*)", path.read_text()) if path.exists() else None
    return match[1] if match else platform.machine()


def _find_vector_instruction_set() -> str | None:
    from llvmlite.binding import get_host_cpu_features

    try:
        features = get_host_cpu_features()
    except RuntimeError:  # LLVM cannot query every platform
        return None
    return next((name for flag, name in VECTOR_INSTRUCTION_SETS.items() if features.get(flag)), None)
