"""Work on a frame in bands of rows, which fit the CPU's cache and can go to several cores."""

from collections.abc import Callable

from gnc_core.parallel import in_threads

_ROWS = 64
_PIXELS = 131_072
"""A band has at least this many rows and pixels."""


def in_bands(work: Callable[[slice, slice], None], shape: tuple[int, ...], margin: int) -> None:
    """Call `work` with the rows of each band and its margins, and the band's own among those."""
    height, step = shape[0], max(_ROWS, _PIXELS // shape[1])

    def band(top: int) -> None:
        first = max(top - margin, 0)
        work(slice(first, top + step + margin), slice(top - first, top - first + step))

    if height <= step:
        return band(0)
    in_threads(band, range(0, height, step))
