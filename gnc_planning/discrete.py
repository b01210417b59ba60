"""The discrete planner component: keeps the inspection state, and asks for goals and shots."""

from dataclasses import replace

import numpy as np

from gnc_core.messages import Decision, Observations, Path, Plan, Shot, State
from gnc_planning.aiming import Aimer
from gnc_planning.context import Planner, PlanningContext
from gnc_planning.progress import Progress
from gnc_planning.transfer import KEEP_OUT_MARGIN, closest_approach_m


class DiscretePlanner:
    """Runs a planner at the low rate and the aimer at the mid rate. All planners stop alike."""

    def __init__(self, context: PlanningContext, planner: Planner) -> None:
        self._context, self._planner = context, planner
        self._aimer = Aimer(context)
        self.progress = Progress(context)
        self._end_s = context.clock.floor(context.ephemeris.duration_s)
        self._goal: Path | None = None
        self._fallbacks: list[Path] = []
        self._goal_pending = False
        self._shot: Shot | None = None
        self._route_s = self._wake_s = self._camera_ready_s = 0.0

    def step(self, state: State, observations: Observations | None, plan: Plan | None) -> Decision:
        """Return the decision, given the answer to any frame just taken and the last plan."""
        t_s = state.t_s
        if observations is not None:
            self.progress.update(state, observations)
        ending = "" if plan is None or t_s < self._wake_s else self._decide(t_s, plan)
        if t_s >= self._end_s:
            ending = ending or "out_of_time"
        return Decision(t_s, self._goal, self._shot, min(self._wake_s, self._end_s), ending)

    def _decide(self, t_s: float, plan: Plan) -> str:
        """Make at most one request. Returns why the mission ends, if it does."""
        context, shot = self._context, self._shot
        if shot is not None:
            if plan.t_s < shot.stamp_s:
                return ""
            if plan.slew.stamp_s == shot.stamp_s and t_s < shot.t_s:
                self._wake_s = shot.t_s
                return ""
            self._shot, self._camera_ready_s = None, shot.t_s + self._aimer.pace_s

        if self._goal_pending:
            assert self._goal is not None
            if plan.t_s < self._goal.stamp_s:
                return ""
            self._goal_pending = False
            if plan.path.stamp_s == self._goal.stamp_s:
                self._fallbacks = []
            elif not self._fallbacks and not self._safe(plan.path, t_s, self._route_s):
                return "no_safe_path"

        if not self._fallbacks and not self.progress.hopeful(t_s).size:
            coast = Path.coasting(t_s, t_s, context.motion.along(plan.path, np.array([t_s]))[0])
            if self._safe(coast, t_s, t_s + context.motion.period_s):
                return "nothing_to_gain" if self.progress.wanted.size else "all_inspected"
            if t_s < plan.path.t_s[-1]:  # Finish the transfer: it ends on a safe orbit.
                self._wake_s = float(plan.path.t_s[-1])
                return ""

        if t_s >= self._route_s:
            self._fallbacks, again_s = self._planner.route(t_s, plan.path, self.progress)
            self._route_s = context.clock.ceil(again_s)
            if not self._fallbacks and not self._safe(plan.path, t_s, self._route_s):
                return "no_safe_path"
        if self._fallbacks:
            self._goal, self._goal_pending = replace(self._fallbacks.pop(0), stamp_s=t_s), True
            return ""

        # A shot may end a little after the next routing is due, which then waits for it.
        window_s = (self._camera_ready_s, min(self._route_s + 2 * self._aimer.pace_s, self._end_s))
        self._shot = self._aimer.next_shot(
            t_s, window_s, plan.path, plan.slew.q_eci_chaser_xyzw[-1], self.progress
        )
        if self._shot is None:
            self._wake_s = self._route_s
        return ""

    def _safe(self, path: Path, start_s: float, end_s: float) -> bool:
        least_m = KEEP_OUT_MARGIN * self._context.scene.keep_out_radius_m
        return closest_approach_m(self._context.motion, path, start_s, end_s) >= least_m
