"""Damage in the simulator, its detection, and the second look."""

from dataclasses import replace
from typing import get_args

import numpy as np
import pytest
from PIL import Image
from report_helpers import cube_mission
from scipy.spatial.transform import Rotation

from gnc_core.chance import observed
from gnc_core.errors import InputError
from gnc_core.findings import FINDING, Verdict
from gnc_core.messages import State
from gnc_core.views import Picture
from gnc_planning.progress import Progress
from gnc_ros import convert, topics
from gnc_ros.wire import pack, unpack
from inspection_metric.damage.detector import verdict_of
from inspection_metric.damage.examiner import SHIPPED_WEIGHTS, Examiner, Look
from inspection_metric.weights import Weights
from inspection_scene.surface.outer import OuterSurface
from orbit_sim.damage.settings import Kind
from sunward import runner
from sunward.mission.file import load_mission
from sunward.mission.resolve import resolve
from sunward.record.damage_log import DamageLog
from sunward.sides.together import Sides
from sunward.training.damage_data import render_windows

ERRORS = {"truth.pointing_error_px": 2, "truth.albedo_error": 0.2, "truth.sun_error_deg": 1}
CUBE = {"metric": "shadow", "limits.feature_size_m": 0.15, "render.variant": "auto"}
FEATURE_M = CUBE["limits.feature_size_m"]


def cube(folder, **overrides):
    return Sides(resolve(cube_mission(folder, **CUBE | overrides)))


def facing_a_lit_poi(sides, turn_deg=20.0):
    """Return the POI that faces the Sun best, and a state whose camera looks at it."""
    ephemeris, pois = sides.world.ephemeris, sides.world.scene.pois
    t_s = next(t for t in np.arange(0.0, 3000, 100) if ephemeris.sun_fraction(t) == 1)
    i = int(np.argmax(pois.normal_target @ ephemeris.sun_target(t_s)))
    normal, R_hill_target = pois.normal_target[i], ephemeris.R_hill_target(t_s)
    out = Rotation.from_rotvec(turn_deg * np.roll(normal, 1), degrees=True).apply(normal)
    R_hill_chaser = Rotation.align_vectors([R_hill_target.apply(-out)], [[1, 0, 0]])[0]
    r_hill_m, zero = R_hill_target.apply(pois.r_target_m[i] + 5 * out), np.zeros(3)
    return i, State(
        t_s, r_hill_m, R_hill_chaser.as_quat(), zero, zero, R_hill_target.as_quat(), zero
    )


def finding_at(sides, inspector, turn_deg):
    i, state = facing_a_lit_poi(sides, turn_deg)
    observations = inspector.step(state, sides.world.imager.frame(state))
    return observations.findings[observations.poi_id == i][0], state


def on_every_poi(kind):
    return {"damage.sites": [{"kind": kind, "poi": i} for i in range(6)]}


@pytest.mark.parametrize("kind", get_args(Kind))
def test_each_kind_is_suspect_after_a_look_from_elsewhere(kind, tmp_path):
    color = (0.02, 0.03, 0.1, 1.0) if "cell" in kind else None
    sides = cube(tmp_path, color=color, metric="geometric", **ERRORS, **on_every_poi(kind))
    inspector = sides.flight.inspector()
    first, again, second = (finding_at(sides, inspector, deg)[0] for deg in (20, 22, 35))
    assert first["verdict"] == Verdict.NEEDS_SECOND_LOOK and first["damage_score"] > 1
    assert again["verdict"] == Verdict.NOT_CHECKED
    assert second["verdict"] == Verdict.SUSPECT
    # The camera looks straight at the damage, which is two features wide.
    reach_px = 2 + 1.3 * FEATURE_M * sides.world.camera.pinhole.focal_px / 5
    assert np.linalg.norm(second["place_px"] - [47.5, 31.5]) < reach_px
    assert len(sides.world.scene.model.parts) == 1


@pytest.mark.parametrize("seed", range(3))
def test_a_sound_surface_is_nominal_with_the_model_errors(seed, tmp_path):
    sides = cube(tmp_path, metric="geometric", seed=seed, **ERRORS)
    assert finding_at(sides, sides.flight.inspector(), 20)[0]["verdict"] == Verdict.NOMINAL


@pytest.mark.parametrize(
    "handicap",
    [
        {"camera.exposure_ev": -10},
        {"camera.exposure_ev": 8},
        {"limits.feature_size_m": 0.004},
        {"truth.exposure_error_ev": -2},
        {"camera.blur_px": 20},
        {"camera.read_noise_e": 10000},
    ],
)
def test_a_poor_picture_is_never_nominal(handicap, tmp_path):
    sides = cube(tmp_path, metric="geometric", **handicap)
    inspector = sides.flight.inspector()
    verdicts = {finding_at(sides, inspector, deg)[0]["verdict"] for deg in (5, 20, 35, 50)}
    assert verdicts <= {Verdict.NOT_SEEN_WELL_ENOUGH, Verdict.NEEDS_SECOND_LOOK}


