"""What is cached is rebuilt when it is damaged or stale, and a cache that is shut says so."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import trimesh

from gnc_core.errors import InputError
from inspection_scene.craft.gateway import gateway_stage_path
from inspection_scene.load.prepare import _digest
from inspection_scene.load.settings import TargetSettings
from inspection_scene.load.target import load_target
from sunward.cluster.parcel import Parcel

ROOT = Path(__file__).parents[2]


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("SUNWARD_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def box(tmp_path):
    trimesh.creation.box([8, 5, 3]).export(tmp_path / "box.glb")
    return TargetSettings(file=tmp_path / "box.glb")


def flipped(content, at):
    return content[:at] + bytes([content[at] ^ 4]) + content[at + 1 :]


def test_no_damage_to_a_prepared_model_changes_it(cache, box):
    first = load_target(box)
    (entry,) = (cache / "targets").iterdir()
    whole = entry.read_bytes()
    flips = (flipped(whole, at) for at in range(0, len(whole), 29))
    for content in (b"", b"junk", whole[: len(whole) // 2], *flips):
        entry.write_bytes(content)
        model = load_target(box)
        assert _digest(model.parts) == model.sha256 == first.sha256
        np.testing.assert_array_equal(model.T_target_file, first.T_target_file)


def test_a_prepared_model_follows_whatever_a_reader_imports(cache, box, tmp_path):
    for package in ("gnc_core", "inspection_scene"):
        shutil.copytree(ROOT / package, tmp_path / package)
    with (tmp_path / "inspection_scene/load/formats/mtl.py").open("a") as reader:
        reader.write("from gnc_core import helper")
    code = (
        "from inspection_scene.load.target import *; from inspection_scene.load.cache import *;"
        "cached_model(Path('box.glb'), '', lambda: (print('made') or TargetModel('', (), ''), []))"
    )

    def is_made(helper):
        (tmp_path / "gnc_core/helper.py").write_text(helper)
        return bool(subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path))

    assert [is_made(helper) for helper in ("A = 1", "A = 1", "A = 2")] == [True, False, True]


@pytest.mark.parametrize("victim", ["*.usdc", "*.png"])
def test_a_damaged_gateway_is_authored_again(victim):
    file = min(gateway_stage_path().parent.glob(victim))
    whole = file.read_bytes()
    file.write_bytes(flipped(whole, len(whole) // 2))
    gateway_stage_path()
    assert file.read_bytes() == whole


def test_a_damaged_parcel_is_unpacked_again(cache, box):
    parcel = Parcel.of(box.file, set())
    parcel.unpack().write_bytes(flipped(box.file.read_bytes(), 99))
    assert parcel.unpack().read_bytes() == box.file.read_bytes()


def test_a_file_in_the_caches_place_names_the_variable(cache, box):
    cache.touch()
    with pytest.raises(InputError, match="SUNWARD_CACHE"):
        load_target(box)


@pytest.mark.parametrize("shut", [".", "targets"])
def test_a_read_only_cache_names_the_variable(cache, box, shut):
    (cache / shut).mkdir(0o555, parents=True)
    mortal = ["setpriv", "--bounding-set=-dac_override"] * (os.getuid() == 0)
    code = "from inspection_scene.load.target import *;"
    code += f"load_target(TargetSettings(file='{box.file}'))"
    said = subprocess.run([*mortal, sys.executable, "-c", code], capture_output=True, text=True)
    assert "InputError" in said.stderr and "Set SUNWARD_CACHE" in said.stderr
