"""The lookahead planner's tables of what each place sees and each time lights."""

from dataclasses import replace
from functools import cache
from types import SimpleNamespace

import numpy as np
from flights import BLIND
from numpy.testing import assert_array_equal

from gnc_core.rotations import unit
from gnc_planning.lookahead.coverage import SHELLS, Coverage, pack, place_of, unpack
from gnc_planning.lookahead.light import Light
from inspection_scene.directions import CELLS
from sunward.mission.file import load_mission
from sunward.mission.resolve import resolve
from sunward.sides.flight import Flight

POIS = 70
"""More than a word holds."""


@cache
def context():
    return Flight(resolve(load_mission("leo", BLIND | {"pois.count": POIS}))).planning_context()


def coverage_of(forecast=lambda views: np.ones(len(views)), suns=None):
    return Coverage(replace(context(), forecast=forecast), suns or {})


def places_m(coverage, count=2000):
    """Return positions in the middle of the table's cells, and some beyond its last shell."""
    rng = np.random.default_rng(0)
    radii = np.exp((rng.integers(SHELLS + 3, size=(count, 1)) + 0.5) / coverage.shells_per_log)
    return rng.choice(CELLS, count) * radii * context().scene.keep_out_radius_m


def looked_up(coverage, r_m):
    r = r_m / context().scene.keep_out_radius_m
    return unpack(coverage.seen[[place_of(*place, coverage.shells_per_log) for place in r]], POIS)


def views_from(r_m, exact=False):
    return context().scene.views(r_m, unit(r_m), np.ones(len(r_m)), np.arange(POIS), exact)


def as_table(views, count):
    table = np.zeros((count, POIS), bool)
    table[views.sample, views.poi_id] = True
    return table


def test_poi_j_is_bit_j_of_the_words():
    flags = np.isin(np.arange(POIS), [0, 63, 66])
    assert pack(flags).tolist() == [1 + 2**63, 4]
    assert_array_equal(unpack(pack(flags), POIS), flags)


def test_with_a_perfect_forecast_the_table_is_what_the_scene_sees():
    coverage = coverage_of()
    r_m = places_m(coverage)
    expected = as_table(views_from(r_m), len(r_m))
    assert expected[:, 64:].sum() > 100
    assert_array_equal(looked_up(coverage, r_m), expected)


def test_between_the_cells_the_table_is_nearly_what_rays_find():
    coverage, rng = coverage_of(), np.random.default_rng(1)
    r_m = unit(rng.normal(size=(500, 3))) * rng.uniform(1, 2.5, (500, 1))
    r_m *= context().scene.keep_out_radius_m
    ours, rays = looked_up(coverage, r_m), as_table(views_from(r_m, exact=True), len(r_m))
    assert np.sum(ours & rays) > 0.9 * np.sum(ours | rays)


def test_views_from_too_far_or_too_slanted_for_the_metric_are_left_out():
    scene = context().scene

    def good(views):
        steep = views.cos_view > (1 + scene.min_cos_view) / 2
        return steep & (views.range_m < 0.75 * scene.max_range_m)

    coverage = coverage_of(lambda views: np.where(good(views), 1.0, 0.6))
    r_m = places_m(coverage)
    views = views_from(r_m)
    ours, expected = looked_up(coverage, r_m), as_table(views[good(views)], len(r_m))
    assert expected.sum() < 0.6 * len(views)
    assert np.sum(ours & expected) > 0.97 * np.sum(ours | expected)


def test_a_dim_poi_is_judged_in_its_real_light():
    normal = context().scene.pois.normal_target
    coverage = coverage_of(lambda views: 1.0 * (views.cos_sun > 0), {3: -normal[3]})
    r_m = places_m(coverage)
    lost = looked_up(coverage_of(), r_m) != looked_up(coverage, r_m)
    assert np.flatnonzero(lost.any(axis=0)).tolist() == [3]


def test_a_poi_is_forgotten_only_within_8_degrees_of_a_failed_view():
    coverage, poi_id = coverage_of(), 66
    r_m = places_m(coverage, 10_000)
    expected, views = looked_up(coverage, r_m), views_from(r_m)
    views = views[views.poi_id == poi_id]
    failed = views.to_camera[:2]
    coverage.forget(poi_id, failed[:1])
    coverage.forget(poi_id, failed)
    gone = views.sample[np.any(views.to_camera @ failed.T > np.cos(np.radians(8)), axis=1)]
    expected[gone, poi_id] = False
    assert 2 < len(gone) < len(views) / 2
    assert_array_equal(looked_up(coverage, r_m), expected)


MEAN = np.array(
    [
        [1.0, 0.5, 0.3, 0.1, 1.0],  # Bright.
        [0.02, 0.1, 0.05, 0.01, 0.1],  # Dim: it suits only a few viewpoints.
        [0.1, 0.1, 0.1, 0.1, 0.1],  # Never good enough from anywhere.
    ]
).T
BEST = np.array([1.0, 0.3, 0.19]) * np.ones((5, 1))


def light(asked):
    """Samples are 10 s apart, and the mission ends before the fifth."""

    def at(t_s, step_s):
        asked.extend(t_s)
        return BEST[(t_s // 10).astype(int)], MEAN[(t_s // 10).astype(int)]

    ephemeris = SimpleNamespace(duration_s=35.0, sun_target=lambda t_s: np.outer(t_s, [1, 0, 0]))
    stand_in = SimpleNamespace(
        scene=SimpleNamespace(pois=range(3)),
        outlook=SimpleNamespace(at=at),
        settings=SimpleNamespace(min_nu=0.2),
        ephemeris=ephemeris,
    )
    stand_in.from_s = 0.0
    return Light(stand_in, 10.0)


def test_a_poi_is_lit_at_a_share_of_its_best_light_until_the_mission_ends():
    assert_array_equal(
        light([]).lit(np.arange(5), 0.4).T, [[1, 1, 0, 0, 0], [0, 1, 1, 0, 0], [0] * 5]
    )


def test_only_a_dim_poi_is_planned_in_a_light_that_suits_few_viewpoints():
    assert_array_equal(light([]).lit(np.arange(4), 0.05).T, [[1, 1, 1, 0], [1, 1, 1, 1], [0] * 4])
    suns = light([]).dim_suns(np.arange(4))
    assert list(suns) == [1] and suns[1][0] == 10


def test_each_sample_of_light_is_worked_out_once():
    table = light(asked := [])
    table.lit(np.arange(3), 0.4)
    assert_array_equal(table.lit(np.arange(2, 4), 0.4)[:, 0], [1, 0])
    assert asked == [0, 10, 20, 30]
