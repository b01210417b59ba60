"""Fly short camera-off runs on a separately started scheduler and workers, all on loopback.

python benchmarks/campaign.py [--runs 100] [--planner lookahead] [--only survival|speed]

survival: a worker and then the client are killed, and the table must equal a serial run's.
speed: the same runs on one worker and on two, each with one thread.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

STUDY = """
set: {{metric: shadow, planner: {planner}, camera.enabled: false, duration_orbits: 0.25}}
cases:
  noon: {{orbit.phase_deg: 0}}
  dawn: {{orbit.phase_deg: 270}}
seeds: {seeds}
dispersions:
  orbit.beta_deg: {{uniform: [0, 60]}}
baseline: noon
"""
SUNWARD = [sys.executable, "-c", "from sunward.cli import main; main()"]
DASK = [sys.executable, "-m", "dask"]
LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
QUIET = {"check": True, "stdout": subprocess.DEVNULL}


@contextmanager
def started(*command: str | Path) -> Iterator[subprocess.Popen]:
    """Yield a quiet process, and kill it afterwards."""
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            process.kill()


def wait_for(condition: Callable[[], object], process: subprocess.Popen) -> None:
    """Wait until something holds, for as long as the process that would bring it about lives."""
    while not condition():
        if process.poll() is not None:
            raise RuntimeError(f"{process.args} ended early, with status {process.returncode}")
        time.sleep(0.02)


@contextmanager
def cluster(folder: Path, count: int) -> Iterator[tuple[str, list[subprocess.Popen]]]:
    """Yield the address of a new scheduler, and its workers."""
    file = Path(tempfile.mkdtemp(dir=folder), "scheduler.json")
    with ExitStack() as stack:
        scheduler = started(*DASK, "scheduler", *LOOPBACK, "--port", "0", "--scheduler-file", file)
        wait_for(lambda: file.exists() and file.stat().st_size, stack.enter_context(scheduler))
        address = json.loads(file.read_text())["address"]
        worker = [*DASK, "worker", address, *LOOPBACK, "--nthreads", "1", "--no-nanny"]
        worker += ["--local-directory", str(file.parent)]
        yield address, [stack.enter_context(started(*worker)) for _ in range(count)]


def finished(out: Path) -> dict[Path, int]:
    """Return when each finished run's file was written."""
    return {path: path.stat().st_mtime_ns for path in out.glob("runs/*.json")}


def survival(study: Path, runs: int) -> None:
    """Kill a worker after a fifth of the runs, and the client after half."""
    folder = study.parent
    serial, out = folder / "serial", folder / "cluster"
    subprocess.run([*SUNWARD, "campaign", study, "--out", serial, "--workers", "1"], **QUIET)
    with cluster(folder, 2) as (address, workers):
        command = [*SUNWARD, "campaign", study, "--out", out, "--scheduler", address]
        with started(*command) as client:
            wait_for(lambda: len(finished(out)) > runs // 5, client)
            workers[0].kill()
            wait_for(lambda: len(finished(out)) >= runs // 2, client)
        before = finished(out)
        subprocess.run(command, **QUIET)
    after = finished(out)
    print(f"Finished when the client was killed: {len(before)} of {len(after)}")
    print(f"Flown again: {sum(after[path] != before[path] for path in before)}")
    for name in ("results.csv", "results.parquet"):
        same = (serial / name).read_bytes() == (out / name).read_bytes()
        print(f"{name} {'equals' if same else 'DIFFERS FROM'} the serial run's")


def speed(study: Path) -> None:
    """Time the whole command, with its checks, its table and its report."""
    seconds = []
    for count in (1, 2):
        with cluster(study.parent, count) as (address, _):
            out, start = study.with_name(f"workers-{count}"), time.perf_counter()
            command = [*SUNWARD, "campaign", study, "--out", out, "--scheduler", address]
            subprocess.run(command, **QUIET)
            seconds.append(time.perf_counter() - start)
    one, two = seconds
    print(f"One worker: {one:.1f} s. Two: {two:.1f} s. Speed-up: {one / two:.2f}")


def main() -> None:
    """Print what happened."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=100)
    parser.add_argument("--planner", default="lookahead")
    parser.add_argument("--only", choices=["survival", "speed"])
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        study = Path(scratch, "study.yaml")
        study.write_text(STUDY.format(seeds=arguments.runs // 2, planner=arguments.planner))
        if arguments.only != "speed":
            survival(study, arguments.runs)
        if arguments.only != "survival":
            speed(study)


if __name__ == "__main__":
    main()
