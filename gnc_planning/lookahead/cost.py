"""What a sequence of impulses costs, and by how much it breaks the constraints.

Lengths are in berths B, and speeds in n B.
"""

from typing import NamedTuple

import numpy as np

from gnc_core.storage.compiled import compiled
from gnc_planning.lookahead.coverage import place_of

SAMPLES_PER_ORBIT = 96
SLOT = 6  # Samples from one slot to the next.
NO_LIMIT = 1e9  # Fast arithmetic may not be given an infinity.
_STEP, _STEP_FROM, _STEP_TO = 0.7, 0.038, 0.054  # Time stops costing at about 5% left,
_SLOPE, _SLOPE_FROM, _SLOPE_TO = 0.3, 0.02, 0.14  # by a way that the search can feel from afar.
_HASTE = 0.3  # Each POI also costs time until it is inspected, so sooner is always better.
_KEEP_IN_WEIGHT = 0.1  # Paths overshoot that far limit by much more than they do the others.
_PASS_SAMPLES = 4  # About how long a drift intrudes, so that the breach is about its depth.
_ZERO, _ONE, _TINY = np.float32(0), np.float32(1), np.float32(1e-12)
"""The tables are single precision, which is several times quicker here. A bare 1.0 is double."""
_kernel = compiled(fastmath=True, error_model="numpy", _nrt=False)
"""These allocate nothing, and counting references to arrays would take most of their time."""
_Vector = tuple[np.float32, np.float32, np.float32]


class Horizon(NamedTuple):
    """One planning problem: S samples, some of which are the K slots for an impulse."""

    start: np.ndarray
    """The constants of the present coast."""
    orbits: np.ndarray
    """The constants of some closed orbits, for the search to start from."""
    slot_sample: np.ndarray
    kick: np.ndarray
    """What a unit impulse adds to the constants, shape (K, 6, 3)."""
    phi: np.ndarray
    """Constants to state, for the S samples and an orbit beyond them: (6, 6, S + H)."""
    phi_target: np.ndarray
    """Constants to position in the target frame, in keep-out radii; shape (3, 6, S)."""
    seen: np.ndarray
    shells_per_log: float
    lit: np.ndarray
    """The wanted POIs that are lit at each sample, as bits."""
    credit: np.ndarray
    """The share of a POI earned by the first, second and later samples that light and see it."""
    lightable: np.ndarray
    """The POIs that count toward t95. Others, and second looks, only add to the coverage."""
    left: float
    """The share of the lightable POIs that is not yet inspected."""
    share: float
    """One POI's share."""
    other_weight: float
    """What any other wanted POI is worth, beside a lightable one."""
    time_weight: float
    coverage_weight: float
    drift: np.ndarray
    """Where disturbances carry a chaser that fails at a slot, over H samples: (K, 3, H)."""
    drag: np.ndarray
    """How far the error of drag moves that place each way, in the same shape."""
    spread: np.ndarray
    """The terms xx, yy, zz and xy of two ellipsoids around that place, shape (K, 8, H): one that
    holds the errors of position and solar pressure, and one for a unit error of velocity."""
    passive: bool
    """Whether failing at every slot must be safe."""
    keep_out: float
    keep_out_adrift: np.float32
    """The nearest that the path may come, and that free drift may."""
    velocity_error: float
    thrust_error: float
    keep_in: float
    keep_in_box: np.ndarray
    speed_limit: float
    max_impulse: float
    budget: float


@compiled(inline="always")
def _count(word: np.uint64) -> int:
    """Return the number of set bits. The compiler makes this one instruction."""
    count = 0
    while word:
        word &= word - np.uint64(1)
        count += 1
    return count


@_kernel
def _ramp(x: float, low: float, high: float) -> float:
    return min(max((x - low) / (high - low), 0.0), 1.0)


@_kernel
def _burns(dv: np.ndarray, k: int) -> bool:
    return dv[k, 0] != 0 or dv[k, 1] != 0 or dv[k, 2] != 0


