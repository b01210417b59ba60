"""The move that best fits all of the windows together."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import ndtri

from gnc_core.storage.compiled import compiled

_TRIES, _CLIMBED, _SPREAD_PX = 500, 3, 2.0
"""The tries move the windows against each other by about this much, or by what is unknown."""
_DRAWS = ndtri((0.5 + np.arange(_TRIES)[:, None] / 1.1673039782614187 ** np.arange(1, 5)) % 1)
"""Normal draws in four dimensions that are spread evenly. The first is zero."""
_WEIGHT = 0.5
"""Of a unit of fit, as a log likelihood. Windows overlap, and their pixels are not independent."""
_MOST_STEPS, _SETTLED_PX = 12, 0.02
_RING_PX = np.array([r * np.exp(1j * np.arange(12) * np.pi / 6) for r in (3, 5)]).view(float)
RIVALS_PX = 5
"""A window's fit is held against those on two rings around it, this far out at most."""
_BEATEN = 0.85
_LEAST_EXCESS = 0.09
_BLOCKS, _FINE_ERROR_PX, _COARSE_ERROR_PX = 4, 0.07, 0.02
"""The error that all windows share is the first, and the second over the excess squared."""


@dataclass(frozen=True)
class Quality:
    """How far the windows' fits at a move stand above those a few pixels away."""

    agreement: float
    """The share of windows that beat 85% of their rivals. Chance gives about a quarter."""
    sigmas: float
    """The total excess, over its standard deviation by chance."""
    excess: float
    """The mean excess."""


@dataclass(frozen=True, eq=False)
class Problem:
    """The windows' fits by shift, how a move shifts them, and what was known of it before."""

    fit: np.ndarray
    flow_px: np.ndarray
    expected: np.ndarray
    covariance: np.ndarray

    def solve(self, shift_px: int) -> np.ndarray:
        """Return the best move: of many turns and ranges, each at its best shift within a reach."""
        mean_px = self.flow_px.mean(axis=0)
        aiming = np.linalg.inv(mean_px[:, 4:])
        steady = np.r_[np.eye(4), -aiming @ mean_px[:, :4]]
        flow_px, known = (
            self.flow_px.reshape(-1, 6) @ steady,
            np.linalg.inv(self.covariance[:4, :4]),
        )
        spread = np.linalg.inv(known + flow_px.T @ flow_px / len(self.fit) / _SPREAD_PX**2)
        draws = _DRAWS @ np.linalg.cholesky(spread).T
        draws[1:] += spread @ known @ self.expected[:4]
        apart_px = (flow_px @ draws.T).astype(np.float32).reshape(len(self.fit), 2, -1)
        steps_px = np.indices((2 * shift_px + 1,) * 2).reshape(2, -1)[::-1].T - shift_px
        moves, shifts = draws @ steady.T, np.c_[np.zeros((len(steps_px), 4)), steps_px @ aiming.T]
        scores = _sums(self.fit, apart_px, shift_px).reshape(len(moves), -1)
        scores -= self._cost(moves - self.expected)[:, None] + self._cost(shifts)
        scores -= (moves - self.expected) @ self._pull @ shifts.T
        best = np.argsort(-scores.max(axis=1))[:_CLIMBED]
        tops = (self.climb(moves[k] + shifts[scores[k].argmax()]) for k in best)
        return max(tops, key=self._score)

    def shifts_px(self, move: np.ndarray) -> np.ndarray:
        """Return how far a move shifts each window."""
        return (self.flow_px.reshape(-1, 6) @ move).reshape(-1, 2)

    def quality(self, move: np.ndarray) -> Quality:
        """Return how well the picture bears a move out."""
        shifts_px = self.shifts_px(move) + np.r_[[[0, 0]], _RING_PX.reshape(-1, 2)][:, None]
        fit = np.array([_sampled(self.fit, each)[:, 0] for each in shifts_px])
        own, rivals = fit[0], fit[1:]
        excess = own - rivals.mean(axis=0)
        return Quality(
            float(np.mean(np.mean(own > rivals, axis=0) > _BEATEN)),
            float(excess.sum() / np.sqrt(rivals.var(axis=0).sum() + 1e-9)),
            float(excess.mean()),
        )

    def error(self, move: np.ndarray, excess: float, places_px: np.ndarray) -> np.ndarray:
        """Return the covariance of the best move, given where the windows are.

        One term is from how blocks of windows pull against each other. The other is for errors of
        the model that all of them share, which are larger where the fits stand out less.
        """
        slopes, curvature = _slopes(_sampled(self.fit, self.shifts_px(move)), self.flow_px)
        ranks = places_px.argsort(axis=0).argsort(axis=0) * _BLOCKS // len(places_px)
        blocks = np.zeros((_BLOCKS**2, 6))
        np.add.at(blocks, ranks[:, 0] + _BLOCKS * ranks[:, 1], slopes - slopes.mean(axis=0))
        pulls = blocks @ np.linalg.inv(curvature + self._pull)
        per_px = np.trace(curvature[4:, 4:]) / np.mean(self.flow_px[:, 0, 5]) ** 2 + 1e-12
        shared_px = np.hypot(_FINE_ERROR_PX, _COARSE_ERROR_PX / max(excess, _LEAST_EXCESS) ** 2)
        shared = curvature / per_px / shared_px**2
        return pulls.T @ pulls + np.linalg.inv(shared + _WEIGHT * self._pull)

    @cached_property
    def _pull(self) -> np.ndarray:
        return np.linalg.inv(self.covariance) / _WEIGHT

    def _cost(self, offsets: np.ndarray) -> np.ndarray:
        return np.sum(offsets @ self._pull * offsets, axis=-1) / 2

    def _score(self, move: np.ndarray) -> float:
        fit = _sampled(self.fit, self.shifts_px(move))[:, 0].sum()
        return float(fit - self._cost(move - self.expected))

    def climb(self, move: np.ndarray) -> np.ndarray:
        """Return the top of the score's hill, by Newton's steps on what curves downward."""
        score = self._score(move)
        for _ in range(_MOST_STEPS):
            slopes, curvature = _slopes(_sampled(self.fit, self.shifts_px(move)), self.flow_px)
            slope = slopes.sum(axis=0) - self._pull @ (move - self.expected)
            step = np.linalg.solve(curvature + self._pull, slope)
            for size in (2.0, 1.0, 0.3):
                if (better := self._score(move + size * step)) > score:
                    break
            else:
                break
            move, score = move + size * step, better
            if abs(self.shifts_px(step)).max() < _SETTLED_PX:
                break
        return move


