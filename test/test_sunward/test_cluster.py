import subprocess
import sys

SCRIPT = """
import os, sys
from functools import partial
from pathlib import Path
from sunward.cluster.workers import in_order

print("started", flush=True)

def square(flag, job):
    if job == 2 and not flag.exists():
        flag.write_text("")
        os._exit(1)
    return job**2, os.getpid()

squares, pids = zip(*in_order(partial(square, Path(sys.argv[1])), range(6), workers=2))
print(squares, os.getpid() in pids)
"""


def test_a_script_with_no_guard_gets_its_results_in_order_though_a_worker_dies(tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    command = [sys.executable, tmp_path / "script.py", tmp_path / "died"]
    said = subprocess.check_output(command, text=True, timeout=300)
    assert said == "started\n(0, 1, 4, 9, 16, 25) False\n"
    assert (tmp_path / "died").exists()
