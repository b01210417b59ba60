import base64
import csv
import io
import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
import trimesh
from numpy.testing import assert_allclose
from PIL import Image
from report_helpers import (
    CLASS,
    NAMES,
    PART,
    chromium,
    cube_mission,
    fly_cube,
    opened,
    page_data,
    page_text,
)
from scipy.spatial import KDTree
from typer.testing import CliRunner

from gnc_core.errors import InputError
from inspection_scene.model import Material, Part
from sunward import runner
from sunward.cli import app
from sunward.record.folder import Run
from sunward.record.recorder import Recorder
from sunward.report import mesh, pictures
from sunward.report.compare import write_comparison
from sunward.report.preview import write_preview
from sunward.report.single import write_report
from sunward.report.surface import percent

DRAWN = "document.getElementById('view').data && !view.pending"
FOLLOWED = f"""{DRAWN} && Object.values(view.node._fullLayout.scene._scene.getCamera().eye)
    .every((x, k) => Math.abs(x - view.eye[k]) < 1e-6)"""
POI_COLORS = "view.node.data.find((trace) => trace.name === 'pois').marker.color"


@pytest.fixture(scope="module")
def flown(tmp_path_factory):
    run = fly_cube(tmp_path_factory.mktemp("flown"))
    assert run.summary["inspected"] > 1 and run.summary["status"] == "flown"
    return run


@pytest.fixture(scope="module")
def unstarted(tmp_path_factory):
    """Killed before its first step."""
    folder = tmp_path_factory.mktemp("unstarted")
    sides, out = runner.prepare(cube_mission(folder, seed=1), folder / "run", False)
    Recorder(sides.grading, out, {})
    return Run(folder / "run")


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def moved(flown, tmp_path):
    return shutil.copytree(flown.folder, tmp_path / "moved")


def unpacked(value):
    return np.frombuffer(base64.b64decode(value["base64"]), value["dtype"])


def decoded(url):
    return np.asarray(Image.open(io.BytesIO(base64.b64decode(url.split(",")[1]))).convert("RGB"))


def middle(page):
    box = page.locator("#view").bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2, box["height"]


def point_at(page, poi):
    """Turn the view so that a POI on the cube is in its middle, and rest the mouse there."""
    page.evaluate(
        "([x, y, z]) => { view.eye = [x + 1e-3, y, z]; view.frame(4); }",
        [poi["x_m"], poi["y_m"], poi["z_m"]],
    )
    page.locator("#view").scroll_into_view_if_needed()
    page.wait_for_function(FOLLOWED)
    x, y, _ = middle(page)
    for nudge in range(1000):  # Plotly looks under the mouse only when it moves.
        page.mouse.move(x + nudge % 2, y)
        page.evaluate("new Promise(requestAnimationFrame)")
        if page.locator("#view .hovertext", has_text=f"POI {poi['id']}").count():
            return x, y
    pytest.fail(f"POI {poi['id']} is not in the middle of the view")


