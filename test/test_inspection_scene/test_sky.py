import numpy as np
import pytest
from PIL import Image
from render_helpers import DOWN, EARTH_M, lighting

from gnc_core.camera import Pinhole
from gnc_core.errors import InputError
from inspection_scene.render.earth_map import load_earth_map
from inspection_scene.render.sky import Sky

GREY = np.full((1, 1, 3), 0.3, np.float32)


def backdrop(light, focal_px, earth_map=GREY):
    return Sky(earth_map, Pinhole(128, 96, focal_px)).backdrop(np.zeros(3), DOWN, light)


def test_the_earth_has_its_size_albedo_and_night_side():
    geo = (0, 0, -42164e3)
    noon = backdrop(lighting(earth=geo), 250.0)[..., 0]
    assert noon[48, 64] == pytest.approx(0.9 * 0.3, rel=0.02)
    radius_px = 250 * np.tan(np.arcsin(EARTH_M / 42164e3))
    assert np.sqrt((noon > 0).sum() / np.pi) == pytest.approx(radius_px + 0.5, abs=0.2)
    dusk = backdrop(lighting((1, 0, 0), earth=geo), 250.0)
    assert dusk[:, :64].max() == 0 < dusk[48, 64:100].min()
    assert backdrop(lighting((0, 0, -1), earth=geo), 250.0).max() == 0


def test_the_map_lies_north_up_with_east_to_the_right():
    earth_map = np.zeros((18, 36, 3), np.float32)
    earth_map[:9, :, 0] = 1  # North.
    earth_map[:, 18:, 1] = 1  # East.
    greenwich_up = np.array([[0, 1, 0], [0, 0, 1], [1, 0, 0.0]])
    lit = backdrop(lighting(earth=(0, 0, -42164e3), turn=greenwich_up), 250.0, earth_map) > 0
    corners = lit[[30, 30, 66, 66], [46, 82, 46, 82], :2]
    assert corners.tolist() == [[1, 0], [1, 1], [0, 0], [0, 1]]


@pytest.mark.parametrize("phase", np.radians([0, 60, 90, 130]))
def test_the_moon_follows_lamberts_phase_law(phase):
    sun = (np.sin(phase), 0, np.cos(phase))
    frame = backdrop(lighting(sun, earth=(0, 0, 7e6), moon=(0, 0, -3.844e8)), 8000.0)
    disc_px = np.pi * (8000 * 1737.4e3 / 3.844e8) ** 2
    law = (np.sin(phase) + (np.pi - phase) * np.cos(phase)) / np.pi
    assert frame[..., 1].sum() == pytest.approx(0.9 * 0.12 * disc_px * law, rel=0.03)


def test_the_earth_hides_the_moon():
    assert backdrop(lighting(moon=(0, 0, -3.8e8)), 2000.0, 0 * GREY).max() == 0


def test_the_generated_earth_has_the_real_ones_albedo():
    albedo = load_earth_map(None).mean(axis=(1, 2))
    area = np.sin(np.linspace(0, np.pi, len(albedo)))
    assert np.average(albedo, weights=area) == pytest.approx(0.3, abs=0.02)


@pytest.mark.parametrize("mode", ["RGB", "RGBA", "L", "P", "CMYK", "I;16"])
def test_a_map_reads_the_same_in_any_mode(mode, tmp_path):
    image = Image.new("RGB", (8, 4), (153, 153, 153)).convert(mode.replace("I;16", "L"))
    if mode == "I;16":
        image = Image.fromarray(np.asarray(image) * np.uint16(257))
    image.save(tmp_path / "map.tiff")
    np.testing.assert_allclose(load_earth_map(tmp_path / "map.tiff"), 0.3185, atol=1e-3)


def test_an_unreadable_map_is_named(tmp_path):
    (tmp_path / "text.jpg").write_text("not a picture")
    for name in ("text.jpg", "missing.png", ""):
        with pytest.raises(InputError, match=r"render\.earth_texture"):
            load_earth_map(tmp_path / name)