def test_a_puncture_is_as_wide_as_asked_and_where_it_was_put(tmp_path):
    sound = cube(tmp_path)
    i, state = facing_a_lit_poi(sound, 0)
    point = np.linalg.solve(
        sound.world.model.T_target_file, [*sound.world.scene.pois.r_target_m[i], 1]
    )[:3]
    site = {"kind": "puncture", "point": point.tolist(), "size_m": 0.4}
    damaged = cube(tmp_path, **{"damage.sites": [site]})
    before, after = (a.world.imager.radiance(state).mean(axis=2) for a in (sound, damaged))
    hole = np.argwhere((after < 0.5 * before) & (before > 0.5 * before[32, 48]))
    pixel_m = 5 / sound.world.camera.pinhole.focal_px
    assert len(hole) * pixel_m**2 == pytest.approx(np.pi * 0.2**2, rel=0.2)
    np.testing.assert_allclose(hole.mean(axis=0), [31.5, 47.5], atol=0.7)


def test_damage_turns_with_its_part_and_is_graded_there(tmp_path):
    """A quarter turn puts each of four POIs where the model has its neighbour."""
    turn = {"truth.turn_parts": ["*"], "truth.turn_deg": 90, "truth.turn_axis": [0, 0, 1]}
    sites = [{"kind": "stain", "poi": 5}, {"kind": "puncture", "point": [1, 0.05, 0]}]
    sides = cube(tmp_path, **turn, **{"damage.sites": sites})
    shell = sides.world.damage[1].shell
    # The file's y is the target's z.
    np.testing.assert_allclose(shell.vertices_m[shell.faces].mean((0, 1)), [0, 1, 0.05], atol=0.03)
    log = DamageLog(sides.world, tmp_path)
    kinds = [log.columns(i, False)["damage_kind"] for i in range(6)]
    assert kinds == ["puncture", "", "", "", "", "stain"]


def test_the_model_errors_are_as_large_as_stated(tmp_path):
    true, wrong = cube(tmp_path), cube(tmp_path, **ERRORS)
    _, state = facing_a_lit_poi(true)
    axes = [sides.world.imager.pose(state)[1][:, 2] for sides in (true, wrong)]
    assert np.linalg.norm(np.cross(*axes)) * true.world.camera.pinhole.focal_px == pytest.approx(
        2, 1e-3
    )
    before, after = (a.world.imager.radiance(state)[28:36, 44:52].mean() for a in (true, wrong))
    assert abs(after / before - 1) == pytest.approx(0.2, abs=0.05)


def test_random_damage_is_seeded_and_at_its_pois():
    missions = (load_mission("leo", {"damage.count": 20, "seed": seed}) for seed in (1, 1, 2))
    first, again, other = (Sides(resolve(mission)) for mission in missions)
    for damage, twin in zip(first.world.damage, again.world.damage, strict=True):
        np.testing.assert_array_equal(damage.shell.vertices_m, twin.shell.vertices_m)
        assert 1 <= damage.size_m / first.world.scene.feature_size_m <= 3
        assert damage.touches(first.world.scene.pois, 2 * first.world.scene.feature_size_m)[
            damage.poi_id
        ]
    ids = [{damage.poi_id for damage in sides.world.damage} for sides in (first, other)]
    assert len(ids[0]) == 20 and ids[0] != ids[1]


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"damage.count": 7}, "only 6 POIs"),
        ({"damage.sites": [{"kind": "stain", "poi": 6}]}, "ids go from 0 to 5"),
        ({"damage.sites": [{"kind": "stain"}]}, "either 'poi' or 'point'"),
        ({"damage.sites": [{"kind": "rust", "poi": 1}]}, "torn_foil"),
        ({"damage.sites": [{"kind": "stain", "point": [9, 9, 9]}]}, "from the target's surface"),
        ({"damage.size_features": [3, 1]}, "least, greatest"),
    ],
)
def test_bad_damage_is_refused_before_a_folder_is_made(settings, cause, tmp_path):
    with pytest.raises(InputError, match=cause):
        runner.run(cube_mission(tmp_path, **settings), tmp_path / "run")
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    ("looks", "verdict"),
    [
        ([(-3, 0)], Verdict.NOMINAL),
        ([(-0.5, 0)] * 8, Verdict.NOT_SEEN_WELL_ENOUGH),
        ([(20, 0)], Verdict.NEEDS_SECOND_LOOK),
        ([(9, 0), (0.2, 0)], Verdict.NEEDS_SECOND_LOOK),
        ([(9, 0), (-5, 0)], Verdict.NEEDS_SECOND_LOOK),
        ([(9, 0), (-6, 0), (-6, 0)], Verdict.NOMINAL),
        ([(5, 0), (5, 3)], Verdict.NEEDS_SECOND_LOOK),
        ([(5, 0), (5, 0.4)], Verdict.SUSPECT),
    ],
)
def test_verdicts(looks, verdict):
    made = [Look(evidence, None, np.array([x, 0, 0]), *[None] * 4) for evidence, x in looks]
    assert verdict_of(made, 1.0) == verdict