def test_a_user_clicks_a_poi_moves_the_slider_and_filters(flown, browser):
    inspected = [poi for poi in flown.pois if poi["inspected"]]
    with opened(browser, flown.folder / "report.html") as page:
        page.wait_for_function(DRAWN)
        shown = page.inner_text("#detail h3")
        poi = next(poi for poi in inspected if not shown.startswith(f"POI {poi['id']}"))
        x, y = point_at(page, poi)
        hover = page.locator("#view .hovertext").text_content()
        assert poi["name"] in hover and PART in hover
        page.mouse.click(x, y)
        assert page.inner_text("#detail h3") == f"POI {poi['id']}: {poi['name']}"
        assert float(page.input_value("#time")) == pytest.approx(poi["t_s"])
        page.wait_for_function("[...$('detail').querySelectorAll('img')].every((i) => i.complete)")
        image, ring = (
            page.locator(f"#detail .pictures {s}").first.bounding_box() for s in ("img", ".ring")
        )
        for axis, side, px, size in (("x", "width", "u_px", 96), ("y", "height", "v_px", 64)):
            share = (ring[axis] + ring[side] / 2 - image[axis]) / image[side]
            assert share * size - 0.5 == pytest.approx(poi[px], abs=0.5)

        page.wait_for_function(DRAWN)
        before = page.evaluate(POI_COLORS)
        page.click("#time", position={"x": 1, "y": 3})
        page.wait_for_function(DRAWN)
        assert " 0 inspected" in page.inner_text("#clock")
        assert page.evaluate(POI_COLORS)[poi["id"]] != before[poi["id"]]

        # A near miss counts. Seen from (1, 1, 1), the top POI is straight above the middle.
        page.evaluate("view.eye = [1, 1, 1]; view.frame(2)")
        distance_m = page.evaluate("2 * view.reach * Math.hypot(...view.eye)")
        page.evaluate("showDetail(pois[0])")
        x, y, height_px = middle(page)
        rise_px = height_px / 2 / np.tan(np.pi / 8) * (2 / 3) ** 0.5 / (distance_m - 3**-0.5)
        page.mouse.click(x + 11, y - rise_px)
        top = next(poi for poi in flown.pois if poi["z_m"] > 0.9)
        assert page.inner_text("#detail h3") == f"POI {top['id']}: {top['name']}"

        # A drag counts in full, however quick: half a turn for the view's height.
        page.mouse.down()
        page.mouse.move(x + 11 + height_px / 4, y - rise_px)
        page.mouse.up()
        page.mouse.wheel(0, 600)
        page.wait_for_function(f"2 * view.reach * Math.hypot(...view.eye) > {2 * distance_m}")
        eye = np.array(page.evaluate("view.eye"))
        assert_allclose(eye / np.linalg.norm(eye), [(2 / 3) ** 0.5, 0, 3**-0.5], atol=0.01)
        page.wait_for_function(FOLLOWED)
        assert page.inner_text("#detail h3") == f"POI {top['id']}: {top['name']}"

        page.select_option("[name=sort]", "id")
        titles = page.locator("#gallery b").all_inner_texts()
        assert titles == [f"POI {i}: {name}" for i, name in enumerate(NAMES)]
        assert page.locator("#gallery img").count() == len(inspected) > 1
        page.select_option("[name=state]", poi["verdict"])
        alike = [other for other in inspected if other["verdict"] == poi["verdict"]]
        assert page.locator("#gallery .card").count() == len(alike)
        page.fill("[name=text]", poi["name"])
        assert page.locator("#gallery .card").count() == 1


def test_suspects_come_first_with_the_expected_picture_and_the_margins(browser, tmp_path):
    damaged = {"damage.count": 6, "limits.feature_size_m": 0.15, "render.variant": "auto"}
    run = fly_cube(tmp_path, **damaged, **{"damage.at": "pois", "damage.size_features": [1, 3]})
    suspects = [poi for poi in run.pois if poi["damage_flagged"]]
    with opened(browser, run.folder / "report.html", width=390) as page:
        assert page.locator(".tile", has_text="Suspect").locator("b").inner_text() == str(
            run.summary["findings_suspect"]
        )
        page.locator("#suspects .card", has_text=f"POI {suspects[-1]['id']}").click()
        assert suspects[-1]["name"] in page.inner_text("#detail h3")
        assert page.locator("#detail .look").inner_text().split() == ["seen", "expected"]
        assert percent(run.summary["checked_area_share"]) in page.inner_text(".tiles >> nth=0")
        assert page.locator("#margins .tile").count() == len(run.summary["margins"])
        page.select_option("[name=state]", "suspect")
        assert page.locator("#gallery .card").count() == len(suspects)


def test_a_run_killed_at_once_is_marked_and_fits_a_phone(unstarted, browser):
    with opened(browser, write_report(unstarted), width=390) as page:
        page.wait_for_function(DRAWN)
        assert "incomplete" in page.inner_text("main > :first-child")
        assert "not reached" in page.inner_text(".breakdown")


