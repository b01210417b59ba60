"""Rehearse over ROS 2 in real time, and measure the tracking and the response to faults.

    python benchmarks/testbed.py [TRIAL ...] [NAME:=VALUE ...]

Each trial is one launch of the `atmos` mission on the emulated table. Positions are the table's
own truth (table.csv), and the times of commands are from the bridge's log (testbed.csv).
"""

import csv
import os
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil

from sunward.bag_reader import Bag
from sunward.record.folder import Run
from sunward.sides.together import Sides

FAULTS = {
    "kill_capture": ("table", signal.SIGKILL),
    "kill_controller": ("thrust_controller", signal.SIGKILL),
    "freeze_controller": ("attitude_controller", signal.SIGSTOP),
    "kill_launcher": (None, signal.SIGKILL),
}
FAULT_AT_MPS = 0.07
"""Each fault comes when the puck first flies this fast."""
WRENCH = "fx_n", "fy_n", "fz_n", "tx_nm", "ty_nm", "tz_nm"


def read(path: Path) -> list[dict[str, str]]:
    """Return the whole rows of a log that may still be growing."""
    return list(csv.DictReader(path.read_text().split("\n")[:-1])) if path.exists() else []


def columns(rows: list[dict[str, str]], *names: str) -> np.ndarray:
    """Return some columns as numbers."""
    return np.array([[float(row[name]) for name in names] for row in rows])


def launch(trial: str, out: Path, arguments: list[str]) -> tuple[int, float]:
    """Fly a trial. Return the exit status, and the steady time at which the fault was made."""
    command = [str(Path(sys.executable).with_name("sunward")), "launch", "mission:=atmos"]
    command += ["simulator:=rehearsal", f"out:={out}", *arguments]
    fault_s, nodes = np.inf, []
    with (
        out.with_suffix(".log").open("w") as log,
        subprocess.Popen(command, stdout=log, stderr=log) as launcher,
    ):
        while trial in FAULTS and launcher.poll() is None and fault_s == np.inf:
            time.sleep(0.5)
            last = [row for row in read(out / "testbed.csv")[-1:] if row["phase"] == "flying"]
            if np.linalg.norm(columns(last, "vx_mps", "vy_mps")) > FAULT_AT_MPS:
                (name, number), nodes = FAULTS[trial], psutil.Process(launcher.pid).children()
                named = (n.pid for n in nodes if any(a.endswith(f"/{name}") for a in n.cmdline()))
                pid, fault_s = next(named) if name else launcher.pid, time.monotonic()
                os.kill(pid, number)
    psutil.wait_procs(nodes, 30)
    return launcher.returncode, fault_s


def tracking_m(out: Path, sides: Sides) -> np.ndarray:
    """Return the puck's distance from the plan in force, at each of the table's rows in flight."""
    testbed = sides.mission.testbed
    flown = columns(
        [r for r in read(out / "testbed.csv") if r["phase"] == "flying"], "steady_s", "t_s"
    )
    truth = columns(read(out / "table.csv"), "steady_s", "x_m", "y_m", "z_m")
    truth = truth[(truth[:, 0] >= flown[0, 0]) & (truth[:, 0] <= flown[-1, 0])]
    t_s, planned_m = np.interp(truth[:, 0], *flown.T), np.zeros((len(truth), 3))
    plans = {step.plan.path.stamp_s: step.plan.path for step in Bag(out / "bag").steps()}
    for stamp_s, path in plans.items():
        later = t_s >= stamp_s
        planned_m[later] = sides.flight.monitor.states(path, t_s[later])[:, :3]
    planned_m = planned_m @ testbed.R_room_hill.T / testbed.length_scale + testbed.mock_up_m
    return np.linalg.norm(truth[:, 1:] - planned_m, axis=1)


def measure(trial: str, out: Path, arguments: list[str]) -> str:
    """Fly a trial, and describe what happened."""
    status, fault_s = launch(trial, out, arguments)
    run, sent = Run(out), read(out / "testbed.csv")
    sides, testbed, summary = Sides(run.mission), run.mission.testbed, run.summary
    truth = columns(read(out / "table.csv"), "steady_s", "x_m", "y_m", "vx_mps", "vy_mps")
    r_m, radius_m = truth[:, 1:3], sides.world.model.radius_m / testbed.length_scale
    gaps_m = (
        np.linalg.norm(r_m - testbed.mock_up_m[:2], axis=1).min() - radius_m,
        np.minimum(r_m - testbed.room_min_m[:2], testbed.room_max_m[:2] - r_m).min(),
    )
    text = f"exit {status}, {summary['status']}; least gap to the mock-up's sphere "
    text += "{:.3f} m, to the edge {:.3f} m; ".format(*np.subtract(gaps_m, testbed.radius_m))
    sent_s, phases = columns(sent, "steady_s")[:, 0], np.array([row["phase"] for row in sent])
    if trial == "mission":
        miss_mm = 1000 * tracking_m(out, sides)
        return text + (
            f"{summary['sim_time_s'] / testbed.time_scale:.0f} s, {summary['frames']} frames, "
            f"{summary['inspected_lightable']} of {summary['lightable']} lightable POIs; tracking "
            f"{np.sqrt(np.mean(miss_mm**2)):.1f} mm RMS, {miss_mm.max():.1f} mm at worst"
        )
    if trial == "kill_capture":
        last_push = np.flatnonzero(columns(sent, *WRENCH).any(axis=1))[-1]
        return text + f"only zeros from {sent_s[last_push + 1] - fault_s:.3f} s after the kill"
    braking_s, stopped_s = (sent_s[phases == phase][0] for phase in ("braking", "stopped"))
    speeds = np.interp([fault_s, stopped_s], truth[:, 0], 1000 * np.hypot(*truth[:, 3:].T))
    return text + (
        f"braking after {braking_s - fault_s:.2f} s; from {speeds[0]:.0f} to {speeds[1]:.1f} mm/s "
        f"after {stopped_s - fault_s:.2f} s"
    )


def main() -> None:
    """Run the trials that are named, or all."""
    arguments = [word for word in sys.argv[1:] if ":=" in word]
    folder = Path(tempfile.mkdtemp(prefix="testbed-"))
    print(f"The runs are in {folder}")
    for trial in [word for word in sys.argv[1:] if ":=" not in word] or ["mission", *FAULTS]:
        print(f"{trial}: {measure(trial, folder / trial, arguments)}", flush=True)


if __name__ == "__main__":
    main()
