"""`sunward inspect`, from a folder of pictures to its results."""

import shutil
from types import SimpleNamespace

import numpy as np
import pytest
from photo_helpers import COLUMNS, photograph, write_rows
from PIL import Image
from report_helpers import chromium, opened
from scipy.ndimage import gaussian_filter
from scipy.spatial.transform import Rotation
from surface_helpers import craft
from typer.testing import CliRunner

import sunward
from gnc_core.survey import Area
from inspection_metric.damage.features import detail_kept
from inspection_metric.photos import examiner
from sunward.cli import app
from sunward.record.surface_log import VERTEX

DECAL = {"kind": "stain", "point": [-0.35, 0.6, -0.3], "size_m": 0.5}
HOLE = {"kind": "missing_cell", "point": [2.1, 0.02, 0.1], "size_m": 0.3}


@pytest.fixture(scope="module")
def surveys(tmp_path_factory):
    root = tmp_path_factory.mktemp("photos")
    rough, true = photograph(craft(root, **{"damage.sites": [DECAL]}), root / "before", 1)
    photograph(craft(root, **{"damage.sites": [DECAL, HOLE]}), root / "after", 2)
    settings = {"target.file": root / "craft.glb", "limits.feature_size_m": 0.12}
    first = sunward.inspect(root / "before", settings, out=root / "first")
    return SimpleNamespace(root=root, rough=rough, true=true, settings=settings, first=first)


@pytest.fixture
def copy(surveys, tmp_path):
    return shutil.copytree(surveys.root / "before", tmp_path / "photos")


def places(run):
    return np.reshape(
        [[f[a] for a in "xyz"] for f in run.findings if f["verdict"] == "suspect"], (-1, 3)
    )


def test_poses_are_found_within_their_covariance(surveys):
    names = "x", "y", "z", "rx", "ry", "rz"
    for row, true in zip(surveys.first.poses, surveys.true, strict=True):
        found = np.array([row[key] for key in COLUMNS[1:]])
        turn = (Rotation.from_quat(found[3:7]) * Rotation.from_quat(true[3:7]).inv()).as_rotvec()
        error = np.r_[found[:3] - true[:3], turn]
        covariance = [
            [row[f"cov_{names[min(i, j)]}_{names[max(i, j)]}"] for i in range(6)] for j in range(6)
        ]
        assert np.degrees(np.linalg.norm(turn)) < 0.5 and row["sigma_deg"] < 1
        assert error @ np.linalg.solve(covariance, error) < 40


def test_without_a_baseline_a_decal_is_a_finding_that_may_be_the_models_fault(surveys):
    run = surveys.first
    np.testing.assert_allclose(places(run), [DECAL["point"]], atol=0.2)
    assert run.findings[0]["compared_with"] == "model" and run.summary["checked_area_share"] > 0.3
    assert "every finding may only be" in (run.folder / "report.html").read_text()
    picture = np.asarray(Image.open(surveys.root / "before" / run.findings[0]["frame"]))
    red, _, blue = picture[round(run.findings[0]["v_px"]), round(run.findings[0]["u_px"])]
    assert red > 1.2 * blue  # It is brown.


@pytest.mark.parametrize("tile_px", [1024, 128])
def test_with_a_baseline_only_new_damage_is_found(surveys, tmp_path, monkeypatch, tile_px):
    monkeypatch.setattr(examiner, "_TILE_PX", tile_px)
    run = sunward.inspect(surveys.root / "after", surveys.settings, surveys.first.folder, tmp_path)
    np.testing.assert_allclose(places(run), [HOLE["point"]], atol=0.15)
    assert (run.findings[0]["compared_with"], run.findings[0]["part"]) == (
        "baseline",
        "solar_right",
    )


def test_grey_linear_pictures_with_no_sun_give_the_light_and_the_curve(surveys, copy, tmp_path):
    for name, *_ in surveys.rough:
        light = (np.asarray(Image.open(copy / name).convert("L")) / 255) ** 1.8
        Image.fromarray(np.rint(4095 * light).astype("u2")).save(copy / f"{name}.tif")
    write_rows(copy, [[f"{name}.tif", *rest[:7]] for name, *rest in surveys.rough])
    run = sunward.inspect(copy, surveys.settings, out=tmp_path / "out")
    suns = [[row[key] for key in COLUMNS[-3:]] for row in run.poses[:6]]
    assert np.median(np.sum(suns * surveys.true[:, 7:], axis=1)) > np.cos(np.radians(10))
    assert (run.summary["tone_curve"], run.summary["channels"]) == ("1.0", 1)
    assert surveys.first.summary["tone_curve"] == "1.8"
    assert surveys.first.summary["vignetting"] == pytest.approx(0.33, abs=0.15)
    assert {row["reason"] for row in run.poses[6:]} == {"poses.csv has no row for it"}


