"""Sharing work among the cores. It pays for rays, kernels and large arrays, which free the GIL."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

_Result = TypeVar("_Result")


def in_threads(work: Callable[..., _Result], *arguments: Iterable[Any]) -> list[_Result]:
    """Return `list(map(work, *arguments))`."""
    with ThreadPoolExecutor(os.cpu_count()) as threads:
        return list(threads.map(work, *arguments))
