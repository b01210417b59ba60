"""From a wanted wrench to one that the flyer can give, and its valves' duty cycles."""

from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy.optimize import nnls

from gnc_core.errors import InputError
from testbed_bridge.settings import TestbedSettings

_DUTY_WEIGHT = 1e-3


@dataclass(frozen=True, eq=False)
class Actuation:
    """What the flyer is told for one control step."""

    wrench: np.ndarray
    """Force then torque, in body axes."""
    duty: np.ndarray
    """The share of the step for which each valve is open."""


class Actuators:
    """A pulse too short for a valve is owed, and given once enough has built up."""

    def __init__(self, testbed: TestbedSettings) -> None:
        self._testbed, self._owed = testbed, np.zeros(6)
        self._limits = np.repeat([testbed.max_force_n, testbed.max_torque_nm], 3)
        self._valves = testbed.valve_wrenches
        self._system = np.r_[
            self._valves / self._limits[:, None], _DUTY_WEIGHT * np.eye(len(testbed.valves))
        ]
        axes = np.diag(self._limits)[testbed.freedoms]
        for axis, sign in product(axes if testbed.valves else (), (1, -1)):
            duty = self._duty(sign * axis)
            if (
                duty.max() > 1
                or np.abs((self._valves @ duty - sign * axis) / self._limits).max() > 0.01
            ):
                raise InputError(
                    f"'testbed.valves' cannot give the wrench {(sign * axis + 0).tolist()}. Check "
                    "them, or lower 'testbed.max_force_n' or 'testbed.max_torque_nm'."
                )

    def off(self) -> Actuation:
        """Return zeros, and forget what is owed."""
        self._owed = np.zeros(6)
        return Actuation(np.zeros(6), np.zeros(len(self._testbed.valves)))

    def give(self, wanted: np.ndarray) -> Actuation:
        """Scale down too large a force or torque, which keeps its direction."""
        shares = (wanted * self._testbed.freedoms / self._limits).reshape(2, 3)
        shares /= np.maximum(np.linalg.norm(shares, axis=1, keepdims=True), 1)
        wrench = shares.ravel() * self._limits
        if not self._testbed.valves:
            return Actuation(wrench, np.zeros(0))
        duty = self._duty(wrench + self._owed)
        duty /= max(duty.max(), 1)
        short = duty < self._testbed.min_duty
        self._owed = self._valves @ (duty * short)
        return Actuation(wrench, duty * ~short)

    def _duty(self, wrench: np.ndarray) -> np.ndarray:
        """Return the duty cycles, least in squares and none negative, that give a wrench."""
        return nnls(self._system, np.r_[wrench / self._limits, np.zeros(self._valves.shape[1])])[0]
