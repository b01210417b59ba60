"""The trajectory planner component: turns goals and shots into references, and sets the step."""

import numpy as np

from gnc_core.chaser import ChaserSettings
from gnc_core.clock import Clock
from gnc_core.errors import SolveError
from gnc_core.messages import STAYING, Decision, Path, Plan, Shot, Slew, State
from gnc_core.orbits.ephemeris import Ephemeris
from gnc_core.orbits.relative_motion import RelativeMotion
from gnc_core.rotations import multiply
from gnc_planning.safety.departure import Departure
from gnc_planning.safety.fuel import FuelGauge
from gnc_planning.safety.monitor import Monitor
from gnc_planning.safety.settings import last_checked_s
from gnc_planning.slew import SlewLimits, SlewPlanner
from gnc_planning.transfer import TransferPlanner

_SETTLE_STEPS = 12
"""Short steps after a burn that makes torque, for the attitude to recover in."""


class TrajectoryPlanner:
    """A request that cannot be solved, or that the monitor objects to, changes nothing.

    When the inspection ends, whatever its planner, this flies the chaser clear.
    """

    def __init__(
        self,
        chaser: ChaserSettings,
        ephemeris: Ephemeris,
        motion: RelativeMotion,
        clock: Clock,
        monitor: Monitor,
    ) -> None:
        self._ephemeris, self._motion, self._clock = ephemeris, motion, clock
        self._monitor, self._fuel = monitor, FuelGauge(monitor.safety, motion)
        self._transfers = TransferPlanner(motion, clock, chaser.burn_accel_mps2)
        self._departure = Departure(motion, clock, monitor, self._fuel, chaser.burn_accel_mps2)
        self._slews = SlewPlanner(SlewLimits.of(chaser, clock))
        self._last_checked_s = last_checked_s(ephemeris)
        self._plan: Plan | None = None
        self._goal_stamp_s = self._shot_stamp_s = self._shot_s = -np.inf
        self._capture = False
        self._busy_s = 0.0
        self._settle_s = _SETTLE_STEPS * clock.step_s * (chaser.thrust_error_deg > 0)

    def step(self, state: State, decision: Decision, now_s: float = 0.0) -> Plan:
        """Return the references in force, and the time of the next step.

        On a wall clock the step may be late, and now_s is then the present. Nothing new starts
        before it, and the steps up to it are skipped, but for one that takes a frame.
        """
        now_s = max(state.t_s, now_s)
        t_s, goal, shot, note = state.t_s, decision.goal, decision.shot, decision.note
        path, slew = (self._plan.path, self._plan.slew) if self._plan else self._hold(state)
        ending, wake_s = "", decision.wake_s
        if shot is None or decision.drift:
            slew = self._cancel_shot(t_s, slew)
        if decision.drift:
            self._fuel.fly(path, t_s)
            path = Path.coasting(t_s, t_s, state.state_hill)
        elif decision.ending:
            path, wake_s, remark = self._departure.step(state, path, now_s)
            ending, note = decision.ending if wake_s <= t_s else "", f"{note} {remark}".strip()
        else:
            try:
                if goal is not None and goal.stamp_s > self._goal_stamp_s:
                    self._goal_stamp_s = goal.stamp_s
                    path = self._join(state, now_s, path, goal)
                if shot is not None and shot.stamp_s > self._shot_stamp_s:
                    self._shot_stamp_s = shot.stamp_s
                    slew = self._turn(now_s, slew, shot)
            except SolveError as error:
                note = f"{note} {STAYING} {error}".lstrip()
        next_s = self._next_s(now_s, path, slew, wake_s)
        if t_s < self._shot_s <= now_s:
            next_s = self._shot_s
        capture = self._capture and next_s == self._shot_s
        self._plan = Plan(t_s, path, slew, next_s, capture, ending, note, decision.drift)
        return self._plan

    def _cancel_shot(self, t_s: float, slew: Slew) -> Slew:
        """Take no frame. A slew that has begun goes on to rest, and one that has not is dropped."""
        self._capture = False
        if slew.t_s[0] <= t_s:
            return slew
        self._shot_s = -np.inf
        return _at_rest(t_s, slew.q_eci_chaser_xyzw[0])

    def _hold(self, state: State) -> tuple[Path, Slew]:
        t_s = state.t_s
        q_eci_chaser = multiply(self._ephemeris.q_eci_hill(t_s), state.q_hill_chaser_xyzw)
        return Path.coasting(t_s, t_s, state.state_hill), _at_rest(t_s, q_eci_chaser)

    def _join(self, state: State, now_s: float, path: Path, goal: Path) -> Path:
        """Return the goal, with a transfer to it if it starts later than now."""
        monitor, t_s = self._monitor, self._clock.ceil(now_s + self._clock.reaction_s)
        state_hill = self._motion.along(path, np.array([t_s]))[0]
        self._fuel.fly(path, t_s)
        safety = monitor.safety.widened(state)
        if goal.t_s[0] > t_s:
            start = Path.coasting(goal.stamp_s, t_s, state_hill)
            goal = self._transfers.plan(start, goal, safety.clear_m(monitor.keep_out_m))
        # A coast that is not passively safe must at least be safe for an orbit.
        coast_s = 0.0 if safety.passively_safe else self._motion.period_s
        end_s = max(goal.t_s[-1] + coast_s, t_s + self._motion.period_s)
        objection = monitor.objection(goal, t_s, min(end_s, self._last_checked_s), safety)
        if not objection and monitor.gap(monitor.states(goal, np.array([t_s]))[0], state_hill) > 1:
            objection = "it does not start where the chaser is"
        if self._fuel.empty_s(goal) < goal.t_s[-1]:
            objection = "it is over the delta-v budget"
        if objection:
            raise SolveError(f"A path was rejected: {objection}.")
        return goal

    def _turn(self, t_s: float, slew: Slew, shot: Shot) -> Slew:
        if t_s < slew.t_s[-1]:
            raise SolveError("The last slew has not ended.")
        slew = self._slews.plan(t_s, slew.q_eci_chaser_xyzw[-1], shot)
        if objection := self._monitor.slew_objection(slew):
            raise SolveError(f"A slew was rejected: {objection}.")
        self._shot_s, self._capture = shot.t_s, shot.capture
        return slew

    def _next_s(self, t_s: float, path: Path, slew: Slew, wake_s: float) -> float:
        """Take one control step while busy. While idle, triple the step up to the next event."""
        clock, knot = self._clock, path.t_s.searchsorted(t_s, "right")
        soonest_s = clock.nearest(t_s + clock.step_s)
        if path.accel_at(t_s).any():
            self._busy_s = soonest_s + self._settle_s
        elif slew.t_s[0] <= t_s < self._shot_s:
            self._busy_s = max(self._busy_s, soonest_s)
        if t_s < self._busy_s or wake_s <= soonest_s:
            return soonest_s
        next_s = min(t_s + min(clock.idle_step_s, 2 * (t_s - self._busy_s)), wake_s)
        for event_s in (slew.t_s[0], *path.t_s[knot : knot + 1]):
            if event_s > t_s:
                next_s = min(next_s, float(event_s))
        return max(soonest_s, clock.nearest(next_s))


def _at_rest(t_s: float, q_eci_chaser: np.ndarray) -> Slew:
    return Slew(t_s, np.array([t_s]), q_eci_chaser[None], np.zeros((1, 3)))