def test_runs_are_compared(flown, unstarted, browser, tmp_path):
    with opened(browser, write_comparison([flown, unstarted], tmp_path / "c.html")) as page:
        seeds = page.locator("#settings tr", has_text="seed").locator("td")
        assert seeds.all_inner_texts() == ["0", "1"]
        assert page.locator("#disputed tr").count() == 1 + flown.summary["inspected"]
        assert PART in page.inner_text("#disputed")
        page.wait_for_function("$('coverage').querySelectorAll('.scatterlayer .trace').length == 2")


def test_a_run_with_pictures_is_compared_with_one_without(flown, moved, tmp_path):
    (moved / "summary.json").write_text(json.dumps(flown.summary | {"legible": None}))
    page = write_comparison([flown, Run(moved)], tmp_path / "c.html").read_text()
    row = page.partition("<th>Legible</th>")[2].partition("</tr>")[0]
    assert f"of {flown.summary['inspected']}</b>" in row and "not judged" in row


def test_preview_gives_the_size_and_the_unlit_pois(flown, browser, tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "preview.html").write_text("mine")
    path = write_preview(flown.mission)
    assert (tmp_path / "preview.html").read_text() == "mine"
    printed, lightable = " ".join(capsys.readouterr().out.split()), flown.summary["lightable"]
    assert "2 x 2 x 2 m" in printed and f"{CLASS} 24 6 {lightable}" in printed
    assert f"{lightable} of 6 are lightable" in printed and "The wheels turn" in printed
    with opened(browser, path) as page:
        page.click("#byMaterial")
        for poi in flown.pois[:2]:
            point_at(page, poi)
            assert poi["name"] in page.locator("#view .hovertext").text_content()


def test_formulas_stay_text_in_the_table(flown):
    with (flown.folder / "pois.csv").open(newline="") as file:
        row = list(csv.DictReader(file))[NAMES.index("=1+1")]
    assert row["name"] == row["class"] == "'=1+1"
    assert [poi["name"] for poi in flown.pois] == NAMES


def test_the_drawn_chaser_sees_each_poi_where_the_camera_did(flown):
    path = page_data(flown.folder / "report.html")["path"]
    focal_px = 48 / np.tan(np.radians(flown.mission.camera.fov_deg / 2))
    for poi in (poi for poi in flown.pois if poi["inspected"]):
        (k,) = np.flatnonzero(unpacked(path["t"]) == poi["t_s"])
        wxyz = np.roll(unpacked(path["attitude"]).reshape(-1, 4)[k], 1)
        sight = [poi["x_m"], poi["y_m"], poi["z_m"]] - unpacked(path["position"]).reshape(-1, 3)[k]
        ahead, left, up = sight @ trimesh.transformations.quaternion_matrix(wxyz)[:3, :3]
        expected = [47.5 - focal_px * left / ahead, 31.5 - focal_px * up / ahead]
        assert_allclose([poi["u_px"], poi["v_px"]], expected, atol=0.05)


def test_curves_agree_with_the_summary(flown):
    curves, summary = page_data(flown.folder / "report.html")["curves"], flown.summary
    assert unpacked(curves["range"]["y"]).min() == pytest.approx(summary["min_range_m"])
    assert unpacked(curves["fuel"]["y"])[-1] == pytest.approx(summary["delta_v_mps"])
    share = summary["inspected_lightable"] / summary["lightable"]
    assert unpacked(curves["coverage"]["y"])[-1] == pytest.approx(100 * share)


@pytest.mark.parametrize(
    ("old", "new", "note"),
    [("cube.glb", "gone.glb", "cannot be loaded"), ("size_m: null", "size_m: 3", "has changed")],
)
def test_a_lost_or_changed_model_is_left_out(moved, old, new, note):
    mission = moved / "mission.yaml"
    mission.write_text(mission.read_text().replace(old, new, 1))
    path = write_report(Run(moved), moved / "new.html")
    assert note in page_text(path)
    assert page_data(path)["target"] == [] and page_data(path)["frames"]


