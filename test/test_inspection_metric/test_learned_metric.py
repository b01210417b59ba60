"""A user's learned metric is trained, cached and sent to workers as `vae` is."""

import json
import shutil
import sys

import numpy as np
import pytest
import yaml
from report_helpers import cube_mission
from typer.testing import CliRunner

from gnc_core.errors import InputError
from sunward import runner
from sunward.campaign.jobs import make_jobs
from sunward.campaign.study import load_study
from sunward.campaign.worker import fly_job
from sunward.cli import app
from sunward.training.pipeline import joined

TINY = {"metric": "toy", "training.orbits": 5, "training.frames": 2, "duration_orbits": 0.05}
TINY |= {"planner": "greedy", "detection.enabled": False}
SOURCE = """
import hashlib
import json

import numpy as np

from gnc_core.errors import InputError


class Toy:
    needs_image, training_needs, shipped, lessons = False, (), None, []

    def __init__(self, scene, settings):
        content = settings.weights.read_bytes()
        if not content.endswith(b"}"):
            raise InputError("The toy's weights are damaged.")
        self.learned, self.weights_sha256 = json.loads(content), hashlib.sha256(content).hexdigest()

    @classmethod
    def shipped_weights(cls, target, render):
        return cls.shipped

    @classmethod
    def learn(cls, lesson, path, progress):
        cls.lessons.append(lesson)
        level = lesson.data.patches.mean() / 255
        path.write_text(json.dumps({"level": level, "seed": lesson.seed, "by": cls.__name__}))
        return "a level"

    def forecast(self, views):
        return np.full(len(views), self.learned["level"])

    def score(self, views, image, uv_px):
        return self.forecast(views)


class Twin(Toy):
    pass
"""


@pytest.fixture
def toy(tmp_path, monkeypatch):
    """Install the metrics `toy` and `twin`, where there is no torch and the cache is empty."""
    (info := tmp_path / "toy-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: toy\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[sunward.metrics]\ntoy = toy:Toy\ntwin = toy:Twin\n")
    (tmp_path / "toy.py").write_text(SOURCE)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("SUNWARD_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr("sunward.training.train.find_spec", lambda name: None)
    yield __import__("toy").Toy
    del sys.modules["toy"]


def prepared(folder, run, **settings):
    return runner.prepare(cube_mission(folder, **TINY | settings), folder / run, False)[0].flight


def mission_file(folder):
    settings = cube_mission(folder, **TINY).model_dump(mode="json")
    (folder / "mission.yaml").write_text(yaml.safe_dump(settings))
    return str(folder / "mission.yaml")


def test_it_trains_before_its_first_flight_and_again_only_if_damaged(toy, tmp_path):
    learned = prepared(tmp_path, "a", seed=5).metric("toy").learned
    assert learned["level"] == toy.lessons[0].data.patches.mean() / 255 > 0
    assert prepared(tmp_path, "b", seed=6).metric("toy").learned == learned
    assert len(toy.lessons) == 1 and learned["seed"] == 0
    (cached,) = (tmp_path / "cache" / "weights").iterdir()
    cached.write_bytes(cached.read_bytes()[:-1])
    assert prepared(tmp_path, "c").metric("toy").learned == learned
    assert len(toy.lessons) == 2


def test_shipped_or_given_weights_need_no_training(toy, tmp_path):
    for name in ("shipped", "toy", "twin"):
        (tmp_path / f"{name}.onnx").write_text(json.dumps({"by": name}))
    toy.shipped = tmp_path / "shipped.onnx"
    assert prepared(tmp_path, "a").metric("toy").learned == {"by": "shipped"}
    flight = prepared(tmp_path, "b", **{"metrics.weights": tmp_path})
    assert [flight.metric(name).learned["by"] for name in ("toy", "twin")] == ["toy", "twin"]
    assert not toy.lessons


def test_the_command_trains_the_metric_that_it_is_given_and_else_vae(toy, tmp_path):
    def command(*options):
        return CliRunner().invoke(app, ["train", mission_file(tmp_path), *options])

    assert "a level" in command("--metric=toy", "--seed=3").output
    assert prepared(tmp_path, "a").metric("toy").learned["seed"] == 3
    assert "'vae' must be trained" in str(command().exception)
    assert "not trained for each target" in str(command("--metric=shadow").exception)


def test_training_that_fails_leaves_no_file(toy, tmp_path, monkeypatch):
    def fail(lesson, path, progress):
        path.write_text("{}")
        raise InputError("Nothing to learn.")

    monkeypatch.setattr(toy, "learn", fail)
    with pytest.raises(InputError, match="Nothing to learn"):
        prepared(tmp_path, "a")
    assert not list((tmp_path / "cache" / "weights").iterdir())


def test_each_metrics_own_weights_travel_to_a_worker(toy, tmp_path):
    (tmp_path / "study.yaml").write_text(f"mission: {mission_file(tmp_path)}\nscore: [twin]")
    (job,), parcels = make_jobs(*load_study(tmp_path / "study.yaml"), False)
    assert job.identity["'toy' weights"] != job.identity["'twin' weights"]
    shutil.rmtree(tmp_path / "cache")
    result = fly_job(job, {key: parcels[digest] for key, digest in job.files.items()})
    assert result["figures"].get("weights_sha256") == job.identity["'toy' weights"], result
    assert "reward_twin" in result["figures"] and len(toy.lessons) == 2


def test_parts_are_joined_in_order_whatever_their_length():
    parts = [{"a": np.arange(2)}, {}, {"a": np.arange(0)}, {"a": np.arange(5, 8)}]
    assert joined(parts)["a"].tolist() == [0, 1, 5, 6, 7]
