"""From the light that reaches the camera to the 8-bit frame that it sends."""

import numpy as np
from scipy.special import ndtri

from gnc_core.camera import CameraSettings
from gnc_core.storage.compiled import compiled

_LEVELS = 65535
"""Linear steps in the sRGB table: 20 to the darkest 8-bit step."""


def srgb_decoded(share: np.ndarray) -> np.ndarray:
    """Return the linear values of sRGB ones that run from 0 to 1."""
    return np.where(share <= 0.04045, share / 12.92, ((share + 0.055) / 1.055) ** 2.4)


def linear_from_srgb(srgb: np.ndarray) -> np.ndarray:
    """Return float32 linear values from 0 to 1 for uint8 sRGB ones."""
    return srgb_decoded(np.arange(256) / 255).astype(np.float32)[srgb]


def _srgb_table() -> np.ndarray:
    linear = np.arange(_LEVELS + 1) / _LEVELS
    srgb = np.where(linear <= 0.0031308, 12.92 * linear, 1.055 * linear ** (1 / 2.4) - 0.055)
    return np.rint(255 * srgb).astype(np.uint8)


_SRGB = _srgb_table()
_NORMAL = ndtri((np.arange(2**16) + 0.5) / 2**16).astype(np.float32)
"""Quantiles of the normal distribution. Picking from them is quicker than drawing afresh."""


def noise_variance(linear: np.ndarray, camera: CameraSettings) -> np.ndarray:
    """Return the variance of a pixel's shot, read and 8-bit rounding noise at each level."""
    step = np.maximum(1 / 12.92, 2.4 / 1.055 * linear ** (1.4 / 2.4)) / 255
    well_e = camera.full_well_e
    return linear / well_e + (camera.read_noise_e / well_e) ** 2 + step**2 / 12


def blur_taps(blur_px: float) -> np.ndarray:
    """Return the optics' blur along one axis, as weights that sum to one."""
    reach_px = int(3.5 * blur_px + 0.5)
    taps = np.exp(-0.5 * (np.arange(-reach_px, reach_px + 1) / max(blur_px, 0.1)) ** 2)
    return taps / taps.sum()


def srgb_from_linear(linear: np.ndarray) -> np.ndarray:
    """Return uint8 sRGB values for linear ones, which are clipped to the range from 0 to 1."""
    return _SRGB[np.rint(_LEVELS * linear.clip(0, 1)).astype(int)]


def develop(radiance: np.ndarray, camera: CameraSettings, rng: np.random.Generator) -> np.ndarray:
    """Return the uint8 sRGB frame for linear radiance of shape (H, W, 3).

        e = full_well * 2^ev * blur(radiance) + Normal(0, e + read_noise^2)

    Shot noise is Gaussian with the Poisson variance. The frame clips at the full well.
    """
    taps = blur_taps(camera.blur_px)
    reach_px = len(taps) // 2
    padded = np.pad(radiance, ((reach_px, reach_px), (reach_px, reach_px), (0, 0)), mode="edge")
    frame = _expose(
        np.ascontiguousarray(padded, np.float32).reshape(len(padded), -1),
        taps.astype(np.float32),
        2.0**camera.exposure_ev,
        1 / camera.full_well_e,
        (camera.read_noise_e / camera.full_well_e) ** 2,
        rng.integers(2**16, size=(len(radiance), radiance[0].size), dtype=np.uint16),
        _NORMAL,
        _SRGB,
    )
    return frame.reshape(radiance.shape)


@compiled(fastmath=True)
def _expose(
    padded: np.ndarray,
    taps: np.ndarray,
    gain: float,
    shot_variance: float,
    read_variance: float,
    draws: np.ndarray,
    normal: np.ndarray,
    srgb: np.ndarray,
) -> np.ndarray:
    """Work a row at a time, with R, G and B interleaved, in units of the full well."""
    frame = np.empty(draws.shape, np.uint8)
    for row in range(len(frame)):
        tall, signal = np.zeros(padded.shape[1], np.float32), np.zeros(frame.shape[1], np.float32)
        for tap, weight in enumerate(taps):
            _add_scaled(tall, weight, padded[row + tap])
        for tap, weight in enumerate(taps):
            _add_scaled(signal, np.float32(gain * weight), tall[3 * tap :])
        for i, mean in enumerate(signal):
            level = mean + np.sqrt(mean * shot_variance + read_variance) * normal[draws[row, i]]
            frame[row, i] = srgb[min(max(int(min(level, 1.0) * _LEVELS + 0.5), 0), _LEVELS)]
    return frame


@compiled(inline="always", fastmath=True)
def _add_scaled(total: np.ndarray, weight: np.float32, values: np.ndarray) -> None:
    for i in range(len(total)):
        total[i] += weight * values[i]
