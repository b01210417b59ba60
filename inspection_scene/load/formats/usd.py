"""Read USD, as .usd, .usda, .usdc or .usdz."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from pxr import Ar, Pcp, Sdf, Usd, UsdGeom, UsdShade

from inspection_scene.load.formats.usd_material import (
    FIRST_TILE,
    Shading,
    UsdMaterials,
    bound_material,
    udim_tiles,
)
from inspection_scene.load.formats.usd_shapes import SHAPES, shape_triangles
from inspection_scene.load.formats.vertex_colors import painted
from inspection_scene.load.polygons import triangulate
from inspection_scene.load.source import Mesh, Source, Unread, listed
from inspection_scene.model import Material

_MISSING_LAYER = (Pcp.ErrorType_InvalidAssetPath, Pcp.ErrorType_InvalidSublayerPath)


def read_usd(file: Path) -> Source:
    """Return what a renderer would show of the stage at its start time."""
    stage = Usd.Stage.Open(str(file))
    source = Source(file, up_axis=UsdGeom.GetStageUpAxis(stage).lower())
    if UsdGeom.StageHasAuthoredMetersPerUnit(stage):
        source.metres_per_unit = UsdGeom.GetStageMetersPerUnit(stage)
    _note_layers(stage, source)
    errors = [
        error for error in stage.GetCompositionErrors() if error.errorType not in _MISSING_LAYER
    ]
    if errors:
        causes = listed(" ".join(str(error).split()) for error in errors)
        source.notes.append(
            f"USD cannot compose all of the stage, so parts may be missing: {causes}"
        )
    reader = _Stage(source, Usd.TimeCode(stage.GetStartTimeCode()))
    found = list(reader.walk(stage.GetPseudoRoot(), np.eye(4)[None]))
    source.meshes = [mesh.placed(T) for prim, T in found for mesh in reader.meshes(prim)]
    return source


def _note_layers(stage: Usd.Stage, source: Source) -> None:
    for layer in stage.GetUsedLayers():
        if layer.anonymous:
            continue
        source.side_files.add(Path(Ar.SplitPackageRelativePathOuter(layer.realPath)[0]))
        for name in filter(None, layer.GetCompositionAssetDependencies()):
            path = layer.ComputeAbsolutePath(name)
            if not Ar.GetResolver().Resolve(path):
                source.side_files.add(Path(layer.realPath).parent / name)
                source.notes.append(f"Layer {name} is missing, so what it holds is left out.")
        if layer.pseudoRoot.HasInfo("metersPerUnit"):
            unit_m = layer.pseudoRoot.GetInfo("metersPerUnit")
            if not np.isclose(unit_m, source.metres_per_unit or unit_m):
                source.notes.append(
                    f"{layer.GetDisplayName()} is in units of {unit_m:g} m and the stage in units "
                    f"of {source.metres_per_unit:g} m. USD converts only by the scale on the prim "
                    "that refers to it, so check that part's size."
                )


class _Stage:
    def __init__(self, source: Source, time: Usd.TimeCode) -> None:
        self._source, self._time = source, time
        self._materials = UsdMaterials(source, time)

    def walk(self, prim: Usd.Prim, T_parent: np.ndarray) -> Iterator[tuple[Usd.Prim, np.ndarray]]:
        """Yield each visible surface at or under a prim, with a transform for each copy of it."""
        if (imageable := UsdGeom.Imageable(prim)) and (
            imageable.GetVisibilityAttr().Get(self._time) == "invisible"
            or imageable.GetPurposeAttr().Get() in ("guide", "proxy")
        ):
            return
        T = T_parent
        if xformable := UsdGeom.Xformable(prim):
            local = np.array(xformable.GetLocalTransformation(self._time)).T
            T = local[None] if xformable.GetResetXformStack() else T_parent @ local
        if instancer := UsdGeom.PointInstancer(prim):
            yield from self._walk_instancer(instancer, T)
            return
        if mesh := UsdGeom.Mesh(prim):
            counts = np.array(mesh.GetFaceVertexCountsAttr().Get(self._time) or [], int)
            if len(counts):
                self._source.count_triangles(len(T) * int(np.maximum(counts - 2, 0).sum()))
                yield prim, T
            elif mesh.GetPointsAttr().Get(self._time):
                self._leave_unread(prim, "points", has_surface=False)
        elif prim.GetTypeName() in SHAPES:
            self._source.count_triangles(len(T) * len(shape_triangles(prim, self._time)[1]))
            yield prim, T
        elif _is_geometry(prim):
            self._leave_unread(prim, prim.GetTypeName(), has_surface=True)
        # USD's default filter would skip all of a prototype that is kept under an `over`.
        for child in prim.GetFilteredChildren(Usd.TraverseInstanceProxies(Usd.PrimIsActive)):
            if child.GetSpecifier() == Sdf.SpecifierDef:
                yield from self.walk(child, T)

    def _leave_unread(self, prim: Usd.Prim, kind: str, has_surface: bool) -> None:
        name = material.GetName() if (material := bound_material(prim)) else ""
        self._source.unread.append(Unread(_path(prim.GetPath()), name, kind, has_surface))

    def _walk_instancer(
        self, instancer: UsdGeom.PointInstancer, T: np.ndarray
    ) -> Iterator[tuple[Usd.Prim, np.ndarray]]:
        placements = instancer.ComputeInstanceTransformsAtTime(
            self._time, self._time, instancer.ExcludeProtoXform, instancer.IgnoreMask
        )
        placements = np.array(placements).reshape(-1, 4, 4).transpose(0, 2, 1)
        prototype = np.array(instancer.GetProtoIndicesAttr().Get(self._time) or [], int)
        stage = instancer.GetPrim().GetStage()
        roots = [stage.GetPrimAtPath(path) for path in instancer.GetPrototypesRel().GetTargets()]
        present = [index for index, root in enumerate(roots) if root]
        if len(placements) != len(prototype) or not np.isin(prototype, present).all():
            raise ValueError(f"{instancer.GetPath()} lacks a prototype or a place for an instance")
        shown = np.array(instancer.ComputeMaskAtTime(self._time) or True)
        for index, root in enumerate(roots):
            copies = (T[:, None] @ placements[(prototype == index) & shown]).reshape(-1, 4, 4)
            if len(copies):
                yield from self.walk(root, copies)

    def meshes(self, prim: Usd.Prim) -> Iterator[Mesh]:
        """Yield a prim's triangles in its own coordinates, one mesh for each material."""
        path = _path(prim.GetPath())
        if not (mesh := UsdGeom.Mesh(prim)):
            material = self._materials.bound_to(prim, FIRST_TILE).material
            yield Mesh(path, material, *shape_triangles(prim, self._time))
            return
        points = np.array(mesh.GetPointsAttr().Get(self._time), float)
        corner_point = np.array(mesh.GetFaceVertexIndicesAttr().Get(self._time))
        counts = np.array(mesh.GetFaceVertexCountsAttr().Get(self._time))
        triangles, polygon = triangulate(points, corner_point, counts)
        if mesh.GetOrientationAttr().Get() == "leftHanded":
            triangles = triangles[:, ::-1]
        corner_rows = {
            "constant": np.zeros_like(corner_point),
            "uniform": np.repeat(np.arange(len(counts)), counts),
            "vertex": corner_point,
            "varying": corner_point,
            "faceVarying": np.arange(len(corner_point)),
        }

        def at_corners(values: object, interpolation: str) -> np.ndarray | None:
            rows, array = corner_rows[interpolation], np.array(values or [], np.float32)
            return array[rows] if len(array) > rows.max() else None

        def primvar(name: str) -> np.ndarray | None:
            found = UsdGeom.PrimvarsAPI(prim).FindPrimvarWithInheritance(name) if name else None
            if not found or not found.GetTypeName().isArray:
                return None
            return at_corners(found.ComputeFlattened(self._time), found.GetInterpolation())

        normals = primvar("normals")
        if normals is None:
            authored = mesh.GetNormalsAttr().Get(self._time)
            normals = at_corners(authored, mesh.GetNormalsInterpolation())

        owners = [prim]
        owner = np.zeros(len(counts), int)
        for subset in UsdShade.MaterialBindingAPI(prim).GetMaterialBindSubsets():
            owner[np.array(subset.GetIndicesAttr().Get(self._time) or [], int)] = len(owners)
            owners.append(subset.GetPrim())
        owner[np.array(mesh.GetHoleIndicesAttr().Get(self._time) or [], int)] = -1
        for index, bound in enumerate(owners):
            look = self._materials.bound_to(bound)
            uv = primvar(look.uv_primvar)
            if uv is not None:
                uv = uv[:, :2] @ look.uv_transform[:, :2].T + look.uv_transform[:, 2]
            colors = primvar(look.primvars.get("base_color", ""))
            faces = triangles[owner[polygon] == index]
            for material, own in self._by_tile(bound, look, faces, uv):
                piece = Mesh(_path(bound.GetPath()), material, points, corner_point[own])
                if normals is not None or uv is not None:
                    piece = Mesh(piece.path, material, points[corner_point], own, normals, uv)
                if colors is None or colors.ndim < 2 or np.all(colors == colors[0]):
                    yield piece
                else:
                    yield from painted(piece, colors[own, :3].mean(axis=1))

    def _by_tile(
        self, prim: Usd.Prim, look: Shading, faces: np.ndarray, uv: np.ndarray | None
    ) -> Iterator[tuple[Material, np.ndarray]]:
        """Yield the material and the faces of each UDIM tile. Textures repeat, so UVs can stay."""
        if not look.is_tiled:
            yield look.material, faces
            return
        tiles = (
            np.full(len(faces), FIRST_TILE) if uv is None else udim_tiles(uv[faces].mean(axis=1))
        )
        for tile in np.unique(tiles).tolist():
            yield self._materials.bound_to(prim, tile).material, faces[tiles == tile]


def _is_geometry(prim: Usd.Prim) -> bool:
    """Whether a renderer could draw a prim, which may be of a type that only a plug-in knows."""
    if prim.IsA(UsdGeom.Gprim) or prim.GetTypeName() == "GenerativeProcedural":
        return True
    is_unknown = bool(prim.GetTypeName()) and not prim.IsA(Usd.Typed)
    return is_unknown and (prim.HasAttribute("points") or prim.HasAttribute("extent"))


def _path(path: Sdf.Path) -> str:
    return str(path).lstrip("/")
