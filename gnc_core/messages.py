"""What components tell each other. Each field is exactly what its ROS message carries.

Times are seconds since the mission's epoch, in whole nanoseconds (see `Clock`). A message with a
`stamp_s` stays in force until one with a later stamp replaces it.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from gnc_core.rotations import rotate
from gnc_core.survey import Survey


@dataclass(frozen=True, eq=False)
class State:
    """The chaser and the target at one time. The target is at the origin of the Hill frame."""

    t_s: float
    r_hill_m: np.ndarray
    q_hill_chaser_xyzw: np.ndarray
    v_chaser_mps: np.ndarray
    """Velocity relative to the Hill frame, in the chaser's axes, as Odometry has it."""
    omega_chaser_radps: np.ndarray
    """Inertial body rate, as a gyro reads it."""
    q_hill_target_xyzw: np.ndarray
    omega_target_radps: np.ndarray
    covariance: np.ndarray | None = None
    """Of a filter's estimate, shape (4, 6, 6): the chaser's pose and twist, then the target's.
    As in Odometry, poses are in Hill axes and twists in the body's."""
    fix_s: float | None = None
    """When the last fix that the filter accepted was made."""

    @property
    def state_hill(self) -> np.ndarray:
        """Position then velocity in Hill axes, shape (6,)."""
        return np.concatenate([self.r_hill_m, rotate(self.q_hill_chaser_xyzw, self.v_chaser_mps)])


@dataclass(frozen=True, eq=False)
class Fix:
    """The target's pose as measured from the chaser."""

    t_s: float
    r_target_chaser_m: np.ndarray
    q_chaser_target_xyzw: np.ndarray
    covariance: np.ndarray
    """Of position and rotation in the chaser's axes, shape (6, 6)."""


@dataclass(frozen=True, eq=False)
class Readings:
    """What the navigation sensors deliver at one step."""

    t_s: float
    q_gyro_xyzw: np.ndarray
    """The attitude that the gyro has integrated since the start, errors included."""
    omega_radps: np.ndarray
    q_eci_chaser_xyzw: np.ndarray | None
    """From the star tracker."""
    fix: Fix | None
    """Made at this step or an earlier one."""


@dataclass(frozen=True, eq=False)
class Frame:
    """One exposure."""

    t_s: float
    image: np.ndarray
    """uint8 sRGB of shape (H, W, 3); of shape (0, 0, 3) when the camera is not enabled."""


@dataclass(frozen=True, eq=False)
class Observations:
    """The answer to one frame: POIs, each with the probability nu that the frame inspects it."""

    t_s: float
    poi_id: np.ndarray
    nu: np.ndarray
    admitted: np.ndarray
    """Which of them the frame did inspect. No message carries it: `chance.observed` draws it."""
    findings: np.ndarray | None = None
    """One of `gnc_core.findings.FINDING` for each POI, if the frame was searched for damage."""
    survey: Survey | None = None
    """What that search changed of the surface map."""


@dataclass(frozen=True, eq=False)
class Path:
    """A trajectory in the Hill frame. From each knot the acceleration holds until the next."""

    stamp_s: float
    t_s: np.ndarray
    state_hill: np.ndarray
    """Shape (K, 6)."""
    accel_hill_mps2: np.ndarray
    """Shape (K, 3). The last row is zero: a path ends in a coast."""

    @classmethod
    def coasting(cls, stamp_s: float, t_s: float, state_hill: np.ndarray) -> "Path":
        """Return the coast through one state."""
        return cls(stamp_s, np.array([t_s]), state_hill[None], np.zeros((1, 3)))

    def accel_at(self, t_s: float) -> np.ndarray:
        """Return the acceleration that holds from t_s, in Hill axes."""
        return self.accel_hill_mps2[int(self.t_s.searchsorted(t_s, "right")) - 1]

    def burned_mps(self, start_s: np.ndarray | float, end_s: np.ndarray | float) -> Any:
        """Return the length of the burns between two times."""
        legs_mps = np.linalg.norm(self.accel_hill_mps2[:-1], axis=1) * np.diff(self.t_s)
        total_mps = np.r_[0, np.cumsum(legs_mps)]
        return np.interp(end_s, self.t_s, total_mps) - np.interp(start_s, self.t_s, total_mps)


