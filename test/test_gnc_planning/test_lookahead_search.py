"""The search over impulses, on problems whose answers are known."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from toy_horizons import PARKED, POIS, SAMPLE_RAD, SAMPLES, SLOTS, bits, seen_where, states_of, toy

from gnc_planning.lookahead.search import search
from inspection_scene.directions import CELLS

COAST = np.zeros((4, 3))


def found(horizon, seed=0, steps=20_000, dv=COAST):
    return search(horizon, dv, steps, np.random.default_rng(seed))


def fuel(dv):
    return np.linalg.norm(dv, axis=1).sum()


def tempted(**changes):
    """Every POI is lit at the last sample, and seen only from far out of the orbit's plane."""
    lit = bits(np.outer(np.arange(SAMPLES) == SAMPLES - 1, np.ones(POIS, bool)))
    seen, orbits = seen_where(CELLS[:, 2] > 0.7), PARKED + np.outer([-3.0, 0, 3], np.eye(6)[5])
    return toy(seen=seen, lit=lit, orbits=orbits, coverage_weight=10.0, **changes)


@pytest.mark.parametrize("seed", range(3))
def test_the_search_finds_the_one_burn_that_just_keeps_a_swing_in_its_box(seed):
    # z = sin t must stay under 0.5. Only z matters, and the cheapest brake is at the first slot.
    horizon = toy(start=PARKED + np.eye(6)[5], keep_in_box=np.array([9, 9, 0.5]))
    z, speed = np.sin(SAMPLE_RAD), np.cos(SAMPLE_RAD)
    best = found(horizon, seed)[0]
    assert fuel(best) == pytest.approx(speed - np.sqrt(0.5**2 - z**2), rel=0.02)
    assert not best[1:].any()


def test_the_search_drops_burns_that_buy_nothing():
    assert not found(toy(), dv=np.full((4, 3), 0.2))[0].any()


def test_the_search_pays_for_coverage_unless_the_budget_forbids_it():
    r = states_of(PARKED, found(tempted())[0])[SAMPLES - 1, :3]
    assert r[2] / np.linalg.norm(r) == pytest.approx(0.7, abs=0.05)  # To a cell of the table.
    assert max(map(fuel, found(tempted(budget=0.3)))) <= 0.3


def test_every_path_that_is_returned_is_safe_and_the_cheapest_is_first():
    start = np.array([0, 1.5, 0, 0.6, 0, 0])  # Left alone, it passes through the sphere.
    assert np.linalg.norm(states_of(start, COAST)[:, :3], axis=1).min() < 0.7
    paths = found(toy(start=start, keep_out=1.0, max_impulse=0.4))
    prices = [fuel(dv) + 0.02 * dv.any(axis=1).sum() for dv in paths]
    assert len(paths) > 10 and np.all(np.diff(prices) > -1e-9)
    for dv in paths:
        assert np.linalg.norm(states_of(start, dv)[: SLOTS[-1] + 7, :3], axis=1).min() > 0.999
        assert np.linalg.norm(dv, axis=1).max() < 0.401


def test_with_no_safe_path_nothing_is_returned():
    assert found(toy(keep_out=1.6), steps=120) == []


def test_a_seed_repeats_and_another_differs():
    assert_array_equal(found(tempted(), 1), found(tempted(), 1))
    assert not np.array_equal(found(tempted(), 1)[0], found(tempted(), 2)[0])
