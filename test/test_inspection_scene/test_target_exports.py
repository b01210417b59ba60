"""glTF, OBJ, STL and PLY files as real exporters write them."""

import numpy as np
import pytest
import trimesh
from model_files import area_m2, box, image_bytes, load, square, write_glb
from numpy.testing import assert_allclose

from gnc_core.errors import InputError

GOLD = [1, 0.77, 0.34]
TRIANGLE = "v 0 0 0\nv 1 0 0\nv 0 1 0\nvt 0 0\nf 1/1 2/1 3/1\n"


def load_obj(tmp_path, mtl, obj="mtllib m.mtl\nusemtl skin\n" + TRIANGLE, **settings):
    (tmp_path / "t.png").write_bytes(image_bytes([[[200, 100, 50]]]))
    (tmp_path / "m.mtl").write_text(f"newmtl skin\n{mtl}\n")
    (tmp_path / "m.obj").write_text(obj)
    return load(tmp_path / "m.obj", unit="m", **settings)


@pytest.mark.parametrize(
    ("mtl", "color", "opacity", "note"),
    [
        ("Kd 0 0 0\nmap_Kd t.png", 1, 1, None),
        ("Kd 0 0 0\nmap_Kd gone.png", 0.5, 1, "gone.png is missing"),
        ("Kd 0 0 0", 0, 1, None),
        ("Tr 1.000000", 0.5, 1, "read as opaque"),
        ("Tr 1\nd 1", 0.5, 1, None),
        ("Tr 1\nd 0", 0.5, 0, None),
        ("Kd 0,8 0,6 0,1\nd 0,75", [0.8, 0.6, 0.1], 0.75, None),
        ("Kd 8,0e-1 0 1\nTr 0,25", [0.8, 0, 1], 0.75, None),
        ("Kd 0.8, 0.6, 0.1", [0.8, 0.6, 0.1], 1, None),
        ("Kd 1,0,0", [1, 0, 0], 1, None),
        ("Kd 0,8,0,6,0,1", 0.5, 1, "'Kd 0,8,0,6,0,1', which cannot be read"),
        ("Kd spectral gold2.rfl", 0.5, 1, "cannot be read"),
    ],
)
def test_mtl_dialects(tmp_path, mtl, color, opacity, note):
    model = load_obj(tmp_path, mtl)
    assert_allclose(model.parts[0].material.base_color, color)
    assert model.parts[0].material.opacity == opacity
    assert [note in text for text in model.notes] == [True] * bool(note)


def test_an_undefined_material_is_named_once(tmp_path):
    (note,) = load_obj(tmp_path, "", "mtllib m.mtl\nusemtl Foil\n" + TRIANGLE).notes
    assert "No material file defines Foil" in note
    (note,) = load_obj(tmp_path, "", "mtllib gone.mtl\nusemtl Foil\n" + TRIANGLE).notes
    assert "gone.mtl is missing" in note


@pytest.mark.parametrize("red", ["1,0 0 0", "255 0 0"])
def test_obj_with_decimal_commas_and_vertex_colours(tmp_path, red):
    obj = f"v 0 0 0 {red}\nv 1,5 0 0 {red}\nv 0 0,5 0 {red}\nf 1 2 3\n"
    (part,) = load_obj(tmp_path, "", obj).parts
    assert area_m2(part) == pytest.approx(0.375)
    assert part.material.base_color == (1, 0, 0)


def test_obj_lines_are_noted_and_free_form_surfaces_refused(tmp_path):
    obj = TRIANGLE + "o wire\nl 1 2\no dish\ncstype bspline\nsurf 0 1 0 1 1 2 3\nend\n"
    with pytest.raises(InputError, match=r"dish \(free-form surface\).*target\.exclude"):
        load_obj(tmp_path, "", obj)
    assert "wire (lines)" in load_obj(tmp_path, "", obj, exclude=["dish"]).notes[0]


def glossy(tmp_path, images=(), **values):
    materials = [{"extensions": {"KHR_materials_pbrSpecularGlossiness": values}}]
    meshes = [square() | {"material": 0}]
    file = write_glb(tmp_path / "m.glb", meshes, images=images, materials=materials)
    return load(file).parts[0].material


@pytest.mark.parametrize(
    ("color", "metallic"), [(GOLD, 1), ([0.1, 0.2, 0.7], 0), ([0.8, 0.5, 0.2], 0.4)]
)
def test_a_specular_material_gives_back_the_metallic_one_that_it_was_made_from(
    tmp_path, color, metallic
):
    # The reflectances of the two workflows, as their specifications define them.
    specular = 0.04 * (1 - metallic) + metallic * np.array(color)
    diffuse = 0.96 * (1 - metallic) * np.array(color) / max(1 - specular.max(), 1e-9)
    material = glossy(
        tmp_path, diffuseFactor=[*diffuse, 1], specularFactor=[*specular], glossinessFactor=0.7
    )
    assert_allclose(material.base_color, color)
    assert_allclose([material.metallic, material.roughness], [metallic, 0.3], atol=1e-9)


