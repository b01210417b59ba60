"""The defaults of a mission that depend on its seed, its target or its orbit, stage by stage."""

import numpy as np

from gnc_core.camera import Camera
from gnc_core.chance import generator
from gnc_core.ephemeris import Ephemeris
from gnc_core.errors import InputError
from gnc_core.messages import Path
from gnc_core.plugins import load_plugin
from gnc_core.relative_motion import RelativeMotion
from gnc_planning.monitor import Monitor
from isaac_bridge.process import isaac_python
from sunward.mission import Mission
from sunward.testbed_mission import fit_to_testbed

_REFERENCE_FOV_DEG = 20.0


def check_choices(mission: Mission) -> None:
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


def with_orbit(mission: Mission) -> Mission:
    """Fill in the target's orbit and attitude."""
    orbit = mission.orbit.resolved(generator(mission.seed, "orbit").uniform(0, 360))
    return mission.model_copy(
        update={"orbit": orbit, "target_motion": mission.target_motion.resolved()}
    )


def with_sizes(mission: Mission, radius_m: float) -> Mission:
    """Fill in what follows from the target's bounding radius."""
    if mission.testbed.enabled:
        mission = fit_to_testbed(mission, radius_m)
    limits = mission.limits.resolved(radius_m, mission.chaser.radius_m)
    assert limits.max_range_m
    # From the longest range, a frame spans the same share of any target.
    half_field = np.tan(np.radians(_REFERENCE_FOV_DEG / 2)) * 3 * radius_m / limits.max_range_m
    fov_deg = round(float(np.clip(2 * np.degrees(np.arctan(half_field)), 0.5, 120)), 6)
    camera = mission.camera.with_defaults(fov_deg=fov_deg)
    return mission.model_copy(update={"limits": limits, "camera": camera})


def with_start(mission: Mission, ephemeris: Ephemeris, motion: RelativeMotion) -> Mission:
    """Fill in the errors, the constraints and the start, and refuse a start that is not safe."""
    keep_out_m = mission.limits.keep_out_radius_m
    assert keep_out_m
    enforce = getattr(load_plugin("planner", mission.planner), "safe_by_default", True)
    # A drawn start needs the safety errors, and the keep-in radius needs the start.
    safety = mission.safety.resolved(enforce, keep_out_m, ephemeris, 0.0, mission.chaser)
    if mission.navigation.mode == "filter":
        safety = safety.widened_for_start()
    monitor = make_monitor(mission.model_copy(update={"safety": safety}), ephemeris)
    start = mission.start.resolved(mission.seed, motion, monitor)
    range_m = float(np.linalg.norm(start.state_hill[:3]))
    safety = mission.safety.resolved(enforce, keep_out_m, ephemeris, range_m, mission.chaser)
    monitor.safety, coast = safety, Path.coasting(0.0, 0.0, start.state_hill)
    if objection := monitor.objection(coast, 0, ephemeris.period_s / 48):
        raise InputError(
            f"The start is not safe: {objection}. Change 'start', or the limit in 'safety'."
        )
    navigation = mission.navigation.resolved(keep_out_m, ephemeris.period_s)
    return mission.model_copy(update={"navigation": navigation, "safety": safety, "start": start})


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
