"""Time every feature, at the usual size and ten times it, beside a peer or a plain baseline.

Needs the `bench` and `train` extras and ROS 2. Run it on an idle machine.
"""

import argparse
import multiprocessing
import subprocess
import sys
from pathlib import Path

from sunward.threads import use_one_blas_thread

use_one_blas_thread()

import speed_commands  # noqa: E402
import speed_parts  # noqa: E402


def frames(arguments: argparse.Namespace) -> None:
    """A camera frame, beside plain Mitsuba."""
    iss = ["--target", arguments.models / "iss.glb", "--size", "112"]
    for target in ([], iss):
        subprocess.run([sys.executable, Path(__file__).with_name("frame.py"), *target], check=True)


PARTS = {
    "loop": speed_parts.loop,
    "frames": frames,
    "patches": speed_parts.patches,
    "mpc": speed_parts.mpc,
    "replan": speed_parts.replan,
    "missions": speed_commands.missions,
    "ros": speed_commands.ros,
    "growth": speed_commands.growth,
    "memory": speed_commands.memory,
    "verbs": speed_commands.verbs,
}


def main() -> None:
    """Print each part's figures."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=list(PARTS), default=list(PARTS))
    parser.add_argument("--models", type=Path, default=Path("../shared/models"))
    parser.add_argument("--peer", type=Path, help="a Python that has safe-autonomy-simulation")
    arguments = parser.parse_args()
    for name in arguments.only:
        print(f"\n{PARTS[name].__doc__}", flush=True)
        # A command's peak memory starts from its parent's, so each part gets a new process.
        part = multiprocessing.get_context("spawn").Process(target=PARTS[name], args=(arguments,))
        part.start()
        part.join()
        if part.exitcode:
            sys.exit(part.exitcode)


if __name__ == "__main__":
    main()
