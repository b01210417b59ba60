"""Finding the Sun from the shading and the shadows in a picture."""

import numpy as np
from scipy.ndimage import median

from gnc_core.camera import Pose
from gnc_core.rotations import look_along, unit
from inspection_scene.rays import cone_directions
from inspection_scene.render.renderer import Renderer

_TRIES, _MOST_PHASE_RAD, _FIRST_STEP_RAD = 40, np.radians(130), np.radians(12)
_LAST_STEP_RAD, _MOST_MOVES, _LEAST_GAIN = np.radians(0.9), 8, 0.005
_RENDERED = 8
"""Of the tries, those that fit best with no shadows are rendered with them."""
_AMBIENT, _MISFIT = (0.03, 0.15, 0.6), 0.2


def find_sun(
    renderer: Renderer,
    pose: Pose,
    grey: np.ndarray,
    covered: np.ndarray,
    given: np.ndarray | None,
    error_rad: float,
) -> np.ndarray:
    """Return the direction whose render is most like a small picture: near one given, or anywhere.

    Where the picture does not tell, as with one flat face, a given direction stays.
    """
    shapes = renderer.shapes(pose)
    on = covered & (shapes.cover == 1)
    if not on.any():
        return -pose[1][:, 2] if given is None else given
    present, material = np.unique(shapes.material[on], return_inverse=True)
    seen = np.log(grey[on].clip(0) + 0.03 * np.quantile(grey[on], 0.9) + 1e-4)
    color, ambient = shapes.color.mean(axis=0)[on] + 0.02, np.array(_AMBIENT)[:, None]

    def misfit(sunlight: np.ndarray) -> float:
        misfits = seen - np.log(sunlight + ambient * color)
        least = misfits[misfits.std(axis=1).argmin()]
        least -= median(least, material, np.arange(len(present)))[material]
        return float(np.log1p((least / _MISFIT) ** 2).mean())

    def cost(sun: np.ndarray) -> float:
        return misfit(renderer.sunlit(pose, sun).sunlight.mean(axis=0)[on])

    if given is None:
        tries = cone_directions(_TRIES, _MOST_PHASE_RAD) @ look_along(-pose[1][:, 2]).T
        matte = [misfit(color * (sun @ shapes.normal[:, on]).clip(0)) for sun in tries]
        sun, step_rad = min(tries[np.argsort(matte)[:_RENDERED]], key=cost), _FIRST_STEP_RAD
    else:
        sun, step_rad = given, error_rad
    least = cost(sun)
    for _ in range(_MOST_MOVES if given is None else 3):
        if step_rad < _LAST_STEP_RAD:
            break
        sides = look_along(sun).T[:2]
        near = unit(sun + step_rad * np.r_[sides, -sides])
        costs = [cost(each) for each in near]
        if min(costs) < least * (1 - _LEAST_GAIN):
            sun, least = near[np.argmin(costs)], min(costs)
        else:
            step_rad /= 2
    return sun
