"""A chaser on a coast, for tests of its controllers and actuators."""

import numpy as np

from gnc_control.settings import ControlSettings
from gnc_core.chaser import ChaserSettings
from gnc_core.messages import Path, Slew

CHASER, SETTINGS, NONE = ChaserSettings(), ControlSettings(), np.zeros(3)
STATE, LEVEL = np.array([0, 60.0, 0, 0.03, 0, 0.02]), np.array([0.0, 0, 0, 1])
COAST = Path.coasting(0.0, 0.0, STATE)
AXIS = np.array([2, -1, 2]) / 3


def at_rest(q):
    return Slew(0.0, np.zeros(1), q[None], np.zeros((1, 3)))
