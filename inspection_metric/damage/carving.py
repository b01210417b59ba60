"""Finding objects that the model lacks: space that every view shows to be filled."""

import numpy as np

from gnc_core.storage.compiled import compiled
from inspection_metric.damage.reader import Look
from inspection_scene.surface.space import SIDE, Space

_LOOK, _FIND, _SUSPECT = 2.5, 2.0, 7.0
_FINDS, _AGAINST_SKY, _LEAST_SPREAD_DEG = 4, 2, 14.0
_SCORE, _FOUND, _SKY, _TO_CAMERA = range(4)
_LEVELS = 6


class Carver:
    """A cell is suspect once views from well apart all show something there, some against the sky.

    Damage on the surface behind a cell could explain the rest, but not those.
    """

    def __init__(self, space: Space) -> None:
        self._space = space
        self._tallies = np.zeros((SIDE**3, _TO_CAMERA + 3), np.float32)

    def add(self, look: Look) -> tuple[np.ndarray, ...]:
        """Take in a look from new geometry.

        Return the cells in it that have ever seemed filled: their indices, which of them are
        suspect, their scores, this look's evidence, and their pixels.
        """
        (r_cam_m, R_target_cam), range_m = look.sight.pose, look.sight.comparison.range_m
        sky = np.zeros(look.foreign.shape, bool)
        blocks = np.isinf(range_m[::2, ::2])
        sky[: blocks.shape[0], : blocks.shape[1]] = blocks
        foreign = np.stack([look.foreign, np.where(sky, look.foreign, -_LOOK)]).clip(-_LOOK, _LOOK)
        cell_m, focal_px = self._space.cell_m, look.sight.optics.pinhole.focal_px
        pose = r_cam_m / cell_m, np.ascontiguousarray(R_target_cam)
        rows = _carve(self._tallies, _maxima(foreign), range_m / cell_m, *pose, focal_px)
        cells = rows[:, 0].astype(int)
        score, found, sky_finds = self._tallies[cells, :_TO_CAMERA].T
        together = np.linalg.norm(self._tallies[cells, _TO_CAMERA:], axis=1) / found
        suspect = (score >= _SUSPECT) & (found >= _FINDS) & (sky_finds >= _AGAINST_SKY)
        suspect &= together <= np.cos(np.radians(_LEAST_SPREAD_DEG))
        return cells, suspect, score, rows[:, 1], rows[:, 2:]


def _maxima(maps: np.ndarray) -> np.ndarray:
    """Return, by level k, the greatest value within 2^k - 1 blocks along each axis."""
    levels = [maps]
    for step in 2 ** np.arange(_LEVELS - 1):
        wider = levels[-1].copy()
        for turned in (wider, wider.swapaxes(1, 2)):
            before = turned.copy()
            np.maximum(turned[:, step:], before[:, :-step], out=turned[:, step:])
            np.maximum(turned[:, :-step], before[:, step:], out=turned[:, :-step])
        levels.append(wider)
    return np.array(levels)


@compiled(error_model="numpy")
def _carve(
    tallies: np.ndarray,
    maxima: np.ndarray,
    depth: np.ndarray,
    r_cam: np.ndarray,
    R: np.ndarray,
    focal_px: float,
) -> np.ndarray:
    """Give each cell in front of the model the most evidence in its footprint.

    Lengths are in cells. Return a row for each that has a find: its index, that evidence, u and v.
    """
    (height, width), rows = depth.shape, [(0.0, 0.0, 0.0, 0.0)]
    for i, j in np.ndindex(SIDE, SIDE):
        x, y = i + 0.5 - SIDE / 2 - r_cam[0], j + 0.5 - SIDE / 2 - r_cam[1]
        chord = np.sqrt(max(SIDE**2 / 4 - (x + r_cam[0]) ** 2 - (y + r_cam[1]) ** 2, 0))
        for k in range(int(SIDE / 2 - chord + 0.5), int(SIDE / 2 + chord + 0.5)):
            z = k + 0.5 - SIDE / 2 - r_cam[2]
            scale = focal_px / (x * R[0, 2] + y * R[1, 2] + z * R[2, 2])
            u = scale * (x * R[0, 0] + y * R[1, 0] + z * R[2, 0]) + width / 2
            v = scale * (x * R[0, 1] + y * R[1, 1] + z * R[2, 1]) + height / 2
            if not (scale > 0 and 0 <= u < width and 0 <= v < height):
                continue
            distance, cell = np.sqrt(x * x + y * y + z * z), (i * SIDE + j) * SIDE + k
            if distance > depth[int(v), int(u)] - 1:
                continue
            level = 0
            while level < _LEVELS - 1 and 2 ** (level + 1) - 1 <= scale / 3:
                level += 1
            evidence = maxima[level, 0, int(v) // 2, int(u) // 2]
            tallies[cell, _SCORE] += evidence
            if evidence >= _FIND:
                tallies[cell, _FOUND] += 1
                tallies[cell, _SKY] += maxima[level, 1, int(v) // 2, int(u) // 2] >= _FIND
                tallies[cell, _TO_CAMERA] -= x / distance
                tallies[cell, _TO_CAMERA + 1] -= y / distance
                tallies[cell, _TO_CAMERA + 2] -= z / distance
            if tallies[cell, _FOUND]:
                rows.append((float(cell), float(evidence), u - 0.5, v - 0.5))
    return np.array(rows)[1:]
