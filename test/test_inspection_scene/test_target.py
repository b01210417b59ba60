import numpy as np
import pytest
import trimesh
from model_files import (
    area_m2,
    box,
    file_bounds,
    image_bytes,
    load,
    square,
    volume_m3,
    write_glb,
)
from numpy.testing import assert_allclose, assert_array_equal
from pydantic import ValidationError
from scipy.optimize import minimize

from gnc_core.errors import InputError
from inspection_scene.load import prepare
from inspection_scene.load.enclosing import enclosing_centre
from inspection_scene.load.polygons import triangulate

TEXTURED = {"pbrMetallicRoughness": {"baseColorTexture": {"index": 0}}}


def test_a_mirrored_node_lands_opposite_and_keeps_its_outside(tmp_path):
    mesh = box((1, 2, 3), (2, 0, 0))
    mesh["normals"] = mesh["vertices"] - [2, 0, 0]
    nodes = [
        {"name": "bus", "translation": [0, 10, 0], "children": [1, 2]},
        {"name": "right", "mesh": 0},
        {"name": "left", "mesh": 0, "scale": [-2, 1, 1]},
    ]
    model = load(write_glb(tmp_path / "m.glb", [mesh], nodes), classes={"*": "all"})
    right, left = model.parts
    assert left.path == "bus/left"
    assert_allclose(file_bounds(model, left), [[-5, 9, -1.5], [-3, 11, 1.5]], atol=1e-5)
    assert_allclose([volume_m3(right), volume_m3(left)], [6, 12], rtol=1e-5)
    outward = left.vertices_m - left.vertices_m.mean(axis=0)
    assert_array_equal(np.sign(left.normals), np.sign(outward))


def test_up_axis_and_centre(tmp_path):
    file = write_glb(tmp_path / "m.glb", [box((1, 2, 3), (500, -70, 9))])
    assert_allclose(load(file).extents_m, [1, 3, 2], atol=1e-4)
    assert_allclose(load(file, up_axis="z").extents_m, [1, 2, 3], atol=1e-4)
    assert_allclose(load(file, up_axis="x").extents_m, [3, 2, 1], atol=1e-4)
    assert load(file).radius_m == pytest.approx(np.sqrt(14) / 2, rel=1e-3)


@pytest.mark.parametrize("seed", range(5))
def test_the_enclosing_sphere_is_as_small_as_an_optimiser_finds(seed):
    points = np.random.default_rng(seed).exponential(size=(300, 3)) * [5, 1, 2]

    def radius(centre):
        return np.linalg.norm(points - centre, axis=1).max()

    inside = {"type": "ineq", "fun": lambda x: x[3] - np.linalg.norm(points - x[:3], axis=1)}
    best = minimize(lambda x: x[3], [1, 1, 1, 100], constraints=inside).fun
    assert radius(enclosing_centre(points)) == pytest.approx(best, rel=1.1e-3)


@pytest.mark.parametrize("seed", range(10))
def test_concave_polygons_keep_their_area(seed):
    rng = np.random.default_rng(seed)
    angle, radius = np.linspace(0, 2 * np.pi, 15)[:-1], rng.uniform(0.2, 1, 14)
    flat = np.c_[radius * np.cos(angle), radius * np.sin(angle), 0 * angle]
    points = flat @ np.linalg.qr(rng.normal(size=(3, 3)))[0]
    triangles = triangulate(points, np.arange(14), np.array([14]))[0]
    expected = np.sum(radius * np.roll(radius, 1)) * np.sin(angle[1]) / 2
    assert trimesh.Trimesh(points, triangles).area == pytest.approx(expected)


def test_repeated_and_degenerate_triangles_go(tmp_path):
    front = square() | {"faces": [[0, 1, 2], [0, 2, 3], [1, 2, 0], [1, 1, 2]]}
    back = square() | {"faces": [[2, 1, 0], [3, 2, 0]]}
    model = load(write_glb(tmp_path / "m.glb", [front, back]))
    assert [len(part.faces) for part in model.parts] == [2]


