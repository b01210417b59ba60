import numpy as np
import pytest
from model_files import box, load, square, write_glb
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.transform import Rotation

from inspection_scene.rays import RayCaster


def unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


@pytest.mark.parametrize("size_m", [0.1, 1000])
def test_shadows_are_right_at_any_scale(tmp_path, size_m):
    """A tilted floor with a coincident sheet, under a roof of half its width, 1% above it."""
    tilt = Rotation.from_rotvec([0.3, 0.5, 0.7])
    nodes = [
        {"mesh": 0},
        {"mesh": 0, "translation": [0, 0, 1e-5], "scale": [0.99, 0.99, -1]},
        {"mesh": 0, "translation": [0, 0, 0.02], "scale": [0.5, 0.5, 1]},
        {"rotation": tilt.as_quat().tolist(), "children": [0, 1, 2]},
    ]
    model = load(write_glb(tmp_path / "m.glb", [square()], nodes), size_m=size_m, up_axis="z")
    caster, T = RayCaster(model), model.T_target_file
    rng = np.random.default_rng(0)
    floor = rng.uniform([-0.9, -0.9, 0], [0.9, 0.9, 0], (5000, 3))
    sun = unit(rng.uniform([-1, -1, 0.05], [1, 1, 1], (5000, 3)))
    at_roof = np.abs(floor + sun * 0.02 / sun[:, 2:])[:, :2].max(axis=1)
    clear = np.abs(at_roof - 0.5) > 0.01
    origins = tilt.apply(floor) @ T[:3, :3].T + T[:3, 3] + caster.offset_m * tilt.apply([0, 0, 1])
    assert_array_equal(caster.blocked(origins, tilt.apply(sun))[clear], (at_roof < 0.5)[clear])


def test_first_hit_passes_glass_and_faces_the_ray(tmp_path):
    glass = {"alphaMode": "BLEND", "pbrMetallicRoughness": {"baseColorFactor": [1, 1, 1, 0.3]}}
    meshes = [box((4, 4, 4)) | {"material": 0}, box((2, 2, 2))]
    model = load(write_glb(tmp_path / "m.glb", meshes, materials=[glass]), classes={"*": "all"})
    origins = np.array([[5, 0.3, 0.1], [0.5, 0.3, 0.1], [5, 1.5, 0]])
    hits = RayCaster(model).first_hit(origins, np.array([-1, 0, 0]))
    assert_allclose(hits.distance_m, [4, 1.5, np.inf], rtol=1e-3)
    assert_allclose(hits.normal, [[1, 0, 0], [1, 0, 0], [0, 0, 0]], atol=1e-6)
    assert (hits.part_id.tolist(), hits.face_id[2]) == ([1, 1, -1], -1)
    part = model.parts[1]
    assert_allclose(part.vertices_m[part.faces[hits.face_id[0]], 0], 1, rtol=1e-3)
    assert RayCaster(model).blocked(np.zeros((0, 3)), np.zeros((0, 3))).shape == (0,)
