"""The search of whole frames for damage, with pointing, albedo and Sun errors on."""

from dataclasses import replace
from typing import get_args

import numpy as np
import pytest
from surface_helpers import craft, state_at, surveyed

from gnc_core.chance import observed
from gnc_core.findings import FINDING, Verdict
from gnc_core.survey import Area
from gnc_core.views import Picture
from gnc_ros import convert, topics
from gnc_ros.wire import pack, unpack
from inspection_metric.damage.detector import Detector
from inspection_metric.damage.examiner import Examiner
from inspection_metric.damage.features import FACTS
from inspection_metric.damage.ledger import Ledger
from inspection_metric.damage.reader import SHIPPED_WEIGHTS, Look
from inspection_metric.weights import Weights
from orbit_sim.damage.settings import SurfaceKind
from sunward.training.damage_data import CODES, render_crops

ON_WING, ON_BUS, ON_RADIO = [2, 0.02, 0], [-0.3, 0.6, -0.3], [0.4, 1, 0.4]


def with_site(folder, kind, point, size_m=None, **settings):
    site = {"kind": kind, "point": point, "size_m": size_m}
    return craft(folder, **{"damage.sites": [site]}, **settings)


def upward_share(grades, state):
    elements = grades.surface.elements
    up = elements.normal_target[:, 2] > 0.9
    return np.average(grades.state[up] == state, weights=elements.area_m2[up])


def picture_of(sides, state):
    world = sides.world
    pose, light = world.camera.pose_in_target(state), world.ephemeris.lighting(state.t_s)
    return Picture(state.t_s, world.imager.frame(state).image, pose, light)


def examiner_of(sides, path=SHIPPED_WEIGHTS):
    m, flight = sides.mission, sides.flight
    return Examiner(flight.scene, flight.elements, m.detection, m.camera, m.render, path)


@pytest.mark.parametrize(
    "settings",
    [
        {"seed": 1},
        {"seed": 2, "truth.exposure_error_ev": -1},
        {"render.variant": "scalar"},
        {"camera": {"width_px": 390, "height_px": 290, "fov_deg": 40}},
    ],
)
def test_a_sound_surface_is_clear_where_it_is_lit_and_nowhere_else(settings, tmp_path):
    grades = surveyed(craft(tmp_path, **settings), views=4)
    assert not grades.findings and upward_share(grades, Area.CLEAR) > 0.9
    assert not np.any(
        grades.state[grades.surface.elements.normal_target[:, 2] < -0.9] == Area.CLEAR
    )


@pytest.mark.parametrize("kind", get_args(SurfaceKind))
@pytest.mark.parametrize("size_m", [0.25, 1.1])
def test_each_kind_is_found_at_its_place_and_size(kind, size_m, tmp_path):
    sides = with_site(tmp_path, kind, ON_WING if "cell" in kind or size_m > 1 else ON_BUS, size_m)
    grades = surveyed(sides, views=4)
    (finding,), (piece,) = grades.findings, grades.pieces
    assert (finding.verdict, finding.part_id) == (Area.SUSPECT, piece.site.part_id)
    assert np.linalg.norm(finding.r_target_m - piece.site.r_target_m) < 0.15 + size_m / 4
    assert 0.5 * size_m < finding.size_m < 1.5 * size_m + 0.4
    assert grades.surface.state[piece.touches(grades.surface.elements, 0.03)].min() != Area.CLEAR


@pytest.mark.parametrize(
    ("kind", "point"),
    [
        ("missing_part", ON_RADIO),
        ("missing_part", ON_WING),
        ("bent_part", ON_WING),
        ("stowed_wing", ON_WING),
        ("through_hole", ON_WING),
        ("foreign_object", ON_WING),
    ],
)
def test_each_fault_of_shape_is_found_with_its_part(kind, point, tmp_path):
    grades = surveyed(with_site(tmp_path, kind, point, 0.6))
    (fate,), (piece,) = grades.fates, grades.pieces
    assert fate.outcome == "found" and grades.findings[fate.finding].part_id == piece.site.part_id
    assert grades.findings[fate.finding].kind == "shape" or not kind.endswith(("part", "wing"))


@pytest.mark.parametrize("albedo", [0.0, 0.6])
def test_what_hides_the_surface_does_not_let_it_be_called_clear(albedo, tmp_path):
    """The bright sheet is the colour of the bus that it hides."""
    sheet = {"stray_size_m": 2.4, "stray_position_m": [0, 0, 1.05], "stray_albedo": albedo}
    grades = surveyed(craft(tmp_path, **{f"truth.{key}": value for key, value in sheet.items()}))
    elements = grades.surface.elements
    hidden = (elements.normal_target[:, 2] > 0.9) & (abs(elements.r_target_m[:, :2]).max(1) < 0.55)
    assert hidden.sum() > 30 and not np.any(grades.state[hidden] == Area.CLEAR)
    assert grades.findings[0].verdict == Area.SUSPECT