def test_a_moved_run_with_torn_files_is_reported(flown, moved):
    first = min((moved / "frames").iterdir())
    first.write_bytes(first.read_bytes()[:100])
    trajectory = moved / "trajectory.csv"
    trajectory.write_text(trajectory.read_text()[:3000])
    summary = flown.summary | {"status": "failed", "min_range_m": 1.0}
    (moved / "summary.json").write_text(json.dumps(summary))
    path = write_report(Run(moved))
    assert "failed: the chaser entered the keep-out sphere" in page_text(path)
    assert f"cannot be read, such as frames/{first.name}" in page_text(path)
    assert page_data(path)["target"]


def test_frames_outside_the_folder_are_not_read(flown, moved):
    table = moved / "pois.csv"
    table.write_text(table.read_text().replace("frames/", f"{flown.folder}/frames/"))
    assert not pictures.read_pictures(Run(moved)).frames


def test_a_run_without_a_camera_gets_a_report_on_request(tmp_path):
    run = fly_cube(tmp_path, **{"camera.enabled": False, "record.report": False})
    assert not (run.folder / "report.html").exists()
    assert CliRunner().invoke(app, ["report", str(run.folder)]).exit_code == 0
    assert "The camera was off" in page_text(run.folder / "report.html")


@pytest.mark.parametrize("name", ["mission.yaml", "absent/report.html"])
def test_out_must_be_a_page(moved, name):
    with pytest.raises(InputError, match="--out"):
        write_report(Run(moved), moved / name)


def test_pictures_keep_to_their_budget_and_centre_the_poi(moved, monkeypatch):
    monkeypatch.setattr(pictures, "_BUDGET_BYTES", 6000)
    run = Run(moved)
    poi = next(poi for poi in run.pois if poi["inspected"])
    poi |= {"u_px": 700.0, "v_px": 40.0}
    noise = np.random.default_rng(0).integers(0, 120, (1024, 1024, 3), np.uint8)
    noise[25:56, 685:716] = 255
    Image.fromarray(noise).save(moved / poi["frame"], compress_level=0)
    found = pictures.read_pictures(run)
    for urls in (found.frames, found.close_ups):
        assert sum(len(base64.b64decode(url.split(",")[1])) for url in urls.values()) <= 6000
    close_up = decoded(found.close_ups[poi["id"]])[..., 1]
    assert_allclose(np.argwhere(close_up > 200).mean(0) / len(close_up), 0.5, atol=0.03)


def test_decimation_keeps_the_shape_and_the_colours(monkeypatch):
    monkeypatch.setattr(mesh, "MAX_TRIANGLES", 3000)
    ball = trimesh.creation.icosphere(5)
    texture = np.array([[[255, 0, 0]] * 4 + [[0, 255, 0]] * 4] * 2, np.uint8)
    material = Material("atlas", (1, 1, 1), color_texture=texture)
    uv = np.full((len(ball.vertices), 2), 0.1)
    red = Part("a", "a", material, ball.vertices, ball.faces, uv=uv)
    green = replace(red, vertices_m=ball.vertices + np.array([3, 0, 0]), uv=uv + 0.8)
    meshes = {m["color"]: m for m in mesh.mesh_data([red, green])}
    assert sum(len(unpacked(m["ijk"])) // 3 for m in meshes.values()) <= 3000
    for color, part in (("#ff0000", red), ("#00ff00", green)):
        xyz, ijk = (unpacked(meshes[color][key]).reshape(3, -1).T for key in ("xyz", "ijk"))
        small = trimesh.Trimesh(xyz * meshes[color]["step"], ijk)
        assert small.area == pytest.approx(4 * np.pi, rel=0.05)
        assert KDTree(part.vertices_m).query(small.vertices)[0].max() < 0.05
