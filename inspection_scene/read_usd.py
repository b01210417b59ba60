"""Read USD, as .usd, .usda, .usdc or .usdz."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from pxr import Ar, Sdf, Usd, UsdGeom, UsdShade

from inspection_scene.polygons import triangulate
from inspection_scene.read_usd_material import UsdMaterials
from inspection_scene.source import Mesh, Source

_SHAPES = ("Cube", "Sphere", "Cylinder", "Cone", "Capsule", "Plane")


def read_usd(file: Path) -> Source:
    """Return what a renderer would show of the stage at its start time."""
    stage = Usd.Stage.Open(str(file))
    source = Source(file, up_axis=UsdGeom.GetStageUpAxis(stage).lower())
    if UsdGeom.StageHasAuthoredMetersPerUnit(stage):
        source.metres_per_unit = UsdGeom.GetStageMetersPerUnit(stage)
    _note_layers(stage, source)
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
        elif prim.GetTypeName() in _SHAPES:
            self._source.count_triangles(len(T) * len(self._shape(prim)[1]))
            yield prim, T
        for child in prim.GetFilteredChildren(Usd.TraverseInstanceProxies()):
            yield from self.walk(child, T)

    def _walk_instancer(
        self, instancer: UsdGeom.PointInstancer, T: np.ndarray
    ) -> Iterator[tuple[Usd.Prim, np.ndarray]]:
        placements = instancer.ComputeInstanceTransformsAtTime(
            self._time, self._time, instancer.ExcludeProtoXform, instancer.IgnoreMask
        )
        placements = np.array(placements).reshape(-1, 4, 4).transpose(0, 2, 1)
        prototype = np.array(instancer.GetProtoIndicesAttr().Get(self._time) or [], int)
        shown = np.array(instancer.ComputeMaskAtTime(self._time) or True)
        for index, path in enumerate(instancer.GetPrototypesRel().GetTargets()):
            copies = (T[:, None] @ placements[(prototype == index) & shown]).reshape(-1, 4, 4)
            if len(copies):
                yield from self.walk(instancer.GetPrim().GetStage().GetPrimAtPath(path), copies)

    def meshes(self, prim: Usd.Prim) -> Iterator[Mesh]:
        """Yield a prim's triangles in its own coordinates, one mesh for each material."""
        path = _path(prim.GetPath())
        if not (mesh := UsdGeom.Mesh(prim)):
            yield Mesh(path, self._materials.bound_to(prim).material, *self._shape(prim))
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
            found = UsdGeom.PrimvarsAPI(prim).FindPrimvarWithInheritance(name)
            if not found:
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
            faces = triangles[owner[polygon] == index]
            whole = Mesh(_path(bound.GetPath()), look.material, points, corner_point[faces])
            if normals is None and uv is None:
                yield whole
            else:
                yield replace(
                    whole, vertices=points[corner_point], faces=faces, normals=normals, uv=uv
                )

    def _shape(self, prim: Usd.Prim) -> tuple[np.ndarray, np.ndarray]:
        """Return the vertices and faces of one of USD's implicit shapes."""
        from trimesh import creation

        def get(name: str) -> float:
            return prim.GetAttribute(name).Get(self._time)

        kind, axis = prim.GetTypeName(), prim.GetAttribute("axis")
        if kind == "Plane":
            vertices = np.array([[-1, -1, 0], [1, -1, 0], [1, 1, 0], [-1, 1, 0]]) / 2
            sides = [get("width"), get("length")]
            vertices[:, :2] *= sides if axis.Get() == "Z" else sides[::-1]
            faces = np.array([[0, 1, 2], [0, 2, 3]])
        else:
            shape = {
                "Cube": lambda: creation.box([get("size")] * 3),
                "Sphere": lambda: creation.icosphere(3, get("radius")),
                "Cylinder": lambda: creation.cylinder(get("radius"), get("height"), sections=48),
                "Cone": lambda: creation.cone(get("radius"), get("height"), sections=48),
                "Capsule": lambda: creation.capsule(get("height"), get("radius")),
            }[kind]()
            vertices, faces = shape.vertices - shape.bounds.mean(axis=0), np.array(shape.faces)
        return np.roll(vertices, "ZXY".index(axis.Get()) if axis else 0, axis=1), faces


def _path(path: Sdf.Path) -> str:
    return str(path).lstrip("/")
