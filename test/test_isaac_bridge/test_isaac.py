"""The Isaac Sim bridge, as far as a machine with no RTX card can check it."""

import tempfile
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from pxr import Gf, Usd, UsdGeom, UsdLux, UsdShade
from scipy.spatial.transform import Rotation
from typer.testing import CliRunner

from gnc_core.errors import InputError
from gnc_core.messages import State
from inspection_scene.load.settings import TargetSettings
from inspection_scene.load.target import load_target
from inspection_scene.render.earth_map import load_earth_map
from inspection_scene.render.renderer import Renderer
from inspection_scene.render.sensor import linear_from_srgb
from inspection_scene.render.sky import Sky
from isaac_bridge import process, stage
from isaac_bridge.checks import first_run_checks
from sunward import doctor
from sunward.cli import app
from sunward.dataset import render_patches
from sunward.mission.file import load_mission
from sunward.mission.resolve import resolve
from sunward.sides.together import Sides
from sunward.training.trained import weights_of

NOW = Usd.TimeCode.Default()
MOUNTED = {
    "camera.width_px": 320,
    "camera.height_px": 200,
    "camera.position_m": [0.3, -0.2, 0.1],
    "camera.mount_rpy_deg": [10, -25, 40],
    "pois.count": 60,
}


def assemble(**settings):
    return Sides(resolve(load_mission("leo", settings)))


def look(sides, t_s, rng):
    """Return a state in which the camera points near the target, at any roll."""
    R_hill_chaser = Rotation.from_quat(rng.normal(size=4))
    aim = R_hill_chaser.apply(sides.world.camera.boresight_chaser) + rng.normal(0, 0.05, 3)
    q_hill_target, zero = sides.world.ephemeris.R_hill_target(t_s).as_quat(), np.zeros(3)
    r_m = -2.5 * sides.world.model.radius_m * aim
    return State(t_s, r_m, R_hill_chaser.as_quat(), zero, zero, q_hill_target, zero)


def pose(usd, values):
    for path, value in values.items():
        usd.GetAttributeAtPath(path).Set(Gf.Matrix4d(value) if isinstance(value, list) else value)


def to_world(usd, path):
    return np.array(UsdGeom.Xformable.Get(usd, path).ComputeLocalToWorldTransform(NOW))


def pixels(usd, points, pinhole):
    """Project by USD's own camera model. The frame's edges are half a pixel past the centres."""
    frustum = UsdGeom.Camera.Get(usd, stage.CAMERA).GetCamera(NOW).frustum
    matrix = np.array(frustum.ComputeViewMatrix() * frustum.ComputeProjectionMatrix())
    clip = np.c_[points, np.ones(len(points))] @ matrix
    ndc = clip[:, :3] / clip[:, 3:]
    assert np.all(np.abs(ndc[:, 2]) < 1), "clipped"
    return (ndc[:, :2] * [1, -1] + 1) / 2 * [pinhole.width_px, pinhole.height_px] - 0.5


def written(sides, folder):
    m = sides.mission
    path = folder / "mission.usdc"
    stage.write_stage(path, sides.world.model, sides.world.camera, m.chaser.radius_m, m.render)
    return Usd.Stage.Open(str(path))


@pytest.fixture(scope="module")
def gateway(tmp_path_factory):
    sides = assemble(**MOUNTED)
    return sides, written(sides, tmp_path_factory.mktemp("stage"))


@pytest.fixture
def in_isaac(stand_in, monkeypatch):
    monkeypatch.setenv(process.VARIABLE, str(stand_in))
    small = {"camera.width_px": 96, "camera.height_px": 64, "pois.count": 20, "render.sky": False}
    return lambda **settings: assemble(**small, **{"render.engine": "isaac"}, **settings)


