"""Cut a model down to a number of triangles, for viewers.

It clusters vertices, because on real spacecraft the quadric decimators, fast-simplification and
pyfqmr, overshoot the number and lose up to 70% of the area.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from inspection_scene.load.clean import joined
from inspection_scene.model import Part

_FINEST_CELLS = 8192


def decimate(
    parts: Sequence[Part], group_of_part: np.ndarray, max_triangles: int
) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
    """Yield the number, the vertices and the faces of each group of parts that keeps a face.

    A group's vertices merge within grid cells, on ever coarser grids until the faces fit. Groups
    never merge, so a panel keeps a front and back that differ.
    """
    vertices_m, faces = joined([(part.vertices_m, part.faces) for part in parts])
    group = np.repeat(group_of_part, [len(part.vertices_m) for part in parts])
    low_m, size_m = vertices_m.min(axis=0), np.ptp(vertices_m, axis=0).max()
    cells = _FINEST_CELLS if len(faces) <= max_triangles else 512
    while True:
        cell = ((vertices_m - low_m) * (cells / size_m)).astype(np.int64)
        key = np.ravel_multi_index((group, *cell.T), (group.max() + 1, *[cells + 2] * 3))
        keys, merged, counts = np.unique(key, return_inverse=True, return_counts=True)
        vertices_m = np.transpose([np.bincount(merged, axis) / counts for axis in vertices_m.T])
        group, faces = keys // (cells + 2) ** 3, merged[faces]
        faces = faces[(faces != np.roll(faces, 1, axis=1)).all(axis=1)]
        corners = np.sort(faces, axis=1)
        order = np.lexsort(corners.T)
        faces = faces[order[np.diff(corners[order], axis=0, prepend=-1).any(axis=1)]]
        if len(faces) <= max_triangles:
            break
        cells = int(cells * np.clip(np.sqrt(max_triangles / len(faces)), 0.4, 0.85))
    for number in np.unique(group[faces[:, 0]]).tolist():
        used, corners = np.unique(faces[group[faces[:, 0]] == number], return_inverse=True)
        yield number, vertices_m[used], corners.reshape(-1, 3)