@_kernel
def follow(horizon: Horizon, dv: np.ndarray, constants: np.ndarray) -> float:
    """Fill in the constants before and after each slot, shape (K + 1, 6). Return the fuel."""
    fuel, kick = 0.0, horizon.kick
    for j in range(6):
        constants[0, j] = horizon.start[j]
    for k in range(len(dv)):
        fuel += np.sqrt(dv[k, 0] ** 2 + dv[k, 1] ** 2 + dv[k, 2] ** 2)
        for j in range(6):
            change = kick[k, j, 0] * dv[k, 0] + kick[k, j, 1] * dv[k, 1] + kick[k, j, 2] * dv[k, 2]
            constants[k + 1, j] = constants[k, j] + change
    return fuel


@_kernel
def _coast(phi: np.ndarray, c: np.ndarray, start: int, end: int, out: np.ndarray) -> None:
    """Fill in a range of columns. Samples are the last axis, so that several go at once."""
    c0, c1, c2, c3, c4, c5 = c[0], c[1], c[2], c[3], c[4], c[5]
    for i in range(len(phi)):
        for s in range(np.uint64(start), np.uint64(end)):
            first = phi[i, 0, s] * c0 + phi[i, 1, s] * c1 + phi[i, 2, s] * c2
            out[i, s] = first + phi[i, 3, s] * c3 + phi[i, 4, s] * c4 + phi[i, 5, s] * c5


@_kernel
def locate(horizon: Horizon, dv: np.ndarray, constants: np.ndarray, r_target: np.ndarray) -> None:
    """Fill in the position of each sample in the target frame."""
    start = 0
    for k in range(len(dv) + 1):
        if k == len(dv) or _burns(dv, k):
            end = horizon.slot_sample[k] if k < len(dv) else len(horizon.lit)
            _coast(horizon.phi_target, constants[k], start, end, r_target)
            start = end


@_kernel
def inspection_cost(horizon: Horizon, r_target: np.ndarray, earned: np.ndarray) -> float:
    """Return the cost of time and of missed POIs. earned is room for a set of bits per credit."""
    seen, lit, lightable = horizon.seen, horizon.lit, horizon.lightable
    credit, left, extra, cost = horizon.credit, horizon.left, 0.0, 0.0
    for level in range(len(credit)):
        for word in range(len(lightable)):
            earned[level, word] = 0
    for s in range(len(lit)):
        place = -1
        for word in range(len(lightable)):
            hits = lit[s, word] & ~earned[len(credit) - 1, word]
            if hits and place < 0:
                x, y, z = r_target[0, s], r_target[1, s], r_target[2, s]
                place = place_of(x, y, z, horizon.shells_per_log)
            if hits and (hits := hits & seen[place, word]):
                for level in range(len(credit)):
                    new, hits = hits & ~earned[level, word], hits & earned[level, word]
                    earned[level, word] |= new
                    left -= credit[level] * horizon.share * _count(new & lightable[word])
                    extra += credit[level] * horizon.share * _count(new & ~lightable[word])
        step, slope = _ramp(left, _STEP_FROM, _STEP_TO), _ramp(left, _SLOPE_FROM, _SLOPE_TO)
        waiting = _STEP * step + _SLOPE * slope
        cost += horizon.time_weight / SAMPLES_PER_ORBIT * (waiting + _HASTE * left)
    return cost + horizon.coverage_weight * (left - horizon.other_weight * extra)


