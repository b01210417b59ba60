"""Numba's compiler, with a cache that follows all of the source of a kernel."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache

from gnc_core.storage.cache import cache_root
from gnc_core.storage.sources import source_digest

_Function = TypeVar("_Function", bound=Callable[..., Any])


class _Cache(FunctionCache):
    """Numba's own looks only at a kernel's file, though callees and constants are compiled in."""

    def __init__(self, function: Callable[..., Any]) -> None:
        config: Any = numba.config
        usual = config.CACHE_DIR
        folder = Path(usual or cache_root() / "kernels")
        config.CACHE_DIR = str(folder / source_digest(function.__module__)[:16])
        try:
            super().__init__(function)
        finally:
            config.CACHE_DIR = usual

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        """Return a stored kernel, or None to have it compiled again if its files are damaged."""
        try:
            return super().load_overload(sig, target_context)
        except Exception:  # Bad bytes can raise anything.
            self.flush()
            return None


def compiled(**options: Any) -> Callable[[_Function], _Function]:
    """Return `numba.njit` with these options, which keeps what it compiles between runs."""

    def decorate(function: _Function) -> _Function:
        kernel = numba.njit(**options)(function)
        kernel._cache = _Cache(function)
        return cast(_Function, kernel)

    return decorate
