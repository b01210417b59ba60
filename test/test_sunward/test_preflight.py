"""What cannot be flown is refused before it flies, with the setting to change."""

import re

import pytest
from typer.testing import CliRunner

import sunward
from sunward.cli import app
from sunward.mission.resolve import resolve
from sunward.preflight import preflight
from sunward.sides.together import Sides

BLIND = {"metric": "shadow", "camera.enabled": False}
COARSE = {"limits.feature_size_m": 0.02, "camera.fov_deg": 20}
SMALL = {"target.size_m": 1, "chaser.mass_kg": 12}
CLOSING = {"planner": "greedy", "start.r_hill_m": [0, 60, 0], "start.v_hill_mps": [0, -0.25, 0]}
LOW = {"orbit.altitude_m": 220e3, "environment.drag_m2pkg": 0.01}


def refusals(settings):
    checks = preflight(Sides(resolve(sunward.load_mission("leo", settings))).flight)
    return " ".join(str(check) for check in checks if check.fix)


@pytest.mark.parametrize("name", ["leo", "meo", "geo", "noisy", "atmos"])
def test_a_shipped_mission_passes_and_keeps_the_reference_sizes(name):
    sides = Sides(resolve(sunward.load_mission(name)))
    assert not [check for check in preflight(sides.flight) if check.fix]
    assert sides.mission.safety.berth_m <= 1.1 * sides.flight.monitor.keep_out_m
    if name != "atmos":
        assert sides.mission.camera.fov_deg == 20
        assert sides.mission.limits.max_range_m == 3 * sides.world.model.radius_m


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        (COARSE, "0.02 m spans 0.54 px.*'limits.feature_size_m'"),
        ({"limits.feature_size_m": 0.02}, r"about \d+00 frames.*'limits.feature_size_m'"),
        ({"camera.blur_px": 9}, "takes 9 px.*'camera.blur_px'"),
        ({"chaser.inertia_kgm2": [3000, 4000, 5000]}, "wheels.*'chaser.max_wheel_momentum_nms'"),
        ({"chaser.max_slew_degps": 0.05}, "Raise 'chaser.max_slew_degps', or"),
        ({"chaser.max_thrust_n": 0.002}, "need 0.0051 N for lookahead.*'chaser.max_thrust_n'"),
        ({"chaser.max_thrust_n": 0.01, "planner": "greedy"}, "for greedy"),
        (LOW | {"chaser.max_thrust_n": 0.002}, "drag.*'chaser.max_thrust_n'"),
        (SMALL | {"chaser.min_impulse_ns": 0.4}, "minimum impulse.*'chaser.min_impulse_ns'"),
        (SMALL | {"limits.max_range_m": 3}, "drag.*raise 'limits.max_range_m' to 11.8"),
        ({"safety.delta_v_budget_mps": 0.001}, "kept for leaving"),
        ({"navigation": {"mode": "filter", "fix_shape_deg": 5}}, "does not converge"),
        ({"navigation.dropout": 1}, "no sensors for 'navigation.dropout'"),
        ({"start.r_hill_m": [0, -40, 0]}, "start is not safe.*passive_m"),
        (CLOSING | {"navigation.mode": "filter"}, "start is not safe.*filter converges"),
        (CLOSING | {"chaser.max_thrust_n": 0.02}, "start is not safe.*cannot turn"),
        ({"navigation.mode": "filter", "duration_orbits": 0.01}, "'duration_orbits'"),
        (SMALL | {"orbit.altitude_m": 300e3, "safety.drag_error": 10}, "'safety.drag_error'"),
    ],
)
def test_a_refusal_names_its_cause(settings, words):
    assert re.search(words, refusals(settings))


@pytest.mark.parametrize(
    ("settings", "key", "advice"),
    [
        (COARSE, "limits.feature_size_m", r"to ([\d.]+) or more"),
        (BLIND | SMALL | {"limits.max_range_m": 3}, "limits.max_range_m", r"_m' to ([\d.]+\d)"),
    ],
)
def test_the_value_that_a_refusal_gives_is_accepted(settings, key, advice):
    assert not refusals(settings | {key: float(re.search(advice, refusals(settings))[1])})


def test_a_berth_inside_the_keep_out_sphere_is_refused():
    with pytest.raises(sunward.InputError, match=r"'safety.berth_m' is 3\b.*24.7"):
        refusals({"safety.berth_m": 3})


def test_a_filter_runs_own_file_flies_on_the_truth():
    flown = resolve(sunward.load_mission("leo", BLIND | SMALL | {"navigation.mode": "filter"}))
    assert not refusals(flown.model_dump() | {"navigation.mode": "truth"})


def test_a_coarse_camera_may_fly_if_nothing_reads_its_pictures():
    coarse = COARSE | {"metric": "shadow"}
    assert "'detection.enabled'" in refusals(coarse)
    assert not refusals(coarse | {"detection.enabled": False})


def test_run_leaves_no_folder_and_preview_shows_the_same_check(tmp_path, capsys):
    mission = sunward.load_mission("leo", {"limits.feature_size_m": 0.02, "pois.count": 5})
    with pytest.raises(sunward.InputError) as refused:
        sunward.run(mission, tmp_path / "run")
    assert not (tmp_path / "run").exists()
    sets = ["--set=limits.feature_size_m=0.02", "--set=pois.count=5", f"--out={tmp_path}/p.html"]
    assert str(CliRunner().invoke(app, ["preview", *sets]).exception) == str(refused.value)
    assert "This mission is refused. Checking about" in (tmp_path / "p.html").read_text()
