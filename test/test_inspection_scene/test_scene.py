import numpy as np
import pytest
import trimesh
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation

from gnc_core.camera import Camera, CameraSettings
from gnc_core.chance import observed
from gnc_core.messages import State
from gnc_core.rotations import unit
from inspection_scene.directions import CELLS, cell_of
from sunward.mission.file import load_mission
from sunward.mission.resolve import resolve
from sunward.sides.together import Sides


@pytest.fixture(scope="module")
def ball(tmp_path_factory):
    path = tmp_path_factory.mktemp("ball") / "ball.stl"
    trimesh.creation.icosphere(4, 10.0).export(path)
    settings = {"target.file": path, "target.unit": "m", "metric": "shadow", "pois.count": 300}
    return Sides(resolve(load_mission("leo", settings | {"duration_orbits": 1})))


def test_projection_matches_a_worked_case():
    # A chaser 50 m along -y of the target, yawed to look along +y, has body y toward -x.
    camera = Camera.from_settings(
        CameraSettings(width_px=200, height_px=100, fov_deg=90, position_m=(0, 0, 0.5))
    )
    yaw, none = Rotation.from_euler("z", 90, degrees=True).as_quat(), np.zeros(3)
    flipped = Rotation.from_euler("x", 180, degrees=True).as_quat()
    r_m, R = camera.pose_in_target(State(0, np.array([0, -50, 0]), yaw, none, none, flipped, none))
    # The flipped target's (10, 0, -5.5) is at Hill (10, 0, 5.5): 10 m right and 5 m up.
    uv_px = camera.pinhole.project((np.array([[10, 0, -5.5], [0, 80, 0]]) - r_m) @ R)
    assert_allclose(uv_px[0], [99.5 + 100 * 10 / 50, 49.5 - 100 * 5 / 50], atol=1e-9)
    assert camera.pinhole.contains(uv_px).tolist() == [True, False]


def test_every_direction_is_near_the_centre_of_its_cell():
    directions = unit(np.random.default_rng(0).normal(size=(3000, 3)))
    cosines = [CELLS[cell_of(*direction)] @ direction for direction in directions]
    assert np.degrees(np.arccos(min(cosines))) < 4


@pytest.mark.parametrize("exact", [True, False])
def test_a_ball_shows_the_cap_within_the_incidence_limit(ball, exact):
    scene, r_cam_m, sun = ball.flight.scene, np.array([[0.0, 25, 0]]), np.array([[1.0, 0, 0]])
    views = scene.views(r_cam_m, sun, np.ones(1), np.arange(300), exact)
    normal = unit(scene.pois.r_target_m)
    incidence_deg = np.degrees(np.arccos(np.sum(normal * unit(r_cam_m - 10 * normal), axis=1)))
    assert set(np.flatnonzero(incidence_deg < 67)) <= set(views.poi_id)
    assert set(views.poi_id) <= set(np.flatnonzero(incidence_deg < 73))
    sure = np.abs(normal[views.poi_id, 0]) > 0.1
    assert (views.unshadowed == (normal[views.poi_id, 0] > 0))[sure].all()


def test_a_ball_is_lightable_within_70_degrees_of_the_suns_track(ball):
    ephemeris = ball.flight.ephemeris
    normal = ephemeris.R_hill_target(0.0).apply(unit(ball.flight.scene.pois.r_target_m))
    beta, angle = np.radians(20), np.radians(np.linspace(-110.6, 110.6, 400))  # Between eclipses
    sun = np.c_[
        np.cos(beta) * np.cos(angle), np.cos(beta) * np.sin(angle), 0 * angle + np.sin(beta)
    ]
    nearest_deg = np.degrees(np.arccos((normal @ sun.T).max(axis=1)))
    sure = np.abs(nearest_deg - 70) > 3
    assert (ball.grading.lightable.mask == (nearest_deg < 70))[sure].all()
    assert 0.6 < ball.grading.lightable.mask.mean() < 0.95


def test_only_shadow_knows_of_eclipse(ball):
    overhead = np.array([[0.0, 25, 0]])
    day, night = (
        ball.flight.scene.views(overhead, unit(overhead + 5), np.array([light]), np.arange(300))
        for light in (1.0, 0.0)
    )
    geometric, illumination, shadow = map(
        ball.flight.metric, ("geometric", "illumination", "shadow")
    )
    assert_allclose(geometric.forecast(night), np.minimum(1, (15 / night.range_m) ** 2), rtol=1e-3)
    assert illumination.forecast(night).sum() > 10
    assert (illumination.forecast(night) == shadow.forecast(day)).all()
    assert not shadow.forecast(night).any()


def test_admission_has_probability_nu_whatever_the_order():
    ids, nu = np.arange(4000), np.tile([0, 0.3, 0.8, 1], 1000)
    won = observed(1, 20.0, ids, nu).admitted
    assert_allclose(won.reshape(-1, 4).mean(axis=0), [0, 0.3, 0.8, 1], atol=0.04)
    some = np.random.default_rng(0).permutation(3000)[:500]
    assert (observed(1, 20.0, ids[some], nu[some]).admitted == won[some]).all()
    assert (observed(1, 30.0, ids, nu).admitted != won).any()
