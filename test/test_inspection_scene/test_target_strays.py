"""Parts of a model file that are not the spacecraft: naming them, and leaving them out."""

import re

import pytest
import trimesh
from model_files import box, file_bounds, load, write_glb
from numpy.testing import assert_allclose

from gnc_core.errors import InputError

BUS = box((2, 1, 1)) | {"name": "bus"}


def part(name, extents, centre):
    return box(extents, centre) | {"name": name}


BOLT = part("bolt", [0.01] * 3, (100, 0, 0))
FLOOR = part("Plane", (20, 0, 20), (0, -0.5, 0))


@pytest.mark.parametrize(
    ("extras", "said"),
    [
        ([BOLT], ['bolt lies far from the rest, and makes the model 50.5 times.*\\["bolt"\\]']),
        ([BOLT, part("nut", [0.01] * 3, (0, -9, 0))], ['far.*\\["bolt", "nut"\\]']),
        ([FLOOR], ['Plane looks like a floor.*\\["Plane"\\]']),
        ([part("wall", (0.1, 8, 8), (-3, 0, 0))], ["wall looks like a floor or a backdrop"]),
        ([BOLT, FLOOR], ["bolt lies far", "Plane looks like a floor"]),
    ],
)
def test_a_stray_part_is_named_and_can_be_left_out(tmp_path, extras, said):
    file = write_glb(tmp_path / "m.glb", [BUS, *extras])
    for note, expected in zip(load(file, size_m=4).notes, said, strict=True):
        assert re.search(expected, note)
    model = load(file, size_m=4, exclude=[extra["name"].upper() for extra in extras])
    alone = load(write_glb(tmp_path / "alone.glb", [BUS]), size_m=4)
    assert (model.sha256, model.notes) == (alone.sha256, ())
    assert_allclose(model.extents_m, [4, 2, 2])
    assert_allclose(file_bounds(model), [[-1, -0.5, -0.5], [1, 0.5, 0.5]], atol=1e-6)


@pytest.mark.parametrize(
    "extras",
    [
        [part("wing", (2, 0, 12), (0, 0.5, 7))],
        [part("wing", (1, 0, 20), (0, 0.5, 0))],
        [part("shield", (20, 0, 20), (0, 0, 0))],
        [part("boom", (30, 0.01, 0.01), (16, 0, 0)), part("probe", [0.2] * 3, (31, 0, 0))],
        [part("loose wing", (3, 0, 1), (3.5, 0, 0))],
    ],
)
def test_wings_shields_and_booms_are_not_strays(tmp_path, extras):
    assert load(write_glb(tmp_path / "m.glb", [BUS, *extras]), size_m=4).notes == ()


def test_a_doubtful_size_names_the_stray_that_causes_it(tmp_path):
    with pytest.raises(InputError, match=r"claims to be 101 m.*bolt lies far"):
        load(write_glb(tmp_path / "m.glb", [BUS, BOLT]))


def test_a_stray_with_no_name_of_its_own_must_be_deleted(tmp_path):
    pieces = [trimesh.Trimesh(mesh["vertices"], mesh["faces"]) for mesh in (BUS, BOLT)]
    trimesh.util.concatenate(pieces).export(tmp_path / "m.stl")
    assert "delete it from the file" in load(tmp_path / "m.stl", size_m=4).notes[0]


def test_a_floor_is_known_by_its_material_where_nodes_share_a_name(tmp_path):
    meshes = [BUS, FLOOR | {"name": "bus", "material": 0}]
    file = write_glb(tmp_path / "m.glb", meshes, materials=[{"name": "concrete"}])
    assert '["concrete"]' in load(file).notes[0]
    assert_allclose(load(file, exclude=["concrete"]).extents_m, [2, 1, 1])


@pytest.mark.parametrize(
    ("pattern", "cause"), [("blot", r"target\.exclude matches no part.*'bolt'"), ("b*", "all of")]
)
def test_a_pattern_that_leaves_out_nothing_or_everything_is_refused(tmp_path, pattern, cause):
    with pytest.raises(InputError, match=cause):
        load(write_glb(tmp_path / "m.glb", [BUS, BOLT]), size_m=4, exclude=[pattern])
