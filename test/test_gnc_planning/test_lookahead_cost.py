"""Each term of the lookahead planner's cost alone, against plain NumPy."""

import numpy as np
import pytest
from toy_horizons import (
    DRIFTING,
    PARKED,
    POIS,
    SAMPLES,
    SHELL_ROWS,
    SLOTS,
    bits,
    by_slot,
    seen_where,
    states_of,
    toy,
)

from gnc_planning.lookahead.search import _prices
from inspection_scene.directions import CELLS

COAST = np.zeros((4, 3))
BURNS = np.array([[0.3, 0, -0.4], [0, 0, 0], [0, -0.2, 0], [0, 0, 0.6]])


def price(dv=COAST, **changes):
    return _prices(toy(**changes), dv[None], 1.0)[0]


def breach(dv=COAST, **changes):
    """Return what a unit more of penalty adds to the price."""
    once, twice = (_prices(toy(**changes), dv[None], penalty)[0] for penalty in (1.0, 2.0))
    return twice - once


def near(expected):
    """The tables are single precision. A term of zero would prove nothing."""
    assert abs(expected) > 0.01
    return pytest.approx(expected, rel=1e-4)


def lit_at(*spans):
    """Each span is some samples and the POIs that they light."""
    lit = np.zeros((SAMPLES, POIS), bool)
    for span in spans:
        lit[span] = True
    return bits(lit)


def test_fuel_is_the_length_of_the_impulses():
    assert price() == 0 and breach(BURNS) == 0
    assert price(2 * BURNS) - price(BURNS) == near(0.5 + 0.2 + 0.6)


@pytest.mark.parametrize("axis", range(3))
def test_each_burn_has_a_cost_however_small(axis):
    assert price(np.outer([1, 0, 1, 1], np.eye(3)[axis]) * 1e-9) == near(3 * 0.02)


def test_fuel_over_the_budget_is_a_breach():
    assert breach(BURNS, budget=1.31) == 0
    assert breach(BURNS, budget=1.0) == near(0.3)


@pytest.mark.parametrize("left", [0.01, 0.03, 0.045, 0.1, 0.5])
def test_time_costs_by_the_share_that_is_left(left):
    step, slope = np.interp(left, [0.038, 0.054], [0, 0.7]), np.interp(left, [0.02, 0.14], [0, 0.3])
    assert price(left=left, time_weight=40.0) == near(
        40 * SAMPLES / 96 * (step + slope + 0.3 * left)
    )


def test_time_stops_costing_at_the_sample_that_inspects_the_last_poi():
    assert price(lit=lit_at(np.s_[9, :]), time_weight=96.0) == near(9 * 1.3)


def test_coverage_costs_the_share_that_is_never_both_lit_and_seen():
    lit, seen = lit_at(np.s_[3, :30], np.s_[5:9, 60:90]), toy().seen & bits(np.arange(POIS) >= 10)
    assert price(lit=lit, seen=seen, coverage_weight=10.0) == near(10 * (1 - 0.2 - 0.3))


def test_coverage_follows_the_direction_and_range_of_the_path():
    dv = np.array([[0, 0, 0], [0, 0, -2.0], [0, 0, 0], [1.0, 0, 0]])
    r = states_of(PARKED, dv)[:SAMPLES, :3]
    # Sample s lights POI s alone, so the cost counts the samples in the region that sees.
    problem = {"lit": bits(np.eye(SAMPLES, POIS, dtype=bool)), "coverage_weight": 100.0}
    sine = r[:, 2] / np.linalg.norm(r, axis=1)
    edge = (sine[10] + sine[11]) / 2
    assert price(dv) + 100 - price(dv, seen=seen_where(CELLS[:, 2] < edge), **problem) == near(13)
    far = toy().seen * (np.arange(len(toy().seen)) % SHELL_ROWS >= 4)[:, None]
    beyond = np.sum(np.linalg.norm(r, axis=1) > np.exp(4 / 6))
    assert price(dv) + 100 - price(dv, seen=far, **problem) == near(beyond)


@pytest.mark.parametrize(("chances", "earned"), [(1, 0.5), (2, 0.8), (3, 0.9), (7, 0.9)])
def test_credit_grows_with_each_chance_up_to_the_last_level(chances, earned):
    lit, credit = lit_at(np.s_[:chances, :]), np.array([0.5, 0.3, 0.1])
    assert price(lit=lit, credit=credit, coverage_weight=1.0) == near(1 - earned)


def test_pois_that_are_not_lightable_add_to_the_coverage_but_save_no_time():
    problem = {"lightable": bits(np.arange(POIS) < 50), "left": 0.5, "other_weight": 0.4}
    problem |= {"lit": lit_at(np.s_[0, 50:80]), "credit": np.array([0.75, 0.25])}
    assert price(coverage_weight=1.0, **problem) == near(0.5 - 0.4 * 0.75 * 0.3)
    assert price(time_weight=4.0, **problem) == near(1 + 0.3 * 0.5)


def lengths(vectors):
    return np.linalg.norm(vectors, axis=-1)


