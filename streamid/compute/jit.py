"""The one way that kernels are compiled."""

from collections.abc import Callable
from typing import Any, cast

import numba

# All of fastmath except the assumption that NaN and infinity never occur.
_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"reassoc", "contract", "arcp", "nsz", "afn"},
}


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile on first call, without the GIL, and keep the machine code on disk."""
    try:
        return cast(Function, numba.njit(cache=True, **_OPTIONS)(function))
    except RuntimeError:  # no cache folder is writable
        return cast(Function, numba.njit(**_OPTIONS)(function))
