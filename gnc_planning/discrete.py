"""The discrete planner component: keeps the inspection state, and asks for goals and shots."""

from dataclasses import replace

import numpy as np

from gnc_core.errors import SolveError
from gnc_core.messages import Decision, Observations, Path, Plan, Shot, State
from gnc_planning.aiming import Aimer
from gnc_planning.confidence import distrust
from gnc_planning.context import Planner, PlanningContext
from gnc_planning.fuel import FuelGauge
from gnc_planning.monitor import Monitor
from gnc_planning.progress import Progress
from gnc_planning.safety import READY

_RETRY_ORBITS = 1 / 16
_FUEL_RESERVE_ORBITS = 1.25


class DiscretePlanner:
    """Runs a planner at the low rate and the aimer at the mid rate. All planners stop alike."""

    def __init__(self, context: PlanningContext, planner: Planner, monitor: Monitor) -> None:
        self._context, self._planner, self._monitor = context, planner, monitor
        self.progress = Progress(context)
        self._aimer = Aimer(context, planner, self.progress)
        self._fuel = FuelGauge(context.safety.delta_v_budget_mps, context.motion)
        self._end_s = context.clock.floor(context.ephemeris.duration_s)
        self._goal: Path | None = None
        self._fallbacks: list[Path] = []
        self._goal_pending = False
        self._shot: Shot | None = None
        self._route_s = self._wake_s = self._camera_ready_s = self._slew_from_s = 0.0
        self._empty_s, self._note = np.inf, ""
        self._doubt, self._drift_s = "", np.inf
        """What is wrong with the estimate, and since when the chaser has drifted for it."""

    def step(
        self, state: State, observations: Observations | None, plan: Plan | None, now_s: float = 0.0
    ) -> Decision:
        """Return the decision, given the answer to any frame just taken and the last plan.

        On a wall clock the step may be late, and now_s is then the present.
        """
        t_s, self._note, clock = state.t_s, "", self._context.clock
        self._slew_from_s = clock.ceil(max(t_s, now_s) + clock.reaction_s)
        if observations is not None:
            self.progress.update(state, observations)
        if state.covariance is not None and (held := self._hold_back(state, plan)):
            return held
        ending = "" if plan is None or t_s < self._wake_s else self._decide(state, plan)
        if t_s >= self._empty_s:
            ending = ending or "out_of_fuel"
        if t_s >= self._end_s:
            ending = ending or "out_of_time"
        wake_s = min(self._wake_s, self._end_s, self._empty_s)
        return Decision(t_s, self._goal, self._shot, wake_s, ending, self._note)

    def _hold_back(self, state: State, plan: Plan | None) -> Decision | None:
        """Return the decision while the estimate is not good enough to burn on."""
        t_s, path, monitor = state.t_s, plan.path if plan else None, self._monitor
        safety, period_s = self._context.safety, self._context.motion.period_s
        doubted = bool(self._doubt)
        self._doubt = distrust(state, path, safety, period_s, READY if doubted or not plan else 1)
        if not self._doubt:
            if doubted:
                self._note = "The estimate is good enough to burn on."
                self._drift_s, self._wake_s, self._route_s = np.inf, t_s, t_s
            return None
        self._fallbacks, self._goal_pending, note = [], False, ""
        if t_s < self._drift_s:
            coast = Path.coasting(t_s, t_s, state.state_hill)
            burning = path is not None and t_s < path.t_s[-1]
            if burning and monitor.objection(coast, t_s, t_s + monitor.lookout_s):
                note = "" if doubted else f"Finishing the burns to a safe coast, as {self._doubt}."
            else:
                self._drift_s, note = t_s, f"Drifting with no thrust, as {self._doubt}."
                if path:
                    self._fuel.fly(path, t_s)
        ending = ""
        if t_s >= min(self._drift_s + safety.max_drift_orbits * period_s, self._end_s):
            ending, note = "navigation_lost", f"Giving up, as {self._doubt}."
        return Decision(
            t_s, self._goal, self._shot, self._end_s, ending, note, t_s >= self._drift_s
        )

    def _decide(self, state: State, plan: Plan) -> str:
        """Make at most one request. Returns why the mission ends, if it does."""
        context, t_s, shot, path = self._context, state.t_s, self._shot, plan.path
        if shot is not None:
            if plan.t_s < shot.stamp_s:
                return ""
            if plan.slew.stamp_s == shot.stamp_s and t_s < shot.t_s:
                self._wake_s = shot.t_s
                return ""
            self._shot = None
            if shot.capture:
                self._camera_ready_s = shot.t_s + self._aimer.pace_s

        if self._goal_pending:
            assert self._goal is not None
            if plan.t_s < self._goal.stamp_s:
                return ""
            self._goal_pending = False
            if path.stamp_s == self._goal.stamp_s:
                self._fallbacks = []
            elif not self._fallbacks and self._monitor.objection(path, t_s, self._route_s):
                return "no_safe_path"

        self._fuel.fly(path, t_s)
        self._empty_s = context.clock.floor(min(self._fuel.empty_s(path), 2 * self._end_s + 1))
        if not self._fallbacks and not self.progress.hopeful(t_s).size:
            coast = Path.coasting(t_s, t_s, context.motion.along(path, np.array([t_s]))[0])
            if not self._monitor.objection(coast, t_s, t_s + self._monitor.lookout_s, state):
                return "nothing_to_gain" if self.progress.wanted.size else "all_inspected"
            if t_s < path.t_s[-1]:  # Finish the transfer: it ends on a safe orbit.
                self._wake_s = float(path.t_s[-1])
                return ""

        if t_s >= self._route_s:
            self.progress.safety = context.safety.widened(state)
            self._route(t_s, path)
            if not self._fallbacks and self._monitor.objection(path, t_s, self._route_s):
                return "no_safe_path"
        if self._fallbacks:
            self._goal, self._goal_pending = replace(self._fallbacks.pop(0), stamp_s=t_s), True
            return ""

        # A shot may end a little after the next routing is due, which then waits for it.
        window_s = (self._camera_ready_s, min(self._route_s + 2 * self._aimer.pace_s, self._end_s))
        q_eci_chaser = plan.slew.q_eci_chaser_xyzw[-1]
        shot = self._aimer.next_shot(self._slew_from_s, window_s, path, q_eci_chaser)
        self._shot = shot and replace(shot, stamp_s=t_s)
        if self._shot is None:
            self._wake_s = self._route_s
        return ""

    def _route(self, t_s: float, path: Path) -> None:
        period_s = self._context.motion.period_s
        fuel_mps = self._fuel.for_burns_mps(min(t_s + _FUEL_RESERVE_ORBITS * period_s, self._end_s))
        try:
            self._fallbacks, again_s = self._planner.route(t_s, path, self.progress, fuel_mps)
        except SolveError as error:
            self._fallbacks, again_s = [], t_s + _RETRY_ORBITS * period_s
            self._note = f"Staying on the last checked path. {error}"
        self._route_s = self._context.clock.ceil(again_s)
