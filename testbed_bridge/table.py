"""An emulated air-bearing table: a puck with on-off valves, under motion capture."""

from collections import deque
from dataclasses import replace

import numpy as np

from gnc_core.chance import generator
from gnc_core.rotations import from_rotvec, multiply
from testbed_bridge.body import Body
from testbed_bridge.settings import TestbedSettings

_GRAVITY_MPS2 = 9.81
_MISPLACED_M, _MISPLACED_RAD = 0.04, 0.2
_COMMAND_LIFE_S = 1.0

Pose = tuple[float, np.ndarray, np.ndarray]
"""A time of measurement, a position and a quaternion."""


class Table:
    """The puck is put down near the start, and floats from the first command that is not zero.

    Each valve opens at the start of a period, for the duty cycle then in force. A flyer with no
    valves is given its wrench smoothly. A command lapses after a second.
    """

    def __init__(self, testbed: TestbedSettings, start: Body, period_s: float, seed: int) -> None:
        self._testbed, self._emulation = testbed, testbed.emulation
        self._rng = rng = generator(seed, "table")
        self.t_s, self._steps, self._dt_s = 0.0, 0, 1 / self._emulation.pose_rate_hz
        self._period_steps = max(1, round(period_s / self._dt_s))
        slip = rng.uniform(-1, 1, 6) * testbed.freedoms
        self.body = Body.at_rest(
            start.r_m + _MISPLACED_M * slip[:3],
            multiply(start.q_room_body_xyzw, from_rotvec(_MISPLACED_RAD * slip[3:])),
        )
        wrenches = testbed.valve_wrenches if testbed.valves else np.diag(1.0 * testbed.freedoms)
        count, downhill_rad = wrenches.shape[1], rng.uniform(0, 2 * np.pi)
        self._wrenches = wrenches * (1 + self._emulation.thrust_error * rng.uniform(-1, 1, count))
        self._slope_mps2 = np.array([np.cos(downhill_rad), np.sin(downhill_rad), 0])
        self._slope_mps2 *= _GRAVITY_MPS2 * self._emulation.tilt_rad
        self._command = self._latched = np.zeros(count)
        self._commanded_s, self._floating = -np.inf, False
        self._in_transit: deque[Pose] = deque()

    def command(self, values: np.ndarray) -> None:
        """Take in the duty cycles or, with no valves, the wrench."""
        self._command, self._commanded_s = values, self.t_s
        self._floating |= bool(values.any())

    def advance(self, until_s: float) -> list[Pose]:
        """Move on, and return the poses that motion capture sends meanwhile."""
        emulation, rng, sent = self._emulation, self._rng, []
        while self.t_s + self._dt_s <= until_s:
            if self._floating:
                body = self.body.after(self._dt_s, self._wrench(), self._testbed)
                self.body = replace(body, v_mps=body.v_mps + self._slope_mps2 * self._dt_s)
            self._steps += 1
            self.t_s = self._steps * self._dt_s
            if rng.random() >= emulation.dropout:
                r_m = self.body.r_m + rng.normal(0, emulation.position_noise_m, 3)
                blur = from_rotvec(rng.normal(0, np.radians(emulation.angle_noise_deg), 3))
                self._in_transit.append((self.t_s, r_m, multiply(self.body.q_room_body_xyzw, blur)))
        while self._in_transit and self._in_transit[0][0] + emulation.latency_s <= until_s:
            sent.append(self._in_transit.popleft())
        return sent

    def _wrench(self) -> np.ndarray:
        command = self._command * (self.t_s - self._commanded_s < _COMMAND_LIFE_S)
        phase = self._steps % self._period_steps
        if not self._testbed.valves:
            return self._wrenches @ command
        if not phase:
            self._latched = command * (command >= 0.99 * self._testbed.min_duty)
        return self._wrenches @ np.clip(self._latched * self._period_steps - phase, 0, 1)
