"""Write the Gateway as a USD stage, with its textures beside it."""

from pathlib import Path

import numpy as np
from PIL import Image
from pxr import Sdf, Usd, UsdGeom, UsdShade, Vt

from inspection_scene.gateway.layout import assemble
from inspection_scene.gateway.materials import Finish, paint_finishes
from inspection_scene.gateway.shapes import Mesh, merge
from inspection_scene.sensor import linear_from_srgb

Types = Sdf.ValueTypeNames


def write_stage(path: Path) -> None:
    """Author the stage at path: one mesh for each finish of each assembly."""
    stage = Usd.Stage.CreateInMemory()
    UsdGeom.SetStageUpAxis(stage, UsdGeom.Tokens.z)
    UsdGeom.SetStageMetersPerUnit(stage, 1.0)
    stage.SetDefaultPrim(UsdGeom.Xform.Define(stage, "/Gateway").GetPrim())
    finishes = paint_finishes()
    materials = {
        name: _write_material(stage, name, finish, path.parent) for name, finish in finishes.items()
    }
    for assembly, pieces in assemble().items():
        node = Sdf.Path(f"/Gateway/{assembly}")
        for ancestor in node.GetPrefixes():
            UsdGeom.Xform.Define(stage, ancestor)
        for name in sorted({finish for finish, _ in pieces}):
            mesh = merge(mesh for finish, mesh in pieces if finish == name)
            prim = _write_mesh(stage, node.AppendChild(name), mesh, finishes[name].tile_m)
            UsdShade.MaterialBindingAPI.Apply(prim).Bind(materials[name])
    stage.GetRootLayer().Export(str(path))


def _write_mesh(stage: Usd.Stage, path: Sdf.Path, mesh: Mesh, tile_m: float) -> Usd.Prim:
    usd = UsdGeom.Mesh.Define(stage, path)
    usd.CreateSubdivisionSchemeAttr(UsdGeom.Tokens.none)
    usd.CreateDoubleSidedAttr(True)
    usd.CreatePointsAttr(Vt.Vec3fArray.FromNumpy(mesh.vertices_m))
    usd.CreateFaceVertexCountsAttr([3] * len(mesh.faces))
    usd.CreateFaceVertexIndicesAttr(mesh.faces.ravel().tolist())
    usd.CreateNormalsAttr(Vt.Vec3fArray.FromNumpy(mesh.normals))
    usd.SetNormalsInterpolation(UsdGeom.Tokens.vertex)
    st = UsdGeom.PrimvarsAPI(usd).CreatePrimvar("st", Types.TexCoord2fArray, UsdGeom.Tokens.vertex)
    st.Set(Vt.Vec2fArray.FromNumpy(mesh.uv_m / tile_m))
    return usd.GetPrim()


def _write_material(stage: Usd.Stage, name: str, finish: Finish, folder: Path) -> UsdShade.Material:
    material = UsdShade.Material.Define(stage, f"/Gateway/Looks/{name}")

    def shader(child: str, identifier: str) -> UsdShade.Shader:
        node = UsdShade.Shader.Define(stage, material.GetPath().AppendChild(child))
        node.CreateIdAttr(identifier)
        return node

    reader = shader("st", "UsdPrimvarReader_float2")
    reader.CreateInput("varname", Types.String).Set("st")
    st = reader.CreateOutput("result", Types.Float2)

    def texture(child: str, pixels: np.ndarray, color_space: str) -> UsdShade.Shader:
        file = f"{name}_{child}.png"
        image = Image.fromarray(np.round(255 * pixels.clip(0, 1)).astype(np.uint8))
        image.save(folder / file, compress_level=1)
        node = shader(child, "UsdUVTexture")
        node.CreateInput("file", Types.Asset).Set(f"./{file}")
        node.CreateInput("sourceColorSpace", Types.Token).Set(color_space)
        node.CreateInput("st", Types.Float2).ConnectToSource(st)
        for wrap in ("wrapS", "wrapT"):
            node.CreateInput(wrap, Types.Token).Set("repeat")
        return node

    srgb = np.interp(finish.color, linear_from_srgb(np.arange(256)), np.linspace(0, 1, 256))
    color = texture("color", srgb, "sRGB")
    channels = [np.ones_like(finish.roughness), finish.roughness, finish.metallic]
    packed = texture("metallic_roughness", np.dstack(channels), "raw")
    surface = shader("surface", "UsdPreviewSurface")
    surface.CreateInput("diffuseColor", Types.Color3f).ConnectToSource(
        color.CreateOutput("rgb", Types.Float3)
    )
    for key, channel in (("roughness", "g"), ("metallic", "b")):
        output = packed.CreateOutput(channel, Types.Float)
        surface.CreateInput(key, Types.Float).ConnectToSource(output)
    material.CreateSurfaceOutput().ConnectToSource(surface.CreateOutput("surface", Types.Token))
    return material
