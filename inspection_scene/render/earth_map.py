"""The Earth's albedo: the user's picture, or generated oceans, land and cloud."""

from functools import cache
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps
from scipy import fft

from gnc_core.errors import InputError
from inspection_scene.load.source import eight_bit
from inspection_scene.render.sensor import linear_from_srgb

_SHAPE = (768, 1536)
_MAX_SIZE_PX = (4096, 2048)


def load_earth_map(file: Path | None) -> np.ndarray:
    """Return linear float32 RGB of shape (H, W, 3), north up, with Greenwich in the middle."""
    if file is None:
        return _generate()
    try:
        with Image.open(file.expanduser()) as image:
            image.draft("RGB", _MAX_SIZE_PX)
            picture = ImageOps.exif_transpose(image)
    except (OSError, Image.DecompressionBombError) as error:
        raise InputError(
            f"Cannot read render.earth_texture {file}: {error}. Give a PNG or JPEG map of at "
            "most 16,384 x 8,192 pixels, or leave it unset for the generated Earth."
        ) from error
    picture = eight_bit(picture).convert("RGB")
    picture.thumbnail(_MAX_SIZE_PX)
    return linear_from_srgb(np.asarray(picture))


def _noise(rng: np.random.Generator, slope: float, lowest_cycles: float) -> np.ndarray:
    """Return a seamless field of unit variance, its amplitude falling as frequency^-slope."""
    rows, columns = _SHAPE
    cycles = np.hypot(columns * fft.fftfreq(rows)[:, None], np.arange(columns // 2 + 1))
    amplitude = (cycles.astype(np.float32) + lowest_cycles) ** -slope
    field = fft.irfft2(amplitude * fft.rfft2(rng.standard_normal(_SHAPE, dtype=np.float32)))
    return (field - field.mean()) / field.std()


@cache
def _generate() -> np.ndarray:
    rng = np.random.default_rng(3)
    height, dryness, weather = _noise(rng, 2.2, 2), _noise(rng, 1.6, 4), _noise(rng, 1.35, 12)
    latitude_deg = np.abs(np.linspace(90, -90, _SHAPE[0], dtype=np.float32))[:, None]
    albedo = np.full((3, *_SHAPE), [[[0.035]], [[0.07]], [[0.16]]], np.float32)  # Sea under air.
    land = ((height - 0.5) * 40).clip(0, 1)
    for cover, color in [
        (land, (0.08, 0.13, 0.08)),
        (land * (0.4 * dryness + 1 - np.abs(latitude_deg - 22) / 25).clip(0, 1), (0.4, 0.31, 0.2)),
        (((latitude_deg + 3 * height - 70) / 3).clip(0, 1), (0.7, 0.73, 0.77)),  # Ice.
        ((0.6 * weather + 0.08).clip(0, 1), (0.74, 0.75, 0.77)),  # Cloud.
    ]:
        albedo += cover * (np.array(color, np.float32)[:, None, None] - albedo)
    return np.ascontiguousarray(albedo.transpose(1, 2, 0))
