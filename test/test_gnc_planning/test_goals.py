"""What the planner is given to see: POIs, second looks, and patches of unchecked area."""

import numpy as np
import pytest
from surface_helpers import changes, craft, state_at

from gnc_core.chance import observed
from gnc_core.errors import InputError
from gnc_core.findings import FINDING, Verdict
from gnc_core.messages import Observations
from gnc_core.survey import Area, Survey
from gnc_planning.context import Looks
from gnc_planning.greedy import GreedyPlanner

LATER_S = 1000.0


def told(goals, sides, *rows, admitted=()):
    ids, survey = np.array(admitted, int), Survey(np.concatenate(rows), np.zeros((0, 0, 3)))
    answer = Observations(900.0, ids, np.ones(len(ids)), np.ones(len(ids), bool), None, survey)
    goals.see(state_at(sides, [0, 3, 7], 900.0), answer)
    goals.renew(LATER_S)
    return goals.context.scene.pois.r_target_m


def test_patches_are_drawn_from_what_is_unchecked_and_will_be_lit(tmp_path):
    sides = craft(tmp_path)
    goals, elements, pois = (
        sides.flight.discrete_planner().goals,
        sides.flight.elements,
        sides.flight.scene.pois,
    )
    doubt = elements.tree.query([-2, 0, 0.1])[1]
    left = np.flatnonzero(elements.r_target_m[:, 0] < 0.9)
    rows = changes(left[left != doubt], Area.CLEAR), changes([doubt], Area.NEEDS_SECOND_LOOK)
    r_m = told(goals, sides, *rows, admitted=range(2, 12))
    np.testing.assert_array_equal(r_m[:2], pois.r_target_m[:2])
    ids = elements.tree.query(r_m[2:])[1]
    patches = ids[ids != doubt]
    assert doubt in ids and 25 < len(patches) <= 40
    assert (
        elements.r_target_m[patches, 0].min() > 0.9
        and sides.grading.area().lightable[patches].all()
    )


def test_frames_get_cheaper_for_the_last_orbit_even_if_none_was_taken(tmp_path):
    goals = craft(tmp_path, duration_orbits=2).flight.discrete_planner().goals
    first, period_s = goals.context, goals.context.motion.period_s
    goals.renew(0.5 * period_s)
    assert goals.context is first
    goals.renew(0.75 * period_s)
    assert goals.context.frame_cost < first.frame_cost / 3


def test_a_patch_is_met_once_the_map_has_it_checked(tmp_path):
    sides = craft(tmp_path)
    goals, everything = sides.flight.discrete_planner().goals, np.arange(len(sides.flight.elements))
    survey = Survey(changes(everything, Area.CLEAR), np.zeros((0, 0, 3)))
    none = np.zeros(0, int)
    goals.see(
        state_at(sides, [0, 3, 7], 1.0), Observations(1.0, none, none, none > 0, None, survey)
    )
    assert goals.progress.wanted.tolist() == list(range(12)) and not goals.ending(1.0)
    told(goals, sides, survey.changes, admitted=range(12))
    assert goals.ending(LATER_S) == "all_checked"


@pytest.mark.parametrize("planner", ["lookahead", "greedy"])
@pytest.mark.parametrize("own", [False, True])
def test_only_a_poi_of_the_users_choice_is_worth_a_dear_frame_alone(planner, own, tmp_path):
    settings = {"planning.min_frame_gain": 0.5, "pois.parts": ["bus"] * own}
    goals, ahead = (
        craft(tmp_path, planner=planner, **settings).flight.discrete_planner().goals,
        np.eye(3)[:1],
    )
    for poi_id, worthwhile in ((0, own), (len(goals.context.scene.pois) - 1, False)):
        rows = np.array([poi_id]), ahead, np.ones(1)
        looks = Looks(0.0, ahead[0], 10.0, np.array([30.0]), np.arange(2), *rows)
        assert (goals.planner.aim(looks) is not None) == worthwhile


def test_a_planner_that_does_not_plan_for_area_gets_the_pois_alone(tmp_path, monkeypatch):
    monkeypatch.delattr(GreedyPlanner, "plans_for_area")
    sides = craft(tmp_path, planner="greedy")
    assert (
        sides.mission.goal == "pois"
        and len(sides.flight.discrete_planner().goals.context.scene.pois) == 12
    )
    with pytest.raises(InputError, match="plans for area"):
        craft(tmp_path, planner="greedy", goal="surface")
    with pytest.raises(InputError, match="enabled"):
        craft(tmp_path, goal="surface", **{"detection.enabled": False})


def test_the_planner_wants_a_doubted_poi_only_from_other_geometry(tmp_path):
    (tmp_path / "pois.csv").write_text("x,y,z\n-0.3,0.6,-0.3\n")
    sides = craft(tmp_path, goal="pois", metric="geometric", pois={"file": tmp_path / "pois.csv"})
    goals, flight, state = (
        sides.flight.discrete_planner().goals,
        sides.flight,
        state_at(sides, [0, 0, 6]),
    )
    doubt = observed(0, state.t_s, np.array([0]), np.ones(1), np.zeros(1, FINDING))
    doubt.findings["verdict"], progress = Verdict.NEEDS_SECOND_LOOK, goals.progress
    goals.see(state, doubt)
    assert progress.inspected[0] and 0 in progress.wanted and 0 in progress.hopeful(state.t_s)
    for y_m, worthwhile in ((0.3, False), (2.5, True)):
        (expected,) = progress.expected(
            flight.scene.in_frame(state_at(sides, [0, y_m, 6]), flight.ephemeris)[0]
        )
        assert (expected > 0.2) == worthwhile
    doubt.findings["verdict"] = Verdict.SUSPECT
    goals.see(state, doubt)
    assert 0 not in progress.wanted