def test_specular_textures_are_converted_texel_by_texel(tmp_path):
    diffuse = image_bytes([[[0, 0, 0], [20, 40, 200]]])
    specular = image_bytes([[[255, 227, 158, 255], [56, 56, 56, 55]]])
    textures = {"diffuseTexture": {"index": 0}, "specularGlossinessTexture": {"index": 1}}
    material = glossy(tmp_path, [diffuse, specular], **textures)
    assert material.color_texture.tolist() == [[[255, 227, 158], [20, 40, 200]]]
    assert material.metallic_roughness_texture[..., 1:].tolist() == [[[0, 255], [200, 0]]]
    assert (material.base_color, material.metallic, material.roughness) == ((1, 1, 1), 1, 1)


def test_gltf_vertex_colours_multiply_the_material(tmp_path):
    def parts(colors, **material):
        points = np.array([[0, 0, 0], [1, 0, 0], [0, 1, 0]])
        mesh = {"vertices": np.r_[points, 2 * points + 1], "faces": [[0, 1, 2], [3, 4, 5]]}
        mesh |= {"material": 0, "colors": np.repeat(colors, 3, axis=0)}
        material["pbrMetallicRoughness"] = {"baseColorFactor": [1, 0.5, 1, 1]}
        file = write_glb(tmp_path / "m.glb", [mesh], materials=[material])
        return load(file, classes={"*": "all"}).parts

    dark, pale = parts([[0.02, 0.02, 0.02, 0.25], [0.9, 0.9, 0.9, 0.25]])
    assert_allclose([area_m2(dark), area_m2(pale)], [0.5, 2], rtol=1e-5)
    assert_allclose(dark.material.base_color, [0.02, 0.01, 0.02], rtol=1e-6)
    assert_allclose(pale.material.base_color, [0.9, 0.45, 0.9], rtol=1e-6)
    assert dark.material.opacity == 1
    (glass,) = parts([[1, 1, 1, 0.25]] * 2, alphaMode="BLEND")
    assert (glass.material.base_color, glass.material.opacity) == ((1, 0.5, 1), 0.25)


def test_required_extensions_are_honoured_or_named(tmp_path):
    hidden = {"KHR_node_visibility": {"visible": False}}
    nodes = [{"mesh": 0}, {"name": "stowed", "children": [2], "extensions": hidden}, {"mesh": 1}]

    def requiring(name):
        meshes = [box(), box(centre=(1, 0, 0))]
        return load(write_glb(tmp_path / "m.glb", meshes, nodes, extensionsRequired=[name]))

    model = requiring("KHR_node_visibility")
    assert_allclose(model.extents_m, 1)
    assert "hides stowed" in model.notes[0]
    assert "KHR_materials_sheen is not read" in requiring("KHR_materials_sheen").notes[0]
    for name in ("ACME_displacement", "EXT_meshopt_compression"):
        with pytest.raises(InputError, match=f"requires {name}"):
            requiring(name)


BOX = trimesh.creation.box([1, 2, 3])
STL, TEXT_STL = BOX.export(file_type="stl"), BOX.export(file_type="stl_ascii").encode()
TEXT_PLY = BOX.export(file_type="ply", encoding="ascii")
COMMENT = b"comment cr\xe9\xe9\nelement vertex"
READABLE = {
    "two bytes more.stl": STL + b"\r\n",
    "whole blocks.stl": b"solid pi\xe8ce" + STL[11:] + bytes(4096 - len(STL)),
    "name.stl": TEXT_STL.replace(b"solid", b"solid pi\xe8ce"),
    "padded text.stl": TEXT_STL.upper() + bytes(2000),
    "text.ply": TEXT_PLY.replace(b"element vertex", COMMENT),
    "binary.ply": BOX.export(file_type="ply").replace(b"element vertex", COMMENT),
}


@pytest.mark.parametrize("name", READABLE)
def test_padding_and_foreign_letters_do_not_hide_the_triangles(tmp_path, name):
    (tmp_path / name).write_bytes(READABLE[name])
    assert area_m2(*load(tmp_path / name, unit="m").parts) == pytest.approx(22)


@pytest.mark.parametrize(
    ("content", "cause"),
    [(STL[:80] + b"\5" + STL[81:], "more than the 5"), (TEXT_STL + TEXT_STL[:400], "truncated")],
    ids=["count too low", "second solid cut"],
)
def test_an_stl_is_never_read_in_part(tmp_path, content, cause):
    (tmp_path / "m.stl").write_bytes(content)
    with pytest.raises(InputError, match=cause):
        load(tmp_path / "m.stl", unit="m")


def test_the_edges_of_a_ply_are_noted(tmp_path):
    edges = b"element edge 1\nproperty int vertex1\nproperty int vertex2\nend_header"
    (tmp_path / "m.ply").write_bytes(TEXT_PLY.replace(b"end_header", edges).rstrip() + b"\n0 7\n")
    assert "m (lines)" in load(tmp_path / "m.ply", unit="m").notes[0]
