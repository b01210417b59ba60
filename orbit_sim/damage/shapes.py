"""Faults of shape: a part that is missing, bent or stowed, a hole right through, a stray object."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation
from trimesh.remesh import subdivide

from inspection_scene.craft.gateway.shapes import box as cuboid
from inspection_scene.model import Material, Part, Pois
from inspection_scene.surface.sampler import Sampler
from orbit_sim.damage.bodies import Bodies, Box
from orbit_sim.damage.piece import Damage, Site

NEEDS = {
    "missing_part": "a separate body, from 3 feature sizes to the target's radius long",
    "bent_part": "a separate body, from 6 feature sizes to the target's radius long, with room "
    "to bend inside the bounding sphere",
    "stowed_wing": "a wing, of a class such as 'solar_array', with faces of its own",
    "through_hole": "a panel at most 2 feature sizes thick, with nothing behind it",
    "foreign_object": "room inside the target's bounding sphere",
}
_BEND_DEG, _STOWED_SHARE, _THICKEST_FEATURES = (15, 40), 0.15, 2
_MOST_POINTS = 40_000


class Shaper:
    """Each method is a kind. It returns the fault, or None if the site does not suit it."""

    def __init__(
        self, bodies: Bodies, surface: Pois, feature_m: float, rng: np.random.Generator
    ) -> None:
        self._bodies, self._surface, self._feature_m, self._rng = bodies, surface, feature_m, rng
        self._model = bodies.model

    def missing_part(self, site: Site, _size_m: float) -> Damage | None:
        """The body at the site is gone, with all that lies within its box."""
        if not (box := self._box(site, 3)):
            return None
        chosen = self._bodies.within(box, self._feature_m / 2, whole=True)
        parts = self._model.parts
        edits = {i: replace(parts[i], faces=parts[i].faces[~mask]) for i, mask in chosen.items()}
        gone = [replace(parts[i], faces=parts[i].faces[mask]) for i, mask in chosen.items()]
        return self._fault("missing_part", site, box.length_m, gone, edits=edits)

    def bent_part(self, site: Site, _size_m: float) -> Damage | None:
        """That body is turned about its inner end, across its thinnest direction."""
        if not (box := self._box(site, 6)):
            return None
        angle_deg = self._rng.choice([-1, 1]) * self._rng.uniform(*_BEND_DEG)
        turn = Rotation.from_rotvec(angle_deg * box.axes[1], degrees=True).as_matrix()
        chosen = self._bodies.within(box, self._feature_m / 2, whole=True)
        return self._moved("bent_part", site, box, chosen, turn, lambda normals: normals @ turn.T)

    def stowed_wing(self, site: Site, _size_m: float) -> Damage | None:
        """The stretch of the site's class that it is on is folded up toward its inner end."""
        surface = self._surface
        r_m = surface.r_target_m[surface.class_id == self._model.class_of_part[site.part_id]]
        tree = KDTree(r_m[:: 1 + len(r_m) // _MOST_POINTS])
        gap_m = 3 * max(self._feature_m, np.median(tree.query(tree.data, [2])[0]))
        wing = connected_components(tree.sparse_distance_matrix(tree, gap_m), directed=False)[1]
        own_m = tree.data[wing == wing[tree.query(site.r_target_m)[1]]]
        if len(own_m) < 4 or (box := Box.around(own_m)).length_m < 10 * self._feature_m:
            return None
        fold = np.eye(3) - (1 - _STOWED_SHARE) * np.outer(box.axes[0], box.axes[0])
        chosen = self._bodies.within(box, gap_m / 2, whole=False)
        return self._moved("stowed_wing", site, box, chosen, fold, lambda normals: normals)

    def through_hole(self, site: Site, size_m: float) -> Damage | None:
        """A round hole is cut through every layer of a panel."""
        depth_m = _THICKEST_FEATURES * self._feature_m
        behind_m = site.r_target_m - depth_m * site.normal
        if self._bodies.caster.blocked(behind_m, -site.normal)[0]:
            return None
        cuts = {i: _drilled(p, site, size_m / 2, depth_m) for i, p in enumerate(self._model.parts)}
        cuts = {i: cut for i, cut in cuts.items() if len(cut[1].faces)}
        edits, gone = {i: cut[0] for i, cut in cuts.items()}, [cut[1] for cut in cuts.values()]
        return self._fault("through_hole", site, size_m, gone, edits=edits) if cuts else None

    def foreign_object(self, site: Site, size_m: float) -> Damage | None:
        """A box of any colour lies on the surface, or floats up to its own length above it."""
        rng = self._rng
        mesh = cuboid(np.zeros(3), size_m * np.r_[1, rng.uniform(0.3, 1, 2)])
        centre_m = site.r_target_m + size_m * rng.uniform(0.2, 1.2) * site.normal
        vertices_m = Rotation.from_quat(rng.normal(size=4)).apply(mesh.vertices_m) + centre_m
        if np.linalg.norm(vertices_m, axis=1).max() > self._model.radius_m:
            return None
        tint = np.exp(rng.normal(0, 0.3, 3))
        red, green, blue = np.exp(rng.uniform(np.log(0.03), np.log(0.9))) * tint / tint.max()
        material = Material("foreign", (red, green, blue), roughness=rng.uniform(0.4, 1))
        added = Part(
            "damage/foreign_object",
            self._model.classes[0],
            material,
            vertices_m.astype(np.float32),
            mesh.faces.astype(np.int32),
        )
        return self._fault("foreign_object", site, size_m, [added], added=added)

    def _box(self, site: Site, least_features: float) -> Box | None:
        box = self._bodies.box_at(site)
        fits = box and least_features * self._feature_m <= box.length_m <= self._model.radius_m
        return box if fits else None

    def _moved(
        self,
        kind: str,
        site: Site,
        box: Box,
        chosen: dict[int, np.ndarray],
        matrix: np.ndarray,
        turned: Callable[[np.ndarray], np.ndarray],
    ) -> Damage | None:
        """Give the chosen faces vertices of their own, which a matrix moves about the root."""
        edits, affected = {}, []
        for i, mask in chosen.items():
            part = self._model.parts[i]
            used, faces = np.unique(part.faces[mask], return_inverse=True)
            moved_m = (part.vertices_m[used] - box.root_m) @ matrix.T + box.root_m
            if np.linalg.norm(moved_m, axis=1).max() > self._model.radius_m:
                return None
            faces, normals = faces.reshape(-1, 3) + len(part.vertices_m), part.normals
            edits[i] = replace(
                part,
                vertices_m=np.r_[part.vertices_m, moved_m].astype(np.float32),
                faces=np.r_[part.faces[~mask], faces].astype(np.int32),
                normals=normals if normals is None else np.r_[normals, turned(normals[used])],
                uv=part.uv if part.uv is None else np.r_[part.uv, part.uv[used]],
            )
            affected.append(replace(edits[i], faces=np.r_[part.faces[mask], faces]))
        return self._fault(kind, site, box.length_m, affected, edits=edits) if edits else None

    def _fault(
        self,
        kind: str,
        site: Site,
        size_m: float,
        affected: list[Part],
        added: Part | None = None,
        edits: dict[int, Part] | None = None,
    ) -> Damage:
        sampler = Sampler(affected)
        count = int(np.clip(8 * sampler.area_m2 / self._feature_m**2, 50, 5 * _MOST_POINTS))
        points_m = sampler.draw(count, self._rng)["r_m"]
        return Damage(kind, site, size_m, points_m, 0 * points_m, added, edits or {})


def _drilled(part: Part, site: Site, radius_m: float, depth_m: float) -> tuple[Part, Part]:
    """Return what is left of a part and what is cut out, after halving the faces near the rim."""
    extras = [a for a in (part.normals, part.uv) if a is not None]
    table, faces = np.hstack([part.vertices_m, *extras]), part.faces
    while True:
        corners_m = table[faces, :3] - site.r_target_m
        middle_m = corners_m.mean(axis=1)
        reach_m = np.linalg.norm(corners_m - middle_m[:, None], axis=2).max(axis=1, initial=0)
        height_m = middle_m @ site.normal
        out_m = np.linalg.norm(middle_m - height_m[:, None] * site.normal, axis=1) - radius_m
        rim = (abs(out_m) < reach_m) & (abs(height_m) < depth_m + reach_m)
        if not (coarse := np.flatnonzero(rim & (reach_m > radius_m / 8))).size:
            break
        table, faces = subdivide(table, faces, coarse)[:2]
    cut, table = (out_m < 0) & (abs(height_m) < depth_m), table.astype(np.float32)
    whole = replace(
        part,
        vertices_m=table[:, :3].copy(),
        normals=None if part.normals is None else table[:, 3:6].copy(),
        uv=None if part.uv is None else table[:, -2:].copy(),
    )
    faces = faces.astype(np.int32)
    return replace(whole, faces=faces[~cut]), replace(whole, faces=faces[cut])
