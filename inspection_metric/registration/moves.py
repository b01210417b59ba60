"""Small changes of a camera's pose.

An error of pose is six numbers in the target's axes: the position's, and the rotation vector that
multiplies R_target_cam on the left. Covariances are of those. A move is six others, whose effects
on the picture are nearly apart: a turn about a pivot on the target, the logarithm of the range to
it, and a turn of the camera about its own x and y.
"""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from gnc_core.camera import Pose
from gnc_core.rotations import shortest_arc, skew, unit


@dataclass(frozen=True, eq=False)
class Moves:
    """The moves from one pose, about one pivot."""

    pose: Pose
    pivot_m: np.ndarray

    def to(self, move: np.ndarray) -> Pose:
        """Return the pose after a move."""
        around, own = Rotation.from_rotvec([move[:3], [*move[4:], 0]]).as_matrix()
        r_m = self.pivot_m + np.exp(move[3]) * around @ (self.pose[0] - self.pivot_m)
        return r_m, around @ self.pose[1] @ own

    def toward(self, other: Pose) -> np.ndarray:
        """Return about the move that leads to another pose."""
        ours, theirs = ((self.pivot_m - r_m) @ R for r_m, R in (self.pose, other))
        own = Rotation.from_quat(shortest_arc(unit(theirs), unit(ours))).as_rotvec()
        own = own[:2] - own[2] * ours[:2] / ours[2]
        turn = other[1] @ Rotation.from_rotvec([*own, 0]).as_matrix().T @ self.pose[1].T
        scale = np.log(np.linalg.norm(theirs) / np.linalg.norm(ours))
        return np.r_[Rotation.from_matrix(turn).as_rotvec(), scale, own]

    @property
    def errors(self) -> np.ndarray:
        """The matrix that turns a small move into an error of pose."""
        arm_m, matrix = self.pose[0] - self.pivot_m, np.zeros((6, 6))
        matrix[:3, :3], matrix[:3, 3] = -skew(arm_m), arm_m
        matrix[3:, :3], matrix[3:, 4:] = np.eye(3), self.pose[1][:, :2]
        return matrix

    def covariance(self, of_pose: np.ndarray) -> np.ndarray:
        """Return the covariance of the move, given that of the error of pose."""
        inverse = np.linalg.inv(self.errors)
        return inverse @ of_pose @ inverse.T

    def flow_px(self, r_cam_m: np.ndarray, focal_px: float) -> np.ndarray:
        """Return how points that are given in the camera's axes move in its frame: (N, 2, 6)."""
        shift, turn = self.pose[1].T @ self.errors.reshape(2, 3, 6)
        change_m = -shift - np.cross(turn, r_cam_m[:, :, None], axisa=0, axisb=1, axisc=1)
        depth_m = r_cam_m[:, 2, None, None]
        slopes = r_cam_m[:, :2, None] / depth_m
        return focal_px * (change_m[:, :2] - slopes * change_m[:, 2:]) / depth_m


def rough_covariance(pose: Pose, turn_rad: float, share: float, pointing_rad: float) -> np.ndarray:
    """Return that of a pose that is off around the target, in range, and in where it points."""
    errors = Moves(pose, np.zeros(3)).errors * np.r_[[turn_rad] * 3, share, [pointing_rad] * 2]
    roll = pointing_rad * np.r_[np.zeros(3), pose[1][:, 2]]
    return errors @ errors.T + np.outer(roll, roll)