def test_pois_chaser_and_sun_are_where_we_put_them(gateway):
    sides, usd = gateway
    rng, camera, ephemeris = np.random.default_rng(0), sides.world.camera, sides.world.ephemeris
    assert (UsdGeom.GetStageUpAxis(usd), UsdGeom.GetStageMetersPerUnit(usd)) == ("Z", 1)
    assert [str(p.GetPath()) for p in usd.Traverse() if p.HasAPI(UsdLux.LightAPI)] == [stage.SUN]
    fractions = set()
    for t_s in rng.uniform(0, ephemeris.period_s, 20):
        state = look(sides, t_s, rng)
        view = camera.pose_in_target(state)
        pose(usd, stage.scene_values(camera, *view, ephemeris.lighting(t_s), 1000))
        T = to_world(usd, stage.TARGET)
        found = pixels(
            usd, sides.world.scene.pois.r_target_m @ T[:3, :3] + T[3, :3], camera.pinhole
        )
        assert np.abs(found - sides.world.scene.project(*view)).max() < 0.001

        R_hill_world = Rotation.from_quat(state.q_hill_target_xyzw)
        chaser = R_hill_world.apply(to_world(usd, stage.CHASER)[:, :3])
        assert np.allclose(chaser[3], state.r_hill_m)
        assert np.allclose(chaser[:3].T, Rotation.from_quat(state.q_hill_chaser_xyzw).as_matrix())
        shining = R_hill_world.apply([0, 0, -1] @ to_world(usd, stage.SUN)[:3, :3])
        assert np.allclose(shining, -ephemeris.sun_hill(t_s))
        intensity = UsdLux.DistantLight.Get(usd, stage.SUN).GetIntensityAttr().Get()
        assert intensity == pytest.approx(1000 * ephemeris.sun_fraction(t_s))
        fractions.add(intensity)
    assert fractions >= {0, 1000}


def test_the_earth_and_moon_are_those_of_the_built_in_sky(gateway):
    sides, usd = gateway
    pinhole, lighting = sides.world.camera.pinhole, sides.world.ephemeris.lighting(0.0)
    sky = Sky(load_earth_map(None), pinhole)
    earth = UsdGeom.Mesh.Get(usd, f"{stage.EARTH}/part0")
    look_prim = UsdShade.MaterialBindingAPI(earth).ComputeBoundMaterial()[0].GetPrim()
    file = look_prim.GetChild("color").GetAttribute("inputs:file").Get().resolvedPath
    albedo = linear_from_srgb(np.asarray(Image.open(file)))
    s, t = np.array(UsdGeom.PrimvarsAPI(earth).GetPrimvar("st").Get()).T
    errors = []
    for i in np.random.default_rng(1).choice(np.flatnonzero(abs(t - 0.5) < 0.4), 40):
        # From straight above a vertex, at noon there, the middle pixel reads 0.9 of its albedo.
        pose(usd, stage.scene_values(sides.world.camera, np.zeros(3), np.eye(3), lighting, 1))
        T = to_world(usd, stage.EARTH)
        up = np.array(earth.GetPointsAttr().Get()[int(i)]) @ T[:3, :3]
        R = Rotation.align_vectors([-up], [[0, 0, 1]])[0].as_matrix()
        noon = replace(lighting, sun_target=up / np.linalg.norm(up))
        ours = sky.backdrop(T[3, :3] + 1.01 * up, R, noon)[100, 160]
        texel = albedo[int((1 - t[i]) * len(albedo)), int(s[i] * albedo.shape[1]) - 1]
        errors.append(np.abs(ours - 0.9 * texel).max())
    assert np.mean(errors) < 0.04
    assert np.allclose(to_world(usd, stage.MOON)[3, :3], lighting.r_moon_target_m)


@pytest.mark.parametrize("name", ["hubble.glb", "suomi_npp.stl"])
def test_a_real_target_survives_being_written(models, tmp_path, name):
    sides = assemble(**{"target.file": models / name, "target.size_m": 10, "render.sky": False})
    usd = written(sides, tmp_path)
    for other in (stage.CHASER, stage.CARD):
        usd.RemovePrim(other)
    usd.GetRootLayer().Save()
    ours, back = sides.world.model, load_target(TargetSettings(file=tmp_path / "mission.usdc"))
    render = sides.mission.render.model_copy(update={"variant": "scalar", "bounces": 1})
    lighting = replace(sides.world.ephemeris.lighting(0.0), sun_fraction=1.0)
    R = Rotation.align_vectors([-lighting.sun_target], [[0, 0, 1]])[0].as_matrix()
    view = 4 * ours.radius_m * lighting.sun_target, R, lighting, 0
    first, second = (
        Renderer(m, sides.world.camera.pinhole, render).radiance(*view) for m in (ours, back)
    )
    assert np.abs(first - second).mean() < 0.02 * first.mean()


