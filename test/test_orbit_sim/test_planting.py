"""Damage in the simulator: where it goes, what it looks like, and how it is graded."""

import numpy as np
import pytest
from report_helpers import cube_mission
from scipy.stats import kstest
from surface_helpers import ERRORS, changes, craft, state_at

from gnc_core.errors import InputError
from gnc_core.survey import Area
from inspection_scene.load.clean import face_areas
from inspection_scene.rays import RayCaster
from orbit_sim.damage.piece import damaged
from sunward import runner
from sunward.mission.resolve import resolve
from sunward.record.damage_log import DamageLog
from sunward.sides.together import Sides

EXACT = dict.fromkeys(ERRORS, 0)
DOWN = np.array([0, 0, -1.0])


def with_site(folder, kind, point, size_m=None, **settings):
    site = {"kind": kind, "point": point, "size_m": size_m}
    return craft(folder, **{"damage.sites": [site]}, **settings)


def in_target(world, point):
    return (world.model.T_target_file @ [*point, 1])[:3]


def true_model(sides):
    return damaged(sides.world.true_scene.model, sides.world.damage)


@pytest.mark.parametrize("size_m", [0.4, 1.1])
def test_a_puncture_is_as_wide_as_asked_and_where_it_was_put(size_m, tmp_path):
    sound = craft(tmp_path, **EXACT)
    holed = with_site(tmp_path, "puncture", [-2, 0.02, 0], size_m, **EXACT)
    r_m, height_m = in_target(sound.world, [-2, 0.02, 0]), 9.0
    state = state_at(sound, [0, 0, height_m])
    before, after = (a.world.imager.radiance(state)[..., 2] for a in (sound, holed))
    hole, camera = np.argwhere(after < 0.5 * before), sound.world.camera
    pixel_m = (height_m - r_m[2]) / camera.pinhole.focal_px
    assert len(hole) * pixel_m**2 == pytest.approx(np.pi * size_m**2 / 4, rel=0.2)
    place_m, R_target_cam = camera.pose_in_target(state)
    middle_px = camera.pinhole.project((r_m - place_m)[None] @ R_target_cam)[0]
    np.testing.assert_allclose(hole.mean(axis=0)[::-1], middle_px, atol=0.7)


def test_damage_turns_with_its_part_and_is_graded_there(tmp_path):
    """A quarter turn puts each of four POIs where the model has its neighbour."""
    turn = {"truth.turn_parts": ["*"], "truth.turn_deg": 90, "truth.turn_axis": [0, 0, 1]}
    sites = [{"kind": "stain", "poi": 5}, {"kind": "puncture", "point": [1, 0.05, 0]}]
    sides = Sides(resolve(cube_mission(tmp_path, **turn, **{"damage.sites": sites})))
    # The file's y is the target's z.
    np.testing.assert_allclose(sides.world.damage[1].points_m.mean(0), [0, 1, 0.05], atol=0.03)
    log = DamageLog(sides.world, tmp_path)
    kinds = [log.columns(i, False)["damage_kind"] for i in range(6)]
    assert kinds == ["puncture", "", "", "", "", "stain"]


def test_the_model_errors_are_as_large_as_stated(tmp_path):
    true, wrong = craft(tmp_path, **EXACT), craft(tmp_path)
    state, focal_px = state_at(true, [0, 0, 8]), true.world.camera.pinhole.focal_px
    axes = [sides.world.imager.pose(state)[1][:, 2] for sides in (true, wrong)]
    assert np.linalg.norm(np.cross(*axes)) * focal_px == pytest.approx(2, 1e-3)
    before, after = (np.median(a.world.imager.radiance(state)[42:54, 58:70]) for a in (true, wrong))
    assert abs(after / before - 1) == pytest.approx(0.2, abs=0.05)


def test_random_damage_is_seeded_and_even_in_area_and_in_the_log_of_its_width(tmp_path):
    first, again, other = (
        craft(tmp_path, seed=seed, **{"damage.count": count}).world
        for seed, count in ((1, 150), (1, 5), (2, 1))
    )
    for piece, twin in zip(first.damage, again.damage, strict=False):
        np.testing.assert_array_equal(piece.points_m, twin.points_m)
    assert first.damage[0].size_m != other.damage[0].size_m
    widths = np.array([piece.size_m for piece in first.damage]) / first.scene.feature_size_m
    assert kstest(np.log(widths) / np.log(30), "uniform").pvalue > 0.01
    on_wings = ["solar" in first.model.parts[piece.site.part_id].path for piece in first.damage]
    wings_m2, bus_m2 = 2 * (4.8 + 0.256), 2 * 1.6**2 + 4 * 1.6 * 1.2 + 4 * 0.2
    assert np.mean(on_wings) == pytest.approx(wings_m2 / (wings_m2 + bus_m2), abs=0.1)
    assert all(len(piece.points_m) for piece in first.damage)


def test_damage_at_pois_is_beside_a_different_one_each(tmp_path):
    world = craft(tmp_path, damage={"count": 8, "at": "pois", "size_features": [1, 3]}).world
    assert len({piece.site.poi_id for piece in world.damage}) == 8
    assert all(p.touches(world.scene.pois, 0.3)[p.site.poi_id] for p in world.damage)


