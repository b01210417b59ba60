import numpy as np
import pytest
from model_files import area_m2, file_bounds, image_bytes, load, volume_m3
from numpy.testing import assert_allclose
from pxr import Sdf, UsdUtils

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