def test_a_stray_degenerate_triangle_does_not_set_the_size(tmp_path):
    stray = {"vertices": [[900, 0, 0], [901, 0, 0]], "faces": [[0, 1, 1]]}
    assert_allclose(load(write_glb(tmp_path / "m.glb", [box(), stray]), size_m=3).extents_m, 3)


def test_strips_and_fans_and_lines(tmp_path):
    strip = square() | {"faces": [0, 1, 3, 2], "mode": 5}
    fan = square() | {"faces": [0, 1, 2, 3], "mode": 6}
    line = box((9, 9, 9)) | {"mode": 1}
    for mesh in (strip, fan):
        model = load(write_glb(tmp_path / "m.glb", [mesh, line | {"name": "tether"}]))
        assert area_m2(*model.parts) == pytest.approx(4)
        assert "keep-out sphere: tether (lines)" in model.notes[0]
    assert load(tmp_path / "m.glb", exclude=["tether"]).notes == ()


def test_webp_texture_transform_and_shared_material(tmp_path):
    change = {"offset": [0, 1], "rotation": np.pi / 2, "scale": [0.5, 0.25]}
    info = {"index": 0, "extensions": {"KHR_texture_transform": change}}
    pixels = np.full((8, 3000, 3), [200, 100, 50])
    file = write_glb(
        tmp_path / "m.glb",
        [square() | {"material": 0}],
        [{"mesh": 0}, {"mesh": 0, "translation": [0, 0, 1]}],
        images=[image_bytes(pixels, "WEBP")],
        textures=[{"extensions": {"EXT_texture_webp": {"source": 0}}}],
        materials=[{"pbrMetallicRoughness": {"baseColorTexture": info, "roughnessFactor": -0.1}}],
    )
    for first, second in (load(file).parts, load(file).parts):  # Made, then from the cache.
        assert first.material is second.material
        assert (first.material.metallic, first.material.roughness) == (1, 0)
        assert_array_equal(first.material.color_texture, pixels[:, :1024])
        # A quarter turn anticlockwise, as seen on the image, sends u up and v to the right.
        assert_allclose(first.uv, [[0, 1], [0, 0.5], [0.25, 0.5], [0.25, 1]], atol=1e-6)


@pytest.mark.parametrize(
    ("mode", "alpha"), [("OPAQUE", []), ("MASK", [0, 255]), ("BLEND", [60, 200])]
)
def test_alpha_modes(tmp_path, mode, alpha):
    file = write_glb(
        tmp_path / "m.glb",
        [square() | {"material": 0}],
        images=[image_bytes([[[9, 9, 9, 60], [9, 9, 9, 200]]])],
        materials=[TEXTURED | {"alphaMode": mode}],
    )
    assert load(file).parts[0].material.color_texture[..., 3:].ravel().tolist() == alpha


def test_the_cache_follows_the_file_its_textures_and_the_settings(tmp_path, monkeypatch):
    def write(mesh):
        meshes, images = [mesh | {"material": 0}], ["C:\\art\\my%20skin.png"]
        return write_glb(tmp_path / "m.glb", meshes, images=images, materials=[TEXTURED])

    file = write(square())
    bare = load(file)
    assert "my skin.png is missing" in bare.notes[0]
    hashes = {bare.sha256}
    for shade in (10, 20):
        (tmp_path / "my skin.png").write_bytes(image_bytes([[[shade] * 3]]))
        model = load(file)
        assert (model.parts[0].material.color_texture[0, 0, 0], model.notes) == (shade, ())
        hashes.add(model.sha256)
    hashes |= {load(file, size_m=3).sha256, load(file, classes={"part": "x"}).sha256}
    made = load(write(box()))
    assert len(hashes | {made.sha256}) == 6

    monkeypatch.delattr(prepare, "prepare")
    stored = load(file)
    assert stored.sha256 == made.sha256 == prepare._digest(stored.parts)
    assert_array_equal(stored.T_target_file, made.T_target_file)


@pytest.mark.parametrize("length", [0.05, 94])
def test_a_doubtful_size_needs_a_size_or_a_unit(tmp_path, length):
    file = write_glb(tmp_path / "m.glb", [box([length] * 3)])
    with pytest.raises(InputError, match=rf"{length} m long.*--size.*target\.unit"):
        load(file)
    assert load(file, size_m=7, unit="mm").extents_m.max() == pytest.approx(7)
    assert load(file, unit="m").extents_m.max() == pytest.approx(length)