def test_the_planner_wants_a_doubted_poi_only_from_other_geometry(tmp_path):
    sides = cube(tmp_path, metric="geometric")
    progress: Progress = sides.flight.discrete_planner().progress
    i, state = facing_a_lit_poi(sides)
    doubt = observed(0, state.t_s, np.array([i]), np.ones(1), np.zeros(1, FINDING))
    doubt.findings["verdict"] = Verdict.NEEDS_SECOND_LOOK
    progress.update(*sides.world.scene.in_frame(state, sides.world.ephemeris), doubt)
    assert progress.inspected[i] and i in progress.wanted and i in progress.hopeful(state.t_s)
    for turn_deg, worthwhile in ((23, False), (45, True)):
        views = sides.world.scene.in_frame(
            facing_a_lit_poi(sides, turn_deg)[1], sides.world.ephemeris
        )
        (expected,) = progress.expected(views[0])[views[0].poi_id == i]
        assert (expected > 0.2) == worthwhile
    doubt.findings["verdict"] = Verdict.SUSPECT
    progress.update(*sides.world.scene.in_frame(state, sides.world.ephemeris), doubt)
    assert i not in progress.wanted


@pytest.mark.parametrize("count", [0, 3])
def test_findings_survive_a_cloud(count):
    findings = np.random.default_rng(0).integers(0, 5, count * FINDING.itemsize, np.uint8)
    sent = observed(0, 1.0, np.arange(count), np.ones(count), findings.view(FINDING))
    for answer in (sent, replace(sent, findings=None)):
        packet = pack(topics.OBSERVATIONS, convert.cloud_from_observations(answer))
        got = convert.observations_from_cloud(unpack(*packet), 0).findings
        assert got is None if answer.findings is None else got.tobytes() == findings.tobytes()


def test_the_checked_share_of_a_cube(tmp_path):
    surface = OuterSurface(cube(tmp_path).world.scene, 0.5)
    assert surface.share_near(np.arange(3)) == pytest.approx(3 * np.pi * 0.5**2 / 24, rel=0.12)


def test_a_flight_flags_the_damage_and_only_that(tmp_path):
    sites = [{"kind": "puncture", "poi": i} for i in (0, 2, 4)]
    settings = CUBE | ERRORS | {"damage.sites": sites, "duration_orbits": 1.5}
    run = runner.run(cube_mission(tmp_path, **settings), tmp_path / "run")
    assert [poi["damage_planted"] for poi in run.pois] == [1, 0] * 3
    inspected = [poi for poi in run.pois if poi["inspected"]]
    assert {poi["damage_planted"] for poi in inspected} == {0, 1}
    for poi in inspected:
        assert poi["verdict"] == ("suspect" if poi["damage_planted"] else "nominal")
        assert poi["damage_flagged"] == poi["damage_planted"]
        if poi["damage_flagged"]:
            assert poi["damage_frame"] >= poi["frame"] and poi["damage_score"] > 7
            frame = np.asarray(Image.open(run.folder / poi["damage_frame"]))
            assert frame[round(poi["damage_v_px"]), round(poi["damage_u_px"])].mean() < 90
    assert run.summary["damage_flagged"] == run.summary["verdicts"]["suspect"] > 0


def test_the_shipped_evidence_is_a_likelihood_ratio_on_a_new_target():
    """Of the windows given odds of 20 to 1 either way, about 1 in 20 or fewer may be wrong."""
    examples, damaged = render_windows(2, frames=12, seed=7).values()
    weights = Weights(SHIPPED_WEIGHTS, "damage")
    logit = weights.run(windows=examples[..., :-1].astype(np.float32))[0]
    sure = abs(logit) > 3
    assert sure.mean() > 0.4 and np.mean((logit > 0)[sure] == damaged[sure]) > 0.95


def test_training_writes_weights_that_fly(tmp_path):
    from sunward.damage_training import train

    train(tmp_path / "damage.onnx", targets=1, frames=3, epochs=1, workers=1)
    a = cube(tmp_path)
    m, (_, state) = a.mission, facing_a_lit_poi(a)
    views = a.world.scene.in_frame(state, a.world.ephemeris)[0]
    examiner = Examiner(a.world.scene, m.detection, m.camera, m.render, tmp_path / "damage.onnx")
    looks = examiner.examine(
        Picture(
            0.0,
            a.world.imager.frame(state).image,
            a.world.camera.pose_in_target(state),
            a.world.ephemeris.lighting(state.t_s),
        ),
        views,
    )
    assert len(looks) == len(views) > 0 and np.isfinite([look.evidence for look in looks]).all()
