"""Between the rows of poses.csv, in the model file's axes and units, and the target's frame."""

import numpy as np
from scipy.spatial.transform import Rotation

from gnc_core.camera import Pose
from gnc_core.rotations import unit
from inspection_scene.model import TargetModel


class Axes:
    """A row is the camera's place, its quaternion, and the direction to the Sun or zeros."""

    def __init__(self, model: TargetModel) -> None:
        matrix = model.T_target_file
        self.metres_per_unit = float(np.cbrt(np.linalg.det(matrix[:3, :3])))
        self._R_target_file, self._origin_m = matrix[:3, :3] / self.metres_per_unit, matrix[:3, 3]

    def pose(self, row: np.ndarray) -> Pose:
        """Return a row's pose."""
        r_m = self._R_target_file @ row[:3] * self.metres_per_unit + self._origin_m
        return r_m, self._R_target_file @ Rotation.from_quat(row[3:7]).as_matrix()

    def sun(self, row: np.ndarray) -> np.ndarray | None:
        """Return a row's Sun, if it has one."""
        return unit(self._R_target_file @ row[7:]) if row[7:].any() else None

    def row(self, pose: Pose, sun_target: np.ndarray) -> np.ndarray:
        """Undo `pose` and `sun`."""
        place = (pose[0] - self._origin_m) @ self._R_target_file / self.metres_per_unit
        q = Rotation.from_matrix(self._R_target_file.T @ pose[1]).as_quat()
        return np.r_[place, q, sun_target @ self._R_target_file]

    def covariance(self, of_pose: np.ndarray) -> np.ndarray:
        """Return a pose's covariance in the file's axes, its units and radians."""
        matrix = np.kron(np.diag([1 / self.metres_per_unit, 1]), self._R_target_file.T)
        return matrix @ of_pose @ matrix.T
