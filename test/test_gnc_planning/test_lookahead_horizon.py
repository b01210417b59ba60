"""A problem that is built for a mission allows for the same errors and limits as the monitor."""

from functools import cache
from types import SimpleNamespace
from unittest.mock import Mock

import numpy as np
import pytest
from scipy.optimize import bisect
from toy_horizons import toy
from worlds import LEO, ephemeris_of, motion_of

from gnc_core.chaser import ChaserSettings
from gnc_core.clock import Clock
from gnc_core.messages import Path
from gnc_core.orbits.ephemeris import EnvironmentSettings
from gnc_planning.context import PlanningContext
from gnc_planning.lookahead import horizon as module
from gnc_planning.lookahead.cost import follow, violation
from gnc_planning.safety.monitor import Monitor
from gnc_planning.safety.settings import SafetySettings
from gnc_planning.settings import PlanningSettings

K, SAMPLES, STILL = 25.0, np.arange(1, 7), np.zeros(1, bool)
EXACT = {"position_error_m": 0, "velocity_error_mps": 0, "tracking_error_m": 0, "drag_error": 0}
LOOSE = {"enforce": True, "berth_m": K, "keep_in_radius_m": 1e4, "speed_limit_ps": 1.0}
CALM = EnvironmentSettings(drag_m2pkg=0, solar_pressure_m2pkg=0, model_error=0)
WINDY = EnvironmentSettings(solar_pressure_m2pkg=0, drag_m2pkg=0.002, model_error=0)
SUNNY = EnvironmentSettings(drag_m2pkg=0, solar_pressure_m2pkg=0.1, model_error=1)


@pytest.fixture(autouse=True)
def no_target(monkeypatch):
    """Safety does not depend on what there is to see."""
    light = Mock(lit=lambda samples, share: np.zeros((len(samples), 1), bool))
    monkeypatch.setattr(module, "Light", lambda *_: light)
    monkeypatch.setattr(module, "Coverage", lambda *_: toy())
    monkeypatch.setattr(module, "find_lightable", lambda *_: SimpleNamespace(mask=STILL))


@cache
def monitor_of(environment, drag_error):
    safety = SafetySettings(drag_error=drag_error)
    return Monitor(safety, ephemeris_of(LEO, environment), K, 1.0, np.eye(3)[0])


def problem(state, environment=CALM, fuel_mps=np.inf, **safety):
    """Return the horizon of one slot, at which the chaser has a state, and that slot's time."""
    safety, motion = SafetySettings(**EXACT | LOOSE | safety), motion_of(LEO, environment)
    scene, ephemeris = SimpleNamespace(keep_out_radius_m=K), ephemeris_of(LEO, environment)
    parts = scene, ephemeris, motion, ChaserSettings(), Clock(0.001, 1.0), 10.0, None, 0
    horizons = module.Horizons(PlanningContext(PlanningSettings(), safety, *parts))
    progress = Mock(safety=safety, inspected=STILL, trust=np.ones(1), hopeful=lambda t_s: [])
    t_s = horizons.sample_s
    start = Path.coasting(t_s, t_s, np.array(state, float))
    return horizons.at(start, SAMPLES, progress, fuel_mps), t_s


def breach(horizon):
    dv, constants = np.zeros((1, 3)), np.empty((2, 6), np.float32)
    follow(horizon, dv, constants)
    room = np.empty((2, 6, horizon.phi.shape[2]), np.float32)
    return violation(horizon, dv, constants, room, 1e9)


@pytest.mark.parametrize(
    ("environment", "error"),
    [
        (CALM, {"position_error_m": 0.3}),
        (CALM, {"velocity_error_mps": 0.0006}),
        (WINDY, {"drag_error": 1.0}),
        (SUNNY, {}),
    ],
    ids=["position", "velocity", "drag", "solar"],
)
@pytest.mark.parametrize("y_m", [-100.0, 100.0])
def test_drift_comes_as_near_as_the_monitor_finds(environment, error, y_m):
    state = np.array([[0, y_m, 0, 0, 0, 0]])
    horizon, t_s = problem(state[0], environment, **error)
    safety = SafetySettings(**EXACT | error)
    monitor = monitor_of(environment, safety.drag_error)
    least_m = K + monitor.passive_margin_m(np.array([t_s]), state, safety.errors(np.zeros(1)))

    def intrudes(radius_m):
        return (breach(horizon._replace(keep_out_adrift=np.float32(radius_m / K))) > 0) - 0.5

    # The planner follows a slot longer than an orbit, in which a drift grows by up to 13%.
    lost_m = 100 - bisect(intrudes, 0, 200, xtol=0.01)
    assert 100 - least_m - 0.1 < lost_m < 1.15 * (100 - least_m) + 0.3
    assert horizon.passive and K * horizon.keep_out_adrift > K + 0.5


@pytest.mark.parametrize(
    ("safety", "allowed", "refused"),
    [
        ({"tracking_error_m": 2.0}, (0, 28.2, 0, 0, 0, 0), (0, 27.5, 0, 0, 0, 0)),
        ({"keep_in_radius_m": 100.0}, (0, 97, 0, 0, 0, 0), (0, 99, 0, 0, 0, 0)),
        ({"keep_in_box_m": (9, 100, 9)}, (0, 97, 0, 0, 0, 0), (0, 99, 0, 0, 0, 0)),
        ({"speed_limit_ps": 0.001}, (0, 100, 0, 0, 0, 0.094), (0, 100, 0, 0, 0, 0.097)),
    ],
    ids=["keep-out", "keep-in", "box", "speed"],
)
def test_a_path_is_kept_just_inside_each_limit_of_the_monitor(safety, allowed, refused):
    assert breach(problem(allowed, passive=False, **safety)[0]) == 0
    assert breach(problem(refused, passive=False, **safety)[0]) > 1e-3


def test_the_limits_on_burns_are_those_of_the_chaser_and_its_fuel():
    horizon, _ = problem(np.zeros(6), fuel_mps=0.5, thrust_error=0.2)
    speed_mps = K * motion_of(LEO, CALM).mean_motion_radps
    assert horizon.budget * speed_mps == pytest.approx(0.5)
    assert horizon.thrust_error == 0.2 and horizon.max_impulse == pytest.approx(4)
