"""Launches on real ROS 2, on loopback."""

import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pytest

from sunward.record.folder import Run
from sunward.ros.network import lease_domain, loopback_environment

FAST_DDS = "rmw_fastrtps_cpp"
ROOT = Path(__file__).resolve().parents[2]
SUNWARD = str(Path(sys.executable).with_name("sunward"))
SHORT = "duration_orbits=0.05 pois.count=40 camera.width_px=96 camera.height_px=96"
SHORT += " start.r_hill_m=[-18.2,-60.7,35.4] start.v_hill_mps=[-0.0344,0.0411,-0.0237]"  # Sunlit.
ENDLESS = "set:=camera.enabled=false pois.count=40 control.step_s=0.1 control.max_step_s=0.1"
PATIENCE_S = 600


def call(command, environment, cwd, status=0):
    done = subprocess.run(
        command, env=environment, cwd=cwd, capture_output=True, text=True, timeout=PATIENCE_S
    )
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout if status == 0 else done.stderr


class Launch:
    """`sunward launch` in a session of its own, so that every process it starts can be found."""

    def __init__(self, environment, folder, *arguments):
        self.out, self.log = folder / "run", folder / "log.txt"
        folder.mkdir(exist_ok=True)
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                [SUNWARD, "launch", f"out:={self.out}", "set:=record.report=false", *arguments],
                env=environment,
                cwd=folder,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()

    def processes(self):
        found = {}
        for folder in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):
                if os.getsid(int(folder.name)) == self.process.pid:
                    found[int(folder.name)] = (folder / "cmdline").read_text()
        return {pid: command for pid, command in found.items() if command}

    def signal(self, node, number):
        (pid,) = (pid for pid, line in self.processes().items() if f"sunward/{node}\0" in line)
        os.kill(pid, number)

    def until(self, condition):
        deadline = time.monotonic() + PATIENCE_S
        while not condition():
            assert time.monotonic() < deadline, self.log.read_text()
            time.sleep(0.1)

    def until_flying(self):
        def flying():
            assert self.process.poll() is None, self.log.read_text()
            return (self.out / "summary.json").exists() and Run(self.out).summary["sim_time_s"] > 5

        self.until(flying)

    def ends(self, status, summary):
        """Return the output, once the launch has ended as expected and left nothing running."""
        assert self.process.wait(PATIENCE_S) == status, self.log.read_text()
        self.until(lambda: not self.processes())
        assert Run(self.out).summary["status"] == summary
        assert "Traceback" not in self.log.read_text(), self.log.read_text()
        return self.log.read_text()


def check_on_loopback(environment, folder, file, *options):
    """Run a file of tests that import ROS, which needs its libraries from the process's start."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ROS_DOMAIN_ID", environment["ROS_DOMAIN_ID"])
        lease, domain = lease_domain("rehearsal")
    chosen = {"RMW_IMPLEMENTATION": FAST_DDS, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    pytest_ = [sys.executable, "-m", "pytest", "-p", "no:cacheprovider", "--noconftest"]
    with lease:
        local = loopback_environment(environment | chosen, domain, FAST_DDS)
        return call([*pytest_, ROOT / "test/helpers" / file, *options], local, folder)
