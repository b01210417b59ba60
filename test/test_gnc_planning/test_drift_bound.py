"""The monitor's bound on free drift, against sampled errors and against another propagator."""

import numpy as np
import pytest
from drift_oracle import least_range_m as propagated_range_m

from gnc_core.orbits.elements import initial_state_eci
from gnc_core.rotations import unit
from gnc_planning.safety.drift_bound import least_range_m
from sunward.mission.file import load_mission
from sunward.mission.resolve import resolve
from sunward.sides.together import Sides

ELLIPSE = {"semi_major_axis_m": 7.7e6, "eccentricity": 0.13, "inclination_deg": 60}


@pytest.mark.parametrize("seed", range(8))
def test_the_bound_is_just_under_the_range_of_sampled_errors(seed):
    rng = np.random.default_rng(seed)
    origins, spread = np.zeros((2, 8)), np.zeros((8, 8))
    origins[:, :3] = rng.normal([3, 6, 1], 0.7, (2, 3))
    spread[:3] = rng.normal(0, 0.05, (3, 8))
    spread[:3, 6] = np.array([-1, 4, 0]) * (1, 5)[seed % 2]  # Drag's error is long and thin.
    count, nearest = 100_000, np.inf
    balls = [unit(rng.normal(size=(count, 3))) for _ in range(2)]
    errors = np.c_[balls[0], balls[1], rng.uniform(-1.2, 1.2, (count, 2)).clip(-1, 1)]
    for share in np.linspace(0, 1, 11):
        points = (share * origins[0] + (1 - share) * origins[1] + errors @ spread.T)[:, :3]
        nearest = min(nearest, np.linalg.norm(points, axis=1).min())
    flow, first_row = np.array([np.eye(3, 8)] * 2), np.zeros(2, np.int64)
    bound = least_range_m(flow, first_row, 1, origins, np.array([spread] * 2))
    assert 0.97 * nearest < bound <= nearest


@pytest.mark.parametrize(
    "orbit", [{"altitude_m": 400e3}, {"altitude_m": 300e3}, {"elements": ELLIPSE}]
)
@pytest.mark.parametrize("orbits", [1, 15])
def test_the_bound_is_the_least_range_of_a_propagated_drift_at_any_drag(orbit, orbits):
    settings = {"orbit": orbit, "environment.model_error": 0, "duration_orbits": 0.5}
    sides = Sides(resolve(load_mission("leo", settings)))
    mission, rng = sides.mission, np.random.default_rng(orbits)
    t_s = np.sort(rng.uniform(0, sides.world.ephemeris.duration_s, 6))
    states = sides.world.motion.coast(
        t_s, sides.world.motion.constants(0.0, mission.start.state_hill)
    )
    states += rng.normal(size=(6, 6)) * [5, 20, 5, 0.002, 0.001, 0.005]
    # Squares put the samples close together at low drag, where 15 orbits need them.
    drags = 2 * np.linspace(0, 1, 120) ** 2
    target = initial_state_eci(mission.orbit)
    flown_m = propagated_range_m(mission, target, t_s, states, orbits, drags).min(axis=1)
    bounds_m = sides.flight.monitor.keep_out_m + np.array(
        [
            sides.flight.monitor.passive_margin_m(t_s[[k]], states[[k]], 0.0, orbits)
            for k in range(6)
        ]
    )
    berth_m = mission.safety.berth_m
    assert np.all(bounds_m < flown_m + 0.02 * berth_m)
    assert np.median(flown_m - bounds_m) < 0.06 * berth_m
