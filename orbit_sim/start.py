"""Where the chaser starts."""

import numpy as np

from gnc_core.chance import generator
from gnc_core.errors import InputError
from gnc_core.relative_motion import RelativeMotion
from gnc_core.settings import Settings, Vector3

_MAX_RANGE_KEEP_OUTS = 100


class StartSettings(Settings):
    """The chaser's first state. It starts at rest in attitude, looking at the target."""

    r_hill_m: Vector3 | None = None
    """Position. Default: on a passive orbit, drawn from the seed, that circles the along-track
    axis outside the keep-out sphere, so that no drift along that axis can bring it in."""
    v_hill_mps: Vector3 | None = None
    """Velocity. Default: that of the drawn orbit, or of a closed orbit through `r_hill_m`."""

    def resolved(self, seed: int, motion: RelativeMotion, keep_out_m: float) -> "StartSettings":
        """Return these settings with the defaults filled in, or refuse them as unsafe."""
        if self.r_hill_m is None:
            if self.v_hill_mps is not None:
                raise InputError("'start.v_hill_mps' needs 'start.r_hill_m' beside it.")
            state = _draw_orbit(generator(seed, "start"), motion, keep_out_m).tolist()
            return self.with_defaults(r_hill_m=tuple(state[:3]), v_hill_mps=tuple(state[3:]))
        range_m = float(np.linalg.norm(self.r_hill_m))
        if not 1.05 * keep_out_m <= range_m <= _MAX_RANGE_KEEP_OUTS * keep_out_m:
            raise InputError(
                f"'start.r_hill_m' is {range_m:.4g} m from the target's centre, and the keep-out "
                f"sphere's radius is {keep_out_m:.4g} m. Start from {1.05 * keep_out_m:.4g} to "
                f"{_MAX_RANGE_KEEP_OUTS * keep_out_m:.4g} m away."
            )
        n, (x_m, y_m, _) = motion.mean_motion_radps, self.r_hill_m
        return self.with_defaults(v_hill_mps=(n * y_m / 2, -2 * n * x_m, 0.0))


def _draw_orbit(rng: np.random.Generator, motion: RelativeMotion, keep_out_m: float) -> np.ndarray:
    a, b, alpha = rng.uniform(1, 1.1), rng.uniform(1, 1.3), rng.uniform(0, 2 * np.pi)
    shape = [a, alpha, b, alpha + rng.choice([-1, 1]) * np.pi / 2]
    constants = motion.closed_orbits(0.0, np.array([shape]))[0]
    states = motion.coast(np.linspace(0, motion.period_s, 181), constants)
    return states[0] * 1.25 * keep_out_m / np.hypot(states[:, 0], states[:, 2]).min()
