"""`sunward doctor`: what this machine can do, and how to mend what it cannot."""

import os
import subprocess
import sys
from collections.abc import Iterator
from importlib.metadata import PackageNotFoundError, version

from gnc_core.errors import InputError
from inspection_scene.render.variant import MIN_LLVM, choose_variant
from isaac_bridge.checks import first_run_checks
from isaac_bridge.process import VARIABLE, isaac_python
from isaac_bridge.renderer import IsaacRenderer
from sunward.console import OUT
from sunward.mission.file import load_mission
from sunward.mission.resolve import resolve
from sunward.ros.environment import ros_environment
from sunward.sides.world import World

Finding = tuple[str, str]
"""`ok`, `slow`, `absent` or `FAILED`, and what was found."""
_ROS_PROBE = (
    "import launch_ros, rclpy; print(rclpy.get_rmw_implementation_identifier(), rclpy.__path__[0])"
)


def examine() -> bool:
    """Print each finding as it is made. Return whether all that is installed works."""
    well = True
    parts = {"Renderer": _renderer, "Training": _training, "ROS 2": _ros, "Isaac Sim": _isaac}
    for name, findings in parts.items():
        for verdict, text in findings():
            OUT.print(f"{name:<11}{verdict:<8}{text}")
            well, name = well and verdict != "FAILED", ""
    return well


def _renderer() -> Iterator[Finding]:
    variant = choose_variant("auto")
    import drjit as dr

    loaded = dr.has_backend(dr.JitBackend.LLVM)
    llvm = f"LLVM {'.'.join(map(str, dr.detail.llvm_version()))}" if loaded else "no LLVM"
    found = f"Mitsuba {version('mitsuba')}, {variant}, with {llvm}."
    if variant == "scalar_rgb":
        fix = "(apt install libllvm19), or point DRJIT_LIBLLVM_PATH at one."
        yield "slow", f"{found} For faster frames, install LLVM {MIN_LLVM} or newer {fix}"
    else:
        yield "ok", found


def _training() -> Iterator[Finding]:
    try:
        yield "ok", f"torch {version('torch')} and onnx {version('onnx')}."
    except PackageNotFoundError as error:
        fix = 'To train vae for your own target: pip install ".[train]"'
        yield "absent", f"{error.name} is not installed. {fix}"


def _ros() -> Iterator[Finding]:
    try:
        environment = ros_environment(os.environ)
    except InputError as error:
        yield "absent", str(error)
        return
    probe = subprocess.run(
        [sys.executable, "-c", _ROS_PROBE], env=environment, capture_output=True, text=True
    )
    if probe.returncode:
        cause = probe.stderr.strip().rpartition("\n")[2]
        fix = "Use the Python that it was built for, and install Sunward's 'ros' extra."
        yield "FAILED", f"It does not load in this Python ({cause}). {fix}"
    else:
        middleware, folder = probe.stdout.strip().split(" ", 1)
        yield "ok", f"{environment.get('ROS_DISTRO')} with {middleware}, in {folder}"


def _isaac() -> Iterator[Finding]:
    try:
        python = isaac_python()
    except InputError as error:
        yield "FAILED" if os.environ.get(VARIABLE) else "absent", str(error)
        return
    yield "ok", f"Found {python}. Its first start compiles shaders, which takes minutes."
    world = World(resolve(load_mission("leo")))
    mission = world.mission
    try:
        for passed, text in first_run_checks(
            IsaacRenderer(world.model, mission.camera, mission.chaser.radius_m, mission.render)
        ):
            yield "ok" if passed else "FAILED", text
    except ChildProcessError as error:
        yield "FAILED", str(error)
