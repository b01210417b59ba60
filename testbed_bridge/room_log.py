"""A body's motion in the room, as a CSV file that is whole at any moment."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from testbed_bridge.body import Body

_COLUMNS = (
    *("steady_s", "x_m", "y_m", "z_m", "vx_mps", "vy_mps", "vz_mps"),
    *("qx", "qy", "qz", "qw", "wx_radps", "wy_radps", "wz_radps"),
)


class RoomLog:
    """`steady_s` is the machine's steady clock, which all of its processes share."""

    def __init__(self, path: Path, extra_columns: Iterable[str] = ()) -> None:
        self._file = path.open("w", buffering=1)
        print(*_COLUMNS, *extra_columns, sep=",", file=self._file)

    def write(self, steady_s: float, body: Body, *extra: object) -> None:
        """Add a row."""
        parts = [steady_s], body.r_m, body.v_mps, body.q_room_body_xyzw, body.omega_radps
        print(*np.concatenate(parts).round(5).tolist(), *extra, sep=",", file=self._file)
