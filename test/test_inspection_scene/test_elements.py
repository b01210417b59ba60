"""The elements of a surface, their light, and the findings on a map of them."""

import numpy as np
import pytest
import trimesh
from surface_helpers import FEATURE_M, changes, scene_of

from gnc_core.errors import InputError
from gnc_core.orbits.elements import OrbitSettings
from gnc_core.orbits.ephemeris import EnvironmentSettings, Ephemeris
from gnc_core.orbits.target_motion import TargetMotionSettings
from gnc_core.survey import Area
from inspection_scene.model import Pois
from inspection_scene.pois.lightable import find_lightable, lit_area
from inspection_scene.surface.elements import make_elements, outer_elements
from inspection_scene.surface.findings import find
from inspection_scene.surface.map import SurfaceMap
from inspection_scene.surface.space import SIDE, Space

BOX = trimesh.creation.box((2, 2, 2))
SHEET = trimesh.Trimesh([[-1, -1, 0], [1, -1, 0], [1, 1, 0], [-1, 1, 0]], [[0, 1, 2], [0, 2, 3]])
TURN = trimesh.transformations.rotation_matrix(0.7, [1, 2, 3])


@pytest.mark.parametrize(
    ("meshes", "area_m2"),
    [
        ([BOX], 24),
        ([BOX.copy().apply_transform(TURN)], 24),
        ([BOX, trimesh.creation.box((1, 1, 1))], 24),  # What is inside does not count.
        ([trimesh.creation.icosphere(4)], 4 * np.pi),
        ([SHEET], 8),
        ([SHEET, SHEET.copy().apply_translation([0, 0, 1e-5])], 8),
        ([trimesh.creation.box((2, 2, 0.004))], 8.03),
        ([trimesh.creation.cylinder(0.01, 2)], 0.04 * np.pi),
    ],
)
def test_elements_add_up_to_the_outer_area(meshes, area_m2):
    assert make_elements(scene_of(*meshes)).area_m2.sum() == pytest.approx(area_m2, rel=0.03)


def test_no_place_is_far_from_an_element_that_faces_outward():
    box = BOX.copy().apply_transform(TURN)
    elements = make_elements(scene_of(box))
    distance_m = elements.tree.query(trimesh.sample.sample_surface(box, 5000, seed=0)[0])[0]
    assert np.quantile(distance_m, 0.99) < 0.8 * FEATURE_M and distance_m.max() < 1.2 * FEATURE_M
    heights_m = np.sum(elements.r_target_m * elements.normal_target, axis=1)
    np.testing.assert_allclose(heights_m, 1, atol=1e-4)


def test_a_damaged_cache_of_elements_is_rebuilt(tmp_path, monkeypatch):
    monkeypatch.setenv("SUNWARD_CACHE", str(tmp_path))
    made = outer_elements(scene_of(BOX))
    np.testing.assert_equal(vars(outer_elements(scene_of(BOX))), vars(made))
    (entry,) = (tmp_path / "surfaces").iterdir()
    entry.write_bytes(entry.read_bytes()[:1000])
    np.testing.assert_equal(vars(outer_elements(scene_of(BOX))), vars(made))


def test_too_fine_a_map_is_refused():
    with pytest.raises(InputError, match=r"Raise 'limits.feature_size_m' to 0.0026"):
        make_elements(scene_of(BOX, feature_m=1e-4))


def test_area_is_lightable_just_as_pois_are():
    scene = scene_of(BOX, trimesh.creation.box((4, 0.1, 3)))
    orbit, motion = OrbitSettings().resolved(40.0), TargetMotionSettings().resolved()
    ephemeris, e = Ephemeris(orbit, EnvironmentSettings(), motion, 0.4), make_elements(scene)
    lit, later = lit_area(scene.of(e), ephemeris)
    ids = np.arange(0, len(e), 20)
    pois = Pois(e.r_target_m[ids], e.normal_target[ids], e.class_id[ids], e.part_id[ids], ())
    exact = find_lightable(scene.of(pois), ephemeris)
    assert 0.1 < lit.mean() < 0.9 and later.any()
    assert np.mean(lit[ids] == exact.mask) > 0.99 and np.mean(later[ids] == exact.lit_later) > 0.99


def test_findings_join_what_is_near_and_keep_the_most_telling_frame():
    elements = make_elements(scene_of(BOX))
    surface = SurfaceMap(elements, Space(3**0.5))
    large, small = (
        elements.tree.query_ball_point(r, m) for r, m in (([1, 0, 0], 0.4), ([0, 1, 0], 0.1))
    )
    surface.apply(1.0, changes(small, Area.NEEDS_SECOND_LOOK, evidence=5))
    for t_s, evidence in ((2.0, 4), (3.0, 9), (4.0, 6)):
        surface.apply(t_s, changes(large, Area.SUSPECT, evidence=evidence, u_px=t_s))
    surface.apply(5.0, changes([len(elements) + SIDE**3 - 1], Area.SUSPECT, shape=1))
    first, floating, last = find(surface, FEATURE_M)
    assert (first.verdict, first.kind, last.verdict) == (
        Area.SUSPECT,
        "surface",
        Area.NEEDS_SECOND_LOOK,
    )
    assert first.size_m == pytest.approx(0.8, abs=0.1) and floating.kind == "shape"
    np.testing.assert_allclose(first.r_target_m, [1, 0, 0], atol=FEATURE_M)
    assert surface.shown_s[first.middle] == surface.rows["u_px"][first.middle] == 3.0
    surface.apply(6.0, changes(small, Area.CLEAR))
    assert len(find(surface, FEATURE_M)) == 2
    with pytest.raises(InputError, match="not of this surface"):
        surface.apply(7.0, changes([len(surface.rows)], Area.CLEAR))
