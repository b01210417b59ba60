"""Findings: the stretches of a surface map that differ from the model."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from gnc_core.survey import Area
from inspection_scene.surface.map import SurfaceMap

_LINK_FEATURES, _LINK_CELLS = 2.5, 1.8


@dataclass(frozen=True, eq=False)
class Finding:
    """Elements and cells of space that differ, and are near each other."""

    ids: np.ndarray
    """Of those that bear the verdict out."""
    middle: int
    """The id of a strong one near their middle, which gives the place and the picture."""
    r_target_m: np.ndarray
    size_m: float
    part_id: int
    kind: str
    verdict: Area
    score: float


def find(surface: SurfaceMap, feature_m: float) -> list[Finding]:
    """Return the findings: the suspect ones first, and the strongest and largest of those."""
    ids = np.flatnonzero(surface.rows["state"] > Area.CLEAR)
    if not ids.size:
        return []
    r_m, in_space = surface.places_m(ids), np.flatnonzero(ids >= len(surface.elements))
    tree, reach_m = KDTree(r_m), max(_LINK_CELLS * surface.space.cell_m, feature_m)
    near = KDTree(r_m[in_space]).sparse_distance_matrix(tree, reach_m, output_type="ndarray")
    pairs = tree.query_pairs(_LINK_FEATURES * feature_m, output_type="ndarray")
    edges = np.r_[pairs, np.c_[in_space[near["i"]], near["j"]]]
    graph = coo_array((np.ones(len(edges)), edges.T), shape=(len(ids),) * 2)
    labels = connected_components(graph, directed=False)[1]
    groups = np.split(ids[labels.argsort(kind="stable")], np.cumsum(np.bincount(labels))[:-1])
    findings = [_finding(surface, group, feature_m) for group in groups]
    return sorted(findings, key=lambda f: (-f.verdict, -f.score * f.size_m, f.middle))


def _finding(surface: SurfaceMap, group: np.ndarray, feature_m: float) -> Finding:
    elements, verdict = surface.elements, Area(surface.rows["state"][group].max())
    ids = group[surface.rows["state"][group] == verdict]
    rows, r_m, own = surface.rows[ids], surface.places_m(ids), ids[ids < len(elements)]
    offsets_m = r_m - r_m.mean(axis=0)
    strong = np.flatnonzero(rows["score"] >= rows["score"].max() / 2)
    middle = strong[np.linalg.norm(offsets_m[strong], axis=1).argmin()]
    along_m = offsets_m @ np.linalg.eigh(offsets_m.T @ offsets_m)[1][:, -1]
    named = own if own.size else elements.tree.query(r_m)[1]
    return Finding(
        ids=ids,
        middle=int(ids[middle]),
        r_target_m=r_m[middle],
        size_m=max(float(np.ptp(along_m)), feature_m if own.size else surface.space.cell_m),
        part_id=int(np.bincount(elements.part_id[named], elements.area_m2[named]).argmax()),
        kind="shape" if rows["shape"].mean() > 0.5 else "surface",
        verdict=verdict,
        score=float(rows["score"].max()),
    )
