import os
from pathlib import Path

import pytest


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
