"""The order of frames, against trying every order."""

from itertools import product

import numpy as np
import pytest

from gnc_core.chaser import ChaserSettings
from gnc_core.clock import Clock
from gnc_planning.context import Looks
from gnc_planning.lookahead.pointing import first_frame
from gnc_planning.slew import SlewLimits

SLEWS, MIN_COS = SlewLimits.of(ChaserSettings(), Clock(1.0, 1.0)), np.cos(np.radians(5))
T_S, PACE_S = np.array([10.0, 20, 28, 40, 55]), 10.0


def toward(angle_deg):
    angle_rad = np.radians(angle_deg)
    return np.stack([np.cos(angle_rad), np.sin(angle_rad), 0 * angle_rad], axis=-1)


def first(angles_deg, nu, worth, frame_cost=0.0):
    """The POIs keep their directions, and nu has a row for each time."""
    k, poi_id = np.nonzero(nu)
    starts, look = k.searchsorted(np.arange(len(T_S) + 1)), toward(angles_deg[poi_id])
    looks = Looks(0.0, toward(0.0), PACE_S, T_S, starts, poi_id, look, nu[k, poi_id])
    return first_frame(looks, worth, SLEWS, MIN_COS, frame_cost)


def best_by_first_frame(angles_deg, nu, worth):
    """Try every POI, or no frame, at every time. Each POI fills a frame alone."""
    turn_s = SLEWS.duration_s(np.radians(np.abs(angles_deg - np.r_[angles_deg, 0][:, None])))
    best = {}
    for order in product([None, *range(len(worth))], repeat=len(T_S)):
        frames = [(k, j) for k, j in enumerate(order) if j is not None]
        left, last_s, last, total = worth.copy(), 0.0, -1, 0.0
        for k, j in frames:
            if T_S[k] - last_s < max(turn_s[last, j], PACE_S) or not nu[k, j]:
                break
            total += np.exp((T_S[0] - T_S[k]) / (8 * PACE_S)) * nu[k, j] * left[j]
            left[j], last_s, last = left[j] * (1 - nu[k, j]), T_S[k], j
            best[frames[0]] = max(best.get(frames[0], 0), total)
    return best


def shares_of_the_best(offered):
    shares = []
    for seed in range(30):
        rng = np.random.default_rng(seed)
        angles_deg = np.array([-24.0, -9, 3, 18]) + rng.uniform(-1, 1, 4)
        nu, worth = rng.uniform(0.2, 1, (5, 4)) * offered(rng), rng.uniform(1, 4, 4)
        k, boresight = first(angles_deg, nu, worth)
        best = best_by_first_frame(angles_deg, nu, worth)
        shares.append(best[k, np.argmax(toward(angles_deg) @ boresight)] / max(best.values()))
    return np.array(shares)


def test_when_each_poi_has_one_chance_the_first_frame_begins_the_best_order():
    assert shares_of_the_best(lambda rng: np.eye(5)[:, rng.integers(1, 5, 4)]).min() == 1


def test_with_many_chances_it_begins_an_order_that_is_nearly_as_good():
    # The beam keeps one order for each aim and time, whatever that order has already inspected.
    shares = shares_of_the_best(lambda rng: rng.random((5, 4)) < 0.7)
    assert shares.min() > 0.9 and shares.mean() > 0.99


def test_one_frame_takes_in_pois_that_no_aim_at_one_of_them_would():
    k, boresight = first(np.array([-4.0, 4.0]), np.ones((5, 2)), np.ones(2))
    assert k == 0 and boresight == pytest.approx(toward(0.0))


def test_there_is_no_frame_if_no_slew_is_in_time():
    assert first(np.array([170.0]), np.ones((5, 1)), np.ones(1)) is None


def test_when_frames_cost_it_waits_for_one_that_does_the_work_of_two():
    angles_deg, nu = np.array([0.0, 1.0]), np.ones((5, 2))
    nu[:2, 1] = 0
    assert first(angles_deg, nu, np.ones(2))[0] == 0
    assert first(angles_deg, nu, np.ones(2), frame_cost=0.9)[0] == 2
    assert first(angles_deg, nu, np.ones(2), frame_cost=2.1) is None
