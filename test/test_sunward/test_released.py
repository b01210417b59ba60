"""What users stored or wrote for the first release still opens and runs."""

import csv
import re
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from released_files import copy_released
from report_helpers import page_data
from ruamel.yaml import YAML
from typer.testing import CliRunner

import sunward
from gnc_core.plugins import load_plugin
from sunward.bag_reader import Bag
from sunward.campaign.study import load_study
from sunward.campaign.table import read_table
from sunward.cli import app
from sunward.mission.resolve import resolve
from sunward.report.answer import flattened
from sunward.sides.together import Sides

ROOT = Path(__file__).parents[2]
MANUALS = {
    "released": [ROOT / "test/helpers/released_examples.md"],
    "present": [ROOT / f"docs/{page}.md" for page in ("architecture", "results", "legibility")],
}


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    return copy_released(tmp_path_factory.mktemp("released"))


def examples(*pages):
    text = "".join(page.read_text() for page in pages)
    return re.findall(r"```python\n(.*?)```", text, re.DOTALL)


def test_no_stored_file_is_of_a_kind_that_these_tests_leave_unopened(released):
    assert {path.name for path in released.iterdir()} == {
        *("README.md", "campaign", "gateway_vae.onnx", "mission.yaml", "run", "study.yaml")
    }


def test_mission_files_keep_every_value(released):
    assert sunward.load_mission(released / "mission.yaml") == sunward.load_mission("leo")
    stored = flattened(YAML(typ="safe").load(released / "run/mission.yaml"))
    loaded = flattened(resolve(sunward.Run(released / "run").mission).model_dump(mode="json"))
    assert len(stored) > 150 and {key: loaded[key] for key in stored} == stored


def test_every_setting_of_the_released_template_is_still_taken(released, tmp_path):
    text = re.sub(r"^( *)#(?=\w)", r"\1", (released / "mission.yaml").read_text(), flags=re.M)
    (tmp_path / "all.yaml").write_text(re.sub(r"^ *elements:.*$", "", text, flags=re.M))
    assert resolve(sunward.load_mission(tmp_path / "all.yaml")).limits.keep_out_radius_m > 24


def test_a_run_folder_opens_whole(released):
    run = sunward.Run(released / "run")
    assert sum(poi["inspected"] for poi in run.pois) == run.summary["inspected"] == 41
    assert run.trajectory["t_s"][-1] == run.summary["sim_time_s"]
    pictures = [*run.folder.glob("frames/*"), *run.folder.glob("looks/*")]
    assert all(np.asarray(Image.open(path)).any() for path in pictures)
    assert CliRunner().invoke(app, ["report", str(run.folder)]).exit_code == 0
    data = page_data(run.folder / "report.html")
    assert set(data["frames"]) >= {poi["frame"] for poi in run.pois if poi["inspected"]}
    assert len(data["looks"]) == 41 and data["target"]


def test_a_bag_gives_back_the_run_that_it_was_stored_with(released, tmp_path):
    run = sunward.Run(released / "run")
    command = ["rescore", str(run.folder / "bag"), f"--out={tmp_path}/again"]
    assert CliRunner().invoke(app, command).exit_code == 0
    again = sunward.Run(tmp_path / "again")
    for key in ("status", "ending", "frames", "inspected", "lightable", "delta_v_mps"):
        assert again.summary[key] == run.summary[key]
    assert [poi["t_s"] for poi in again.pois] == [poi["t_s"] for poi in run.pois]
    assert sum(step.truth.frame is not None for step in Bag(run.folder / "bag").steps()) == 14


def test_a_study_and_its_campaign_open(released):
    assert len(load_study(released / "study.yaml")[-1]) == 2
    with (released / "campaign/results.csv").open() as file:
        stored = [row["delta_v_mps"] for row in csv.DictReader(file)]
    assert [row["delta_v_mps"] for row in read_table(released / "campaign")] == [
        *map(float, stored)
    ]


def test_weights_still_admit_what_is_in_the_stored_frames(released):
    run = sunward.Run(released / "run")
    weights = run.mission.metrics.model_copy(update={"weights": released / "gateway_vae.onnx"})
    flight = Sides(resolve(run.mission.model_copy(update={"metrics": weights}))).flight
    steps = [step for step in Bag(run.folder / "bag").steps() if step.truth.frame]
    answers = [flight.inspector("vae").step(step.estimate, step.truth.frame) for step in steps]
    assert len({i for answer in answers for i in answer.poi_id[answer.admitted]}) > 10


@pytest.mark.parametrize("manual", MANUALS)
def test_the_manuals_examples_run(manual, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    load, quick = sunward.load_mission, {"planning.lookahead.search_steps": 5000, "pois.count": 20}
    monkeypatch.setattr(sunward, "load_mission", lambda name, sets: load(name, sets | quick))
    flying, reading, judging = examples(*MANUALS[manual])[:3]
    exec(flying, names := {})
    exec(reading, names)
    assert len(capsys.readouterr().out.splitlines()) > names["run"].summary["frames"] > 0
    if manual == "released":  # A fragment, whose `assembly` the changelog says how to get.
        names["assembly"], names["poi_id"] = Sides(names["run"].mission).grading, np.arange(20)
    exec(judging, names)


@pytest.mark.parametrize("page", [*MANUALS["released"], ROOT / "docs/metrics.md"])
def test_the_manuals_metric_flies(page, tmp_path, monkeypatch):
    exec(next(code for code in examples(page) if "BrightMetric" in code), names := {})
    for module in ("mission.resolve", "training.trained", "training.train", "preflight"):
        monkeypatch.setattr(
            import_module(f"sunward.{module}"),
            "load_plugin",
            lambda kind, name: (
                names["BrightMetric"] if kind == "metric" else load_plugin(kind, name)
            ),
        )
    settings = {"planner": "greedy", "seed": 6, "duration_orbits": 0.04, "record.report": False}
    run = sunward.run(sunward.load_mission("leo", settings), tmp_path / "run")
    assert min(poi["brightness"] for poi in run.pois if poi["inspected"]) > 0.25


@pytest.mark.parametrize(
    "name",
    [
        *("gnc_core.camera:brightness", "gnc_core.views:Metric", "gnc_core.messages:Step"),
        *("gnc_planning.context:PlanningContext", "gnc_planning.context:Planner"),
        *("inspection_metric.patches", "inspection_metric.forecast", "inspection_metric.fitting"),
        *("inspection_metric.weights", "sunward.dataset", "sunward.loop", "sunward.reference"),
        *("sunward.damage_training:train", "sunward.legibility_training:train"),
    ],
)
def test_names_that_the_released_manual_shows_are_where_it_says(name):
    module, _, attribute = name.partition(":")
    found = import_module(module)
    assert not attribute or getattr(found, attribute).__module__ == module
    assert (ROOT / "sunward/data/missions/atmos.yaml").is_file()
