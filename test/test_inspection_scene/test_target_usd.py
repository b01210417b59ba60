import shutil

import numpy as np
import pytest
from model_files import area_m2, file_bounds, image_bytes, load, volume_m3
from numpy.testing import assert_allclose
from pxr import Plug, Sdf, Tf, Usd, UsdGeom, UsdUtils

from gnc_core.errors import InputError


def write(path, body, unit=1, up="Z"):
    units = f"metersPerUnit = {unit}" if unit else ""
    # Statements end at a newline, so " | " stands for one.
    text = f'#usda 1.0\n(\ndefaultPrim = "Root"\nupAxis = "{up}"\n{units}\n)\n'
    path.write_text(text + f'def Xform "Root" {{ | {body} | }}\n'.replace(" | ", "\n"))
    return path


def moved(operation, *xyz):
    name = f"xformOp:{operation}"
    return f'double3 {name} = {xyz} | uniform token[] xformOpOrder = ["{name}"]'


def load_whole(file, **settings):
    return load(file, classes={"*": "all"}, **settings)


@pytest.mark.parametrize(("up", "extents"), [("Z", [2, 4, 6]), ("Y", [2, 6, 4])])
def test_up_axis_and_units(tmp_path, up, extents):
    body = f'def Cube "c" {{ | {moved("scale", 100, 200, 300)} | }}'
    assert_allclose(load(write(tmp_path / "m.usda", body, 0.01, up)).extents_m, extents, rtol=1e-6)
    with pytest.raises(InputError, match="states no unit"):
        load(write(tmp_path / "m.usda", body, None))


def test_a_reference_in_other_units(tmp_path):
    def write_part(size_mm):
        write(tmp_path / "part.usda", f'def Cube "c" {{ | double size = {size_mm} | }}', 0.001)

    scale = moved("scale", 0.001, 0.001, 0.001)
    file = write(tmp_path / "m.usda", f'def "p" (references = @part.usda@) {{ | {scale} | }}')
    for size_mm in (500, 700):
        write_part(size_mm)
        model = load(file)
        assert_allclose(model.extents_m, size_mm / 1000, rtol=1e-6)
        assert "part.usda is in units of 0.001 m" in model.notes[0]
    (tmp_path / "part.usda").unlink()
    with pytest.raises(InputError, match=r"part\.usda is missing"):
        load(file)


def test_instanced_prims(tmp_path):
    write(tmp_path / "part.usda", 'def Cube "c" {}')
    copy = 'def "{}" (instanceable = true | references = @part.usda@) {{ | {} | }}'
    copies = [copy.format(name, moved("translate", x, 0, 0)) for name, x in (("a", 0), ("b", 5))]
    model = load_whole(write(tmp_path / "m.usda", " | ".join(copies)))
    assert [part.path for part in model.parts] == ["Root/a/c", "Root/b/c"]
    assert_allclose(file_bounds(model, model.parts[1]), [[4, -1, -1], [6, 1, 1]], atol=1e-5)


def test_point_instancer(tmp_path):
    body = f"""def PointInstancer "i" {{
        {moved("translate", 0, 0, 10)}
        rel prototypes = [</Root/i/c>]
        int[] protoIndices = [0, 0, 0]
        point3f[] positions = [(0, 0, 0), (6, 0, 0), (20, 0, 0)]
        float3[] scales = [(1, 1, 1), (-2, 1, 1), (1, 1, 1)]
        int64[] invisibleIds = [2]
        def Cube "c" {{ | {moved("translate", 0, 3, 0)} | }}
    }}"""
    model = load_whole(write(tmp_path / "m.usda", body))
    assert_allclose(file_bounds(model), [[-1, 2, 9], [8, 4, 11]], atol=1e-5)
    assert volume_m3(model.parts[0]) == pytest.approx(8 + 16, rel=1e-5)


@pytest.mark.parametrize(
    ("kind", "extents", "area"),
    [
        ("Sphere", [2, 2, 2], 4 * np.pi),
        ("Cylinder", [4, 2, 2], 10 * np.pi),
        ("Cone", [4, 2, 2], np.pi * (1 + np.sqrt(17))),
        ("Capsule", [6, 2, 2], 12 * np.pi),
        ("Plane", [0, 2, 3], 6),
    ],
)
def test_implicit_shapes_and_hidden_prims(tmp_path, kind, extents, area):
    axis = "" if kind == "Sphere" else 'uniform token axis = "X"'
    body = f"""def {kind} "s" {{
        {axis} | double radius = 1 | double height = 4 | double width = 3
    }}
    def Xform "off" {{ | token visibility = "invisible" | def Cube "c" {{}} | }}
    def Cube "guide" {{ | uniform token purpose = "guide" | }}"""
    model = load(write(tmp_path / "m.usda", body))
    assert_allclose(file_bounds(model), np.outer([-0.5, 0.5], extents), atol=0.01)
    assert area_m2(*model.parts) == pytest.approx(area, rel=0.01)