def test_frames_come_back_at_our_exposure_and_in_our_pixels(in_isaac):
    sides = in_isaac(**{"camera.exposure_ev": -1})
    renderer, pinhole = (
        sides.world.simulator().imager.renderer,
        sides.world.camera.pinhole,
    )
    view = sides.world.camera.pose_in_target(look(sides, 0.0, np.random.default_rng(2)))
    lighting = replace(
        sides.world.ephemeris.lighting(0), sun_target=-view[1][:, 2], sun_fraction=1.0
    )
    frame = renderer.radiance(*view, lighting, 0).mean(axis=2).ravel()

    uv_px = np.indices((pinhole.height_px, pinhole.width_px)).reshape(2, -1)[::-1].T
    rays = np.c_[(uv_px - pinhole.centre_px) / pinhole.focal_px, np.ones(len(uv_px))] @ view[1].T
    hits = sides.world.scene.caster.first_hit(view[0], rays / np.linalg.norm(rays, axis=1)[:, None])
    expected = 0.9 * 0.4 * (hits.normal @ lighting.sun_target).clip(0)
    assert (expected > 0).mean() > 0.1 and not frame[hits.part_id < 0].any()
    assert np.median(frame[expected > 0.1] / expected[expected > 0.1]) == pytest.approx(1, abs=0.02)


def test_training_takes_its_frames_from_isaac_and_leaves_nothing(in_isaac, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    sides = in_isaac(**{"training.orbits": 5, "training.frames": 10})
    patches = render_patches(sides.flight, 0, lambda _: None).patches.reshape(-1, 3).astype(float)
    assert patches.mean() > 20 and np.abs(patches[:, 0] - patches[:, 2]).mean() < 2  # It is grey.
    assert "isaac" in weights_of("vae", sides.mission, sides.world.model).name
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("flaw", "failures"),
    [
        ("late", ["jumps", "Where it was"]),
        ("ambient", ["Sun off", "quarter"]),
        ("adapting", ["view dark", "quarter"]),
    ],
)
def test_the_first_run_checks_catch_flaws(in_isaac, monkeypatch, flaw, failures):
    monkeypatch.setenv("STAND_IN_FLAW", flaw)
    sides = in_isaac()
    checks = first_run_checks(sides.world.simulator().imager.renderer)
    failed = [text for passed, text in checks if not passed]
    assert len(failed) == len(failures) and all(map(str.__contains__, failed, failures)), failed


def test_an_isaac_that_dies_or_hangs_is_reported(in_isaac, monkeypatch, tmp_path):
    monkeypatch.setenv("STAND_IN_FLAW", "crash")
    with pytest.raises(ChildProcessError, match=r"(?s)Isaac Sim stopped.*No RTX card"):
        in_isaac().world.simulator()
    (script := tmp_path / "python.sh").write_text("#!/bin/sh\nexec sleep 600\n")
    script.chmod(0o755)
    monkeypatch.setattr(process, "START_S", 0.1)
    with pytest.raises(ChildProcessError, match="gave no frame"):
        process.Worker(str(script), {}).ask({})


@pytest.mark.parametrize(("named", "cause"), [("", "was not found"), ("absent.sh", "no program")])
def test_a_missing_isaac_is_bad_input(monkeypatch, named, cause):
    monkeypatch.setenv(process.VARIABLE, named)
    with pytest.raises(InputError, match=cause):
        assemble(**{"render.engine": "isaac"})


def test_the_doctor_runs_the_checks_where_isaac_is(stand_in, monkeypatch):
    monkeypatch.setenv(process.VARIABLE, str(stand_in))
    result = CliRunner().invoke(app, ["doctor"])
    assert result.exit_code == 0 and "A card that jumps" in result.output, result.output
    monkeypatch.setenv(process.VARIABLE, "absent.sh")
    assert CliRunner().invoke(app, ["doctor"]).exit_code == 1


def test_the_doctor_says_how_to_mend_a_scalar_renderer(monkeypatch):
    monkeypatch.delenv(process.VARIABLE, raising=False)
    monkeypatch.setattr(doctor, "choose_variant", lambda _: "scalar_rgb")
    result = CliRunner().invoke(app, ["doctor"])
    assert result.exit_code == 0 and "apt install libllvm19" in result.output
    assert "Isaac Sim  absent" in result.output
