"""Author USD meshes and UsdPreviewSurface materials, with their textures beside the stage."""

from pathlib import Path

import numpy as np
from PIL import Image
from pxr import Sdf, Usd, UsdGeom, UsdShade, Vt

from inspection_scene.model import Material

Types = Sdf.ValueTypeNames


def new_stage(root: str) -> Usd.Stage:
    """Return a stage in memory that is z up and in metres, which a bare one is not."""
    stage = Usd.Stage.CreateInMemory()
    UsdGeom.SetStageUpAxis(stage, UsdGeom.Tokens.z)
    UsdGeom.SetStageMetersPerUnit(stage, 1.0)
    stage.SetDefaultPrim(UsdGeom.Xform.Define(stage, root).GetPrim())
    return stage


def write_mesh(
    stage: Usd.Stage,
    path: Sdf.Path | str,
    material: UsdShade.Material,
    vertices_m: np.ndarray,
    faces: np.ndarray,
    normals: np.ndarray | None,
    st: np.ndarray,
) -> UsdGeom.Mesh:
    """Author double-sided triangles. `st` has its origin at a texture's bottom-left corner."""
    usd = UsdGeom.Mesh.Define(stage, path)
    usd.CreateSubdivisionSchemeAttr(UsdGeom.Tokens.none)
    usd.CreateDoubleSidedAttr(True)
    usd.CreatePointsAttr(Vt.Vec3fArray.FromNumpy(vertices_m))
    usd.CreateFaceVertexCountsAttr(Vt.IntArray.FromNumpy(np.full(len(faces), 3, np.int32)))
    usd.CreateFaceVertexIndicesAttr(Vt.IntArray.FromNumpy(faces.astype(np.int32).ravel()))
    if normals is not None:
        usd.CreateNormalsAttr(Vt.Vec3fArray.FromNumpy(normals))
        usd.SetNormalsInterpolation(UsdGeom.Tokens.vertex)
    primvars = UsdGeom.PrimvarsAPI(usd)
    primvars.CreatePrimvar("st", Types.TexCoord2fArray, UsdGeom.Tokens.vertex).Set(
        Vt.Vec2fArray.FromNumpy(st)
    )
    UsdShade.MaterialBindingAPI.Apply(usd.GetPrim()).Bind(material)
    return usd


def write_material(stage: Usd.Stage, path: str, look: Material, folder: Path) -> UsdShade.Material:
    """Author a material. Its textures go into the folder, named after the path's last part."""
    material = UsdShade.Material.Define(stage, path)

    def shader(child: str, identifier: str) -> UsdShade.Shader:
        node = UsdShade.Shader.Define(stage, material.GetPath().AppendChild(child))
        node.CreateIdAttr(identifier)
        return node

    def texture(child: str, pixels: np.ndarray, space: str, *scale: float) -> UsdShade.Shader:
        reader = shader("st", "UsdPrimvarReader_float2")
        reader.CreateInput("varname", Types.String).Set("st")
        file = f"{material.GetPath().name}_{child}.png"
        Image.fromarray(pixels).save(folder / file, compress_level=1)
        node = shader(child, "UsdUVTexture")
        node.CreateInput("file", Types.Asset).Set(f"./{file}")
        node.CreateInput("sourceColorSpace", Types.Token).Set(space)
        node.CreateInput("scale", Types.Float4).Set(tuple(map(float, scale)))
        st = reader.CreateOutput("result", Types.Float2)
        node.CreateInput("st", Types.Float2).ConnectToSource(st)
        for wrap in ("wrapS", "wrapT"):
            node.CreateInput(wrap, Types.Token).Set("repeat")
        return node

    surface = shader("surface", "UsdPreviewSurface")
    diffuse = surface.CreateInput("diffuseColor", Types.Color3f)
    diffuse.Set(tuple(map(float, look.base_color)))
    for key in ("roughness", "metallic", "opacity"):
        surface.CreateInput(key, Types.Float).Set(float(getattr(look, key)))
    if (pixels := look.color_texture) is not None:
        color = texture("color", pixels, "sRGB", *look.base_color, look.opacity)
        diffuse.ConnectToSource(color.CreateOutput("rgb", Types.Float3))
        if pixels.shape[2] == 4:
            surface.GetInput("opacity").ConnectToSource(color.CreateOutput("a", Types.Float))
    if (pixels := look.metallic_roughness_texture) is not None:
        packed = texture("metallic_roughness", pixels, "raw", 1, look.roughness, look.metallic, 1)
        for key, channel in (("roughness", "g"), ("metallic", "b")):
            surface.GetInput(key).ConnectToSource(packed.CreateOutput(channel, Types.Float))
    material.CreateSurfaceOutput().ConnectToSource(surface.CreateOutput("surface", Types.Token))
    return material
