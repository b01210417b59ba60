"""Cut polygons, convex or not, into triangles."""

import numpy as np


def triangulate(
    vertices: np.ndarray, corner_vertex: np.ndarray, corner_counts: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return triangles as indices into the polygons' corners, and the polygon of each.

    Polygons are cut as fans. Where a fan folds over itself, ears are clipped instead.
    """
    per_polygon = np.maximum(corner_counts - 2, 0)
    polygon = np.repeat(np.arange(len(corner_counts)), per_polygon)
    first_corner = np.cumsum(corner_counts) - corner_counts
    first_triangle = np.cumsum(per_polygon) - per_polygon
    first, step = first_corner[polygon], np.arange(len(polygon)) - first_triangle[polygon]
    triangles = np.column_stack([first, first + step + 1, first + step + 2])
    if not step.any():
        return triangles, polygon

    a, b, c = vertices[corner_vertex[triangles.T]]
    cross = np.cross(b - a, c - a)
    normal = np.column_stack([np.bincount(polygon, component) for component in cross.T])
    folded = np.sum(cross * normal[polygon], axis=1) < -1e-6 * np.sum(normal**2, axis=1)[polygon]
    for i in np.unique(polygon[folded]):
        outline = vertices[corner_vertex[first_corner[i] : first_corner[i] + corner_counts[i]]]
        rows = slice(first_triangle[i], first_triangle[i] + per_polygon[i])
        triangles[rows] = first_corner[i] + _clip_ears(outline, normal[i])
    return triangles, polygon


def _clip_ears(outline: np.ndarray, normal: np.ndarray) -> np.ndarray:
    axis = int(np.abs(normal).argmax())
    # The outline as complex numbers, anticlockwise.
    z = outline[:, (axis + 1) % 3] + 1j * np.sign(normal[axis]) * outline[:, (axis + 2) % 3]
    left, triangles = list(range(len(z))), []
    at = tried = 0
    while len(left) > 2:
        ear = [left[(at + k) % len(left)] for k in (-1, 0, 1)]
        corners, others = z[ear], z[left]
        others = others[(others[:, None] != corners).all(axis=1)]
        edges = corners[[1, 2, 0]] - corners
        convex = (edges[0].conjugate() * edges[1]).imag >= 0
        inside = ((edges.conjugate() * (others[:, None] - corners)).imag >= 0).all(axis=1)
        if (convex and not inside.any()) or tried > len(left):  # A crossed outline has no ear.
            triangles.append(ear)
            left.remove(ear[1])
            tried = 0
        else:
            at, tried = at + 1, tried + 1
    return np.array(triangles)
