import numpy as np
import pytest
from PIL import Image

from sunward.campaign.jobs import make_jobs
from sunward.campaign.paper.figures import write_paper
from sunward.campaign.paper.tables import group, tables
from sunward.campaign.study import load_study
from sunward.campaign.worker import fly_job

STUDY = """
set:
  planner: greedy
  detection.enabled: false
  duration_orbits: 0.015
  pois.count: 40
  start.r_hill_m: [35, 0, 0]
cases: {dark: {orbit.phase_deg: 180}, noon: {orbit.phase_deg: 0}}
sweep: {metric: [geometric, vae]}
score: [geometric, vae, legibility]
paper_figures: true
"""


@pytest.fixture(scope="module")
def flown(tmp_path_factory):
    path = tmp_path_factory.mktemp("paper") / "study.yaml"
    path.write_text(STUDY)
    study, trials = load_study(path)
    return trials, [fly_job(job, {}) for job in make_jobs(study, trials, False)[0]]


def test_a_flights_own_reward_is_what_it_recorded(flown):
    for result in flown[1]:
        recorded_s = sorted(poi["t_s"] for poi in result["pois"] if poi["inspected"])
        assert result["rewards"][result["figures"]["metric"]] == recorded_s
        assert result["figures"]["reward_judge"] >= result["figures"]["legible"]
        assert all(result["brightest"][p["id"]] >= (p["brightness"] or 0) for p in result["pois"])


def test_in_eclipse_only_the_blind_metric_gains_anything(flown):
    figures = flown[1][0]["figures"]
    assert figures["reward_geometric"] > 0
    assert figures["reward_vae"] == figures["reward_judge"] == figures["bright_share"] == 0


def test_tables_agree_with_the_runs_and_the_figures_are_drawn(flown, tmp_path):
    trials, results = flown
    rewards, claims, brightness, *_ = tables(group(trials, results), ["geometric", "vae"]).values()
    geometric, vae = (result["figures"] for result in results[2:])
    assert dict(rewards[1])["noon, geometric"][3] == str(geometric["reward_vae"])
    assert dict(claims[1])["noon"][1] == f"{geometric['reward_vae'] / vae['inspected']:.0%}"
    assert dict(brightness[1])["dark, geometric"][2:5] == ["0%", "100%", "100%"]
    assert dict(brightness[1])["noon, vae"][0] == f"{vae['mean_brightness']:.2f}"
    assert len(write_paper(trials, results, tmp_path)["pictures"]) == 4
    assert np.asarray(Image.open(tmp_path / "frames-1.png"))[..., :3].mean() < 200
