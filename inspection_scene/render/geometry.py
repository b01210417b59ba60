"""The target as one Mitsuba mesh and flat tables, so that one kernel shades every material."""

from dataclasses import dataclass
from typing import Any

import drjit as dr
import mitsuba as mi
import numpy as np

from inspection_scene.load.clean import face_cross, joined
from inspection_scene.render.surfaces import Surface

CLEARANCE = 1e-4
"""How far a ray starts from its surface, in bounding radii. It clears coincident sheets."""
_MAX_LAYERS = 16
"""See-through surfaces that a ray may cross before one stops it."""


@dataclass
class Hit:
    """Where rays meet the target. The distance is infinite for those that miss."""

    distance: Any
    face: Any
    barycentric: Any


@dataclass
class Geometry:
    """Every field is a Dr.Jit array or a Mitsuba object, as `dr.freeze` requires."""

    scene: Any
    normals: Any
    """12 floats a face: its own normal, then its corners'."""
    mapping: Any
    """8 floats a face: its corners' uv, its surface's index, and whether it is see-through."""
    layout: Any
    """4 integers a texture: its first texel, width, height and material. Two a surface."""
    texels: Any
    """Four bytes to an integer."""
    opaque: bool
    mapped_finish: bool
    """Whether roughness or metallic varies over any surface."""

    def intersect(self, origin: Any, direction: Any, u: Any, active: Any, coherent: bool) -> Hit:
        """Return the nearest hit. The uniform number u decides on see-through surfaces."""

        def nearest(start: Any, active: Any) -> Hit:
            ray = mi.Ray3f(origin + start * direction, direction)
            hit = self.scene.ray_intersect_preliminary(ray, coherent, active)
            return Hit(start + hit.t, hit.prim_index, hit.prim_uv)

        if self.opaque:
            return nearest(0.0, active)

        def cross(_hit: Hit, start: Any, u: Any, layers: Any, going: Any) -> tuple:
            hit = nearest(start, going)
            uv, surface, see_through = self._map(hit, dr.isfinite(hit.distance))
            opacity = self._nearest(2 * surface, uv, see_through)[3]
            going = see_through & (u >= opacity) & (layers < _MAX_LAYERS)
            return hit, hit.distance + CLEARANCE, (u - opacity) / (1 - opacity), layers + 1, going

        miss = Hit(mi.Float(dr.inf), mi.UInt32(0), mi.Point2f(0))
        state = (miss, mi.Float(0), mi.Float(u), mi.UInt32(0), mi.Bool(active))
        return dr.while_loop(state, lambda *state: state[-1], cross)[0]

    def blocked(self, origin: Any, direction: Any, u: Any, active: Any, coherent: bool) -> Any:
        """Return which rays the target stops."""
        blocked = self.scene.ray_test(mi.Ray3f(origin, direction), coherent, active)
        if self.opaque:
            return blocked
        return dr.isfinite(self.intersect(origin, direction, u, blocked, coherent).distance)

    def normals_at(self, hit: Hit, direction: Any) -> tuple[Any, Any]:
        """Return the face's normal and the shading normal, both turned against the ray."""
        row = dr.gather(mi.ArrayXf, self.normals, hit.face, shape=(12, dr.width(hit.face)))
        flat, *corners = (mi.Vector3f(row[i], row[i + 1], row[i + 2]) for i in (0, 3, 6, 9))
        flat = dr.mulsign(flat, -dr.dot(flat, direction))
        smooth = dr.normalize(_blend(corners, hit.barycentric))
        smooth = dr.mulsign(smooth, dr.dot(smooth, flat))
        return flat, dr.select(dr.dot(smooth, direction) < 0, smooth, flat)

    def material_at(self, hit: Hit, filtered: bool) -> tuple[Any, Any, Any, Any]:
        """Return the linear colour, roughness, metallic and the material's id."""
        uv, surface, _ = self._map(hit, True)
        color = (self._bilinear if filtered else self._nearest)(2 * surface, uv)
        finish = (self._bilinear if filtered and self.mapped_finish else self._nearest)(
            2 * surface + 1, uv
        )
        material_id = dr.gather(mi.UInt32, self.layout, 8 * surface + 3)
        return mi.Color3f(color.xyz), finish[0], finish[1], material_id

    def _map(self, hit: Hit, active: Any) -> tuple[Any, Any, Any]:
        row = dr.gather(mi.ArrayXf, self.mapping, hit.face, active, shape=(8, dr.width(hit.face)))
        uv = _blend([mi.Point2f(row[i], row[i + 1]) for i in (0, 2, 4)], hit.barycentric)
        return uv - dr.floor(uv), mi.UInt32(row[6]), row[7] > 0

    def _texel(self, texture: Any, index: Any, active: Any = True) -> Any:
        packed = dr.gather(mi.UInt32, self.texels, index, active)
        r, g, b, a = (mi.Float((packed >> shift) & 255) / 255 for shift in (0, 8, 16, 24))
        is_color = (texture & 1) == 0
        return mi.Vector4f(*(dr.select(is_color, c * c, c) for c in (r, g, b)), a)

    def _nearest(self, texture: Any, uv: Any, active: Any = True) -> Any:
        first, width, height, _ = dr.gather(mi.Vector4u, self.layout, texture, active)
        x = dr.minimum(mi.UInt32(uv.x * mi.Float(width)), width - 1)
        y = dr.minimum(mi.UInt32(uv.y * mi.Float(height)), height - 1)
        return self._texel(texture, first + y * width + x, active)

    def _bilinear(self, texture: Any, uv: Any) -> Any:
        first, width, height, _ = dr.gather(mi.Vector4u, self.layout, texture)

        def neighbours(coordinate: Any, size: Any) -> tuple[Any, Any, Any]:
            position = coordinate * mi.Float(size) + 0.5
            after = dr.minimum(mi.UInt32(position), size)
            before = dr.select(after == 0, size, after) - 1
            return before, dr.select(after == size, 0, after), position - dr.floor(position)

        left, right, across = neighbours(uv.x, width)
        top, bottom, down = neighbours(uv.y, height)
        upper, lower = (
            dr.lerp(*(self._texel(texture, first + y * width + x) for x in (left, right)), across)
            for y in (top, bottom)
        )
        return dr.lerp(upper, lower, down)


