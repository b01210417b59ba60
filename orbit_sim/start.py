"""Where the chaser starts."""

import numpy as np

from gnc_core.chance import generator
from gnc_core.errors import InputError
from gnc_core.orbits.relative_motion import RelativeMotion
from gnc_core.rotations import shortest_arc, unit
from gnc_core.settings import Settings, Vector3
from gnc_planning.safety.monitor import Monitor

_MAX_RANGE_BERTHS = 100


class StartSettings(Settings):
    """The chaser's first state. It starts at rest in attitude, looking at the target."""

    r_hill_m: Vector3 | None = None
    """Position. Default: on a passively safe orbit, drawn from the seed, that circles the
    along-track axis."""
    v_hill_mps: Vector3 | None = None
    """Velocity. Default: that of the drawn orbit, or of a closed orbit through `r_hill_m`."""

    @property
    def state_hill(self) -> np.ndarray:
        """Position then velocity of resolved settings, shape (6,)."""
        return np.array([self.r_hill_m, self.v_hill_mps], float).ravel()

    def resolved(
        self, seed: int, motion: RelativeMotion, monitor: Monitor, adrift_orbits: float
    ) -> "StartSettings":
        """Return these settings with the defaults filled in, for a chaser that first drifts."""
        if self.r_hill_m is None:
            if self.v_hill_mps is not None:
                raise InputError("'start.v_hill_mps' needs 'start.r_hill_m' beside it.")
            state = _draw_orbit(generator(seed, "start"), motion, monitor, adrift_orbits).tolist()
            return self.with_defaults(r_hill_m=tuple(state[:3]), v_hill_mps=tuple(state[3:]))
        range_m, keep_out_m = float(np.linalg.norm(self.r_hill_m)), monitor.keep_out_m
        most_m = _MAX_RANGE_BERTHS * max(keep_out_m, monitor.safety.berth_m or 0)
        if not 1.05 * keep_out_m <= range_m <= most_m:
            raise InputError(
                f"'start.r_hill_m' is {range_m:.4g} m from the target's centre, and the keep-out "
                f"sphere's radius is {keep_out_m:.4g} m. Start from {1.05 * keep_out_m:.4g} to "
                f"{most_m:.4g} m away."
            )
        n, (x_m, y_m, _) = motion.mean_motion_radps, self.r_hill_m
        return self.with_defaults(v_hill_mps=(n * y_m / 2, -2 * n * x_m, 0.0))


def start_attitude(
    r_hill_m: np.ndarray,
    boresight_chaser: np.ndarray,
    sun_hill: np.ndarray,
    sun_exclusion_deg: float,
) -> np.ndarray:
    """Return q_hill_chaser that looks at the target, or as near to it as the Sun allows."""
    look, least_rad = -unit(r_hill_m), np.radians(sun_exclusion_deg + 5)
    if look @ sun_hill > np.cos(least_rad):
        away = unit(look - (look @ sun_hill) * sun_hill + 1e-9 * np.roll(sun_hill, 1))
        look = np.cos(least_rad) * sun_hill + np.sin(least_rad) * away
    return shortest_arc(boresight_chaser, look)


def _draw_orbit(
    rng: np.random.Generator, motion: RelativeMotion, monitor: Monitor, adrift_orbits: float
) -> np.ndarray:
    """Draw orbits, each wider than the last, until the monitor passes one for a whole period."""
    safety, t_s = monitor.safety, np.linspace(0, motion.period_s, 91)
    assert safety.berth_m
    for clearance in 1.25 * 1.02 ** np.arange(200):
        a, b, alpha = rng.uniform(1, 1.1), rng.uniform(1, 1.3), rng.uniform(0, 2 * np.pi)
        shape = [a, alpha, b, alpha + rng.choice([-1, 1]) * np.pi / 2]
        states = motion.coast(t_s, motion.closed_orbits(0.0, np.array([shape]))[0])
        states *= clearance * safety.berth_m / np.hypot(states[:, 0], states[:, 2]).min()
        errors = safety.errors(0 * t_s)
        margins_m = (
            monitor.passive_margin_m(t_s, states, errors),
            monitor.passive_margin_m(t_s[:1], states[:1], errors[:1], 1 + adrift_orbits),
        )
        if min(margins_m) > 0.06 * safety.berth_m:
            return states[0]
    raise InputError(
        "No first orbit is passively safe. Lower 'environment.drag_m2pkg' or the errors in "
        "'safety', or give 'start.r_hill_m'."
    )
