"""What can be known before flying: whether this chaser can inspect this target at all."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from gnc_core.errors import InputError
from gnc_core.messages import Decision, Path
from gnc_core.plugins import load_plugin
from gnc_navigation.filter import FilterNavigation
from gnc_navigation.settings import NavigationSettings
from gnc_planning.aiming import frame_pace_s
from gnc_planning.safety.confidence import LEAVING_ORBITS, distrust
from gnc_planning.safety.fuel import FuelGauge
from gnc_planning.safety.settings import READY
from gnc_planning.slew import SlewLimits
from inspection_metric.damage.reader import LEAST_FEATURE_PX
from inspection_scene.surface.elements import rough_area_m2
from sunward.mission.berth import RANGE_BERTHS, Upsets
from sunward.mission.lens import USUAL_BERTHS, frames_for_area
from sunward.mission.resolve import zoom
from sunward.sides.flight import Flight
from sunward.sides.world import World

_SHOOTING_SHARE, _USUAL_ORBITS, _MOST_SHORTFALL = 0.6, 2.0, 4.0
"""Frames are taken for this share of the sunlit time. A survey is refused if it needs that many
times its duration, and that many times the usual one."""
_MOST_RANGE_RADII = 250.0
"""From farther, the target fills under half of the field of the narrowest lens."""
_LEAST_RANGE_BERTHS = 1.6
_LEAST_ACCEL = 0.7
"""In n^2 B, unless the planner needs more. With less, changing orbit takes most of a mission."""
_TURN_DEG, _TURN_ORBITS = 20.0, 1 / 24
"""A usual turn between frames, and the longest that it may take."""
_WAITING_SHARE = 0.85
"""The filter must converge within this share of the time that the chaser will wait for it."""
_CAUSES = {
    "environment.drag_m2pkg": ("drag", "Raise the orbit, or lower"),
    "environment.solar_pressure_m2pkg": ("solar pressure", "Lower"),
    "chaser.min_impulse_ns": ("the minimum impulse", "Lower"),
}


@dataclass(frozen=True)
class Check:
    """One thing that the mission needs."""

    subject: str
    finding: str
    fix: str = ""
    """What to change, if the mission cannot be flown as it is."""

    def __str__(self) -> str:
        return f"{self.finding} {self.fix}".strip()


def refuse(checks: list[Check]) -> None:
    """Raise InputError with a line for each check that failed."""
    if failed := [str(check) for check in checks if check.fix]:
        raise InputError("\n".join(failed))


def preflight(flight: Flight) -> list[Check]:
    """Return the checks of a resolved mission."""
    upsets = Upsets.of(flight.mission)
    checks = [*_berth(flight, upsets), *_thrusters(flight, upsets), *_wheels(flight)]
    if not any(check.fix for check in checks):  # Or these would only repeat the cause.
        checks += [*_start(flight), *_budget(flight), *_camera(flight), *_filter(flight)]
    if flight.mission.goal == "surface" and not any(check.fix for check in checks):
        checks += _survey(flight)
    return checks + list(_ignored(flight))


def _berth(flight: Flight, upsets: Upsets) -> Iterator[Check]:
    safety, range_m = flight.mission.safety, flight.mission.limits.max_range_m
    keep_out_m, room_m = flight.monitor.keep_out_m, upsets.room_m
    assert range_m and safety.berth_m
    wanted_m = upsets.berth_m(keep_out_m) if safety.passively_safe else keep_out_m + upsets.stray_m
    berth_m = max(safety.berth_m, wanted_m)
    if berth_m <= keep_out_m * 1.05:
        return
    key = max(room_m, key=room_m.__getitem__)
    if safety.berth_m > upsets.berth_m(keep_out_m):
        key = "safety.berth_m"
    cause, verb = _CAUSES.get(key, ("its setting", "Lower"))
    finding = (
        f"Because of {cause}, the chaser needs a berth of {berth_m:.3g} m around a keep-out "
        f"radius of {keep_out_m:.3g} m."
    )
    fix, keys = (
        "",
        f"'{key}'" + " or 'safety.drag_error'" * (cause == "drag" and safety.drag_error > 1),
    )
    if RANGE_BERTHS * berth_m > max(_MOST_RANGE_RADII * flight.model.radius_m, 3 * keep_out_m):
        fix = f"From so far, no lens shows this target well. {verb} {keys}."
        if not safety.passively_safe and key != "chaser.min_impulse_ns":
            fix += f" Or fly closer, with 'limits.max_range_m' at {RANGE_BERTHS * keep_out_m:.3g}."
    elif range_m < _LEAST_RANGE_BERTHS * berth_m:
        fix = (
            f"From there, little is within range. {verb} {keys}, or raise 'limits.max_range_m' "
            f"to {RANGE_BERTHS * berth_m:.3g}."
        )
    yield Check("Berth", finding, fix)


def _thrusters(flight: Flight, upsets: Upsets) -> Iterator[Check]:
    mission, chaser = flight.mission, flight.mission.chaser
    assert mission.safety.berth_m
    push_mps2 = (1 + mission.environment.model_error) * upsets.push_mps2
    least = getattr(load_plugin("planner", mission.planner), "least_accel", _LEAST_ACCEL)
    # A drawn start is passively safe, so it can be far outside a berth that the range has cut.
    reach_m = max(
        mission.safety.berth_m,
        min(
            upsets.berth_m(flight.monitor.keep_out_m),
            np.linalg.norm(mission.start.state_hill[:3]) / 3,
        ),
    )
    turn_mps2 = least * upsets.mean_motion_radps**2 * reach_m
    holding_n = chaser.max_thrust_n * push_mps2 / (chaser.max_accel_mps2 - chaser.burn_accel_mps2)
    needed_n = max(holding_n, chaser.max_thrust_n * turn_mps2 / chaser.burn_accel_mps2)
    finding = f"The thrusters give {chaser.max_thrust_n:.3g} N, and need {needed_n:.2g} N"
    if holding_n < needed_n:
        finding += f" for {mission.planner} to move {chaser.mass_kg:.3g} kg between orbits"
    else:
        finding += f" to manoeuvre against {chaser.mass_kg * push_mps2:.2g} N"
    cause = "drag" if upsets.peak_drag_mps2 > upsets.solar_mps2 else "solar pressure"
    key = next(key for key, (name, _) in _CAUSES.items() if name == cause)
    fix = "Raise 'chaser.max_thrust_n', or lower 'chaser.mass_kg'"
    if holding_n >= needed_n or upsets.room_m[key] > flight.monitor.keep_out_m:
        finding += f" of {cause}" if holding_n >= needed_n else f" that are wide enough for {cause}"
        fix += f" or '{key}'"
    yield Check("Thrusters", f"{finding}.", f"{fix}." if chaser.max_thrust_n < needed_n else "")


def _wheels(flight: Flight) -> Iterator[Check]:
    chaser, most_s = flight.mission.chaser, _TURN_ORBITS * flight.ephemeris.period_s

    def turn_s(**stronger: float) -> float:
        limits = SlewLimits.of(chaser.model_copy(update=stronger), flight.clock)
        return limits.duration_s(np.radians(_TURN_DEG))

    finding = f"The wheels turn the chaser by {_TURN_DEG:.0f} degrees in {turn_s():.0f} s"
    if turn_s() <= most_s:
        yield Check("Wheels", f"{finding}.")
        return
    names = (
        "max_wheel_momentum_nms",
        "max_wheel_torque_nm",
        "max_torque_rate_nmps",
        "max_slew_degps",
    )
    # A limit is to blame if it is too low even with the others out of the way.
    alone_s = {name: turn_s(**{other: 1e9 for other in names if other != name}) for name in names}
    weak = [name for name in names if alone_s[name] >= min(most_s, max(alone_s.values()))]
    yield Check(
        "Wheels",
        f"{finding}, and past {most_s:.0f} s it takes too few frames in an orbit.",
        f"Raise {' and '.join(f'{key!r}' for key in map('chaser.{}'.format, weak))}, or lower "
        "'chaser.inertia_kgm2'.",
    )


def _start(flight: Flight) -> Iterator[Check]:
    mission, monitor, period_s = flight.mission, flight.monitor, flight.ephemeris.period_s
    safety, start, t_s = mission.safety, mission.start.state_hill, np.zeros(1)
    coast = Path.coasting(0.0, 0.0, start)
    fault = monitor.objection(coast, 0, period_s / 48)
    if not fault and mission.navigation.mode == "filter":
        errors = safety.widened_for_start().errors(t_s)
        orbits = safety.max_drift_orbits + LEAVING_ORBITS
        if monitor.passive_margin_m(t_s, start[None], errors, orbits) < 0:
            fault = "the chaser could drift into the keep-out sphere before its filter converges"
    if not fault and safety.clear_orbits and monitor.objection(coast, 0, period_s / 4):
        leave = Decision(0.0, None, None, 0.0, "no_safe_path")
        if flight.trajectory_planner().step(World(mission).vehicle().state, leave).note:
            fault = "the thrusters cannot turn the chaser away in time"
    if fault:
        fix = "Change or remove 'start', or change the limit in 'safety'."
        yield Check("Start", f"The start is not safe: {fault}.", fix)


def _budget(flight: Flight) -> Iterator[Check]:
    safety = flight.mission.safety
    if (budget_mps := safety.delta_v_budget_mps) is not None:
        least_mps = FuelGauge(safety, flight.motion).least_budget_mps
        yield Check(
            "Budget",
            f"Of the budget's {budget_mps:.3g} m/s, {least_mps:.2g} m/s is kept for leaving.",
            "Raise 'safety.delta_v_budget_mps'." if budget_mps < least_mps else "",
        )


def _camera(flight: Flight) -> Iterator[Check]:
    mission = flight.mission
    judged = load_plugin("metric", mission.metric).needs_image
    if not (mission.camera.enabled and (judged or mission.detection.enabled)):
        return
    camera, feature_m = mission.camera, mission.limits.feature_size_m
    assert mission.safety.berth_m and feature_m
    range_m = USUAL_BERTHS * mission.safety.berth_m - flight.model.radius_m / 4
    px_per_m = flight.camera.pinhole.focal_px / range_m
    feature_px, least_px = feature_m * px_per_m, max(LEAST_FEATURE_PX, camera.blur_px)
    fix = (
        f"Raise 'limits.feature_size_m' to {1.05 * least_px / px_per_m:.2g} or more, raise "
        "'camera.width_px' and 'camera.height_px', or lower 'camera.fov_deg'"
        + " or 'camera.blur_px'" * (camera.blur_px > LEAST_FEATURE_PX)
        + (". " if judged else ". Or set 'detection.enabled' to false.")
    )
    focal_mm = flight.camera.pinhole.focal_px * (camera.pixel_pitch_um or 0) / 1000
    lens = f"{camera.fov_deg:.3g} degrees" + f" ({focal_mm:.3g} mm)" * bool(focal_mm)
    yield Check(
        "Camera",
        f"Through a lens of {lens}, a feature of {feature_m:.2g} m spans {feature_px:.2g} px "
        f"from {range_m:.3g} m, which is a close view. It takes {least_px:.2g} px to resolve it.",
        fix.strip() if feature_px < least_px else "",
    )


def _survey(flight: Flight) -> Iterator[Check]:
    mission, ephemeris, area_m2 = flight.mission, flight.ephemeris, rough_area_m2(flight.scene)
    pace_s = frame_pace_s(mission.camera.min_interval_s, ephemeris, flight.clock)
    sunlit = ephemeris.sun_fraction(np.linspace(0, ephemeris.period_s, 100)).mean()
    per_orbit = _SHOOTING_SHARE * sunlit * ephemeris.period_s / pace_s
    frames = float(f"{frames_for_area(mission, area_m2):.2g}")
    orbits = max(frames / per_orbit, _USUAL_ORBITS)
    hopeless = orbits > _MOST_SHORTFALL * max(mission.duration_orbits, _USUAL_ORBITS)
    yield Check(
        "Survey",
        f"Checking about {float(f'{area_m2:.2g}'):g} m2 takes about {frames:.0f} frames and "
        f"{orbits:.2g} orbits. The mission has {mission.duration_orbits:g}.",
        "Raise 'limits.feature_size_m', 'camera.width_px' and 'camera.height_px', or "
        "'duration_orbits', or lower 'camera.min_interval_s'. Or set 'goal' to pois."
        * bool(hopeless),
    )


def _filter(flight: Flight) -> Iterator[Check]:
    """Rehearse the first drift, with no outage, until the estimate is good enough to burn on."""
    mission, ephemeris, clock = flight.mission, flight.ephemeris, flight.clock
    settings = mission.navigation.model_copy(update={"fix_outage_orbits": None})
    rehearsal = World(mission.model_copy(update={"navigation": settings}))
    navigation, sensors = flight.navigation(rehearsal.hand_over()), rehearsal.sensors()
    if not (sensors and isinstance(navigation, FilterNavigation)):
        return
    vehicle, none, safety = rehearsal.vehicle(), np.zeros(3), mission.safety
    waits = {
        "safety.max_drift_orbits": safety.max_drift_orbits,
        "duration_orbits": mission.duration_orbits,
    }
    wait = min(waits, key=waits.__getitem__)
    most_s = _WAITING_SHARE * waits[wait] * ephemeris.period_s
    while True:
        estimate = navigation.step(sensors.read(vehicle.state), none)
        doubt = distrust(estimate, None, safety, ephemeris.period_s, READY)
        if not doubt or vehicle.t_s >= most_s:
            break
        vehicle.advance(none, none, clock.nearest(vehicle.t_s + clock.idle_step_s))
    if not doubt:
        yield Check("Filter", f"The estimate is good enough to burn on after {vehicle.t_s:.0f} s.")
        return
    yield Check(
        "Filter",
        f"The filter does not converge from {np.linalg.norm(vehicle.state.r_hill_m):.3g} m away: "
        f"after {vehicle.t_s:.0f} s, {doubt}.",
        "Lower 'navigation.fix_shape_deg', 'navigation.interval_s' or the other errors and losses "
        f"in 'navigation'. Or raise '{wait}', or the 'max_' errors in 'safety'.",
    )


def _ignored(flight: Flight) -> Iterator[Check]:
    """A run of any release may have filled in the filter's defaults, so those are no mistake."""
    mission, period_s = flight.mission, flight.ephemeris.period_s
    navigation, usual = mission.navigation, NavigationSettings()
    assert mission.safety.berth_m
    defaults = (
        usual,
        usual.resolved(mission.safety.berth_m, period_s, zoom(mission, flight.model.radius_m)),
        usual.resolved(flight.monitor.keep_out_m, period_s, 1.0),
    )
    ignored = [
        f"'navigation.{name}'"
        for name, value in navigation
        if all(value != getattr(each, name) for each in defaults)
    ]
    if navigation.mode == "truth" and ignored:
        yield Check(
            "Filter",
            f"With 'navigation.mode' as truth there are no sensors for {' and '.join(ignored)}.",
            "Set the mode to filter, or remove them.",
        )
