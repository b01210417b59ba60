"""The cache of compiled kernels, on a copy of the package that the tests may edit."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import gnc_core

KERNEL = """
from gnc_core.storage.compiled import compiled
{}

@compiled()
def {}
"""


@pytest.fixture
def tree(tmp_path):
    shutil.copytree(Path(gnc_core.__file__).parent, tmp_path / "gnc_core")
    (tmp_path / "gnc_core/caller.py").write_text(
        KERNEL.format("from gnc_core import callee", "outer(): return 10 * callee.inner()")
    )
    (tmp_path / "gnc_core/callee.py").write_text(KERNEL.format("", "inner(): return 1"))
    return tmp_path


def call(tree):
    """Return the kernel's answer in a new process, and whether it came from the cache."""
    code = "from gnc_core.caller import outer; print(outer(), len(outer.stats.cache_hits))"
    environment = os.environ | {"SUNWARD_CACHE": str(tree / "cache"), "NUMBA_CACHE_DIR": ""}
    out = subprocess.check_output([sys.executable, "-B", "-c", code], cwd=tree, env=environment)
    return tuple(map(int, out.split()))


def test_a_kernel_is_compiled_again_when_a_callee_changes_or_its_cache_is_damaged(tree):
    assert [call(tree), call(tree)] == [(10, 0), (10, 1)]
    (tree / "gnc_core/callee.py").write_text(KERNEL.format("", "inner(): return 2"))
    assert call(tree) == (20, 0)
    stored = list(tree.rglob("*.nb?"))
    assert all(file.is_relative_to(tree / "cache") for file in stored)
    for file in stored:
        file.write_bytes(file.read_bytes()[:40])
    assert [call(tree), call(tree)] == [(20, 0), (20, 1)]
