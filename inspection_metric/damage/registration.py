"""Finding how far a frame is shifted from where its pose puts it."""

import numpy as np
from scipy import fft
from scipy.spatial.transform import Rotation

from gnc_core.camera import Pose

_FLOOR, _STEEPEST = 0.02, 0.4
"""A dimmer pixel has no edges to speak of, and a steeper edge counts for no more."""
_SMOOTHING_PX, _PULL = 0.7, 1e-3
_FINE_PX = np.linspace(-0.75, 0.75, 51)


def shift_px(seen: np.ndarray, sketch: np.ndarray, reach_px: float) -> np.ndarray:
    """Return the (u, v) by which a grey frame's content lies beyond a sketch's.

    It is the peak of the correlation of their slopes of log brightness, which a wrong albedo leaves
    alone. Where that is flat, as along a lone edge, a slight pull keeps the shift small.
    """
    (seen_u, seen_v), (sketch_u, sketch_v) = (fft.rfft2(_slopes(grey)) for grey in (seen, sketch))
    down, across = fft.fftfreq(seen.shape[0]), fft.rfftfreq(seen.shape[1])
    smooth = [np.exp(-2 * (np.pi * _SMOOTHING_PX * f) ** 2) for f in (down, across)]
    spectrum = seen_u * sketch_u.conj() + seen_v * sketch_v.conj()
    spectrum *= np.outer(smooth[0], smooth[1] * np.where(across > 0, 2, 1)).astype(np.float32)
    best = np.zeros(2)
    for steps in (np.arange(-np.ceil(reach_px), np.ceil(reach_px) + 0.1, 0.5), _FINE_PX):
        u, v = best[:, None] + steps
        rows, columns = (np.exp(2j * np.pi * np.outer(*pair)) for pair in ((v, down), (across, u)))
        match = (rows.astype(np.complex64) @ spectrum @ columns.astype(np.complex64)).real
        match = match / (abs(match).max() + 1e-9) - _PULL * np.hypot(u, v[:, None])
        row, column = np.unravel_index(match.argmax(), match.shape)
        best = np.array([u[column], v[row]])
    return best


def shifted(pose: Pose, by_px: np.ndarray, focal_px: float) -> Pose:
    """Return the pose, turned so that what it sees moves by (u, v)."""
    turn = Rotation.from_rotvec(np.array([by_px[1], -by_px[0], 0]) / focal_px)
    return pose[0], pose[1] @ turn.as_matrix()


def _slopes(grey: np.ndarray) -> np.ndarray:
    level, slopes = np.log(np.minimum(grey, 1) + _FLOOR), np.zeros((2, *grey.shape), np.float32)
    slopes[0, :, 1:-1], slopes[1, 1:-1] = level[:, 2:] - level[:, :-2], level[2:] - level[:-2]
    return slopes.clip(-_STEEPEST, _STEEPEST)
