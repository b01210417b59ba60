"""Fits a mission to a testbed: the chaser becomes the free-flyer, scaled up to the orbit."""

from typing import Any

import numpy as np

from gnc_control.settings import MPC_NODES_PER_ORBIT
from gnc_core.errors import InputError
from gnc_core.orbits import earth
from gnc_core.orbits.elements import initial_state_eci, size_and_shape
from gnc_core.rotations import unit
from sunward.mission.settings import Mission
from sunward.mission.validation import validate
from testbed_bridge.actuators import Actuators

# In the room's units:
_STEP_S, _REACTION_S, _FRAME_INTERVAL_S = 0.1, 0.3, 1.0
_SLEW_DEGPS, _TORQUE_RAMP_S = 25.0, 0.4
_RATE_GAIN_PS, _ATTITUDE_GAIN_PS, _TRACKING_RADPS = 3.0, 1.2, 0.8
_CHASER_SHARE, _ORBIT_SHARE = 0.7, 0.3
"""Of the flyer's force and torque: for the flight's commands, and for the orbital acceleration."""


def fit_to_testbed(mission: Mission, target_radius_m: float) -> Mission:
    """Return the mission with the defaults that suit the testbed, or refuse it."""
    testbed = mission.testbed
    Actuators(testbed)  # Which checks the valves.
    size_m = size_and_shape(initial_state_eci(mission.orbit))[0]
    turn_radps = float(np.sqrt(earth.MU_M3PS2 / size_m**3)) * testbed.time_scale
    radius_m = (testbed.radius_m + 2 * testbed.clearance_m) * testbed.length_scale
    box_m = np.abs(testbed.R_room_hill.T @ testbed.reach_m) * testbed.length_scale - radius_m
    box_m[2] = radius_m if testbed.planar else box_m[2]
    keep_out_m = mission.limits.resolved(target_radius_m, radius_m).keep_out_radius_m
    assert keep_out_m
    if box_m.min() <= 0 or box_m[1] < 1.25 * keep_out_m:
        raise InputError(
            f"The mock-up would be {2 * target_radius_m / testbed.length_scale:.3g} m across, "
            "which leaves no room to fly between 'testbed.room_min_m' and 'testbed.room_max_m'. "
            "Raise 'testbed.length_scale'."
        )
    orbital_n = 2 * testbed.mass_kg * turn_radps**2 * box_m[1] / testbed.length_scale
    if orbital_n > _ORBIT_SHARE * testbed.max_force_n:
        most = testbed.time_scale * np.sqrt(_ORBIT_SHARE * testbed.max_force_n / orbital_n)
        raise InputError(
            f"Following the orbit would take {orbital_n:.3g} N of the flyer's "
            f"{testbed.max_force_n:.3g} N. Lower 'testbed.time_scale' to {int(most)} or less."
        )

    tree = mission.model_dump(exclude_unset=True)
    defaults = _defaults(mission, turn_radps, radius_m)
    defaults["safety"]["keep_in_radius_m"] = float(box_m[1])
    defaults["start"]["r_hill_m"] = 0.0, -min(2.4 * keep_out_m, 0.9 * float(box_m[1])), 0.0
    for section, values in defaults.items():
        tree[section] = values | tree.get(section, {})
    lamp_hill = unit(testbed.R_room_hill.T @ testbed.lamp_direction)
    tree["environment"] |= {"planar": testbed.planar, "lamp_hill": lamp_hill.tolist()}
    tree["safety"]["keep_in_box_m"] = box_m.tolist()
    return _checked(validate(Mission, tree))


def _defaults(mission: Mission, turn_radps: float, radius_m: float) -> dict[str, dict[str, Any]]:
    testbed = mission.testbed
    length, time = testbed.length_scale, testbed.time_scale
    torque_nm = _CHASER_SHARE * testbed.max_torque_nm / time**2
    node_s = 2 * np.pi / turn_radps / MPC_NODES_PER_ORBIT
    return {
        "environment": {"j2": False, "drag_m2pkg": 0, "solar_pressure_m2pkg": 0},
        "chaser": {
            "radius_m": radius_m,
            "mass_kg": testbed.mass_kg,
            "inertia_kgm2": testbed.inertia_kgm2,
            "max_thrust_n": _CHASER_SHARE * testbed.max_force_n * length / time**2,
            "wheel_axes": np.eye(3).tolist(),
            "max_wheel_torque_nm": torque_nm,
            "max_wheel_momentum_nms": 10 * max(testbed.inertia_kgm2) / time,
            "max_torque_rate_nmps": torque_nm / (_TORQUE_RAMP_S * time),
            "max_slew_degps": min(_SLEW_DEGPS / time, 10),
        },
        "control": {
            "step_s": round(_STEP_S * time, 3),
            "max_step_s": round(_STEP_S * time, 3),
            "reaction_s": _REACTION_S * time,
            "rate_gain_ps": _RATE_GAIN_PS / time,
            "attitude_gain_ps": _ATTITUDE_GAIN_PS / time,
            "mpc_thrust_weight": max((_TRACKING_RADPS * node_s) ** -4, 1e-3),
        },
        "camera": {"min_interval_s": _FRAME_INTERVAL_S * time},
        "render": {"sky": False},
        "safety": {"passive": False, "clear_orbits": 0, "sun_exclusion_deg": 0},
        "start": {"v_hill_mps": (0, 0, 0)},
    }


def _checked(mission: Mission) -> Mission:
    start = mission.start
    assert start.r_hill_m and start.v_hill_mps
    for wrong, fix in (
        (mission.target_motion.mode != "hill", "the mock-up is fixed: remove 'target_motion.mode'"),
        (any(start.v_hill_mps), "the flyer starts at rest: remove 'start.v_hill_mps'"),
        (mission.testbed.planar and start.r_hill_m[2], "the z of 'start.r_hill_m' must be 0"),
        (
            mission.extra_topics,
            "the sensors and thrusters are real: remove 'navigation.mode' and the chaser's "
            "thrust errors",
        ),
    ):
        if wrong:
            raise InputError(f"On this testbed {fix}.")
    return mission
