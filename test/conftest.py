import os
import shlex
import signal
import sys
from pathlib import Path

import pytest

# Each test session has a cache of its own, but need not compile the kernels again.
os.environ.setdefault("NUMBA_CACHE_DIR", str(Path(__file__).parents[1] / ".numba_cache"))


@pytest.fixture(scope="session")
def models():
    """The folder of real spacecraft models, which the repository does not hold."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "models"
    if not folder.is_dir():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"No real models in {folder}")
    return folder


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """Keep tests out of the user's cache."""
    os.environ["SUNWARD_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session")
def stand_in(tmp_path_factory):
    """A python.sh for an Isaac Sim that has a ray caster in place of RTX."""
    script = tmp_path_factory.mktemp("isaac sim") / "python.sh"
    command = shlex.join([sys.executable, str(Path(__file__).parent / "helpers/isaac_stand_in.py")])
    script.write_text(f'#!/bin/sh\n{command} "$@"\n')
    script.chmod(0o755)
    return script


@pytest.fixture(scope="session", autouse=True)
def working_ctrl_c():
    """A shell starts background jobs with Ctrl-C ignored, and their children inherit that."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="module")
def ros(tmp_path_factory):
    """The environment of a ROS 2 that stays on loopback."""
    from gnc_core.errors import InputError
    from sunward.ros.environment import ros_environment

    try:
        environment = ros_environment(os.environ)
    except InputError as error:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(str(error))
    logs = tmp_path_factory.mktemp("ros_logs")
    return environment | {
        "ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST",
        "ROS_DOMAIN_ID": str(20 + os.getpid() % 60),
        "ROS_LOG_DIR": str(logs),
    }
