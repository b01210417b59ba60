"""The linear model of the chaser's motion that the planners and the thrust controller use."""

import numpy as np
from scipy.integrate import cumulative_trapezoid, solve_ivp

from gnc_core.messages import Path
from gnc_core.orbits import earth
from gnc_core.orbits.ephemeris import Ephemeris
from gnc_core.table import Table


class RelativeMotion:
    """Gravity linearised about the target's orbit: state(t) = Phi(t) c.

    A state is position then velocity in the Hill frame. The six constants c change only under
    thrust, by Phi^-1 (0, dv). About a circular two-body orbit Phi is the Clohessy-Wiltshire
    matrix, and about an elliptical one that of Tschauner and Hempel; integrating it numerically
    covers both, and J2.
    """

    def __init__(self, ephemeris: Ephemeris) -> None:
        self.period_s = ephemeris.period_s
        self.mean_motion_radps = ephemeris.mean_motion_radps
        t_s, step_s = ephemeris.t_s, ephemeris.step_s
        R_hill_eci = ephemeris.R_eci_hill(t_s).inv()
        to_hill = np.zeros((len(t_s), 6, 6))
        to_hill[:, :3, :3] = to_hill[:, 3:, 3:] = R_hill_eci.as_matrix()
        omega = ephemeris.omega_hill_radps.values
        to_hill[:, 3:, :3] = -np.cross(omega[:, :, None], to_hill[:, :3, :3], axis=1)
        phi = to_hill @ _inertial_transition(ephemeris) @ np.linalg.inv(to_hill[0])
        self.axes = np.array([1.0, 1.0, not ephemeris.environment.planar])
        """One for each Hill axis that the chaser can move along. The model ignores the others."""
        kept = np.outer(np.tile(self.axes, 2), np.tile(self.axes, 2))
        self.phi = Table(phi * kept, step_s)
        self.phi_inverse = Table(np.linalg.inv(phi) * kept, step_s)

        causes = (ephemeris.drag_eci_mps2, ephemeris.solar_eci_mps2)
        pushes_mps2 = np.stack([R_hill_eci.apply(cause.values) for cause in causes], axis=2)
        self.disturbance_hill_mps2 = Table(pushes_mps2.sum(axis=2), step_s)
        """Modelled drag and solar pressure, which the thrust controller cancels."""
        rates = self.phi_inverse.values[:, :, 3:] @ pushes_mps2
        self.drift = Table(cumulative_trapezoid(rates, t_s, axis=0, initial=0), step_s)
        """What drag and solar pressure, left alone, add to c since time zero; shape (6, 2)."""

    def constants(self, t_s: np.ndarray | float, state_hill: np.ndarray) -> np.ndarray:
        """Return the constants of the coast through each state."""
        return np.einsum("...ij,...j->...i", self.phi_inverse(t_s), state_hill)

    def coast(self, t_s: np.ndarray | float, constants: np.ndarray) -> np.ndarray:
        """Return the state at each time, for one set of constants or one set per time."""
        return np.einsum("...ij,...j->...i", self.phi(t_s), constants)

    def burn(self, start_s: np.ndarray, end_s: np.ndarray, accel_mps2: np.ndarray) -> np.ndarray:
        """Return what each steady acceleration adds to the constants, by Simpson's rule."""
        weights = self.phi_inverse(start_s) + self.phi_inverse(end_s)
        weights += 4 * self.phi_inverse((start_s + end_s) / 2)
        dv_mps = accel_mps2 * (end_s - start_s)[:, None]
        return np.einsum("kij,kj->ki", weights[:, :, 3:], dv_mps) / 6

    def along(self, path: Path, t_s: np.ndarray) -> np.ndarray:
        """Return the states on a path at the given times, shape (N, 6)."""
        knot = np.maximum(np.searchsorted(path.t_s, t_s, side="right") - 1, 0)
        constants = self.constants(path.t_s, path.state_hill)[knot]
        burning = np.flatnonzero(path.accel_hill_mps2[knot].any(axis=1))
        if burning.size:
            k = knot[burning]
            constants[burning] += self.burn(path.t_s[k], t_s[burning], path.accel_hill_mps2[k])
        return self.coast(t_s, constants)

    def closed_orbits(self, t_s: float, shapes: np.ndarray) -> np.ndarray:
        """Return the constants of passive relative orbits, one for each row of shapes.

        A row is (a, alpha, b, beta), in metres and radians. About a circular orbit

            x = a cos(n t + alpha)      y = -2 a sin(n t + alpha)      z = b cos(n t + beta)

        About any orbit, this is the coast nearest to that curve over the period from t_s, of
        those that end the period where they began along-track.
        """
        times_s = t_s + np.linspace(0, self.period_s, 25)
        a, alpha, b, beta = shapes.T[:, :, None]
        angle = self.mean_motion_radps * times_s
        curve_m = np.stack(
            [a * np.cos(angle + alpha), -2 * a * np.sin(angle + alpha), b * np.cos(angle + beta)], 2
        )
        scale = np.repeat([1, self.mean_motion_radps], 3)
        position = self.phi(times_s)[:, :3] * scale
        closed = np.linalg.svd((position[-1, 1] - position[0, 1])[None])[2][1:].T
        fit = np.linalg.pinv(position.reshape(-1, 6) @ closed)
        return curve_m.reshape(len(shapes), -1) @ fit.T @ closed.T * scale


def _inertial_transition(ephemeris: Ephemeris) -> np.ndarray:
    """Integrate dr'' = G dr along the target's orbit, G being the gradient of gravity."""
    n, probe_m = ephemeris.mean_motion_radps, 100.0
    probes_m = probe_m * np.r_[np.eye(3), -np.eye(3)]

    def rates(t_s: float, y: np.ndarray) -> np.ndarray:
        g = np.array(
            [earth.gravity_mps2(r, ephemeris.j2) for r in ephemeris.r_eci_m(t_s) + probes_m]
        )
        gradient = (g[:3] - g[3:]) / (2 * probe_m)
        return np.concatenate([n * y[18:], (gradient @ y[:18].reshape(3, 6)).ravel() / n])

    t_s = ephemeris.t_s
    scaled = solve_ivp(rates, (0, t_s[-1]), np.eye(6).ravel(), "DOP853", t_s, rtol=1e-9, atol=1e-10)
    scale = np.repeat([1, n], 3)
    return scaled.y.T.reshape(-1, 6, 6) * scale[:, None] / scale
