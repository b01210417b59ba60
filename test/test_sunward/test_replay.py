"""Reports from bags, and grading their frames again."""

import json
import shutil

import pytest
from released_files import copy_released
from report_helpers import cube_mission, page_data, page_text
from rosbags.rosbag2 import Reader, StoragePlugin, Writer
from typer.testing import CliRunner

from gnc_core.errors import InputError
from gnc_ros.wire import STORE
from sunward import runner
from sunward.cli import app
from sunward.record.replay import open_run, rescore


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("replay")
    settings = {
        "metric": "shadow",
        "record.bag": True,
        "render.variant": "auto",
        "limits.feature_size_m": 0.15,
        "damage.count": 6,
        "truth.pointing_error_px": 1,
    }
    run = runner.run(cube_mission(folder, **settings), folder / "run")
    assert run.summary["damage_flagged"]
    return run


def recorded(run, path, storage=StoragePlugin.SQLITE3, start=0.0, end=1.0):
    """Record part of the flight, as another tool would: by its own clock, with what is latched."""
    with Reader(run.folder / "bag") as reader:
        rows = [(c.topic, c.msgtype, data) for c, _, data in reader.messages()]
    latched = [row for row in rows[: int(start * len(rows))] if _stays(*row[:2])]
    rows = latched + rows[int(start * len(rows)) : int(end * len(rows))]
    with Writer(path, version=9, storage_plugin=storage) as writer:
        made = {t: writer.add_connection(t, k, typestore=STORE) for t, k in {r[:2] for r in rows}}
        for time_ns, (topic, _, data) in enumerate(rows):
            writer.write(made[topic], time_ns, data)
    return path


def _stays(topic, kind):
    return topic in ("/mission", "/provenance", "/pois") or "Trajectory" in kind


def files(run):
    wanted = (path for path in run.folder.rglob("*") if path.suffix in (".csv", ".png", ".json"))
    return {path.relative_to(run.folder): path.read_bytes() for path in wanted}


@pytest.mark.parametrize("storage", ["ours", "sqlite3"])
def test_rescoring_with_the_same_metric_gives_the_same_files(run, storage, tmp_path):
    bag = run.folder / "bag" if storage == "ours" else recorded(run, tmp_path / "sqlite")
    again = rescore(bag, "shadow", tmp_path / "again")
    assert again.summary == run.summary and again.mission == run.mission
    assert files(again) == files(run)


def test_another_metric_grades_the_same_flight(run, tmp_path):
    out = tmp_path / "other"
    command = ["rescore", str(run.folder), "--metric", "geometric", "--out", str(out)]
    assert CliRunner().invoke(app, command).exit_code == 0
    other = open_run(out, tmp_path)
    assert other.summary["metric"] == "geometric"
    assert other.summary["delta_v_mps"] == run.summary["delta_v_mps"]
    for before, after in zip(run.pois, other.pois, strict=True):  # It admits all that is in view.
        assert not before["inspected"] or after["t_s"] <= before["t_s"]


def test_a_bag_gives_the_report_of_its_run(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "report.html").write_text("mine")
    assert CliRunner().invoke(app, ["report", str(run.folder / "bag")]).exit_code == 0
    assert (tmp_path / "report.html").read_text() == "mine"
    for read in (page_data, page_text):
        assert read(tmp_path / "report-2.html") == read(run.folder / "report.html")


@pytest.mark.parametrize(("start", "end"), [(0.3, 1.0), (0.0, 0.6)])
def test_a_late_or_short_recording_is_incomplete(run, start, end, tmp_path):
    part = open_run(recorded(run, tmp_path / "part", start=start, end=end), tmp_path / "scratch")
    assert part.summary["status"] == "incomplete"
    assert 0 < len(part.trajectory) < len(run.trajectory)
    assert any("lacks" in event["event"] for event in part.summary["events"]) == bool(start)


