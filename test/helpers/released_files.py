"""What users stored with the first release, which the repository does not hold."""

import os
import shutil
from pathlib import Path

import pytest


def copy_released(folder):
    source = Path(__file__).resolve().parents[3] / "shared" / "released"
    if not source.is_dir():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"No released files in {source}")
    return shutil.copytree(source, folder / "released", copy_function=shutil.copyfile)
