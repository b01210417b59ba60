"""Minimum-fuel transfers (Eq. 7) that stay outside the keep-out sphere."""

import numpy as np
from scipy.optimize import linprog

from gnc_core.clock import Clock
from gnc_core.errors import SolveError
from gnc_core.messages import Path
from gnc_core.orbits.relative_motion import RelativeMotion
from gnc_core.rotations import unit

_AIM_MARGIN = 1.03
"""For what happens between the checks."""
_IMPULSES = 16
_CHECKS = 48
_ITERATIONS = 12
_INTRUSION_COST = 100.0


def closest_approach_m(motion: RelativeMotion, path: Path, start_s: float, end_s: float) -> float:
    """Return a lower bound on a path's range from the target, between its samples too."""
    t_s, step_s = np.linspace(
        start_s, end_s, 2 + int(2000 * (end_s - start_s) / motion.period_s), retstep=True
    )
    states = motion.along(path, t_s)
    range_m, speed_mps = np.linalg.norm(states.reshape(-1, 2, 3), axis=2).T
    return float(np.min(range_m - speed_mps * step_s / 2))


def burn_path(
    motion: RelativeMotion,
    clock: Clock,
    max_accel_mps2: float,
    start: Path,
    t_s: np.ndarray,
    dv_mps: np.ndarray,
) -> Path:
    """Return the path from a coast, with each impulse spread over a burn centred on its time."""
    half_s = clock.ceil(np.maximum(np.abs(dv_mps).max(axis=1) / max_accel_mps2 / 2, clock.step_s))
    on_s, off_s = clock.nearest(t_s - half_s), clock.nearest(t_s + half_s)
    knots_s = np.r_[start.t_s[0], np.c_[on_s, off_s].ravel()]
    if np.any(np.diff(knots_s) < 0):
        raise SolveError("The burns overlap.")
    accel_mps2, changes = np.zeros((len(knots_s), 3)), np.zeros((len(knots_s), 6))
    accel_mps2[1::2] = motion.axes * dv_mps / (2 * half_s[:, None])
    changes[2::2] = motion.burn(on_s, off_s, accel_mps2[1::2])
    constants = motion.constants(start.t_s[0], start.state_hill[0]) + np.cumsum(changes, axis=0)
    return Path(start.stamp_s, knots_s, motion.coast(knots_s, constants), accel_mps2)


class TransferPlanner:
    """Minimise the sum of |dv|_1 over impulses at fixed times, each bounded by the thrust.

    The keep-out sphere is replaced by its tangent planes nearest the last answer, until the
    answer stops improving: sequential convex programming.
    """

    def __init__(self, motion: RelativeMotion, clock: Clock, max_accel_mps2: float) -> None:
        self._motion, self._clock, self._max_accel_mps2 = motion, clock, max_accel_mps2

    def plan(self, start: Path, goal: Path, radius_m: float) -> Path:
        """Return a path from a coast to the goal's first knot, outside a radius, or SolveError."""
        motion, clock = self._motion, self._clock
        start_s, end_s = float(start.t_s[0]), float(goal.t_s[0])
        slot_s = clock.floor((end_s - start_s) / _IMPULSES / 2)
        if slot_s < clock.step_s:
            raise SolveError("The goal leaves no time to transfer.")
        speed_mps = radius_m * motion.mean_motion_radps  # With radius_m, the program's units.
        half_s = min(slot_s, clock.ceil(2 * speed_mps / self._max_accel_mps2))
        impulse_s = clock.floor(np.linspace(start_s + half_s, end_s - half_s, _IMPULSES))
        check_s = np.linspace(start_s, end_s, _CHECKS + 1)[1:]

        first = motion.constants(start_s, start.state_hill[0])
        kick = motion.phi_inverse(impulse_s)[:, :, 3:] * speed_mps
        units = np.repeat([radius_m, speed_mps], 3)
        arrival = np.hstack(motion.phi(end_s) @ kick) / units[:, None]
        shortfall = (goal.state_hill[0] - motion.coast(end_s, first)) / units
        response = np.einsum("kij,njl->kinl", motion.phi(check_s)[:, :3], kick) / radius_m
        response *= (check_s[:, None] > impulse_s)[:, None, :, None]
        response = response.reshape(_CHECKS, 3, -1)
        drift = motion.coast(check_s, first)[:, :3] / radius_m
        most = 2 * half_s * self._max_accel_mps2 / speed_mps

        dv = _solve(arrival, shortfall, most, np.zeros((0, 3 * _IMPULSES)), np.zeros(0))
        cost = np.inf
        for iteration in range(_ITERATIONS):
            position = drift + response @ dv
            clear = np.linalg.norm(position, axis=1).min() >= _AIM_MARGIN - 1e-6
            if clear and (iteration == 0 or np.abs(dv).sum() > 0.995 * cost):
                break
            cost, outward = np.abs(dv).sum() if clear else np.inf, unit(position)
            planes = np.einsum("ki,kin->kn", outward, response)
            dv = _solve(arrival, shortfall, most, planes, _AIM_MARGIN - np.sum(outward * drift, 1))

        dv = dv.reshape(-1, 3)
        used = np.abs(dv).max(axis=1) > 1e-7
        return burn_path(
            motion, clock, self._max_accel_mps2, start, impulse_s[used], dv[used] * speed_mps
        )


def _solve(
    arrival: np.ndarray, shortfall: np.ndarray, most: float, planes: np.ndarray, least: np.ndarray
) -> np.ndarray:
    """Minimise |dv|_1 with arrival dv = shortfall, |dv| <= most and, softly, planes dv >= least."""
    count, soft = arrival.shape[1], len(least)
    result = linprog(
        np.r_[np.ones(2 * count), np.full(soft, _INTRUSION_COST)],
        A_ub=np.c_[-planes, planes, -np.eye(soft)],
        b_ub=-least,
        A_eq=np.c_[arrival, -arrival, np.zeros((6, soft))],
        b_eq=shortfall,
        bounds=[(0, most)] * (2 * count) + [(0, None)] * soft,
    )
    if not result.success:
        raise SolveError("The thrusters are too weak to make the transfer in time.")
    return result.x[:count] - result.x[count : 2 * count]