def build_geometry(surfaces: list[Surface]) -> Geometry:
    """Upload the surfaces in the current Mitsuba variant."""
    vertices, faces = joined([(surface.vertices, surface.faces) for surface in surfaces])
    mesh = mi.Mesh("", len(vertices), len(faces))
    params = mi.traverse(mesh)
    params["faces"] = mi.UInt32(faces.astype(np.uint32).ravel())
    params["vertex_positions"] = _upload([vertices])
    params.update()

    textures = [texture for s in surfaces for texture in (s.color, s.finish)]
    texels = [
        np.pad(t, ((0, 0), (0, 0), (0, 4 - t.shape[2]))).view("<u4").ravel() for t in textures
    ]
    firsts = np.cumsum([0] + [len(t) for t in texels])
    layout = [
        (firsts[k], t.shape[1], t.shape[0], surfaces[k // 2].material_id)
        for k, t in enumerate(textures)
    ]
    return Geometry(
        scene=mi.load_dict({"type": "scene", "target": mesh}),
        normals=_upload([_normals(surface) for surface in surfaces]),
        mapping=_upload([_mapping(surface, index) for index, surface in enumerate(surfaces)]),
        layout=mi.UInt32(np.array(layout, np.uint32).ravel()),
        texels=mi.UInt32(np.concatenate(texels)),
        opaque=all(surface.opaque for surface in surfaces),
        mapped_finish=any(surface.finish.shape[:2] != (1, 1) for surface in surfaces),
    )


def _upload(tables: list[np.ndarray]) -> Any:
    return mi.Float(np.concatenate(tables, dtype=np.float32).ravel())


def _normals(surface: Surface) -> np.ndarray:
    flat = face_cross(surface.vertices.astype(float), surface.faces)
    flat /= np.linalg.norm(flat, axis=1, keepdims=True).clip(1e-300)
    corners = [flat] * 3 if surface.normals is None else surface.normals[surface.faces.T]
    return np.hstack([flat, *corners], dtype=np.float32)


def _mapping(surface: Surface, index: int) -> np.ndarray:
    tags = np.tile(np.array([index, not surface.opaque], np.float32), (len(surface.faces), 1))
    return np.hstack([*surface.uv[surface.faces.T], tags])


def _blend(corners: list[Any], barycentric: Any) -> Any:
    a, b, c = corners
    return a + (b - a) * barycentric.x + (c - a) * barycentric.y
