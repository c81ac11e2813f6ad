"""How every numba kernel is compiled."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast
from zlib import crc32

import numba
import numpy as np
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

Function = TypeVar("Function", bound=Callable[..., Any])

# Sums may be reordered, so that loops vectorise; infinities and NaNs keep their meaning.
_FAST_MATH = {"reassoc", "contract", "arcp", "nsz"}


class _Cache(FunctionCache):
    """Before it loads machine code, numba's own cache readies the whole compiler: a fifth of a second."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        rtsys.initialize(target_context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(sig, target_context)

    def _index_key(self, sig: Any, codegen: Any) -> Any:
        """numba watches only the kernel's own file, so an upgrade could leave old code inside it."""
        return super()._index_key(sig, codegen), crc32(b"".join(_compiled_in(self._py_func)))


def _compiled_in(function: Any) -> Iterator[bytes]:
    """The constants that a kernel reads, and the sources of the kernels that it calls."""
    for value in map(function.__globals__.get, function.__code__.co_names):
        if isinstance(value, np.ndarray):
            yield value.tobytes()
        elif isinstance(value, int | float | np.generic):
            yield repr(value).encode()
        elif (called := getattr(value, "py_func", function)) is not function:
            yield Path(called.__code__.co_filename).read_bytes()
            yield from _compiled_in(called)


def kernel(function: Function) -> Function:
    """Compile on first use, release the GIL, and keep the machine code for later processes."""
    compiled: Any = numba.njit(nogil=True, fastmath=_FAST_MATH, error_model="numpy")(function)
    with suppress(RuntimeError):  # neither the install nor the home folder is writable
        compiled._cache = _Cache(function)
    return cast(Function, compiled)