PANELS = """def Mesh "m" (apiSchemas = ["MaterialBindingAPI"]) {
    uniform token orientation = "leftHanded"
    point3f[] points = [(2,1,0), (1,1,0), (1,2,0), (0,2,0), (0,0,0), (2,0,0), (3,0,0)]
    int[] faceVertexCounts = [6, 3]
    int[] faceVertexIndices = [0, 1, 2, 3, 4, 5, 5, 6, 0]
    color3f[] primvars:displayColor = [(0, 1, 0)]
    texCoord2f[] primvars:map = [(0, 0), (1, 0), (0, 0.25)] (interpolation = "faceVarying")
    int[] primvars:map:indices = [0, 0, 0, 0, 0, 0, 0, 1, 2]
    def GeomSubset "tip" (apiSchemas = ["MaterialBindingAPI"]) {
        uniform token familyName = "materialBind" | int[] indices = [1]
        rel material:binding = </Root/Gold>
    }
}
def Material "Gold" {
    token outputs:surface.connect = </Root/Gold/s.outputs:surface>
    float inputs:rough = 0.25
    def Shader "s" {
        uniform token info:id = "UsdPreviewSurface" | token outputs:surface
        color3f inputs:diffuseColor.connect = </Root/Gold/t.outputs:rgb>
        float inputs:metallic.connect = </Root/Gold/t.outputs:r>
        float inputs:roughness.connect = </Root/Gold.inputs:rough>
    }
    def Shader "t" {
        uniform token info:id = "UsdUVTexture" | asset inputs:file = @./gold.png@
        float2 inputs:st.connect = </Root/Gold/x.outputs:result>
        float3 outputs:rgb | float outputs:r
    }
    def Shader "x" {
        uniform token info:id = "UsdTransform2d" | float2 inputs:scale = (3, 1)
        float2 inputs:in.connect = </Root/Gold/r.outputs:result> | float2 outputs:result
    }
    def Shader "r" {
        uniform token info:id = "UsdPrimvarReader_float2"
        string inputs:varname = "map" | float2 outputs:result
    }
}"""


