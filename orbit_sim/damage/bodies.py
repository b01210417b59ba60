"""What goes together when a part of a model is taken away or moved."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from inspection_scene.load.clean import joined
from inspection_scene.model import TargetModel
from inspection_scene.rays import RayCaster
from orbit_sim.damage.piece import Site


@dataclass(frozen=True, eq=False)
class Box:
    """A box along the principal axes of some points, the longest first."""

    axes: np.ndarray
    """As rows. The first points away from the target's centre."""
    low_m: np.ndarray
    high_m: np.ndarray

    @classmethod
    def around(cls, points_m: np.ndarray) -> "Box":
        """Return the box that just holds the points."""
        axes = np.linalg.eigh(np.cov(points_m.T))[1].T[::-1]
        axes = axes * np.where(axes @ points_m.mean(axis=0) < 0, -1, 1)[:, None]
        return cls(axes, (points_m @ axes.T).min(axis=0), (points_m @ axes.T).max(axis=0))

    @property
    def length_m(self) -> float:
        """Its longest edge."""
        return float(np.max(self.high_m - self.low_m))

    @property
    def root_m(self) -> np.ndarray:
        """The middle of the end that is nearer the target's centre."""
        return np.r_[self.low_m[0], (self.low_m + self.high_m)[1:] / 2] @ self.axes


class Bodies:
    """The model's faces, in the order of its parts. A body is those of a part that are joined."""

    def __init__(self, model: TargetModel) -> None:
        self.model, self.caster = model, RayCaster(model)
        self._vertices_m, self._faces = joined([(p.vertices_m, p.faces) for p in model.parts])
        self._starts = np.cumsum([0, *(len(part.faces) for part in model.parts)])

    @cached_property
    def _body(self) -> np.ndarray:
        parts = self.model.parts
        part_id = np.arange(len(parts)).repeat([len(part.vertices_m) for part in parts])
        places = np.c_[np.rint(self._vertices_m / self.caster.offset_m), part_id]
        corners = np.unique(places, axis=0, return_inverse=True)[1].ravel()[self._faces]
        edges = corners[:, :2].ravel(), corners[:, 1:].ravel()
        graph = coo_array((np.ones(len(edges[0])), edges), shape=(len(places),) * 2)
        return connected_components(graph, directed=False)[1][corners[:, 0]]

    def box_at(self, site: Site) -> Box | None:
        """Return the box around the body at a site, if that is still there."""
        offset_m = self.caster.offset_m
        hit = self.caster.first_hit(site.r_target_m + offset_m * site.normal, -site.normal)
        if hit.distance_m[0] > 3 * offset_m:
            return None
        body = self._body[self._starts[hit.part_id[0]] + hit.face_id[0]]
        return Box.around(self._vertices_m[np.unique(self._faces[self._body == body])])

    def within(self, box: Box, margin_m: float, whole: bool) -> dict[int, np.ndarray]:
        """Return the faces that are in a box, as a mask for each part that has any.

        If `whole`, a body that reaches out of the box keeps all of its faces.
        """
        along_m = self._vertices_m @ box.axes.T
        inside = np.all((along_m >= box.low_m - margin_m) & (along_m <= box.high_m + margin_m), 1)
        chosen = inside[self._faces].all(axis=1)
        if whole:
            chosen = ~np.isin(self._body, self._body[~chosen])
        return {
            i: mask for i, mask in enumerate(np.split(chosen, self._starts[1:-1])) if mask.any()
        }
