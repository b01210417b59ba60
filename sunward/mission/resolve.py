"""Filling in the defaults that depend on a mission's seed, its target or its orbit."""

import numpy as np

from gnc_core.camera import Camera
from gnc_core.chance import generator
from gnc_core.errors import InputError
from gnc_core.orbits.ephemeris import Ephemeris
from gnc_core.orbits.relative_motion import RelativeMotion
from gnc_core.orbits.target_motion import TargetMotionSettings
from gnc_core.plugins import load_plugin
from gnc_planning.safety.monitor import Monitor
from inspection_scene.load.target import load_target
from isaac_bridge.process import isaac_python
from sunward.mission.berth import RANGE_BERTHS, Upsets
from sunward.mission.lens import chosen_fov_deg
from sunward.mission.settings import Mission
from sunward.mission.testbed import fit_to_testbed


def resolve(mission: Mission) -> Mission:
    """Return the mission with every default filled in. It keeps nothing that it builds."""
    _check_choices(mission)
    radius_m = load_target(mission.target).radius_m
    return _with_start(_with_sizes(_with_orbit(_with_goal(mission)), radius_m), radius_m)


def _check_choices(mission: Mission) -> None:
    """Refuse a planner, metric or renderer that is absent or cannot fly this mission."""
    load_plugin("planner", mission.planner)
    load_plugin("metric", mission.forecast or mission.metric)
    if load_plugin("metric", mission.metric).needs_image and not mission.camera.enabled:
        raise InputError(
            f"The metric '{mission.metric}' needs pictures, but 'camera.enabled' is false. "
            "Enable the camera, or use --metric shadow."
        )
    if mission.render.engine == "isaac":
        isaac_python()


def _with_goal(mission: Mission) -> Mission:
    """Fly for the whole surface, wherever that can be done."""
    able = getattr(load_plugin("planner", mission.planner), "plans_for_area", False)
    if mission.goal == "surface" and not (mission.surveys and able):
        need = (
            "'camera.enabled' and 'detection.enabled'" if able else "a planner that plans for area"
        )
        raise InputError(f"The 'goal' surface needs {need}. Set it to pois, or remove it.")
    return mission.with_defaults(goal="surface" if mission.surveys and able else "pois")


def _with_orbit(mission: Mission) -> Mission:
    """Fill in the target's orbit and attitude."""
    orbit = mission.orbit.resolved(generator(mission.seed, "orbit").uniform(0, 360))
    return mission.model_copy(
        update={"orbit": orbit, "target_motion": mission.target_motion.resolved()}
    )


def _with_sizes(mission: Mission, radius_m: float) -> Mission:
    """Fill in what follows from the target's bounding radius."""
    if mission.testbed.enabled:
        mission = fit_to_testbed(mission, radius_m)
    upsets, limits = Upsets.of(mission), mission.limits.resolved(radius_m, mission.chaser.radius_m)
    assert limits.keep_out_radius_m and limits.max_range_m
    keep_out_m, range_m = limits.keep_out_radius_m, limits.max_range_m
    berth_m = mission.safety.berth_m or upsets.berth_m(keep_out_m)
    if berth_m < keep_out_m:
        raise InputError(
            f"'safety.berth_m' is {berth_m:.3g}, which is inside the keep-out sphere. Make it at "
            f"least {keep_out_m:.3g}, or remove it."
        )
    if mission.limits.max_range_m is None:
        range_m = max(range_m, RANGE_BERTHS * berth_m)
        limits = limits.model_copy(update={"max_range_m": range_m})
    elif mission.safety.berth_m is None:  # The user's range holds, and the orbits keep within it.
        berth_m = min(berth_m, max(keep_out_m + upsets.stray_m, range_m / RANGE_BERTHS))
    given = mission.limits.feature_size_m is not None
    safety = upsets.allowed_for(mission.safety, berth_m)
    mission = mission.model_copy(update={"limits": limits, "safety": safety})
    fov_deg = mission.camera.lens_fov_deg or chosen_fov_deg(mission, radius_m, given)
    return mission.model_copy(update={"camera": mission.camera.with_defaults(fov_deg=fov_deg)})


def _with_start(mission: Mission, radius_m: float) -> Mission:
    """Fill in the start, and the constraints and the filter's first errors that go with it."""
    ephemeris = Ephemeris(mission.orbit, mission.environment, TargetMotionSettings(), 0.0)
    safety, navigation, adrift_orbits = mission.safety, mission.navigation, 0.0
    berth_m = safety.berth_m
    assert berth_m
    if navigation.mode == "filter":
        navigation = navigation.resolved(berth_m, ephemeris.period_s, zoom(mission, radius_m))
        safety, adrift_orbits = safety.widened_for_start(), safety.max_drift_orbits
    monitor = make_monitor(mission.model_copy(update={"safety": safety}), ephemeris)
    start = mission.start.resolved(mission.seed, RelativeMotion(ephemeris), monitor, adrift_orbits)
    range_m = float(np.linalg.norm(start.state_hill[:3]))
    safety = mission.safety.with_defaults(
        enforce=getattr(load_plugin("planner", mission.planner), "safe_by_default", True),
        speed_limit_ps=3 * float(ephemeris.omega_hill_radps.values[:, 2].max()),
        keep_in_radius_m=max(8 * berth_m, 3 * range_m),
    )
    return mission.model_copy(update={"navigation": navigation, "safety": safety, "start": start})


def zoom(mission: Mission, radius_m: float) -> float:
    """Return how much longer the default lens is than the reference one, or one."""
    assert mission.limits.max_range_m
    return max(mission.limits.max_range_m / (3 * radius_m), 1.0)


def make_monitor(mission: Mission, ephemeris: Ephemeris) -> Monitor:
    """Return the monitor of a mission whose sizes and constraints are filled in."""
    assert mission.limits.keep_out_radius_m
    return Monitor(
        mission.safety,
        ephemeris,
        mission.limits.keep_out_radius_m,
        mission.chaser.max_accel_mps2,
        Camera.from_settings(mission.camera).boresight_chaser,
    )