@pytest.mark.parametrize("suffix", ["usda", "usdc", "usd", "usdz"])
def test_subsets_materials_and_polygons_in_every_form(tmp_path, suffix):
    (tmp_path / "gold.png").write_bytes(image_bytes([[[200, 150, 20]]]))
    text, file = write(tmp_path / "text.usda", PANELS), tmp_path / f"m.{suffix}"
    if suffix == "usdz":
        UsdUtils.CreateNewUsdzPackage(str(text), str(file))
        (tmp_path / "gold.png").unlink()
    else:
        Sdf.Layer.OpenAsAnonymous(str(text)).Export(str(file))
    body, tip = load(file).parts
    assert_allclose([area_m2(body), area_m2(tip)], [3, 0.5], rtol=1e-5)
    a, b, c = body.vertices_m[body.faces.T]
    assert np.all(np.cross(b - a, c - a)[:, 2] <= 0)
    assert body.material.base_color == (0, 1, 0)
    assert tip.material.color_texture.tolist() == [[[200, 150, 20]]]
    assert tip.material.metallic_roughness_texture[0, 0, 1:].tolist() == [255, 200]
    assert (tip.material.metallic, tip.material.roughness) == (1, 0.25)
    assert_allclose(tip.uv, [[0, 1], [3, 1], [0, 0.75]])

    file.write_bytes(file.read_bytes()[: file.stat().st_size // 2])
    with pytest.raises(InputError, match="cannot be read"):
        load(file)


def test_a_missing_texture_is_named(tmp_path):
    assert "gold.png is missing" in load(write(tmp_path / "m.usda", PANELS)).notes[0]


@pytest.mark.parametrize(
    ("kind", "bottom", "top", "ends", "volume"),
    [
        ("Cylinder_1", 1, 1, [-2, 2], 4 * np.pi),
        ("Cylinder_1", 2, 1, [-2, 2], 28 / 3 * np.pi),
        ("Cylinder_1", 1, 0, [-2, 2], 4 / 3 * np.pi),
        ("Capsule_1", 1, 1, [-3, 3], 16 / 3 * np.pi),
        # Caps of heights 3 and 0, and a cone of radius sqrt(3) and height 3 between them.
        ("Capsule_1", 2, 0, [-4, 2], 12 * np.pi),
        ("Capsule_1", 1, 6, [-4, 8], 288 * np.pi),
    ],
)
def test_shapes_with_two_radii(tmp_path, kind, bottom, top, ends, volume):
    body = f"""def {kind} "s" {{
        uniform token axis = "Y" | double height = 4
        double radiusBottom = {bottom} | double radiusTop = {top}
    }}"""
    model, radius = load_whole(write(tmp_path / "m.usda", body)), max(bottom, top)
    expected = [[-radius, ends[0], -radius], [radius, ends[1], radius]]
    assert_allclose(file_bounds(model), expected, atol=0.01)
    assert volume_m3(model.parts[0]) == pytest.approx(volume, rel=0.02)


GPRIMS = sorted(
    name
    for kind in Plug.Registry().GetAllDerivedTypes(Tf.Type.Find(UsdGeom.Gprim))
    if (name := Usd.SchemaRegistry.GetConcreteSchemaTypeName(kind))
)


@pytest.mark.parametrize("kind", [*GPRIMS, "GenerativeProcedural", "AcmeHull"])
def test_no_kind_of_geometry_is_dropped_in_silence(tmp_path, kind):
    body = f"""def Cube "bus" {{ | double size = 0.3 | }} | def SphereLight "lamp" {{}}
    def {kind} "thing" {{ | point3f[] points = [(0, 0, 0), (1, 0, 0)] | }}"""
    file = write(tmp_path / "m.usda", body)
    if kind == "Mesh":
        assert "Root/thing (points)" in load(file).notes[0]
    elif kind.removesuffix("_1") in ("Cube", "Sphere", "Cylinder", "Cone", "Capsule", "Plane"):
        assert load(file).extents_m.max() == pytest.approx(2)
    else:
        with pytest.raises(InputError, match=rf"read: Root/thing \({kind}\)\. .*target\.exclude"):
            load(file)
    model = load(file, exclude=["thing"])
    assert_allclose(model.extents_m, 0.3)
    assert model.notes == ()


def test_prototypes_under_an_over_are_drawn_only_as_instances(tmp_path):
    body = """def PointInstancer "i" {
        rel prototypes = [</Root/Library/p>] | int[] protoIndices = [0, 0]
        point3f[] positions = [(3, 0, 0), (6, 0, 0)]
    }
    over "Library" { | def Xform "p" { | def Cube "c" {} | } | }
    class "Template" { | def Cube "c" {} | }"""
    model = load(write(tmp_path / "m.usda", body))
    assert_allclose(file_bounds(model), [[2, -1, -1], [7, 1, 1]], atol=1e-5)
    with pytest.raises(InputError, match="/Root/i lacks a prototype"):
        load(write(tmp_path / "m.usda", body.replace("[0, 0]", "[0, 1]")))


def test_a_reference_to_a_prim_that_is_not_there_is_named(tmp_path):
    write(tmp_path / "part.usda", 'def Cube "c" {}')
    body = 'def Cube "bus" {} | def "wing" (references = @part.usda@</Wing>) {}'
    (note,) = load(write(tmp_path / "m.usda", body)).notes
    assert "parts may be missing" in note and "</Wing>" in note


PREVIEW = 'uniform token info:id = "UsdPreviewSurface"'
READER = """def Shader "r" {
    uniform token info:id = "UsdPrimvarReader_float3" | float3 outputs:result
    string inputs:varname = "paint" | float3 inputs:fallback = (0, 0, 1)
}"""
PAINTED = f"{PREVIEW} | color3f inputs:diffuseColor.connect = </Root/L/r.outputs:result>"
DISPLAY = "color3f[] primvars:displayColor = [(0, 0.5, 0)]"


def shaded(tmp_path, shader, mesh="", nodes="", binding="", context=""):
    """Write triangles of areas 0.5 and 1, in the UDIM tiles 1001 and 1012, with one material."""
    body = f"""def Mesh "m" (apiSchemas = ["MaterialBindingAPI"]) {{
        point3f[] points = [(0, 0, 0), (1, 0, 0), (0, 1, 0), (-2, 0, 0)]
        int[] faceVertexCounts = [3, 3] | int[] faceVertexIndices = [0, 1, 2, 0, 2, 3]
        texCoord2f[] primvars:st = [(0.5, 0.5), (1.5, 1.5)] (interpolation = "uniform")
        rel material:binding{binding} = </Root/L> | {mesh}
    }}
    def Material "L" {{
        token outputs:{context}surface.connect = </Root/L/s.outputs:out>
        def Shader "s" {{ | token outputs:out | {shader} | }} | {nodes}
    }}"""
    return write(tmp_path / "m.usda", body)


SHADINGS = {
    "specular workflow": (
        {
            "shader": f"{PREVIEW} | int inputs:useSpecularWorkflow = 1 | color3f "
            "inputs:diffuseColor = (0, 0, 0) | color3f inputs:specularColor = (1, 0.77, 0.34)"
        },
        [1, 0.77, 0.34, 1],
        None,
    ),
    "bound for full renders": (
        {"shader": f"{PREVIEW} | color3f inputs:diffuseColor = (1, 0, 0)", "binding": ":full"},
        [1, 0, 0, 0],
        None,
    ),
    "primvar": (
        {"shader": PAINTED, "nodes": READER, "mesh": "color3f primvars:paint = (0.9, 0.8, 0.7)"},
        [0.9, 0.8, 0.7, 0],
        None,
    ),
    "absent primvar": ({"shader": PAINTED, "nodes": READER}, [0, 0, 1, 0], "primvar 'paint'"),
    "procedural": (
        {"shader": PAINTED, "nodes": READER.replace("UsdPrimvarReader", "Noise")},
        [0.18, 0.18, 0.18, 0],
        "diffuseColor of /Root/L/s",
    ),
    "MDL": (
        {
            "shader": "color3f inputs:diffuse_color_constant = (0.02, 0.02, 0.1) | "
            "float inputs:metallic_constant = 0.5",
            "mesh": DISPLAY,
            "context": "mdl:",
        },
        [0.02, 0.02, 0.1, 0.5],
        "only its colour and finish",
    ),
    "MaterialX": (
        {"shader": "color3f inputs:base_color = (0.3, 0.2, 0.1)", "context": "mtlx:"},
        [0.3, 0.2, 0.1, 0],
        "only its colour and finish",
    ),
    "unknown": ({"shader": "", "mesh": DISPLAY}, [0, 0.5, 0, 0], "display colour"),
}


@pytest.mark.parametrize("kind", SHADINGS)
def test_each_way_to_colour_a_surface(tmp_path, kind):
    pieces, color_and_metallic, note = SHADINGS[kind]
    model = load_whole(shaded(tmp_path, **pieces))
    (part,) = model.parts
    assert_allclose([*part.material.base_color, part.material.metallic], color_and_metallic, 1e-6)
    assert [note in text for text in model.notes] == [True] * bool(note)


def test_a_primvar_colours_each_face(tmp_path):
    paint = 'color3f[] primvars:paint = [(0, 0, 0), (1, 1, 1)] (interpolation = "uniform")'
    parts = load_whole(shaded(tmp_path, PAINTED, paint, READER)).parts
    assert_allclose([(area_m2(p), p.material.base_color[0]) for p in parts], [(0.5, 0), (1, 1)])


@pytest.mark.parametrize("form", ["usda", "usdz", "mdl"])
def test_each_udim_tile_has_its_own_image(tmp_path, form):
    (tmp_path / "maps").mkdir()
    for tile, shade in ((1001, 10), (1012, 200)):
        (tmp_path / "maps" / f"t.{tile}.png").write_bytes(image_bytes([[[shade] * 3]]))
    images = "@./maps/t.<UDIM>.png@"
    texture = f'def Shader "r" {{ | asset inputs:file = {images} | float3 outputs:rgb | }}'
    file = shaded(tmp_path, PAINTED.replace("result", "rgb"), nodes=texture)
    if form == "mdl":
        shaded(tmp_path, f"asset inputs:diffuse_texture = {images}", context="mdl:")
    elif form == "usdz":
        UsdUtils.CreateNewUsdzPackage(str(file), str(file := tmp_path / "m.usdz"))
        shutil.rmtree(tmp_path / "maps")
    model = load_whole(file)
    found = [(area_m2(part), part.material.color_texture[0, 0, 0]) for part in model.parts]
    assert_allclose(found, [(0.5, 10), (1, 200)])
    assert len(model.notes) == (form == "mdl")
    if form == "usda":
        (tmp_path / "maps" / "t.1012.png").unlink()
        assert "t.1012.png is missing" in load_whole(file).notes[0]
