"""Safety in the room, where a free flyer coasts in a straight line."""

import numpy as np

from testbed_bridge.body import Body
from testbed_bridge.settings import TestbedSettings

_BRAKING_SHARE = 0.6
"""Of the stated force. The rest allows for weak valves, a sloping floor and the torque."""


class Fence:
    """The flyer must always be able to stop short of the mock-up's sphere and of the edge."""

    def __init__(self, testbed: TestbedSettings, mock_up_radius_m: float, step_s: float) -> None:
        self._testbed, room_m = testbed, testbed.radius_m + testbed.clearance_m
        self._keep_out_m = mock_up_radius_m + room_m
        self._low_m = np.array(testbed.room_min_m) + room_m
        self._high_m = np.array(testbed.room_max_m) - room_m
        self._reaction_s = 2 * step_s  # One to notice, and one for the valves to follow.

    def objection(self, body: Body) -> str:
        """Return what the flyer might not stop short of, or nothing."""
        testbed, speed_mps = self._testbed, np.linalg.norm(body.v_mps)
        braking_s = speed_mps * testbed.mass_kg / (_BRAKING_SHARE * testbed.max_force_n)
        return self.obstacle(body.r_m, body.r_m + body.v_mps * (self._reaction_s + braking_s / 2))

    def obstacle(self, start_m: np.ndarray, end_m: np.ndarray) -> str:
        """Return what a straight line comes too near, or nothing."""
        offset_m, line_m = start_m - self._testbed.mock_up_m, end_m - start_m
        share = np.clip(-(offset_m @ line_m) / (line_m @ line_m + 1e-12), 0, 1)
        if np.linalg.norm(offset_m + share * line_m) < self._keep_out_m:
            return "the mock-up"
        ends_m = np.array([start_m, end_m])
        outside = (ends_m < self._low_m) | (ends_m > self._high_m)
        return "the edge" if np.any(outside & self._testbed.freedoms[:3]) else ""