@pytest.mark.parametrize(
    ("handicap", "reason"),
    [
        ({"camera.exposure_ev": -12}, Area.TOO_DARK),
        ({"camera.read_noise_e": 10000}, Area.TOO_DARK),
        ({"faults.camera_blackout_s": 0}, Area.TOO_DARK),
        ({"camera.exposure_ev": 9}, Area.TOO_BRIGHT),
        ({"limits.feature_size_m": 0.04}, Area.TOO_SMALL),
        ({"camera.blur_px": 10}, Area.TOO_SMALL),
        ({"truth.defocus_px": 2}, Area.TOO_SMALL),
        ({"truth.defocus_px": 5}, Area.TOO_SMALL),
    ],
)
def test_a_poor_picture_clears_nothing_finds_nothing_and_says_why(handicap, reason, tmp_path):
    grades = surveyed(craft(tmp_path, **handicap), views=4)
    assert grades.surface.rows["state"].max() < Area.CLEAR
    assert upward_share(grades, reason) > 0.7


@pytest.mark.parametrize("error", [{"truth.defocus_px": 12}, {"truth.pointing_error_px": 14}])
def test_a_frame_far_out_of_focus_or_off_its_pose_does_not_clear_damage(error, tmp_path):
    grades = surveyed(with_site(tmp_path, "puncture", ON_BUS, 0.2, **error), views=4)
    assert grades.fates[0].outcome != "called clear" and upward_share(grades, Area.CLEAR) < 0.05


@pytest.mark.parametrize("error_px", [0, 0.3, 2])
def test_a_frame_is_registered_to_a_fifth_of_a_pixel(error_px, tmp_path):
    sides = craft(tmp_path, **{"truth.pointing_error_px": error_px})
    examiner = examiner_of(sides)
    for k in range(5):
        state = state_at(sides, [k - 2, 3, 7], 1000.0 + k)
        found, true = examiner.sight(picture_of(sides, state)).pose, sides.world.imager.pose(state)
        error_rad = np.linalg.norm(np.cross(found[1][:, 2], true[1][:, 2]))
        assert error_rad * examiner.pinhole.focal_px < 0.2


@pytest.mark.parametrize(
    ("looks", "state"),
    [
        ([(0, -5)], Area.CLEAR),
        ([(10 * k, -0.8) for k in range(9)], Area.INCONCLUSIVE),
        ([(10 * k, 2.2) for k in range(9)], Area.INCONCLUSIVE),
        ([(0, 30)], Area.NEEDS_SECOND_LOOK),
        ([(0, 30), (2, 30), (4, 30)], Area.NEEDS_SECOND_LOOK),
        ([(0, 7), (90, 0), (0, 7)], Area.NEEDS_SECOND_LOOK),
        ([(0, 0), (7.9, 7), (8.1, 7)], Area.NEEDS_SECOND_LOOK),
        ([(0, 9), (10, -9)], Area.INCONCLUSIVE),
        ([(0, -4), (10, 1.5)], Area.INCONCLUSIVE),
        ([(0, 3.5), (10, -9), (20, -9), (30, -9)], Area.CLEAR),
        ([(0, -6), (10, -6), (20, -6), (30, 7), (40, 7)], Area.INCONCLUSIVE),
        ([(0, 0.1), (1, 7), (10, 7)], Area.SUSPECT),
    ],
)
def test_frames_make_looks_and_looks_make_a_state(looks, state):
    ledger, one, reason = Ledger(1), np.ones(1), np.array([Area.INCONCLUSIVE])
    for angle_deg, evidence in looks:
        geometry = np.r_[np.cos(np.radians(angle_deg)), np.sin(np.radians(angle_deg)), 0, 0, 0, 1]
        (found,) = ledger.add(geometry, np.zeros(1, int), evidence * one, one, reason)[0]
    assert found == state


@pytest.mark.parametrize(
    ("count", "state"), [(50_000, Area.SUSPECT), (10**6, Area.NEEDS_SECOND_LOOK)]
)
def test_among_more_elements_it_takes_more_to_suspect_one(count, state):
    ledger, one = Ledger(count), np.ones(1)
    for camera in np.eye(3)[:2]:
        (found,) = ledger.add(np.r_[camera, 0, 0, 1], np.zeros(1, int), 5.5 * one, one, 0 * one)[0]
    assert found == state


