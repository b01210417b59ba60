"""Sampling and decimating a model's parts."""

import numpy as np
import pytest
import trimesh
from numpy.testing import assert_allclose
from render_helpers import WHITE, plate

from inspection_scene.model import Material, Part
from inspection_scene.surface.decimate import decimate
from inspection_scene.surface.sampler import Sampler, mean_color


@pytest.mark.parametrize("in_order", [False, True])
def test_points_are_spread_evenly_over_both_sides(in_order):
    sampler = Sampler([plate(half=1), plate((0, 0, 5), half=2)])
    points = sampler.draw(20_000, np.random.default_rng(0), in_order)
    assert sampler.area_m2 == pytest.approx(20)
    assert points["part"].mean() == pytest.approx(16 / 20, abs=0.01)
    assert_allclose(points["r_m"][:, 2], 5 * points["part"])
    # An even spread over a length L has the variance L^2 / 12.
    assert_allclose(points["r_m"][points["part"] == 1, :2].var(axis=0), 16 / 12, rtol=0.03)
    assert_allclose(abs(points["normal"][:, 2]), 1)
    assert points["normal"][:, 2].mean() == pytest.approx(0, abs=0.03)


def test_the_mean_colour_counts_only_the_texels_in_use():
    atlas = np.uint8([[[255, 255, 0], [0, 0, 255]]])
    part = plate(material=Material("m", (0.5, 1, 1), color_texture=atlas), repeat=0.4)
    assert_allclose(mean_color(part), [0.5, 1, 0])


@pytest.mark.parametrize("most", [8000, 60_000])
def test_decimation_keeps_many_groups_apart(most):
    ball = trimesh.creation.icosphere(3)
    centres_m = 3 * np.indices((4, 4, 2)).reshape(3, -1).T
    parts = [Part("", "", WHITE, ball.vertices + r_m, ball.faces) for r_m in centres_m]
    meshes = list(decimate(parts, np.arange(len(parts)), most))
    assert [group for group, *_ in meshes] == list(range(len(parts)))
    count, whole = sum(len(faces) for *_, faces in meshes), len(parts) * len(ball.faces)
    assert count == whole if whole <= most else most / 2 < count <= most
    for group, vertices_m, faces in meshes:
        assert_allclose(np.linalg.norm(vertices_m - centres_m[group], axis=1), 1, atol=0.05)
        assert trimesh.Trimesh(vertices_m, faces).area == pytest.approx(4 * np.pi, rel=0.1)
