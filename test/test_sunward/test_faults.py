"""A flight in one process that goes wrong ends promptly, says so, and keeps what it had."""

import os
import random
import resource
import signal
import subprocess
import time
from contextlib import contextmanager

import numpy as np
import pytest
from launches import PATIENCE_S, SUNWARD
from report_helpers import cube_mission
from rosbags.rosbag2 import Reader, Writer
from typer.testing import CliRunner

from gnc_core.qp import QuadraticProgram
from sunward import runner
from sunward.bag_reader import Bag
from sunward.cli import app
from sunward.loop import fly
from sunward.mission.file import load_mission
from sunward.record.folder import Run

SUNLIT = {
    "planner": "greedy",
    "start.r_hill_m": [-17, -55, 32],
    "start.v_hill_mps": [-0.031, 0.038, -0.021],
}
SMALL = SUNLIT | {"camera.width_px": 96, "camera.height_px": 96, "record.report": False}


@contextmanager
def flying(out, inspected):
    """Yield `sunward run` on a long mission, once it has inspected so many POIs."""
    sets = [f"--set={key}={value}" for key, value in (SMALL | {"control.step_s": 0.2}).items()]
    command = [SUNWARD, "run", "--metric=shadow", *sets, f"--out={out}"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            deadline = time.monotonic() + PATIENCE_S
            while not (out / "summary.json").exists() or Run(out).summary["inspected"] < inspected:
                assert process.poll() is None and time.monotonic() < deadline
                time.sleep(0.02)
            yield process
        finally:
            process.kill()


def ends(process, out):
    message = process.communicate(timeout=PATIENCE_S)[1]
    assert process.returncode == 1 and "Traceback" not in message, message
    assert Run(out).summary["status"] == "incomplete"
    return message


def report(out):
    result = CliRunner().invoke(app, ["report", str(out)])
    assert result.exit_code == 0, result.output
    return (out / "report.html").read_text()


def holds_a_whole_bag(out):
    with Reader(out / "bag") as reader:  # Which, unlike ours, mends nothing.
        assert reader.message_count == sum(1 for _ in reader.messages())
    return any(step.observations for step in Bag(out / "bag").steps())


@pytest.mark.parametrize(("name", "said"), [("SIGINT", "nterrupted"), ("SIGTERM", "by SIGTERM")])
def test_a_signal_leaves_a_whole_bag(tmp_path, name, said):
    with flying(tmp_path, 1) as process:
        process.send_signal(signal.Signals[name])
        assert said in ends(process, tmp_path)
    assert holds_a_whole_bag(tmp_path)


@pytest.fixture
def signalled(tmp_path, monkeypatch):
    """Fly by the Python API. A signal comes after the first frame, and again as the bag closes."""

    def run(number, handler):
        def flight(*sides):
            for step in fly(*sides):
                yield step
                if step.observations:
                    send()

        def send():
            assert signal.getsignal(number) != signal.SIG_DFL  # That would end the tests.
            signal.raise_signal(number)

        monkeypatch.setattr(runner, "fly", flight)
        monkeypatch.setattr(Writer, "close", lambda w, close=Writer.close: (send(), close(w)))
        usual = signal.signal(number, handler)
        try:
            blind = {"camera.enabled": False, "record.bag": True, "planner": "greedy"}
            return runner.run(cube_mission(tmp_path, **blind), tmp_path / "run")
        finally:
            assert signal.signal(number, usual) == handler

    return run


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_a_signal_ends_a_script_once_its_bag_is_closed(signalled, number, tmp_path):
    with pytest.raises(SystemExit) as stop:
        signalled(number, signal.SIG_DFL)
    assert stop.value.code == 128 + number
    assert Run(tmp_path / "run").summary["status"] == "incomplete"
    assert holds_a_whole_bag(tmp_path / "run")


def test_under_nohup_a_hang_up_changes_nothing(signalled):
    assert signalled(signal.SIGHUP, signal.SIG_IGN).summary["status"] == "flown"


def test_ctrl_c_in_the_solver_is_not_taken_for_a_failed_solve():
    rng = np.random.default_rng(0)
    root, bound = rng.normal(size=(150, 150)), np.ones(150)
    program = QuadraticProgram(root @ root.T, rng.normal(size=(150, 150)))
    command = ["sh", "-c", f"sleep 0.3; kill -INT {os.getpid()}"]
    with pytest.raises(KeyboardInterrupt):
        for _ in range(5):  # OSQP loses a signal that comes in its last iteration.
            with subprocess.Popen(command) as sender:
                while sender.poll() is None:
                    program.solve(9 * rng.normal(size=150), -bound, bound)


def test_a_full_disk_fails_the_run_and_spoils_nothing(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")  # Python might leave half of a .pyc file.
    with flying(tmp_path, 1) as process:
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (100, 100))
        assert "File too large" in ends(process, tmp_path)
    assert "This run is incomplete" in report(tmp_path)
    assert any(poi["inspected"] for poi in Run(tmp_path).pois)


def test_a_kill_at_a_random_time_loses_only_the_last_frame(tmp_path):
    with flying(tmp_path, 1) as process:
        time.sleep(random.Random(0).uniform(0, 1))  # Where that falls varies from run to run.
        process.kill()
    assert "This run is incomplete" in report(tmp_path)
    written = sorted(f"frames/{path.name}" for path in (tmp_path / "frames").iterdir())
    shown = sorted({poi["frame"] for poi in Run(tmp_path).pois if poi["inspected"]})
    assert shown and shown in (written, written[:-1])


def test_the_folder_opens_from_the_start_and_holds_each_poi_at_once(tmp_path):
    mission = load_mission("leo", SMALL | {"metric": "shadow", "duration_orbits": 0.03})
    sides, folder = runner.prepare(mission, tmp_path, False)
    assert "This run is incomplete" in report(folder)
    counts = {}

    def watch(step):
        counts[step.plan.t_s] = Run(folder).summary["inspected"]

    times_s = np.array([p["t_s"] for p in runner.record(sides, folder, False, watch).pois], float)
    assert max(counts.values()) > 0
    assert counts == {t_s: (times_s <= t_s).sum() for t_s in counts}


def test_a_blacked_out_camera_fails_the_run_within_three_frames(tmp_path):
    run = runner.run(load_mission("leo", SUNLIT | {"faults.camera_blackout_s": 100}), tmp_path)
    assert run.summary["status"] == "failed" and "black frames" in report(tmp_path)
    times_s = [step.plan.t_s for step in Bag(tmp_path / "bag").steps() if step.truth.frame]
    assert sum(t_s >= 100 for t_s in times_s) == 3 and run.summary["inspected"] > 0
    assert run.summary["safe_orbits"] == 15
    assert all(poi["t_s"] < 100 for poi in run.pois if poi["inspected"])


@pytest.mark.parametrize(
    "dark", [{"camera.exposure_ev": -14}, {"metric": "geometric", "orbit.phase_deg": 180}]
)
def test_frames_that_ought_to_be_dark_are_no_fault(tmp_path, dark):
    settings = SMALL | {"metric": "shadow", "duration_orbits": 0.04, "goal": "pois"} | dark
    run = runner.run(load_mission("leo", settings), tmp_path)
    frames = [step.truth.frame for step in Bag(tmp_path / "bag").steps() if step.truth.frame]
    assert len(frames) > 3 and max(frame.image.max() for frame in frames) < 7
    assert run.summary["status"] == "flown"
