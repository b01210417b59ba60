"""Finding Isaac Sim's Python, and talking to the worker in it."""

import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from importlib.metadata import distributions
from multiprocessing import Pipe
from pathlib import Path

from gnc_core.errors import InputError

VARIABLE = "SUNWARD_ISAAC_PYTHON"
"""Not a mission setting, so that a mission file can never name a program to run."""
START_S, FRAME_S = 1800.0, 300.0
"""How long the first answer may take, which includes compiling shaders, and each later one."""
_LAST_LINES = 12


def isaac_python() -> str:
    """Return the program that runs a script in Isaac Sim."""
    if named := os.environ.get(VARIABLE):
        if found := shutil.which(os.path.expanduser(named)):
            return found
        raise InputError(f"{VARIABLE} is {named!r}, which is no program. Name Isaac's python.sh.")
    if any(distributions(name="isaacsim-kernel")):
        return sys.executable
    raise InputError(
        f"Isaac Sim 6.2 was not found. Set {VARIABLE} to its python.sh, or to the python of the "
        "environment that it is installed in. It needs an RTX card."
    )


class Worker:
    """A process with a stage open. It ends when this object or this process does."""

    def __init__(self, python: str, job: Mapping[str, object]) -> None:
        self._connection, theirs = Pipe()
        self._log = tempfile.TemporaryFile()  # noqa: SIM115  It lives as long as the process.
        # Our ROS brings its own NumPy and libraries, which must not come before Isaac's.
        environment = {k: v for k, v in os.environ.items() if k != "PYTHONPATH"}
        libraries = environment.pop("LD_LIBRARY_PATH", "").split(os.pathsep)
        ros = tuple(filter(None, environment.get("AMENT_PREFIX_PATH", "").split(os.pathsep)))
        if kept := [folder for folder in libraries if folder and not folder.startswith(ros)]:
            environment["LD_LIBRARY_PATH"] = os.pathsep.join(kept)
        environment["OMNI_TELEMETRY_DISABLE_ANONYMOUS_DATA"] = "1"  # Isaac's app file opts in.
        with theirs:
            self._process = subprocess.Popen(
                [python, "-P", str(Path(__file__).with_name("worker.py"))],
                env=environment | {"SUNWARD_CONNECTION": str(theirs.fileno())},
                pass_fds=[theirs.fileno()],
                stdin=subprocess.DEVNULL,
                stdout=self._log,
                stderr=self._log,
                start_new_session=True,  # Ctrl-C is ours to handle, and python.sh has children.
            )
        self._patience_s = START_S
        with suppress(ConnectionError):  # The first question will say why.
            self._connection.send_bytes(json.dumps(job).encode())

    def ask(self, values: Mapping[str, object]) -> bytes:
        """Return the frame of the stage with these attribute values."""
        try:
            self._connection.send_bytes(json.dumps(values).encode())
            if self._connection.poll(self._patience_s):
                self._patience_s = FRAME_S
                return self._connection.recv_bytes()
            fault = f"gave no frame in {self._patience_s:.0f} s"
        except (EOFError, ConnectionError):
            fault = "stopped"
        with suppress(ProcessLookupError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()
        self._log.seek(0)
        last = self._log.read().decode(errors="replace").splitlines()[-_LAST_LINES:]
        raise ChildProcessError(
            f"Isaac Sim {fault}. It needs version 6.2, an RTX card, and its licence accepted "
            "(OMNI_KIT_ACCEPT_EULA=YES). Its last output:\n" + "\n".join(last)
        )
