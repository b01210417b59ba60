"""The flight software shares no mutable object with the world, and can be wrong about it."""

import gc
from enum import Enum
from itertools import islice
from pathlib import PurePath
from types import BuiltinFunctionType, CodeType, FunctionType, ModuleType

import numpy as np
import pytest
from flights import BLIND, QUICK, steps_of
from numba.core.dispatcher import Dispatcher
from report_helpers import cube_mission

from sunward.mission.file import load_mission
from sunward.mission.resolve import resolve
from sunward.sides.together import Sides

PROGRAM = type, ModuleType, CodeType, BuiltinFunctionType, Dispatcher, Enum, np.dtype, np.ufunc
VALUES = str, bytes, int, float, complex, np.generic, PurePath, type(None)
HOLDERS = tuple, frozenset, FunctionType
FLIGHT = ("navigation", "inspector", "discrete", "trajectory", "unloader", "attitude", "thrust")


def mutable_objects(*roots):
    """Return, by id, all that can be reached from some objects and that could be changed."""
    seen, waiting = {}, list(roots)
    while waiting:
        item = waiting.pop()
        if (
            id(item) in seen
            or isinstance(item, PROGRAM + VALUES)
            or type(item).__name__ in ("nb_func", "object")  # A bare sentinel holds nothing.
        ):
            continue
        seen[id(item)] = item
        if isinstance(item, FunctionType):  # Its globals are the program, but its closure is data.
            waiting += item.__closure__ or ()
        elif isinstance(item, np.ndarray):
            waiting += [item.base, *(item.flat if item.dtype == object else ())]
        else:
            waiting += gc.get_referents(item)
    return {key: item for key, item in seen.items() if not isinstance(item, HOLDERS)}


def shared_after(sides, frames):
    """Fly up to some frames, and return what the flight's and the world's objects then share."""
    steps = steps_of(sides)
    assert len(list(islice((step for step in steps if step.observations), frames))) == frames
    components = steps.gi_frame.f_locals
    flight = mutable_objects(sides.flight, *(components[name] for name in FLIGHT))
    world = mutable_objects(
        sides.world, sides.grading, sides.grading.pois(), components["simulator"]
    )
    assert id(sides.flight.scene.pois.r_target_m) in flight and id(sides.world.model) in world
    return [flight[key] for key in flight.keys() & world.keys()]


@pytest.mark.parametrize("rough", [False, True])
def test_no_mutable_object_is_reachable_from_both_flight_and_the_world(tmp_path, rough):
    settings = QUICK | {"damage.count": 2}
    if rough:
        settings |= {"navigation.mode": "filter", "chaser.thrust_error_deg": 0.5}
        settings |= {"planner": "greedy", "metric": "legibility", "truth.turn_parts": ["*"]}
    assert shared_after(Sides(resolve(cube_mission(tmp_path, **settings))), frames=2) == []


def test_that_search_finds_even_a_view_of_a_shared_array(tmp_path):
    sides = Sides(resolve(cube_mission(tmp_path, **QUICK | {"camera.enabled": False})))
    sides.flight.scene.spy = {"peek": sides.world.ephemeris.t_s[:3]}
    assert [item is sides.world.ephemeris.t_s for item in shared_after(sides, frames=1)] == [True]


def test_flight_is_not_told_of_the_truth_and_can_be_wrong_about_it():
    truth = {"attitude_error_deg": [0, 0, 25], "drag_scale": 2}
    settings = BLIND | {"truth": truth, "damage.count": 3, "faults.camera_blackout_s": 5}
    mission = resolve(load_mission("leo", settings))
    sides = Sides(mission)
    assert sides.flight.mission == resolve(load_mission("leo", BLIND))
    believed, true = (side.ephemeris.R_hill_target(100.0) for side in (sides.flight, sides.world))
    assert np.degrees((believed.inv() * true).magnitude()) == pytest.approx(25)

    def drifted_m(drag_scale):
        scaled = mission.truth.model_copy(update={"drag_scale": drag_scale})
        vehicle = Sides(mission.model_copy(update={"truth": scaled})).world.vehicle()
        vehicle.advance(np.zeros(3), np.zeros(3), 5000.0)
        return vehicle.state.r_hill_m

    none, once, twice = map(drifted_m, (0, 1, 2))
    assert np.linalg.norm(once - none) > 10
    np.testing.assert_allclose(twice - none, 2 * (once - none), atol=0.01)


def test_resolving_is_pure():
    mission = load_mission("noisy")
    before, resolved = mission.model_dump(), resolve(mission)
    assert mission.model_dump() == before
    assert resolve(mission) == resolved == resolve(resolved)
