import subprocess
import sys

import pytest

import sunward
from gnc_core.errors import InputError
from sunward.mission.file import load_mission, parse_overrides, save_mission
from sunward.mission.resolve import resolve
from sunward.sides.together import Sides

CLEAN = "seed: 3\ncamera:\n  blur_px: 0.001\norbit:\n  altitude_m: 550000\n"


def load(tmp_path, content):
    path = tmp_path / "mission.yaml"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return load_mission(path)


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.replace("\n", "\r\n"),
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("0.001", "1e-3").replace("550000", "550e3"),
        CLEAN.replace("550000", "550_000").replace("3\n", "'3'\n"),
        "---\n# caméra\n" + CLEAN.rstrip() + "  # km?\npois:\ntarget:\n  file:\n",
    ],
)
def test_a_file_as_people_save_it_reads_like_the_clean_one(tmp_path, saved):
    mission = load(tmp_path, saved)
    assert (mission.seed, mission.camera.blur_px, mission.orbit.altitude_m) == (3, 0.001, 550e3)
    assert mission == load(tmp_path, CLEAN)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("camera:\n  blurr_px: 1", "Did you mean 'camera.blur_px'"),
        ("blur_px: 1", "Did you mean 'camera.blur_px'"),
        ("orbit:\n  altitude_km: 400", "Did you mean 'orbit.altitude_m'"),
        ("orbit:\n  altitude_m: 400", "'orbit.altitude_m' is '400'.*at least 200000"),
        ("pois:\n  count: 0", "'pois.count'.*at least 1 and at most 5000"),
        ("camera:\n  blur_px: .nan", "'camera.blur_px'.*finite"),
        ("camera:\n  blur_px: 0,5", "'camera.blur_px'.*number"),
        ("camera:\n  blur_px: true", "'camera.blur_px'.*number"),
        ("camera: 3", "'camera' is a section"),
        ("seed: 1\nseed: 2", "duplicate key"),
        ("camera:\n\tblur_px: 1", "indent with spaces"),
        ("seed:3", "space after each colon"),
        ("# caméra\nseed: 1".encode("cp1252"), "UTF-8"),
        ("seed: !!python/object/apply:os.getpid []", "not valid YAML"),
        ("orbit:\n  altitude_m: 5e5\n  elements: {semi_major_axis_m: 7e6}", "only one of"),
        ("orbit:\n  elements: {semi_major_axis_m: 2e7, eccentricity: 0.5}", "at most 0.2"),
        ("chaser:\n  inertia_kgm2: [1, 1, 5]", "sum of the other two"),
        ("", "no settings"),
        ("format: 2", "'format'"),
    ],
)
def test_a_wrong_file_is_refused_with_the_cause(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        load(tmp_path, text)


def test_paths_are_relative_to_the_file_and_overrides_to_the_working_directory(
    tmp_path, monkeypatch
):
    (tmp_path / "a").mkdir()
    (tmp_path / "a" / "m.yaml").write_text("target:\n  file: models\\sat.glb\n")
    monkeypatch.chdir(tmp_path)
    mission = load_mission("a/m.yaml", parse_overrides(["pois.file=p.csv", "seed=0x10"]))
    assert mission.target.file == tmp_path / "a" / "models" / "sat.glb"
    assert (mission.pois.file, mission.seed) == (tmp_path / "p.csv", 16)


@pytest.mark.parametrize("name", ["leo", "meo", "geo"])
def test_a_resolved_mission_is_saved_whole_and_resolves_to_itself(tmp_path, name):
    resolved = Sides(resolve(load_mission(name, {"duration_orbits": 0.1}))).mission
    save_mission(resolved, tmp_path / "mission.yaml")
    assert Sides(resolve(load_mission(tmp_path / "mission.yaml"))).mission == resolved


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"start.r_hill_m": [0, 10, 0]}, "keep-out sphere's radius"),
        ({"start.r_hill_m": [0, 0, 40]}, "not safe.*passive_m"),
        ({"limits.keep_out_radius_m": 5}, "touch the target"),
        ({"limits.max_range_m": 26}, "too short"),
        ({"metric": "shadwo"}, "Choose one of.*shadow"),
        ({"camera.enabled": False, "metric": "vae"}, "needs pictures"),
        ({"orbit.elements": {"semi_major_axis_m": 6.8e6, "eccentricity": 0.1}}, "perigee"),
    ],
)
def test_a_mission_that_cannot_fly_is_refused_before_anything_is_written(
    tmp_path, settings, message
):
    with pytest.raises(sunward.InputError, match=message):
        sunward.run(sunward.load_mission("leo", settings), tmp_path / "run")
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--set", "pois.count=0"], "pois.count"),
        (["--target", "empty.glb"], "empty.glb"),
        (["--out", "."], "never overwritten"),
        (["moon"], "leo"),
    ],
)
def test_the_command_exits_2_without_a_traceback(tmp_path, arguments, message):
    (tmp_path / "empty.glb").touch()
    command = [sys.executable, "-c", "from sunward.cli import main; main()", "run", *arguments]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 2
    assert message in result.stderr
    assert "Traceback" not in result.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["empty.glb"]
