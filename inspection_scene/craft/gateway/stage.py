"""Write the Gateway as a USD stage, with its textures beside it."""

from pathlib import Path

import numpy as np
from pxr import Sdf, UsdGeom

from inspection_scene.craft.gateway.layout import assemble
from inspection_scene.craft.gateway.materials import Finish, paint_finishes
from inspection_scene.craft.gateway.shapes import merge
from inspection_scene.craft.write_usd import new_stage, write_material, write_mesh
from inspection_scene.model import Material
from inspection_scene.render.sensor import linear_from_srgb


def write_stage(path: Path) -> None:
    """Author the stage at path: one mesh for each finish of each assembly."""
    stage, finishes = new_stage("/Gateway"), paint_finishes()
    materials = {
        name: write_material(stage, f"/Gateway/Looks/{name}", _material(name, finish), path.parent)
        for name, finish in finishes.items()
    }
    for assembly, pieces in assemble().items():
        node = Sdf.Path(f"/Gateway/{assembly}")
        for ancestor in node.GetPrefixes():
            UsdGeom.Xform.Define(stage, ancestor)
        for name in sorted({finish for finish, _ in pieces}):
            mesh = merge(mesh for finish, mesh in pieces if finish == name)
            arrays = mesh.vertices_m, mesh.faces, mesh.normals, mesh.uv_m / finishes[name].tile_m
            write_mesh(stage, node.AppendChild(name), materials[name], *arrays)
    stage.GetRootLayer().Export(str(path))


def _material(name: str, finish: Finish) -> Material:
    packed = np.dstack([np.ones_like(finish.roughness), finish.roughness, finish.metallic])
    # srgb_from_linear rounds one value in 850 the other way, which would change the model's hash.
    srgb = np.interp(finish.color, linear_from_srgb(np.arange(256)), np.linspace(0, 1, 256))
    return Material(
        name,
        base_color=(1.0, 1.0, 1.0),
        metallic=1.0,
        roughness=1.0,
        color_texture=np.round(255 * srgb).astype(np.uint8),
        metallic_roughness_texture=np.round(255 * packed.clip(0, 1)).astype(np.uint8),
    )
