"""The discrete planner component: keeps the inspection state, and asks for goals and shots."""

from dataclasses import replace

import numpy as np

from gnc_core.errors import SolveError
from gnc_core.messages import STAYING, Decision, Frame, Observations, Path, Plan, Shot, State
from gnc_planning.goals import PoiGoals
from gnc_planning.safety.camera_watch import CameraWatch
from gnc_planning.safety.confidence import Confidence, Trust
from gnc_planning.safety.fuel import FuelGauge
from gnc_planning.safety.monitor import Monitor

_RETRY_ORBITS = 1 / 16
_FUEL_RESERVE_ORBITS = 1.25


class DiscretePlanner:
    """Runs a planner at the low rate and the aimer at the mid rate. All planners stop alike.

    It makes one request at a time: each of a routing's goals until one is accepted, and then shots
    until the next routing. It makes none while `Confidence` doubts the estimate.
    """

    def __init__(self, goals: PoiGoals, monitor: Monitor, watch: CameraWatch) -> None:
        context = self._context = goals.context
        self.goals, self._monitor, self._watch = goals, monitor, watch
        self._fuel = FuelGauge(context.safety, context.motion)
        self._end_s = context.clock.floor(context.ephemeris.duration_s)
        self._confidence = Confidence(monitor, context.motion.period_s, self._end_s)
        self._request: Path | Shot | None = None
        self._untried: list[Path] = []
        """The goals to ask for if the present one is refused."""
        self._route_s = self._wake_s = self._camera_ready_s = 0.0
        self._empty_s, self._ending = np.inf, ""

    def step(
        self,
        state: State,
        frame: Frame | None,
        observations: Observations | None,
        plan: Plan | None,
        now_s: float = 0.0,
    ) -> Decision:
        """Return the decision, given any frame just taken with its answer, and the last plan.

        On a wall clock the step may be late, and now_s is then the present.
        """
        t_s, confidence = state.t_s, self._confidence
        if self._ending:
            return Decision(t_s, None, None, t_s, self._ending)
        if frame is not None and observations is not None:
            self._watch.see(frame.image, self.goals.see(state, observations))
        note = confidence.step(state, plan.path if plan else None)
        if confidence.trust is not Trust.GOOD:
            if plan:
                self._fuel.fly(plan.path, t_s)
            self._request, self._untried, self._wake_s, self._route_s = None, [], t_s, t_s
        elif plan and t_s >= self._wake_s and not self._watch.failed:
            note = f"{note} {self._decide(state, plan, max(t_s, now_s))}".strip()
        endings = {
            "navigation_lost": confidence.trust is Trust.LOST,
            "camera_black": self._watch.failed,
            "out_of_fuel": t_s >= self._empty_s,
            "out_of_time": t_s >= self._end_s,
        }
        self._ending = self._ending or next((name for name, due in endings.items() if due), "")
        request = None if self._ending else self._request
        wake_s = self._wake_s if confidence.trust is Trust.GOOD else np.inf
        return Decision(
            t_s,
            request if isinstance(request, Path) else None,
            request if isinstance(request, Shot) else None,
            min(wake_s, self._end_s, self._empty_s),
            self._ending,
            note,
            confidence.trust is Trust.DRIFTING and not self._ending,
        )

    def _decide(self, state: State, plan: Plan, now_s: float) -> str:
        """Make at most one request, or end the inspection. Return a note if a solve failed."""
        context, t_s, path, note = self._context, state.t_s, plan.path, ""
        if not self._settled(t_s, plan) or self._ending:
            return note
        self._fuel.fly(path, t_s)
        self._empty_s = context.clock.floor(min(self._fuel.empty_s(path), 2 * self._end_s + 1))
        if t_s >= self._route_s:
            self.goals.renew(t_s)
        if not self._untried and (ending := self.goals.ending(t_s)):
            self._ending = ending
            return note
        if t_s >= self._route_s:
            note = self._route(state, path)
        if self._untried:
            self._request = replace(self._untried.pop(0), stamp_s=t_s)
        elif not self._ending:
            self._aim(t_s, plan, now_s)
        return note

    def _settled(self, t_s: float, plan: Plan) -> bool:
        """Return whether the last request has been refused or carried out, and the slew is over."""
        request = self._request
        if request is not None and plan.t_s < request.stamp_s:
            return False
        if isinstance(request, Shot):
            if plan.slew.stamp_s == request.stamp_s and t_s < request.t_s:
                self._wake_s = request.t_s
                return False
            if request.capture:
                self._camera_ready_s = request.t_s + self.goals.aimer.pace_s
        elif request is not None and plan.path.stamp_s == request.stamp_s:
            self._untried = []
        elif request is not None and not self._untried:
            self._check_staying(t_s, plan.path)
        self._request = None
        self._wake_s = max(t_s, float(plan.slew.t_s[-1]))  # A cancelled shot leaves its slew.
        return self._wake_s == t_s

    def _route(self, state: State, path: Path) -> str:
        context, t_s, note = self._context, state.t_s, ""
        period_s = context.motion.period_s
        planner, progress = self.goals.planner, self.goals.progress
        progress.safety = context.safety.widened(state)
        fuel_mps = self._fuel.for_burns_mps(min(t_s + _FUEL_RESERVE_ORBITS * period_s, self._end_s))
        try:
            self._untried, again_s = planner.route(t_s, path, progress, fuel_mps)
        except SolveError as error:
            again_s = t_s + _RETRY_ORBITS * period_s
            note = f"{STAYING} {error}"
        self._route_s = context.clock.ceil(again_s)
        if not self._untried:
            self._check_staying(t_s, path)
        return note

    def _check_staying(self, t_s: float, path: Path) -> None:
        """With no goal left, end unless the path is safe until the next routing, and to leave."""
        context = self._context
        until_s = min(self._route_s, self._end_s) + context.last_checked_s - self._end_s
        if self._monitor.objection(path, t_s, until_s):
            self._ending = "no_safe_path"

    def _aim(self, t_s: float, plan: Plan, now_s: float) -> None:
        clock = self._context.clock
        # A shot may end a little after the next routing is due, which then waits for it.
        window_s = (
            self._camera_ready_s,
            min(self._route_s + 2 * self.goals.aimer.pace_s, self._end_s),
        )
        from_s, q_eci_chaser = clock.ceil(now_s + clock.reaction_s), plan.slew.q_eci_chaser_xyzw[-1]
        if shot := self.goals.aimer.next_shot(from_s, window_s, plan.path, q_eci_chaser):
            self._request = replace(shot, stamp_s=t_s)
        else:
            self._wake_s = self._route_s