@pytest.mark.parametrize("storage", [StoragePlugin.MCAP, StoragePlugin.SQLITE3])
def test_a_killed_recorder_leaves_a_bag_that_is_read(run, storage, tmp_path):
    bag = recorded(run, tmp_path / "killed", storage)
    (bag / "metadata.yaml").unlink()
    for file in bag.glob("*.mcap"):
        file.write_bytes(file.read_bytes()[: file.stat().st_size * 9 // 10])
    rows = open_run(bag, tmp_path / "scratch").trajectory
    assert len(rows) > 10 and (rows == run.trajectory[: len(rows)]).all()


def test_a_moved_model_is_asked_for_and_checked(run, tmp_path):
    model = run.mission.target.file
    moved = shutil.move(model, tmp_path / "moved.glb")
    try:
        with pytest.raises(InputError, match="--target"):
            open_run(run.folder / "bag", tmp_path / "a")
        assert open_run(run.folder / "bag", tmp_path / "b", moved).pois == run.pois
    finally:
        shutil.move(moved, model)


@pytest.fixture
def painted(tmp_path):
    """The same cube with the same POIs, in another colour."""
    return cube_mission(tmp_path, color=(1.0, 0.0, 0.0, 1.0)).target.file


def test_a_changed_model_is_used_only_on_request(run, painted, tmp_path):
    bag, out = shutil.copytree(run.folder / "bag", tmp_path / "alone"), tmp_path / "out"
    for verb, result in (("report", tmp_path / "page.html"), ("rescore", out)):
        command = [verb, str(bag), f"--target={painted}", f"--out={result}"]
        assert "--changed-model" in str(CliRunner().invoke(app, command).exception)
        assert not result.exists()
        assert CliRunner().invoke(app, [*command, "--changed-model"]).exit_code == 0
    for page in (tmp_path / "page.html", out / "report.html"):
        assert "model has changed" in page_text(page)
    assert open_run(out, tmp_path).summary["model_sha256"] != run.summary["model_sha256"]


def test_a_report_keeps_its_model_or_is_not_written(run, painted, tmp_path):
    folder = shutil.copytree(run.folder, tmp_path / "run")
    mission, page = folder / "mission.yaml", folder / "report.html"
    mission.write_text(mission.read_text().replace("cube.glb", "gone.glb"))
    before = page.read_bytes()

    def report(*options):
        return CliRunner().invoke(app, ["report", str(folder), *options]).exception

    assert "is kept" in str(report()) and "has changed" in str(report(f"--target={painted}"))
    assert page.read_bytes() == before
    assert report(f"--target={painted}", "--changed-model") is None
    assert "shows the new one" in page_text(page)
    assert report(f"--target={run.mission.target.file}") is None
    assert page_data(page)["target"] == page_data(run.folder / "report.html")["target"] != []


def test_a_bag_of_the_first_release_takes_its_models_hash_from_its_folder(tmp_path):
    folder = copy_released(tmp_path) / "run"
    stored = open_run(folder, tmp_path).summary
    again = rescore(folder, out=tmp_path / "again")
    assert again.summary["events"] == []
    assert CliRunner().invoke(app, ["report", str(folder)]).exit_code == 0
    assert page_data(folder / "report.html")["target"]
    assert again.summary["inspected"] == stored["inspected"] == 41

    (folder / "summary.json").write_text(json.dumps(stored | {"model_sha256": "another"}))
    for bag in (folder / "bag", folder / "bag/bag.mcap"):
        with pytest.raises(InputError, match="has changed"):
            open_run(bag, tmp_path / "scratch")
    (folder / "summary.json").unlink()
    (event,) = open_run(folder / "bag", tmp_path / "scratch").summary["events"]
    assert "does not say which model" in event["event"]


def test_what_is_no_bag_is_refused(tmp_path):
    (tmp_path / "notes.mcap").write_text("not a bag")
    for source in (tmp_path, tmp_path / "absent"):
        with pytest.raises(InputError, match="rosbag2"):
            rescore(source, "shadow", tmp_path / "out")