@dataclass(frozen=True, eq=False)
class Shot:
    """A request to be at rest in an attitude at t_s, and as a rule to take a frame then."""

    stamp_s: float
    t_s: float
    q_eci_chaser_xyzw: np.ndarray
    capture: bool = True


@dataclass(frozen=True, eq=False)
class Slew:
    """An attitude reference with a knot at each control step; at rest before and after."""

    stamp_s: float
    t_s: np.ndarray
    q_eci_chaser_xyzw: np.ndarray
    """Shape (K, 4)."""
    omega_chaser_radps: np.ndarray
    """Shape (K, 3)."""


@dataclass(frozen=True, eq=False)
class Decision:
    """What the discrete planner wants, at one step."""

    t_s: float
    goal: Path | None
    """The path to be on from its first knot. The trajectory planner adds the transfer to it."""
    shot: Shot | None
    """It is cancelled if a decision lacks it before its time."""
    wake_s: float
    """The planner has nothing to add before this time, unless a frame comes."""
    ending: str = ""
    """Why the inspection is over, and the chaser should leave; empty until then. See `ENDINGS`."""
    note: str = ""
    """Something that went wrong at this step and what was done about it, for the run's record."""
    drift: bool = False
    """The estimate is not to be trusted: drop the path and the shot, and make no thrust."""


ENDINGS = {
    "all_inspected": "every POI is inspected",
    "all_checked": "what can still be checked in the time that is left is not worth a frame",
    "nothing_to_gain": "no POI that is left can be inspected in the time that is left",
    "out_of_time": "the time is up",
    "out_of_fuel": "the delta-v budget is spent",
    "camera_black": "the camera gives black frames of sunlit POIs",
    "no_safe_path": "no path was found that keeps the safety constraints",
    "navigation_lost": "the estimate was not good enough to fly on",
}
FAILURES = "camera_black", "no_safe_path", "navigation_lost"
"""The endings that fail a run."""
STAYING = "Staying on the last checked path."
"""In the note of a step at which a plan was rejected or not found, before the reason."""


@dataclass(frozen=True, eq=False)
class Plan:
    """What the controllers follow, at one step.

    A goal or shot that was accepted gives its stamp to the path or slew; a refused one does not.
    """

    t_s: float
    path: Path
    slew: Slew
    next_s: float
    """The time of the next step. Commands hold until then."""
    capture: bool
    """Whether the camera takes a frame at next_s."""
    ending: str = ""
    """That of the decision, at the mission's last step: once the chaser has parked or left."""
    note: str = ""
    drift: bool = False
    """Make no thrust. The path is then the coast through the estimate."""


@dataclass(frozen=True, eq=False)
class Truth:
    """What the simulator gives at one step."""

    state: State
    force_chaser_n: np.ndarray
    """What the thrusters really gave during the step that has just ended."""
    torque_chaser_nm: np.ndarray
    """What the wheels really gave, on average, during that step."""
    frame: Frame | None
    readings: Readings | None = None
    """Only if the mission navigates by filter."""
    dump_chaser_nm: np.ndarray | None = None
    """The thruster couple that unloaded the wheels. Only if the thrusters can load them."""


@dataclass(frozen=True, eq=False)
class Step:
    """All that was said at one time."""

    truth: Truth
    estimate: State
    observations: Observations | None
    decision: Decision
    plan: Plan
    force_command_n: np.ndarray
    torque_command_nm: np.ndarray
    dump_command_nm: np.ndarray | None = None
    """The part of that torque that was asked of the thrusters, if they can load the wheels."""
