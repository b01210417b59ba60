"""The monitor's bound on how near a drifting chaser can come, given its errors."""

import numpy as np

from gnc_core.compiled import compiled
from gnc_core.rotations import dot

_SOURCES = ((0, 3), (3, 6), (6, 7), (7, 8))
"""The columns of position, velocity, drag and solar pressure. Each error fills a ball."""


@compiled()
def _distance_m(a: np.ndarray, b: np.ndarray, flow: np.ndarray, spread: np.ndarray) -> float:
    """Return a close lower bound on the range of a line and its errors, by Gilbert's algorithm."""
    moves = np.zeros((8, 3))
    for source in range(8):
        for i in range(3):
            for j in range(8):
                moves[source, i] += flow[i, j] * spread[j, source]
    nearest, best_m = a.copy(), -1e30
    for _ in range(400):
        range_m = np.sqrt(dot(nearest, nearest)) + 1e-12
        extreme = (a if dot(a, nearest) < dot(b, nearest) else b).copy()
        for first, last in _SOURCES:
            move, size2 = np.zeros(3), 1e-30
            for source in range(first, last):
                pull = dot(moves[source], nearest)
                move, size2 = move + pull * moves[source], size2 + pull**2
            extreme = extreme - move / np.sqrt(size2)
        best_m = max(best_m, dot(extreme, nearest) / range_m)
        if best_m >= 0.999 * range_m:
            break
        step = extreme - nearest
        nearest = nearest + step * min(-dot(nearest, step) / (dot(step, step) + 1e-30), 1.0)
    return best_m


@compiled(fastmath=True)
def drift_clearance_m(
    flow: np.ndarray,
    first_row: np.ndarray,
    rows: int,
    origins: np.ndarray,
    spreads: np.ndarray,
    doubt_m: float,
) -> float:
    """Return a lower bound on the range within an orbit of failing at or between the states.

    Failures between two neighbouring states drift to the line between theirs. Each line is kept
    beyond a plane, by as far as the errors can move it toward that plane. Two planes are tried:
    square to the nearest point, and along the y axis, where the errors are longest. Where
    both give less than doubt_m, the best plane is sought.
    """
    least, a, b, normal, pull = 1e30, np.empty(3), np.empty(3), np.empty(3), np.empty(8)
    for late in range(len(origins)):
        early = max(late - 1, 0)
        for row in range(first_row[late], first_row[late] + rows + 1):
            for i in range(3):
                a[i] = b[i] = 0.0
                for j in range(8):
                    a[i] += flow[row, i, j] * origins[early, j]
                    b[i] += flow[row, i, j] * origins[late, j]
            best = -1e30
            for y in (1.0, 0.0):
                dx, dy, dz = b[0] - a[0], y * (b[1] - a[1]), b[2] - a[2]
                share = -(a[0] * dx + a[1] * dy + a[2] * dz) / (dx * dx + dy * dy + dz * dz + 1e-30)
                share = min(max(share, 0.0), 1.0)
                normal[0], normal[2] = a[0] + share * dx, a[2] + share * dz
                normal[1] = y * a[1] + share * dy
                range_m = np.sqrt(normal[0] ** 2 + normal[1] ** 2 + normal[2] ** 2) + 1e-12
                pull[:] = 0.0
                for j in range(8):
                    toward = 0.0
                    for i in range(3):
                        toward += normal[i] * flow[row, i, j] / range_m
                    for source in range(8):
                        pull[source] += toward * spreads[late, j, source]
                range_m -= np.sqrt(pull[0] ** 2 + pull[1] ** 2 + pull[2] ** 2) + abs(pull[6])
                range_m -= np.sqrt(pull[3] ** 2 + pull[4] ** 2 + pull[5] ** 2) + abs(pull[7])
                best = max(best, range_m)
                if best >= least:
                    break
            if best < min(least, doubt_m):
                best = max(best, _distance_m(a, b, flow[row], spreads[late]))
            least = min(least, best)
    return least