LIMITS = {
    "keep_out": ({"keep_out": 1.6}, lambda x: 1.6 - lengths(x[:, :3])),
    "keep_in": ({"keep_in": 1.0}, lambda x: 0.1 * (lengths(x[:, :3]) - 1.0)),
    "speed": ({"speed_limit": 0.2}, lambda x: lengths(x[:, 3:]) / 0.2 - lengths(x[:, :3])),
    "box_x": ({"keep_in_box": np.array([0.1, 9, 9])}, lambda x: abs(x[:, 0]) - 0.1),
    "box_y": ({"keep_in_box": np.array([9, 1.2, 9])}, lambda x: abs(x[:, 1]) - 1.2),
    "box_z": ({"keep_in_box": np.array([9, 9, 0.1])}, lambda x: abs(x[:, 2]) - 0.1),
}


@pytest.mark.parametrize("name", LIMITS)
def test_a_limit_on_the_path_costs_its_worst_breach_after_each_slot(name):
    limit, excess = LIMITS[name]
    legs = [states_of(PARKED, BURNS[: k + 1])[s : s + 7] for k, s in enumerate(SLOTS)]
    assert breach(BURNS, **limit) == near(sum(max(excess(leg).max(), 0) for leg in legs))


def test_an_impulse_over_the_largest_is_a_breach():
    assert breach(BURNS, max_impulse=0.45) == near(0.05 + 0.15)


def intrusion(start, dv, radius, drift=(0, 0, 0), drag=(0, 0, 0), error=lambda burn: 0, axes=1):
    """Try failures all through each burn, at every drag, with a ball of error around them."""
    total = 0.0
    for k, s in enumerate(SLOTS):
        before, after = (states_of(start, dv[:j])[s : s + DRIFTING, :3] for j in (k, k + 1))
        places = np.linspace(before, after, 201 if dv[k].any() else 1)[:, None] + drift
        places = places + np.linspace(-1, 1, 201 if any(drag) else 1)[:, None, None] * drag
        least = lengths(places * axes).min(axis=(0, 1)) - error(lengths(dv[k]))
        total += lengths(np.maximum(radius - least, 0)) / 2
    return total


def test_passive_safety_follows_the_drift_for_an_orbit_unless_it_is_off():
    start = np.array([0, 3.0, 0, 0, 0.15, 0])
    assert breach(start=start, passive=True) == near(intrusion(start, COAST, 1))
    assert breach(start=start, keep_out=1.0) == breach(passive=True) == 0


def test_passive_safety_adds_the_believed_disturbances():
    drift = 0.2, -0.8, 0.3
    assert breach(passive=True, drift=by_slot(*drift)) == near(intrusion(PARKED, COAST, 1, drift))


@pytest.mark.parametrize("drag", [(0, 0.7, 0), (0, -0.7, 0), (0.5, 2.0, 0.4)])
def test_passive_safety_allows_for_drag_being_wrong_either_way(drag):
    expected = intrusion(PARKED, COAST, 1, drag=drag)
    assert breach(passive=True, drag=by_slot(*drag)) == pytest.approx(expected, rel=1e-3)
    assert expected > 1


BALL, NONE = (1, 1, 1, 0), (0, 0, 0, 0)
RING = np.array([0, 0.9, 0.9, 0.5, 0, 0])


def test_passive_safety_allows_for_the_error_of_position():
    spread = by_slot(*0.3**2 * np.array(BALL), *NONE)
    expected = intrusion(RING, COAST, 1, error=lambda burn: 0.3)
    assert breach(start=RING, passive=True, spread=spread) == near(expected)


def test_passive_safety_allows_for_the_error_of_velocity():
    problem = {"start": RING, "passive": True, "spread": by_slot(*NONE, *4 * np.array(BALL))}
    expected = intrusion(RING, COAST, 1, error=lambda burn: 2 * 0.15)
    assert breach(velocity_error=0.15, **problem) == near(expected)


def test_passive_safety_allows_for_the_error_of_thrust():
    dv, spread = np.outer([0, 0, 0, 2.0], [0, 0, 1]), by_slot(*NONE, *BALL)
    expected = intrusion(PARKED, dv, 1, error=lambda burn: 0.3 * burn)
    assert breach(dv, passive=True, spread=spread, thrust_error=0.3) == near(expected)


@pytest.mark.parametrize("speed", [-2.0, 0.3], ids=["worst midway", "worst at its start"])
def test_passive_safety_allows_for_a_burn_that_is_cut_short(speed):
    start, dv = np.array([0, 0.5, 0, 0, 0, speed]), np.outer([4.0, 0, 0, 0], [0, 0, 1])
    whole = intrusion(states_of(start, dv)[1], COAST, 1)
    expected = intrusion(start, dv, 1)
    assert breach(dv, start=start, passive=True) == pytest.approx(expected, rel=1e-3)
    assert expected > 1.1 * whole


@pytest.mark.parametrize("ellipsoid", [0, 1])
def test_an_error_along_the_line_to_the_target_counts_in_full(ellipsoid):
    x, y, terms = 0.9, 1.2, np.zeros((2, 4))
    terms[ellipsoid] = np.array([x * x, y * y, 0, x * y]) / 4
    tables = {"drift": by_slot(x, y - 1.5, 0), "spread": by_slot(*terms.ravel())}
    expected = intrusion(PARKED, COAST, 1, error=lambda burn: 1.5 / 2)
    assert breach(passive=True, velocity_error=1.0, **tables) == near(expected)


def test_with_no_bound_along_track_only_the_other_two_axes_keep_a_drift_clear():
    spread = by_slot(0, 1e4, 0, 0, *NONE)
    expected = intrusion(RING, COAST, 1, axes=[1, 0, 1])
    assert breach(start=RING, passive=True, spread=spread) == near(expected)
