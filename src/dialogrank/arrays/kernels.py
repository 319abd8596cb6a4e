"""How hot loops are compiled."""

import hashlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compiles a function of arrays and numbers on first use. It is cached on disk and runs without the GIL."""
    # numba notices changes only to a kernel's own file, not to what it imports from beside it. The name keys the cache.
    function.__qualname__ += f"_{_digest(Path(function.__code__.co_filename).parent)}"
    return cast(Function, numba.njit(cache=True, nogil=True, error_model="numpy")(function))


@cache
def _digest(folder: Path) -> str:
    return hashlib.sha256(b"".join(file.read_bytes() for file in sorted(folder.glob("*.py")))).hexdigest()[:8]
