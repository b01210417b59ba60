import numpy as np
import pytest

from gnc_core.rotations import unit
from gnc_planning.drift_bound import drift_clearance_m


@pytest.mark.parametrize("seed", range(8))
def test_both_bounds_are_under_the_sampled_range_and_the_close_one_is_near_it(seed):
    rng = np.random.default_rng(seed)
    origins, spread = np.zeros((2, 8)), np.zeros((8, 8))
    origins[:, :3] = rng.normal([3, 6, 1], 0.7, (2, 3))
    spread[:3] = rng.normal(0, 0.05, (3, 8))
    spread[:3, 6] = [-1, 4, 0]  # Drag's error is long, and lies across both of the quick planes.
    count, nearest = 100_000, np.inf
    balls = [unit(rng.normal(size=(count, 3))) for _ in range(2)]
    errors = np.c_[balls[0], balls[1], rng.uniform(-1.2, 1.2, (count, 2)).clip(-1, 1)]
    for share in np.linspace(0, 1, 11):
        points = (share * origins[0] + (1 - share) * origins[1] + errors @ spread.T)[:, :3]
        nearest = min(nearest, np.linalg.norm(points, axis=1).min())
    problem = np.eye(3, 8)[None], np.zeros(2, np.int64), 0, origins, np.array([spread] * 2)
    quick, close = (drift_clearance_m(*problem, doubt_m) for doubt_m in (-np.inf, np.inf))
    assert quick <= close <= nearest
    assert close > 0.97 * nearest
