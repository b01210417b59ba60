"""Nothing reports home, and a mission writes only its run folder and the cache."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from isaac_bridge.process import Worker
from sunward.record.folder import Run

ROOT = Path(__file__).parents[2]
OFFLINE = ["unshare", "--map-root-user", "--net"]
FLIGHT = """
import sys, sunward
small = {"camera.width_px": 128, "camera.height_px": 128, "planning.min_frame_gain": 0}
brief = {"planner": "greedy", "duration_orbits": 0.02, "orbit.phase_deg": 0}
sunward.run(sunward.load_mission("leo", small | brief), "run")
assert "onnxruntime" in sys.modules
names, counts = (line.split() for line in list(open("/proc/net/snmp"))[:2])
print(counts[names.index("OutNoRoutes")])
"""
FIRST_IMPORT = """
import os, sys

class Watch:
    def find_spec(name, *_):
        if name == "onnxruntime":
            print(os.environ["ORT_DISABLE_TELEMETRY"], flush=True)
            os._exit(0)

sys.meta_path.insert(0, Watch)
"""


def test_with_no_network_and_a_new_home_a_mission_writes_only_its_folder_and_cache(tmp_path):
    if subprocess.run([*OFFLINE, "true"]).returncode:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("No network namespace is allowed.")
    home, scratch, work = folders = [tmp_path / name for name in ("home", "scratch", "work")]
    for folder in folders:
        folder.mkdir()
    # Little else is passed on, as a variable such as CI may itself silence a library.
    kept = {k: v for k, v in os.environ.items() if k in ("PATH", "PYTHONPATH", "NUMBA_CACHE_DIR")}
    environment = kept | {"HOME": home, "TMPDIR": scratch, "PYTHONDONTWRITEBYTECODE": "1"}
    command = [*OFFLINE, sys.executable, "-c", FLIGHT]
    tries_to_connect = int(subprocess.check_output(command, env=environment, cwd=work))
    assert tries_to_connect == 0
    assert Run(work / "run").summary["frames"] > 0
    assert {"report.html", "bag"} < {path.name for path in (work / "run").iterdir()}
    written = {*home.glob("*"), *home.glob("*/*"), *scratch.iterdir(), *work.iterdir()}
    assert written == {home / ".cache", home / ".cache/sunward", work / "run"}


@pytest.mark.parametrize(
    "code",
    [
        "import inspection_metric.runtime",
        "import sunward.mission.settings, onnxruntime",  # As a user's metric would.
    ],
)
def test_onnx_runtime_finds_its_telemetry_off_as_it_loads(code):
    environment = os.environ | {"ORT_DISABLE_TELEMETRY": "0"}
    said = subprocess.check_output([sys.executable, "-c", FIRST_IMPORT + code], env=environment)
    assert said == b"1\n"


def test_one_module_imports_onnx_runtime():
    folders = [path.parent for path in ROOT.glob("*/__init__.py")] + [ROOT / "benchmarks"]
    files = [file for folder in folders for file in folder.rglob("*.py")]
    ways = b"import onnxruntime", b"from onnxruntime"
    found = [file for file in files if any(way in file.read_bytes() for way in ways)]
    assert found == [ROOT / "inspection_metric/runtime.py"]


def test_isaac_starts_with_its_telemetry_off(tmp_path):
    python = tmp_path / "python.sh"
    python.write_text('#!/bin/sh\necho "off=$OMNI_TELEMETRY_DISABLE_ANONYMOUS_DATA"\n')
    python.chmod(0o755)
    with pytest.raises(ChildProcessError, match="off=1"):
        Worker(str(python), {}).ask({})
