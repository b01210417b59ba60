"""The monitor's bound on how near a drifting chaser can come, given its errors.

A drift is an origin of eight numbers, which `flow[row]` turns into a position. The origin is
wrong by `spread` times the errors of position, velocity, drag and solar pressure, each of which
fills a unit ball.
"""

import numpy as np

from gnc_core.storage.compiled import compiled

_SOURCES = (0, 3, 6, 7, 8, 9, 10, 11)
"""Where the columns of each ball start. After the four errors come the line between two failures,
the line between two rows, and what the error of drag adds to that."""
_DRAG, _ITERATIONS = 2, 25
_Vector = tuple[float, float, float]

_kernel = compiled(fastmath=True, error_model="numpy")


@_kernel
def least_range_m(
    flow: np.ndarray, first_row: np.ndarray, rows: int, origins: np.ndarray, spreads: np.ndarray
) -> float:
    """Return a lower bound on the range over some rows, after failing at or between the states."""
    least_m, room = 1e30, np.empty((12, 3))
    for late in range(len(origins)):
        early = origins[max(late - 1, 0)]
        for row in range(first_row[late], first_row[late] + rows):
            _reach(flow, row, early, origins[late], spreads[late], room)
            least_m = min(least_m, _range_m(room, least_m))
    return least_m


@_kernel
def rows_clear(
    flow: np.ndarray,
    first_row: np.ndarray,
    rows: int,
    origins: np.ndarray,
    spreads: np.ndarray,
    radius_m: float,
    stride: int,
) -> np.ndarray:
    """Return for how many rows the drift from each state stays beyond a radius.

    With a stride above one it skips rows, and so may say too many.
    """
    clear, room = np.full(len(origins), rows), np.empty((12, 3))
    for k in range(len(origins)):
        for row in range(0, rows, stride):
            _reach(flow, first_row[k] + row, origins[k], origins[k], spreads[k], room)
            if _range_m(room, radius_m) < radius_m:
                clear[k] = row
                break
    return clear


@compiled(inline="always")
def _reach(
    flow: np.ndarray, row: int, a: np.ndarray, b: np.ndarray, spread: np.ndarray, out: np.ndarray
) -> None:
    """Describe all that the drift can reach until the next row: 11 columns, then their centre."""
    for i in range(3):
        for column in range(12):
            out[column, i] = 0.0
        for j in range(8):
            middle = (flow[row + 1, i, j] + flow[row, i, j]) / 2
            half_step = middle - flow[row, i, j]
            for column in range(8):
                out[column, i] += middle * spread[j, column]
            out[8, i] += middle * (b[j] - a[j]) / 2
            out[9, i] += half_step * (b[j] + a[j]) / 2
            out[10, i] += half_step * spread[j, 6]
            out[11, i] += middle * (b[j] + a[j]) / 2


@compiled(inline="always")
def _range_m(reach: np.ndarray, enough_m: float) -> float:
    """Return a lower bound on the range of p + sum A_i u_i over |u_i| <= 1: close, or enough.

    Any v gives the bound (p.v - sum |A_i' v|) / |v|. The nearest point gives the best, and is the
    fixed point of v = (I + sum A_i A_i' / |A_i' v|)^-1 p. Drag's error can be kilometres long,
    which would stall that, so its u is solved for at each step instead.
    """
    p, drag = _column(reach, 11), _column(reach, _SOURCES[_DRAG])
    v, best_m = _slid(p, drag, drag), 0.0
    for _ in range(_ITERATIONS):
        size_m, kept_m2 = np.sqrt(_dot(v, v)) + 1e-12, _dot(p, v)
        for source in range(len(_SOURCES) - 1):
            kept_m2 -= _pull(reach, source, v)
        best_m = max(best_m, kept_m2 / size_m)
        if best_m >= enough_m or abs(best_m - size_m) < 1e-3 * size_m or size_m < 1e-6:
            break
        xx = yy = zz = 1.0
        xy = xz = yz = 0.0
        for source in range(len(_SOURCES) - 1):
            weight = (source != _DRAG) / (_pull(reach, source, v) + 1e-4 * size_m**2)
            for column in range(_SOURCES[source], _SOURCES[source + 1]):
                a, b, c = _column(reach, column)
                xx, yy, zz = xx + weight * a * a, yy + weight * b * b, zz + weight * c * c
                xy, xz, yz = xy + weight * a * b, xz + weight * a * c, yz + weight * b * c
        matrix = xx, yy, zz, xy, xz, yz
        v = _slid(_solve(matrix, p), _solve(matrix, drag), drag)
    return best_m


@compiled(inline="always")
def _column(reach: np.ndarray, column: int) -> _Vector:
    return reach[column, 0], reach[column, 1], reach[column, 2]


@compiled(inline="always")
def _dot(a: _Vector, b: _Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@compiled(inline="always")
def _pull(reach: np.ndarray, source: int, v: _Vector) -> float:
    total = 0.0
    for column in range(_SOURCES[source], _SOURCES[source + 1]):
        total += _dot(_column(reach, column), v) ** 2
    return np.sqrt(total)


@compiled(inline="always")
def _slid(v: _Vector, along: _Vector, normal: _Vector) -> _Vector:
    """Return v + u along, with the u from -1 to 1 that makes it most nearly square to a normal."""
    u = min(max(-_dot(normal, v) / (_dot(normal, along) + 1e-30), -1.0), 1.0)
    return v[0] + u * along[0], v[1] + u * along[1], v[2] + u * along[2]


@compiled(inline="always")
def _solve(matrix: tuple[float, ...], p: _Vector) -> _Vector:
    """Solve by Gaussian elimination, for a positive definite matrix."""
    xx, yy, zz, xy, xz, yz = matrix
    yy, yz, zz = yy - xy * xy / xx, yz - xy * xz / xx, zz - xz * xz / xx
    py, pz = p[1] - xy * p[0] / xx, p[2] - xz * p[0] / xx
    z = (pz - yz * py / yy) / (zz - yz * yz / yy)
    y = (py - yz * z) / yy
    return (p[0] - xy * y - xz * z) / xx, y, z
