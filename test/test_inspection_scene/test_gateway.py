import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose
from pxr import Usd, UsdGeom

from inspection_scene.craft.chaser import chaser_parts
from inspection_scene.craft.gateway import gateway_stage_path, shapes
from inspection_scene.load.settings import TargetSettings
from inspection_scene.load.target import load_target
from inspection_scene.render.sensor import linear_from_srgb


@pytest.fixture(scope="module")
def gateway():
    return load_target(TargetSettings())


@pytest.mark.parametrize(
    ("assembly", "node"),
    [
        ("PPE/Bus", "Maxar_PPE.001"),
        ("PPE/Wings", "Maxar_PPE Array"),
        ("HALO/Hull", "NG_HALO.001"),
        ("IHab/Hull", "I-Hab"),
        ("IHab/Radiators", "I-Hab Radiator"),
        ("ERM/Hull", "ERMXL_LoRes"),
        ("Airlock/Hull", "Airlock"),
        ("Airlock/Radiators", "Airlock_radiator"),
    ],
)
def test_module_fills_its_published_box(models, assembly, node):
    boxes = json.loads((models / "gateway_layout.json").read_text())["boxes"]
    published = next(box for box in boxes if box["node"] == node)
    stage = Usd.Stage.Open(str(gateway_stage_path()))
    prim = stage.GetPrimAtPath(f"/Gateway/{assembly}")
    points_m = np.concatenate([UsdGeom.Mesh(c).GetPointsAttr().Get() for c in prim.GetChildren()])

    assert np.all(points_m >= np.array(published["min"]) - 0.01)
    assert np.all(points_m <= np.array(published["max"]) + 0.01)
    assert np.all(np.ptp(points_m, axis=0) > 0.8 * np.subtract(published["max"], published["min"]))


def test_station_has_the_published_size(gateway):
    assert_allclose(gateway.extents_m, [20.62, 42.98, 13.93], atol=0.15)
    assert 40_000 < sum(len(part.faces) for part in gateway.parts) < 100_000
    assert gateway.notes == ()


def test_every_part_gets_the_class_in_its_name(gateway):
    assert len(gateway.classes) >= 8
    for part in gateway.parts:
        # A strut or a rail may also take the class of the assembly that it belongs to.
        assert part.path.split("/")[-1].startswith((part.class_name, "structure")), part.path


@pytest.mark.parametrize(
    ("finish", "low", "high"), [("solar_array_cells", 0.04, 0.10), ("radiator_face", 0.6, 0.85)]
)
def test_albedo_is_realistic(gateway, finish, low, high):
    material = next(part.material for part in gateway.parts if part.path.endswith(finish))
    assert low < np.mean(linear_from_srgb(material.color_texture) * material.base_color) < high


def test_normals_agree_with_the_winding(gateway):
    for part in gateway.parts:
        a, b, c = part.vertices_m[part.faces.T]
        agreement = np.sum(np.cross(b - a, c - a) * part.normals[part.faces].sum(axis=1), axis=1)
        assert np.all(agreement > 0), part.path


@pytest.mark.parametrize(
    ("mesh", "volume_m3"),
    [
        (shapes.box((1, 2, 3), (2, 3, 4)), 24),
        (shapes.rod((1, 1, 1), (3, 4, 7), 0.5, 64), np.pi * 0.25 * 7),
        (shapes.capsule(1, 5), np.pi * (3 + 4 / 3)),
    ],
)
def test_solids_face_outward_and_enclose_their_volume(mesh, volume_m3):
    assert np.linalg.det(mesh.vertices_m[mesh.faces]).sum() / 6 == pytest.approx(
        volume_m3, rel=0.02
    )


def test_racing_authors_repeat_the_same_files(monkeypatch, tmp_path):
    def contents(path):
        return {file.name: file.read_bytes() for file in path.parent.iterdir()}

    first = contents(gateway_stage_path())
    monkeypatch.setenv("SUNWARD_CACHE", str(tmp_path))
    with ThreadPoolExecutor() as pool:
        (path,) = set(pool.map(lambda _: gateway_stage_path(), range(2)))

    assert contents(path) == first
    assert list((tmp_path / "gateway").iterdir()) == [path.parent]


def test_cached_stage_needs_no_usd_library():
    gateway_stage_path()
    code = "import sys, inspection_scene.craft.gateway as g;"
    code += "g.gateway_stage_path(); print(*sys.modules)"
    assert "pxr" not in subprocess.check_output([sys.executable, "-c", code], text=True).split()


@pytest.mark.parametrize("radius_m", [0.1, 1.0, 2.7])
def test_chaser_is_light_and_fits_its_radius(radius_m):
    parts = {part.class_name: part for part in chaser_parts(radius_m)}
    vertices_m = np.concatenate([part.vertices_m for part in parts.values()])

    assert sum(len(part.faces) for part in parts.values()) < 600
    assert 0.99 * radius_m < np.linalg.norm(vertices_m, axis=1).max() <= radius_m
    assert parts["camera"].vertices_m[:, 0].max() == vertices_m[:, 0].max()