def test_bad_pictures_are_named_and_the_rest_are_used(surveys, copy, tmp_path):
    good, pose = surveys.rough[:2], surveys.rough[0][1:]
    picture = Image.open(copy / "0.jpg")
    picture.resize((128, 96)).save(copy / "small.png")
    Image.new("L", picture.size).save(copy / "black.png")
    (copy / "cut.jpg").write_bytes((copy / "0.jpg").read_bytes()[:3000])
    bad = {
        "=<b>gone</b>.jpg": (pose, "no such file"),
        "small.png": (pose, "128x96"),
        "black.png": (pose, "edges were not found"),
        "cut.jpg": (pose, "cut short"),
        "camera.yaml": (pose, "no JPEG"),
        "2.jpg": ([*pose[:3], 1, 1, 0, 0], "length 1.414"),
        "3.jpg": (surveys.rough[1][1:], "edges were not found|far worse"),
        "4.jpg": (["nan", *pose[1:]], "'nan' for x"),
        "5.jpg": ([*pose[:3], 0, 0, 0, 1], "out of the frame"),
    }
    write_rows(copy, [*good, *([name, *row] for name, (row, _) in bad.items())])
    options = ["--target", surveys.root / "craft.glb", "--set", "limits.feature_size_m=0.12"]
    result = CliRunner().invoke(
        app, ["inspect", str(copy), *map(str, options), "--out", str(tmp_path / "out")]
    )
    assert result.exit_code == 0 and "2 of 11 were used" in result.output
    run = sunward.Run(tmp_path / "out")
    for row, (name, (_, cause)) in zip(run.poses[2:], bad.items(), strict=True):
        assert row["file"] == name and name in result.output and row["x"] is None
        assert any(words in row["reason"] for words in cause.split("|"))
    assert "\n'=<b>" in (run.folder / "poses.csv").read_text()
    assert "=&lt;b&gt;gone" in (run.folder / "report.html").read_text()


def test_clipped_and_black_faces_are_not_clear(surveys, copy, tmp_path):
    write_rows(copy, surveys.rough[:3])
    for name, *_ in surveys.rough:
        grey = np.asarray(Image.open(copy / name).convert("L"), float)
        Image.fromarray(((grey - 90) * 20).clip(0, 235).astype("u1")).save(copy / name, "PNG")
    run = sunward.inspect(copy, surveys.settings, out=tmp_path / "out")
    ply = np.frombuffer((run.folder / "surface.ply").read_bytes().split(b"end_header\n")[1], VERTEX)
    up = ply[ply["ny"] > 0.9]
    wings, bus = up["state"][abs(up["x"]) > 1.1], up["state"][(up["x"] < 0.6) & (up["x"] > 0)]
    assert Area.CLEAR not in wings and np.mean(wings == Area.TOO_DARK) > 0.8
    assert np.mean(bus == Area.CLEAR) < 0.1 and np.mean(bus == Area.TOO_BRIGHT) > 0.5


def test_what_is_filled_in_beyond_a_blurred_picture_does_not_pass_for_focus():
    sharp = np.tile(0.1 + 0.6 * ((np.indices((96, 96)) // 12).sum(axis=0) % 2), (3, 1, 1))
    covered = np.tile(np.arange(96) < 60, (96, 1))
    seen = np.where(covered, gaussian_filter(sharp, (0, 3, 3)), sharp)
    comparison = SimpleNamespace(seen=seen, expected=sharp)
    assert detail_kept(comparison, covered)[0] < 0.05 and detail_kept(comparison, None)[0] > 0.3


@pytest.mark.parametrize(
    ("words", "spoil"),
    [
        ("millimetres", lambda r, R: [*1000 * r, *R.as_quat()]),
        ("scalar first", lambda r, R: [*r, *np.roll(R.as_quat(), 1)]),
        ("target's pose in the camera", lambda r, R: [*-R.inv().apply(r), *R.inv().as_quat()]),
        ("Blender", lambda r, R: [*r, *(R * Rotation.from_rotvec([np.pi, 0, 0])).as_quat()]),
    ],
)
def test_poses_in_another_convention_are_refused_by_name(surveys, copy, tmp_path, words, spoil):
    rows = [
        [row[0], *spoil(np.array(row[1:4]), Rotation.from_quat(row[4:8]))] for row in surveys.rough
    ]
    write_rows(copy, rows[:3])
    with pytest.raises(sunward.InputError, match=words):
        sunward.inspect(copy, surveys.settings, out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_the_page_shows_the_findings_and_the_overlays_on_a_phone(surveys):
    with chromium() as browser, opened(browser, surveys.first.folder / "report.html", 390) as page:
        assert page.locator("#overlays img").count() == 6 and page.locator("#maps img").count() == 6
        assert (
            "model lacks" in page.inner_text("#findings") and page.locator("#findings img").count()
        )


def test_a_baseline_of_another_model_or_a_damaged_one_is_refused(surveys, tmp_path):
    after, first = surveys.root / "after", surveys.first.folder
    with pytest.raises(sunward.InputError, match="another model"):
        sunward.inspect(after, surveys.settings | {"target.size_m": 7}, first, tmp_path / "out")
    (tmp_path / "appearance.npz").write_bytes((first / "appearance.npz").read_bytes()[:999])
    with pytest.raises(sunward.InputError, match="damaged"):
        sunward.inspect(after, surveys.settings, tmp_path, tmp_path / "out")
