"""The other things that a table of poses may mean, to tell its owner what is wrong with it."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import product

import numpy as np
from scipy.spatial.transform import Rotation

_ORDERS = {"": 0, "the quaternions have their scalar first, and must be qx, qy, qz, qw": -1}
_INVERSES = {
    "": 0,
    "the quaternions turn the file's axes into the camera's, and must be inverted": 1,
    "each row is the target's pose in the camera, and must be inverted": 2,
}
_CAMERAS = {
    "": np.eye(3),
    "the camera has y up and looks along -z, as in Blender and OpenGL": np.diag([1, -1, -1]),
    "the camera looks along x with z up, as a ROS link does": [[0, 0, 1], [-1, 0, 0], [0, -1, 0]],
    "the camera has x left and y up": np.diag([-1, -1, 1]),
}
_OPTICAL = ", and must have x right, y down and z forward"
_WORLDS = {
    "the poses have z up, and the model's file has y up": Rotation.from_rotvec([-np.pi / 2, 0, 0]),
    "the poses have y up, and the model's file has z up": Rotation.from_rotvec([np.pi / 2, 0, 0]),
}
_UNITS_M = {
    "metres": 1.0,
    "millimetres": 1e-3,
    "centimetres": 1e-2,
    "inches": 0.0254,
    "feet": 0.3048,
    "kilometres": 1e3,
}


def misreadings(metres_per_unit: float) -> Iterator[tuple[str, Callable[[np.ndarray], np.ndarray]]]:
    """Yield what may be wrong, in words, and what mends a row if it is."""
    for name, unit_m in _UNITS_M.items():
        if abs((factor := unit_m / metres_per_unit) - 1) > 0.2:
            wanted = f"the model file's units of {metres_per_unit:.4g} m"
            words = f"the places are in {name}, and must be in {wanted}"
            yield words, partial(_mended, factor=factor)
    for world, order, inverse, camera in product(("", *_WORLDS), _ORDERS, _INVERSES, _CAMERAS):
        if words := "; ".join(filter(None, (world, order, inverse, camera and camera + _OPTICAL))):
            yield words, partial(_mended, world=world, order=order, inverse=inverse, camera=camera)


def _mended(
    row: np.ndarray,
    factor: float = 1.0,
    world: str = "",
    order: str = "",
    inverse: str = "",
    camera: str = "",
) -> np.ndarray:
    place, turn = factor * row[:3], Rotation.from_quat(np.roll(row[3:7], _ORDERS[order]))
    turn = turn.inv() if _INVERSES[inverse] else turn
    place = -turn.apply(place) if _INVERSES[inverse] == 2 else place
    upright, turn = (
        _WORLDS.get(world, Rotation.identity()),
        turn * Rotation.from_matrix(_CAMERAS[camera]),
    )
    return np.r_[upright.apply(place), (upright * turn).as_quat(), upright.apply(row[7:])]
