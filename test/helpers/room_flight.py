"""A mission on the emulated table in simulated time, with the nodes' rules for who waits."""

from dataclasses import replace

import numpy as np

from gnc_core.messages import Frame
from sunward.mission.file import load_mission
from sunward.mission.resolve import resolve
from sunward.ros.testbed import make_bridge, make_table
from sunward.sides.together import Sides
from testbed_bridge.bridge import Phase

TICK_S = 0.02


def assemble(**overrides):
    quick = {"camera.enabled": False, "pois.count": 40, "testbed.emulation.pose_rate_hz": 50}
    named = {key.replace("__", "."): value for key, value in overrides.items()}
    return Sides(resolve(load_mission("atmos", quick | named)))


class RoomFlight:
    """The attributes `sees`, `controls` and `planning_s` are for a test to break things with."""

    def __init__(self, sides):
        self.sides, self.bridge = sides, make_bridge(sides.world)
        self.table = make_table(sides.world, self.bridge)
        self.discrete, self._trajectory = (
            sides.flight.discrete_planner(),
            sides.flight.trajectory_planner(),
        )
        self._controllers = {
            "thrust": sides.flight.thrust_controller(),
            "attitude": sides.flight.attitude_controller(),
        }
        self._inspector = sides.flight.inspector()
        self.sees, self.controls, self.planning_s = True, set(self._controllers), 0.05
        self.now_s = self.clock_error_s = 0.0
        self.plan, self.plans, self.sent, self.bodies, self.misses_m = None, [], [], [], []
        self._states, self._decision, self._decided_s = {}, None, 0.0
        self._newest = self.bridge.first().state
        self._states[0.0] = self._newest

    def until(self, condition, most_s=400):
        end_s = self.now_s + most_s
        while not condition():
            assert self.now_s < end_s, (self.bridge.phase, self.bridge.fault)
            self._tick()
        return self

    def wait(self, span_s):
        end_s = self.now_s + span_s
        return self.until(lambda: self.now_s >= end_s)

    def fly(self, span_s=0.0):
        self.until(lambda: not self.bridge.enable(self.now_s), 5)
        return self.until(lambda: self.bridge.phase is Phase.FLYING, 30).wait(span_s)

    def finish(self):
        return self.until(lambda: self.bridge.phase is Phase.STOPPED)

    def _tick(self):
        self.now_s += TICK_S
        bridge, now_s = self.bridge, self.now_s + self.clock_error_s
        for t_s, r_m, q in self.table.advance(self.now_s + 1e-9):
            if self.sees:
                bridge.tracker.measure(now_s, 1.7e9 + t_s, r_m, q)
        truths, actuation = bridge.update(now_s)
        if actuation:
            self.sent.append((self.now_s, actuation))
            self.table.command(actuation.duty if actuation.duty.size else actuation.wrench)
            self.bodies.append(self.table.body)
            if bridge.phase is Phase.FLYING:
                self._note_miss(bridge.mission_s(now_s))
        for truth in truths:
            self._states[truth.state.t_s] = self._newest = truth.state
            self._control(now_s, truth.state)
        self._plan(now_s)

    def _note_miss(self, t_s):
        testbed = self.sides.mission.testbed
        r_hill_m = self.sides.flight.monitor.states(self.plan.path, np.array([t_s]))[0, :3]
        r_room_m = testbed.R_room_hill @ r_hill_m / testbed.length_scale + testbed.mock_up_m
        self.misses_m.append(np.linalg.norm(self.table.body.r_m - r_room_m))

    def _control(self, now_s, state):
        plan = replace(self.plan, t_s=state.t_s, next_s=state.t_s + self.sides.world.clock.step_s)
        for name in sorted(self.controls):
            self.bridge.command(now_s, name, state.t_s, self._controllers[name].step(state, plan))

    def _plan(self, now_s):
        last = self.plan
        if (state := self._states.get(last.next_s if last else 0.0)) is None:
            return
        if self._decision is None:
            frame = Frame(state.t_s, np.zeros((0, 0, 3), np.uint8))
            seen = self._inspector.step(state, frame) if last and last.capture else None
            self._decision = self.discrete.step(state, frame, seen, last, self._newest.t_s)
            self._decided_s = self.now_s
        if self.now_s >= self._decided_s + self.planning_s:
            self.plan = self._trajectory.step(state, self._decision, self._newest.t_s)
            self.plans.append(self.plan)
            self._decision = None
            self.bridge.plan(now_s, self.plan.next_s, self.plan.ending)
            if not last:
                self._control(now_s, state)
