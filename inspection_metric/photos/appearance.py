"""How a surface really looks: the ratio of its light to its model's, learned from pictures.

It is kept at the corners of small cubes, apart for each way that the surface faces, in a hash
table. So it needs no texture coordinates, and its size follows the area.
"""

from dataclasses import dataclass

import numpy as np

from gnc_core.storage.compiled import compiled

CUBES_PER_FEATURE, _MOST_ROWS, _ROWS_PER_SQUARE = 4.0, 2**24, 5.0
_WEIGHT, _SQUARES, _COLUMNS = 3, 4, 5
"""After the weighted sums of R, G and B."""
_PRIOR_WEIGHT = 0.01
_MIXER = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True, eq=False)
class Appearance:
    """A key of zero is an empty row."""

    cube_m: float
    keys: np.ndarray
    sums: np.ndarray

    @classmethod
    def blank(cls, area_m2: float, feature_m: float) -> "Appearance":
        """Return one with room for an area."""
        cube_m = max(
            feature_m / CUBES_PER_FEATURE, np.sqrt(_ROWS_PER_SQUARE * area_m2 / _MOST_ROWS)
        )
        return cls._of_size(float(cube_m), _ROWS_PER_SQUARE * area_m2 / cube_m**2)

    @classmethod
    def of_rows(cls, cube_m: float, keys: np.ndarray, sums: np.ndarray) -> "Appearance":
        """Undo `rows`."""
        if sums.shape != (len(keys), _COLUMNS) or not (cube_m > 0 and np.isfinite(sums).all()):
            raise ValueError("these are not the rows of an appearance")
        appearance = cls._of_size(cube_m, 1.5 * len(keys))
        _put(appearance.keys, appearance.sums, keys, sums)
        return appearance

    @classmethod
    def _of_size(cls, cube_m: float, rows: float) -> "Appearance":
        rows = 2 ** int(np.ceil(np.log2(rows + 1024) - 1e-3))
        return cls(cube_m, np.zeros(rows, np.int64), np.zeros((rows, _COLUMNS), np.float32))

    def rows(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the keys and the sums that are in use."""
        return self.keys[self.keys != 0], self.sums[self.keys != 0]

    def learn(
        self, r_m: np.ndarray, side: np.ndarray, ratio: np.ndarray, weight: np.ndarray
    ) -> None:
        """Take in ratios of shape (channels, N), at N places that face a side of a cube."""
        values = np.empty((len(weight), _COLUMNS), np.float32)
        values[:, :3], values[:, _WEIGHT] = (weight * ratio).T, weight
        values[:, _SQUARES] = weight * ratio.mean(axis=0) ** 2
        used = weight > 0
        _visit(self.keys, self.sums, r_m[used] / self.cube_m, side[used], values[used], True)

    def at(self, r_m: np.ndarray, side: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the mean ratio in R, G and B, the variance of its grey, and the weight behind."""
        values = np.zeros((len(r_m), _COLUMNS), np.float32)
        _visit(self.keys, self.sums, r_m / self.cube_m, side, values, False)
        means = (values.T + _PRIOR_WEIGHT) / (values[:, _WEIGHT] + _PRIOR_WEIGHT)
        return (
            means[:3],
            (means[_SQUARES] - means[:3].mean(axis=0) ** 2).clip(0),
            values[:, _WEIGHT],
        )


@compiled()
def _row(keys: np.ndarray, key: int) -> int:
    """Return the row that holds a key or is free for it, or -1 if the table is full there."""
    start = np.int64((np.uint64(key) * _MIXER) >> np.uint64(36))
    for step in range(32):
        row = (start + step) & (len(keys) - 1)
        if keys[row] == key or keys[row] == 0:
            return int(row)
    return -1


@compiled(fastmath=True)
def _corner(place: np.ndarray, side: int, corner: int) -> tuple[int, float]:
    """Return the key of one of the eight corners around a place, and its share of that place."""
    key, share = side + 1, 1.0
    for axis in range(3):
        lower, upper = np.floor(place[axis]), corner >> axis & 1
        key = key << 19 | (int(lower) + upper) & (2**19 - 1)
        share *= 1 - abs(place[axis] - lower - upper)
    return key, share


@compiled()
def _put(keys: np.ndarray, sums: np.ndarray, new_keys: np.ndarray, new_sums: np.ndarray) -> None:
    for n, key in enumerate(new_keys):
        row = _row(keys, key)
        if row >= 0:
            keys[row] = key
            for column in range(_COLUMNS):
                sums[row, column] = new_sums[n, column]


@compiled(fastmath=True, nogil=True)
def _visit(
    keys: np.ndarray,
    sums: np.ndarray,
    places: np.ndarray,
    side: np.ndarray,
    values: np.ndarray,
    learning: bool,
) -> None:
    """Add each row of values to the corners around its place, or else those corners to it."""
    for n in range(len(places)):
        for corner in range(8):
            key, share = _corner(places[n], side[n], corner)
            row = _row(keys, key)
            if row < 0:
                continue
            for column in range(_COLUMNS):
                if learning:
                    keys[row] = key
                    sums[row, column] += share * values[n, column]
                else:
                    values[n, column] += share * sums[row, column]