def test_a_missing_part_is_gone_and_the_rest_is_not(tmp_path):
    sides = with_site(tmp_path, "missing_part", [0.4, 1, 0.4])
    faces = {part.path: len(part.faces) for part in true_model(sides).parts}
    assert faces == {"bus": 12, "radio": 0, "solar_left": 12, "solar_right": 12}
    assert all(len(part.faces) == 12 for part in sides.flight.model.parts)


@pytest.mark.parametrize(
    ("kind", "least", "most"), [("bent_part", 1, 1), ("stowed_wing", 0.1, 0.2)]
)
def test_a_wing_moves_about_its_root(kind, least, most, tmp_path):
    sides = with_site(tmp_path, kind, [2, 0.02, 0])
    (i,) = sides.world.damage[0].edits
    before, after = (m.parts[i] for m in (sides.world.model, true_model(sides)))
    areas_m2 = [face_areas(part.vertices_m, part.faces).sum() for part in (after, before)]
    assert before.path == "solar_right" and least - 1e-4 < np.divide(*areas_m2) < most + 1e-4
    old_m, new_m = (part.vertices_m[part.faces].reshape(-1, 3) for part in (before, after))
    moved_m, root = np.linalg.norm(new_m - old_m, axis=1), old_m[:, 0] < 2
    assert moved_m[root].max() < 0.1 and moved_m[~root].min() > 0.5


def test_light_passes_through_a_hole_of_the_right_size(tmp_path):
    sides = with_site(tmp_path, "through_hole", [2, 0.02, 0], 0.6)
    grid_m = np.c_[np.random.default_rng(0).uniform(-0.5, 0.5, (4000, 2)), np.ones(4000)]
    origins_m = in_target(sides.world, [2, 0, 0]) + grid_m
    passed = ~RayCaster(true_model(sides)).blocked(origins_m, DOWN)
    assert passed.mean() == pytest.approx(np.pi * 0.3**2, rel=0.08)
    assert np.linalg.norm(grid_m[passed, :2], axis=1).max() < 0.36


@pytest.mark.parametrize("kind", ["bent_part", "foreign_object", "stowed_wing"])
def test_no_fault_of_shape_leaves_the_bounding_sphere(kind, tmp_path):
    for seed in range(5):
        sides = craft(tmp_path, seed=seed, damage={"count": 1, "kinds": [kind]})
        assert true_model(sides).radius_m <= sides.world.model.radius_m * (1 + 1e-6)


def test_pieces_and_findings_are_graded_by_where_they_lie(tmp_path):
    points = [[-2, 0.02, 0], [2, 0.02, 0], [0, 0.6, -0.4], [2, -0.02, 0]]
    sides = craft(tmp_path, **{"damage.sites": [{"kind": "stain", "point": p} for p in points]})
    grades, elements = sides.grading.area(), sides.world.elements

    def upper_near(point):
        near = np.array(elements.tree.query_ball_point(in_target(sides.world, point), 0.2))
        return near[elements.normal_target[near, 2] > 0.9]

    grades.observe(0.0, changes(upper_near(points[2]), Area.CLEAR))
    for point in (points[1], [-1.2, 0.02, 0.4]):
        grades.observe(1.0, changes(upper_near(point), Area.SUSPECT))
    outcomes = [fate.outcome for fate in grades.fates]
    assert outcomes == ["not in view", "found", "called clear", "never lit"]
    s = grades.summary()
    assert (s["findings"], s["findings_false"], s["pieces"], s["pieces_lightable"]) == (2, 1, 4, 3)
    assert s["pieces_lightable_found"] == s["pieces_lightable_called_clear"] == 1
    assert sum(s["areas_m2"].values()) == pytest.approx(s["area_m2"], rel=1e-4)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"damage.count": 7, "damage.at": "pois"}, "only 6 POIs"),
        ({"damage.sites": [{"kind": "stain", "poi": 6}]}, "ids go from 0 to 5"),
        ({"damage.sites": [{"kind": "stain"}]}, "either 'poi' or 'point'"),
        ({"damage.sites": [{"kind": "rust", "poi": 1}]}, "torn_foil"),
        ({"damage.sites": [{"kind": "stain", "point": [9, 9, 9]}]}, "from the target's surface"),
        ({"damage.size_features": [3, 1]}, "least, greatest"),
        ({"damage.sites": [{"kind": "through_hole", "poi": 1}]}, "at most 2 feature sizes thick"),
        ({"damage.count": 1, "damage.kinds": ["stowed_wing"]}, "solar_array"),
        ({"damage.count": 51, "damage.kinds": ["bent_part"]}, "at most 50"),
    ],
)
def test_bad_damage_is_refused_before_a_folder_is_made(settings, cause, tmp_path):
    with pytest.raises(InputError, match=cause):
        runner.run(cube_mission(tmp_path, **settings), tmp_path / "run")
    assert not (tmp_path / "run").exists()
