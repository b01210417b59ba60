"""A whole-surface mission, from its settings to its files, its bag and its page."""

import numpy as np
import pytest
import trimesh
from photo_helpers import photograph
from PIL import Image
from report_helpers import chromium, opened
from surface_helpers import craft, craft_mission

import sunward
from gnc_core.errors import InputError
from gnc_core.survey import Area
from gnc_ros import topics
from gnc_ros.convert import cloud_column
from gnc_ros.wire import unpack
from sunward import runner
from sunward.bag_reader import Bag
from sunward.console import OUT, print_summary
from sunward.mission.file import load_mission
from sunward.mission.resolve import resolve
from sunward.preflight import preflight, refuse
from sunward.record.replay import open_run, rescore
from sunward.sides.flight import Flight

SITES = [
    {"kind": "puncture", "point": [-0.3, 0.6, -0.3], "size_m": 0.3},
    {"kind": "missing_cell", "point": [2, 0.02, 0], "size_m": 0.9},
]
NEW = {"kind": "missing_cell", "point": [-2, 0.02, 0], "size_m": 0.5}
FILES = "findings.csv", "planted.csv", "surface.ply", "pois.csv"


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("survey")
    settings = {"damage.sites": SITES, "record.bag": True, "duration_orbits": 1.0}
    return runner.run(craft_mission(folder, **settings), folder / "run")


def test_the_damage_and_only_that_is_found_in_the_files_own_axes(run):
    s = run.summary
    assert s["goal"] == "surface" and s["checked_lightable_area_m2"] > 0.9 * s["lightable_area_m2"]
    assert s["findings"] == len(run.findings) == s["pieces_lightable_found"] == 2
    assert [piece["outcome"] for piece in run.planted] == ["found"] * 2
    for finding in run.findings:
        site = SITES[finding["planted"]]
        np.testing.assert_allclose([finding[axis] for axis in "xyz"], site["point"], atol=0.25)
        assert finding["part"] == ("bus", "solar_right")[finding["planted"]]
        pixel = round(finding["v_px"]), round(finding["u_px"])
        seen, expected = (
            np.asarray(Image.open(run.folder / finding["frame"].replace("frames", name)), int)[
                pixel
            ]
            for name in ("frames", "expected")
        )
        assert abs(seen - expected).max() > 30


def test_another_reader_opens_the_map_and_agrees_with_the_summary(run):
    cloud, s = trimesh.load(run.folder / "surface.ply"), run.summary
    np.testing.assert_allclose(cloud.bounds, [[-3, -0.6, -0.8], [3, 1, 0.8]], atol=0.02)
    vertex = cloud.metadata["_ply_raw"]["vertex"]["data"]
    checked = np.isin(vertex["state"], (Area.CLEAR, Area.SUSPECT))
    assert (
        vertex["area"].sum() == pytest.approx(s["area_m2"], rel=1e-4) == pytest.approx(23.7, 0.03)
    )
    assert np.average(checked, weights=vertex["area"]) == pytest.approx(
        s["checked_area_share"], 1e-3
    )
    assert len(np.unique(cloud.colors, axis=0)) == len(np.unique(vertex["state"])) > 2


def test_the_terminal_leads_with_the_findings_and_the_share_checked(run):
    with OUT.capture() as capture:
        print_summary(run)
    lines = capture.get().splitlines()
    assert lines[0].startswith("Findings   2 suspect") and "solar_right" in lines[1]
    assert lines[3].startswith("Checked") and "of the lightable area" in lines[3]


def test_the_bag_holds_the_map_and_rebuilds_it(run, tmp_path):
    *_, surface = (unpack(*p) for p in Bag(run.folder / "bag").packets([topics.SURFACE]))
    *_, findings = (unpack(*p) for p in Bag(run.folder / "bag").packets([topics.FINDINGS]))
    vertex = trimesh.load(run.folder / "surface.ply").metadata["_ply_raw"]["vertex"]["data"]
    np.testing.assert_array_equal(cloud_column(surface, "state"), vertex["state"])
    assert cloud_column(findings, "state").tolist() == [Area.SUSPECT] * 2
    for again in (
        open_run(run.folder / "bag", tmp_path),
        rescore(run.folder, out=tmp_path / "new"),
    ):
        for name in FILES:
            assert (again.folder / name).read_bytes() == (run.folder / name).read_bytes()


@pytest.mark.parametrize("width", [390, 1200])
def test_the_page_shows_each_finding_and_the_map(run, width):
    with chromium() as browser, opened(browser, run.folder / "report.html", width) as page:
        assert page.locator("#findings img").count() == 2 and page.locator("#maps img").count() == 6
        assert "solar_right" in page.inner_text("#findings") and "never lit" in page.inner_text(
            "#areas"
        )


def test_a_flight_serves_as_the_baseline_of_photographs(run, tmp_path):
    photograph(craft(tmp_path, **{"damage.sites": [*SITES, NEW]}), tmp_path / "photos", 3)
    settings = {"target.file": tmp_path / "craft.glb", "limits.feature_size_m": 0.15}
    later = sunward.inspect(tmp_path / "photos", settings, run.folder, tmp_path / "out")
    places = [[f[axis] for axis in "xyz"] for f in later.findings if f["verdict"] == "suspect"]
    np.testing.assert_allclose(places, [NEW["point"]], atol=0.2)


def test_greedy_checks_more_area_when_that_is_its_goal(tmp_path):
    shares = {}
    for goal in ("pois", "surface"):
        settings = {"goal": goal, "planner": "greedy", "pois.count": 1, "camera.fov_deg": 15}
        mission = craft_mission(tmp_path, **settings, **{"record.report": False})
        shares[goal] = runner.run(mission, tmp_path / goal).summary["checked_area_share"]
    assert shares["surface"] > 1.5 * shares["pois"]


def test_a_lens_is_chosen_for_a_feature_size_and_a_stand_off():
    given = {"limits": {"feature_size_m": 0.05, "standoff_m": 10}, "camera.width_px": 512}
    flight = Flight(resolve(load_mission("leo", given)))
    limits, chaser_m = flight.mission.limits, flight.mission.chaser.radius_m
    assert limits.keep_out_radius_m - chaser_m - flight.model.radius_m == pytest.approx(10)
    assert 0.05 * flight.camera.pinhole.focal_px / limits.max_range_m == pytest.approx(2.2)
    assert resolve(load_mission("leo")).camera.fov_deg == 20


def test_a_focal_length_and_a_pixel_pitch_give_the_field(tmp_path):
    mission = resolve(load_mission("leo", {"camera": {"focal_length_mm": 8, "pixel_pitch_um": 5}}))
    assert Flight(mission).camera.pinhole.focal_px == pytest.approx(8e-3 / 5e-6)
    for camera, cause in (
        ({"focal_length_mm": 8}, "needs camera.pixel_pitch_um"),
        ({"focal_length_mm": 8, "pixel_pitch_um": 5e-6}, "check their units"),
        ({"focal_length_mm": 8, "pixel_pitch_um": 5, "fov_deg": 20}, "remove one"),
    ):
        with pytest.raises(InputError, match=cause):
            load_mission("leo", {"camera": camera})


def test_a_survey_that_would_take_many_times_the_mission_is_refused(tmp_path):
    fine = {"camera": {"width_px": 32, "height_px": 32}, "limits.feature_size_m": 0.01}
    with pytest.raises(InputError, match=r"takes about \d+ frames.*duration_orbits"):
        refuse(preflight(craft(tmp_path, **fine).flight))
    refuse(preflight(craft(tmp_path, goal="pois", **fine).flight))
