"""From the light that reaches the camera to the 8-bit frame that it sends."""

import numpy as np
from scipy.ndimage import gaussian_filter

from gnc_core.camera import CameraSettings

_LEVELS = 65535
"""Linear steps in the sRGB table: 20 to the darkest 8-bit step."""


def linear_from_srgb(srgb: np.ndarray) -> np.ndarray:
    """Return float32 linear values from 0 to 1 for uint8 sRGB ones."""
    code = np.arange(256) / 255
    table = np.where(code <= 0.04045, code / 12.92, ((code + 0.055) / 1.055) ** 2.4)
    return table.astype(np.float32)[srgb]


def _srgb_table() -> np.ndarray:
    linear = np.arange(_LEVELS + 1) / _LEVELS
    srgb = np.where(linear <= 0.0031308, 12.92 * linear, 1.055 * linear ** (1 / 2.4) - 0.055)
    return np.rint(255 * srgb).astype(np.uint8)


_SRGB = _srgb_table()


def develop(radiance: np.ndarray, camera: CameraSettings, rng: np.random.Generator) -> np.ndarray:
    """Return the uint8 sRGB frame for linear radiance of shape (H, W, 3).

        e = full_well * 2^ev * blur(radiance) + Normal(0, e + read_noise^2)

    Shot noise is Gaussian with the Poisson variance. The frame clips at the full well.
    """
    signal = gaussian_filter(radiance, camera.blur_px, axes=(0, 1), mode="nearest", truncate=3)
    signal *= 2.0**camera.exposure_ev
    variance = signal / camera.full_well_e + (camera.read_noise_e / camera.full_well_e) ** 2
    signal += np.sqrt(variance) * rng.standard_normal(signal.shape, dtype=np.float32)
    return _SRGB.take((signal.clip(0, 1) * _LEVELS + 0.5).astype(np.uint16))