@compiled(fastmath=True, nogil=True)
def _sums(fit: np.ndarray, shifts: np.ndarray, reach: int) -> np.ndarray:
    """Return the total fit of each try, by the row and column of a further shift of all windows."""
    side, most = 2 * reach + 1, fit.shape[1] - 2 * reach - 1
    sums = np.zeros((shifts.shape[2], side, side), np.float32)
    for n in range(len(fit)):
        for k in range(len(sums)):
            left = min(max(int(shifts[n, 0, k] + most // 2 + 0.5), 0), most)
            top = min(max(int(shifts[n, 1, k] + most // 2 + 0.5), 0), most)
            for v in range(side):
                for u in range(np.uint64(side)):
                    sums[k, v, u] += fit[n, np.uint64(top + v), np.uint64(left) + u]
    return sums


@compiled(fastmath=True)
def _slopes(table: np.ndarray, flow: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each window's gradient by move, and the sum of their downward curvatures."""
    slopes, curvature = np.empty((len(table), 6)), np.zeros((6, 6))
    for n, (_, u, v, uu, uv, vv) in enumerate(table):
        middle, gap = -(uu + vv) / 2, np.hypot((uu - vv) / 2, uv) + 1e-12
        most, least = max(middle + gap, 0), max(middle - gap, 0)
        mean, tilt = (most + least) / 2, (most - least) / (2 * gap)
        uu, uv, vv = mean - tilt * (uu - vv) / 2, -tilt * uv, mean + tilt * (uu - vv) / 2
        for i in range(6):
            a, b = flow[n, 0, i], flow[n, 1, i]
            slopes[n, i] = u * a + v * b
            for j in range(6):
                curvature[i, j] += (uu * a + uv * b) * flow[n, 0, j] + (uv * a + vv * b) * flow[
                    n, 1, j
                ]
    return slopes, curvature


@compiled(fastmath=True)
def _sampled(fit: np.ndarray, shifts: np.ndarray) -> np.ndarray:
    """Return each window's fit at its shift, with two first and three second derivatives.

    It is a cubic B-spline through a table, which smooths it slightly and evenly.
    """
    table, side = np.zeros((len(fit), 6)), fit.shape[1]
    for n in range(len(fit)):
        u = min(max(shifts[n, 0] + side // 2, 1.0), side - 2.001)
        v = min(max(shifts[n, 1] + side // 2, 1.0), side - 2.001)
        across, down = _spline(u % 1), _spline(v % 1)
        for i in range(4):
            a = b = c = 0.0
            for j in range(4):
                x = fit[n, int(v) - 1 + i, int(u) - 1 + j]
                a, b, c = a + across[0][j] * x, b + across[1][j] * x, c + across[2][j] * x
            table[n, 0] += down[0][i] * a
            table[n, 1] += down[0][i] * b
            table[n, 2] += down[1][i] * a
            table[n, 3] += down[0][i] * c
            table[n, 4] += down[1][i] * b
            table[n, 5] += down[2][i] * a
    return table


@compiled(inline="always")
def _spline(t: float) -> tuple[tuple[float, ...], ...]:
    s = 1 - t
    return (
        (s**3 / 6, 2 / 3 - t * t + t**3 / 2, 2 / 3 - s * s + s**3 / 2, t**3 / 6),
        (-s * s / 2, 1.5 * t * t - 2 * t, 2 * s - 1.5 * s * s, t * t / 2),
        (s, 3 * t - 2, 3 * s - 2, t),
    )
