"""Timings of whole commands, by the wall clock, with warm caches."""

import argparse
import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import trimesh

import sunward

SUNWARD = Path(sys.executable).with_name("sunward")
SEED = 7


def command(*words: object, folder: Path | str) -> tuple[float, float]:
    """Run `sunward` in a folder. Return its seconds, and the peak MB of its largest process."""
    start = time.perf_counter()
    process = subprocess.Popen([SUNWARD, *map(str, words)], cwd=folder, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(f"sunward {words} failed")
    return time.perf_counter() - start, usage.ru_maxrss / 1024


def flight(label: str, *words: object) -> None:
    """Time a command that flies into the folder `run`."""
    with TemporaryDirectory() as folder:
        wall_s, peak_mb = command(*words, folder=folder)
        report(label, sunward.Run(Path(folder, "run")), wall_s, f", {peak_mb:.0f} MB")


def report(label: str, run: sunward.Run, wall_s: float, more: str = "") -> None:
    """Print one flight's figures."""
    flown_s, frames = run.summary["sim_time_s"], run.summary["frames"]
    print(
        f"{label}: {wall_s:.1f} s for {flown_s:.0f} s and {frames} frames, "
        f"{flown_s / wall_s:.0f}x real time{more}",
        flush=True,
    )


def run(label: str, *words: object) -> None:
    """Time `sunward run`."""
    flight(label, "run", "--seed", SEED, "--out", "run", *words)


def missions(_arguments: argparse.Namespace) -> None:
    """The default mission, from the command to the report."""
    run("Warm-up", "--set", "duration_orbits=0.3")
    for name in ("leo", "meo", "geo"):
        run(name, name)
    run("leo, 2000 POIs", "--set", "pois.count=2000")
    with TemporaryDirectory() as folder:
        mission, start = sunward.load_mission("leo", {"seed": SEED}), time.perf_counter()
        report("leo, from Python", sunward.run(mission, folder), time.perf_counter() - start)


def ros(_arguments: argparse.Namespace) -> None:
    """The default mission over ROS, start-up included."""
    for pois in (200, 2000):
        flight(f"{pois} POIs", "launch", f"seed:={SEED}", "out:=run", f"set:=pois.count={pois}")


def growth(_arguments: argparse.Namespace) -> None:
    """Time and memory against triangles and POIs, with a cold model cache."""
    rng, ball = np.random.default_rng(0), trimesh.creation.icosphere(5)
    with TemporaryDirectory() as folder:
        for balls, counts in ((12, (200,)), (122, (200, 2000))):
            radii_m = rng.uniform(1, 3, balls) * (12 / balls) ** 0.5
            meshes = [
                trimesh.Trimesh(
                    ball.vertices * r_m + rng.uniform(-8, 8, 3), ball.faces, process=False
                )
                for r_m in radii_m
            ]
            for pois in counts:
                path = Path(folder, f"{balls}-{pois}.glb")
                trimesh.Scene(meshes).export(path)
                label = f"{balls * len(ball.faces)} triangles, {pois} POIs"
                run(
                    label,
                    "--target",
                    path,
                    "--size",
                    20 + pois / 1e4,
                    "--set",
                    f"pois.count={pois}",
                )


def memory(_arguments: argparse.Namespace) -> None:
    """Time and memory against the length of the mission."""
    for orbits in (2, 20):
        # `geometric` with so short a full range admits little, so the mission uses all its time.
        settings = f"duration_orbits={orbits}", "metrics.full_range_m=1", "planning.min_nu=0.0004"
        sets = [
            word
            for setting in (*settings, "camera.min_interval_s=120")
            for word in ("--set", setting)
        ]
        run(f"{orbits} orbits", "--metric", "geometric", *sets)


def verbs(_arguments: argparse.Namespace) -> None:
    """The other commands."""
    with TemporaryDirectory() as folder:
        command("run", "--seed", SEED, "--out", "run", folder=folder)
        for words in (
            ["--help"],
            ["init"],
            ["preview"],
            ["report", "run"],
            ["report", "run/bag"],
            ["rescore", "run/bag", "--metric", "shadow"],
        ):
            print(f"sunward {' '.join(words)}: {command(*words, folder=folder)[0]:.2f} s")