def test_sizes_and_triangles_past_the_limits_are_refused(tmp_path):
    file = write_glb(tmp_path / "m.glb", [box()])
    with pytest.raises(InputError, match=r"0\.05 to 2000"):
        load(file, unit="mm")
    with pytest.raises(ValidationError, match="size_m"):
        load(file, size_m=2001)
    dense = square() | {"faces": [[0, 1, 2]] * 50_001}
    with pytest.raises(InputError, match="5,000,000"):
        load(write_glb(file, [dense], [{"mesh": 0}] * 100))


EXPORTS = {
    "stl": {"file_type": "stl"},
    "ascii.STL": {"file_type": "stl_ascii"},
    "ply": {"file_type": "ply"},
    "ascii.ply": {"file_type": "ply", "encoding": "ascii"},
    "obj": {"file_type": "obj"},
    "glb": {"file_type": "glb"},
}


@pytest.mark.parametrize("suffix", EXPORTS)
def test_each_format_whole_truncated_and_empty(tmp_path, suffix):
    file = tmp_path / f"m.{suffix}"
    trimesh.creation.box([10, 20, 30]).export(str(file), **EXPORTS[suffix])
    if suffix != "glb":
        with pytest.raises(InputError, match=r"30 units long.*--size"):
            load(file)
    model = load(file, unit="in")
    assert area_m2(*model.parts) == pytest.approx(2200 * 0.0254**2)
    whole = file.read_bytes().rstrip()
    for length in (len(whole) - 35, len(whole) // 3, 10, 0):
        file.write_bytes(whole[:length])
        with pytest.raises(InputError, match=file.name):
            load(file, size_m=1)


def test_gltf_with_side_files(tmp_path):
    for name, content in trimesh.exchange.gltf.export_gltf(trimesh.creation.box().scene()).items():
        (tmp_path / name).write_bytes(content)
    assert area_m2(*load(tmp_path / "model.gltf").parts) == pytest.approx(6)
    buffer = next(tmp_path.glob("*.bin"))
    buffer.unlink()
    with pytest.raises(InputError, match=buffer.name):
        load(tmp_path / "model.gltf")


@pytest.mark.parametrize(
    ("vertices", "cause"),
    [
        (np.zeros((8, 3)), "collapsed"),
        (np.outer(range(8), [1, 0, 0]), "collapsed"),
        (np.r_[np.eye(7, 3), [[np.nan, 0, 0]]], "NaN"),
    ],
)
def test_broken_geometry(tmp_path, vertices, cause):
    with pytest.raises(InputError, match=cause):
        load(write_glb(tmp_path / "m.glb", [box() | {"vertices": vertices}]), size_m=1)


def test_unknown_and_absent_files(tmp_path):
    with pytest.raises(InputError, match="no model file"):
        load(tmp_path / "m.glb")
    (tmp_path / "m.step").write_text("ISO-10303-21;")
    with pytest.raises(InputError, match=r"\.glb"):
        load(tmp_path / "m.step")


def test_obj_as_windows_tools_write_it(tmp_path):
    (tmp_path / "my sat.mtl").write_text(
        "newmtl cells\n\tKd 0 0 1\n\tmap_Kd -s 1 1 1 -clamp off maps\\a b.png\n"
        "newmtl glass\nKd 0.2\nTr 0.75\nmap_Kd gone.png\n"
    )
    (tmp_path / "maps").mkdir()
    (tmp_path / "maps" / "a b.png").write_bytes(image_bytes([[[1, 2, 3]]]))
    (tmp_path / "m.obj").write_text(
        "mtllib my sat.mtl\no sat\ng wing\nusemtl cells\n"
        "v 0 0 0\nv  2 0 0\nv\t2 1 0 1 1 1\nv 0 1 0\nvt 0 0.25\nf -4/-1 -3/-1 \\\n-2/-1 -1/-1\n"
        "v 0 0 1\nvn 0 1 0\nf 1/1 2/1 -1/1 # last\ng port\nusemtl glass\nf 1//1 5//1 4//1\n",
        encoding="utf-8-sig",
        newline="\r\n",
    )
    model = load(tmp_path / "m.obj", unit="m")
    wing, port = model.parts
    assert (wing.path, port.path) == ("sat/wing", "sat/port")
    assert_allclose([area_m2(wing), area_m2(port)], [3, 0.5], rtol=1e-5)
    assert wing.material.color_texture.tolist() == [[[1, 2, 3]]]
    assert_allclose(wing.uv[:, 1], 0.75)
    assert (port.material.opacity, port.material.base_color) == (0.25, (0.2, 0.2, 0.2))
    assert "gone.png" in model.notes[0]


def test_ply_colours_become_materials(tmp_path):
    mesh = trimesh.creation.box()
    mesh.visual.face_colors = [[255, 255, 255, 255]] * 4 + [[0, 0, 0, 255]] * 8
    mesh.export(tmp_path / "m.ply")
    parts = load(tmp_path / "m.ply", unit="m").parts
    assert {part.material.base_color[0]: len(part.faces) for part in parts} == {0: 8, 1: 4}


def test_classes_by_name_and_by_override(tmp_path):
    expected = {
        "Airlock_radiator": "radiator",
        "Mesh.001": "airlock",
        "BigDishArms": "antenna",
        "SolarPanel_2": "solar_array",
        "alarm [1]": "airlock",
    }
    nodes = [{"name": n, "mesh": 0, "translation": [2 * i, 0, 0]} for i, n in enumerate(expected)]
    file = write_glb(
        tmp_path / "m.glb", [box()], [*nodes, {"name": "Airlock", "children": [0, 1, 2, 3, 4]}]
    )
    assert [part.class_name for part in load(file).parts] == list(expected.values())
    model = load(file, classes={"alarm [1]": "bell", "*A*RM*": "limb"})
    assert [part.class_name for part in model.parts][2:] == ["limb", "solar_array", "bell"]
    with pytest.raises(InputError, match=r"target\.classes.*airlock_radiator"):
        load(file, classes={"airlock_radaitor": "x"})


REAL_SIZES_M = {
    "iss.glb": 112,
    "cloudsat.glb": None,
    "aqua.glb": 16.7,
    "terra.glb": 14,
    "tdrs.glb": 21,
    "hubble.glb": 13.3,
    "hubble_obj/HST.obj": 13.3,
    "canadarm3.usdz": 4.4,
    "suomi_npp.stl": 9,
}


@pytest.mark.parametrize(("name", "size_m"), REAL_SIZES_M.items())
def test_every_real_model_loads(models, name, size_m):
    if size_m:
        with pytest.raises(InputError, match="--size"):
            load(models / name)
    model = load(models / name, size_m=size_m)
    assert model.extents_m.max() == pytest.approx(size_m or 5.5, rel=0.01)
    assert len(model.classes) <= 12
    assert "solar_array" in model.classes or name in ("canadarm3.usdz", "suomi_npp.stl")
    assert len(model.notes) == (2 if name == "terra.glb" else 0)


def test_the_two_hubbles_agree(models):
    glb, obj = load(models / "hubble.glb", unit="in"), load(models / "hubble_obj/HST.obj", unit="m")
    assert_allclose(np.sort(glb.extents_m), np.sort(obj.extents_m), rtol=0.01)
    assert area_m2(*glb.parts) == pytest.approx(area_m2(*obj.parts), rel=0.01)
    assert glb.classes == obj.classes


def test_the_iss_wings_are_found_despite_their_name(models):
    parts = load(models / "iss.glb", size_m=112).parts
    wing = [part for part in parts if part.path.endswith("08 P6 Truss_01") and area_m2(part) > 100]
    assert [part.class_name for part in wing] == ["solar_array"] * 2


def test_the_gateway_is_classed_as_its_materials_say():
    model = load(None)
    assert model.extents_m.max() == pytest.approx(43, abs=1)
    assert model.notes == ()
    assert all(part.material.name.startswith(part.class_name) for part in model.parts)