def test_the_rim_of_a_finding_is_suspect_only_while_its_middle_is(tmp_path):
    sides = craft(tmp_path)
    examiner, surface = examiner_of(sides), sides.flight.surface_map()
    picture = picture_of(sides, state_at(sides, [0, 3, 7]))
    look, detector = examiner.examine(picture), Detector(surface, sides.flight.scene.feature_size_m)
    ids = look.sight.views.poi_id
    by_distance = np.linalg.norm(surface.elements.r_target_m[ids] - [2, 0, 0], axis=1).argsort()
    middle, rim, far = by_distance[[0, 1, -1]]

    def show(angle_deg, evidence):
        rows, values = np.array([*evidence]), np.array([*evidence.values()], "f4")
        pose = (
            np.array([np.cos(np.radians(angle_deg)), np.sin(np.radians(angle_deg)), 0]),
            np.eye(3),
        )
        views, uv_px = look.sight.views[rows], look.sight.uv_px[rows]
        sight = replace(look.sight, pose=pose, views=views, uv_px=uv_px)
        detector.step(0.0, Look(sight, values, values, look.reason[rows], look.foreign))
        return (surface.state[ids[[middle, rim, far]]] == Area.SUSPECT).tolist()

    assert show(0, {middle: 7, rim: 1, far: 1}) == [False] * 3
    assert show(20, {middle: 7, rim: 1, far: 1}) == [True, True, False]
    assert show(40, {middle: -6}) == [False] * 3


def test_a_poi_has_the_verdict_of_the_surface_around_it(tmp_path):
    (tmp_path / "pois.csv").write_text("x,y,z\n2,0.02,0\n-2,0.02,0\n")
    settings = {"pois": {"file": tmp_path / "pois.csv"}, "metric": "geometric"}
    sides = with_site(
        tmp_path, "missing_cell", ON_WING, 0.3, metrics={"full_range_m": 99}, **settings
    )
    inspector, told = sides.flight.inspector(), []
    for k, y_m in enumerate((-3, -2.9, 3)):
        state = state_at(sides, [0, y_m, 7], 1000.0 + k)
        answer = inspector.step(state, sides.world.imager.frame(state))
        told.append(answer.findings["verdict"].tolist())
    assert [verdicts[0] for verdicts in told] == [Verdict.NEEDS_SECOND_LOOK, 0, Verdict.SUSPECT]
    assert [verdicts[1] for verdicts in told if verdicts[1]][-1] == Verdict.NOMINAL
    true_px = sides.world.scene.project(*sides.world.imager.pose(state))[0]
    assert np.linalg.norm(answer.findings["place_px"][0] - true_px) < 6


@pytest.mark.parametrize("count", [0, 3])
def test_findings_survive_a_cloud(count):
    findings = np.random.default_rng(0).integers(0, 5, count * FINDING.itemsize, np.uint8)
    sent = observed(0, 1.0, np.arange(count), np.ones(count), findings.view(FINDING))
    for answer in (sent, replace(sent, findings=None)):
        packet = pack(topics.OBSERVATIONS, convert.cloud_from_observations(answer))
        got = convert.observations_from_cloud(unpack(*packet), 0).findings
        assert got is None if answer.findings is None else got.tobytes() == findings.tobytes()


def test_the_shipped_evidence_is_a_likelihood_ratio_on_a_new_target():
    """Odds of 20 to 1 either way may be given wrongly to about 1 in 20 at most."""
    crops, weights = render_crops(2, frames=10, seed=7), Weights(SHIPPED_WEIGHTS, "damage")
    table, planes = crops["table"].astype("f4"), crops["planes"] / np.float32(CODES)
    places, facts = table[..., :2], table[..., 2 : 2 + FACTS]
    evidence = np.concatenate(
        [
            weights.run(planes=planes[[k]], places=places[[k]], facts=facts[[k]])[0][..., 0]
            for k in range(len(planes))
        ]
    )
    damaged, sound = table[..., -1] * table[..., -3], table[..., -1] * (1 - table[..., -3])
    assert (
        np.average(evidence < -3, weights=damaged)
        < 0.05
        < 0.3
        < np.average(evidence < -3, weights=sound)
    )
    assert (
        np.average(evidence > 3, weights=sound)
        < 0.05
        < 0.3
        < np.average(evidence > 3, weights=damaged)
    )


def test_training_writes_weights_that_fly(tmp_path):
    from sunward.damage_training import train

    train(tmp_path / "damage.onnx", targets=1, frames=2, epochs=1, workers=1)
    sides = craft(tmp_path)
    look = examiner_of(sides, tmp_path / "damage.onnx").examine(
        picture_of(sides, state_at(sides, [0, 3, 7]))
    )
    assert len(look.evidence) == len(look.sight.views) > 100 and np.isfinite(look.evidence).all()