@_kernel
def violation(
    horizon: Horizon, dv: np.ndarray, constants: np.ndarray, room: np.ndarray, enough: float
) -> float:
    """Return the sum over slots of the worst breach of each constraint, or stop at `enough`.

    room has shape (2, 6, samples), for the coasts before and after an impulse.
    """
    slots, phi, total = horizon.slot_sample, horizon.phi, 0.0
    drifting, side, known = horizon.drift.shape[2], 0, slots[0]
    for k in range(len(slots)):
        size, first = np.sqrt(dv[k, 0] ** 2 + dv[k, 1] ** 2 + dv[k, 2] ** 2), slots[k]
        before = after = room[side]
        _coast(phi, constants[k], known, first + drifting, before)
        known = first + drifting
        if size > 0:
            side = 1 - side
            after = room[side]
            _coast(phi, constants[k + 1], first, known, after)
        worst = 0.0
        for s in range(first, slots[k + 1] + 1 if k + 1 < len(slots) else first + SLOT + 1):
            distance = np.sqrt(after[0, s] ** 2 + after[1, s] ** 2 + after[2, s] ** 2)
            speed = np.sqrt(after[3, s] ** 2 + after[4, s] ** 2 + after[5, s] ** 2)
            too_far, too_fast = distance - horizon.keep_in, speed / horizon.speed_limit - distance
            worst = max(worst, horizon.keep_out - distance, _KEEP_IN_WEIGHT * too_far, too_fast)
            for i in range(3):
                worst = max(worst, abs(after[i, s]) - horizon.keep_in_box[i])
        total += worst + max(size - horizon.max_impulse, 0.0)
        if horizon.passive:
            total += _intrusion(horizon, before, after, k, size)
        if total > enough:
            break
    return total


@_kernel
def _intrusion(horizon: Horizon, before: np.ndarray, after: np.ndarray, k: int, dv: float) -> float:
    """Return how far a chaser that fails before, during or after slot k's impulse may drift in.

    A burn that is cut short ends on the line between the two coasts, and the error of drag sweeps
    that line along another. The other errors lie within an ellipsoid. All of it is kept beyond one
    of two planes: square to the nearest point, or along the y axis, where the ellipsoid is longest.
    """
    drift, drag, spread = horizon.drift, horizon.drag, horizon.spread
    first, least = np.uint64(horizon.slot_sample[k]), horizon.keep_out_adrift
    slip, worst = np.float32(horizon.velocity_error + horizon.thrust_error * dv), _ZERO
    for h in range(np.uint64(drift.shape[2])):
        s = first + h
        x, y, z = after[0, s], after[1, s], after[2, s]
        place = x + drift[k, 0, h], y + drift[k, 1, h], z + drift[k, 2, h]
        burn = before[0, s] - x, before[1, s] - y, before[2, s] - z
        push = drag[k, 0, h], drag[k, 1, h], drag[k, 2, h]
        nearest = _nearest(_nearest(place, burn, _ZERO), push, -_ONE)
        across = _nearest((place[0], _ZERO, place[2]), (burn[0], _ZERO, burn[2]), _ZERO)
        across = _nearest(across, (push[0], _ZERO, push[2]), -_ONE)
        clear = max(
            _beyond(nearest, place, burn, push, spread, k, h, slip),
            _beyond(across, place, burn, push, spread, k, h, slip),
        )
        worst += max(least - clear, _ZERO) * (least - clear)
    return np.sqrt(worst / _PASS_SAMPLES)


@compiled(inline="always")
def _dot(a: _Vector, b: _Vector) -> np.float32:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@compiled(inline="always")
def _nearest(point: _Vector, line: _Vector, least: np.float32) -> _Vector:
    """Return the nearest to the target of point + share * line, for shares from least to one."""
    share = min(max(-_dot(point, line) / (_dot(line, line) + _TINY), least), _ONE)
    return point[0] + share * line[0], point[1] + share * line[1], point[2] + share * line[2]


@compiled(inline="always")
def _beyond(
    normal: _Vector,
    place: _Vector,
    burn: _Vector,
    push: _Vector,
    terms: np.ndarray,
    k: int,
    h: int,
    slip: np.float32,
) -> np.float32:
    """Return how far from the target a plane with this normal has all of the drift beyond it."""
    x, y, z = normal
    xx, yy, zz, xy = x * x, y * y, z * z, (x + x) * y
    fixed = xx * terms[k, 0, h] + yy * terms[k, 1, h] + zz * terms[k, 2, h] + xy * terms[k, 3, h]
    slipped = xx * terms[k, 4, h] + yy * terms[k, 5, h] + zz * terms[k, 6, h] + xy * terms[k, 7, h]
    kept = _dot(normal, place) + min(_dot(normal, burn), _ZERO) - abs(_dot(normal, push))
    length = np.sqrt(xx + yy + zz + _TINY)
    return (kept - np.sqrt(abs(fixed)) - slip * np.sqrt(abs(slipped))) / length
