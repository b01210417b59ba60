"""Views of a target from Isaac Sim, in the units of the built-in renderer."""

import tempfile
from pathlib import Path

import numpy as np

from gnc_core.camera import Camera, CameraSettings
from gnc_core.lighting import Lighting
from inspection_scene.model import TargetModel
from inspection_scene.render.sensor import linear_from_srgb
from inspection_scene.render.settings import RenderSettings
from isaac_bridge.process import Worker, isaac_python
from isaac_bridge.stage import CAMERA, Values, card_values, scene_values, write_stage

WHITE = 0.9
"""What a white matte card that faces the Sun reads at an exposure of 0."""
_PATHS_PER_SAMPLE = 16
_FIRST_INTENSITY, _TRIES = 1000.0, 12


class IsaacRenderer:
    """Has the `radiance` of `Renderer`, so the same imager and the same training use either."""

    def __init__(
        self,
        model: TargetModel,
        camera: CameraSettings,
        chaser_radius_m: float,
        settings: RenderSettings,
    ) -> None:
        python, self.camera = isaac_python(), Camera.from_settings(camera)
        self._folder = tempfile.TemporaryDirectory(prefix="sunward-stage-")
        path = Path(self._folder.name, "mission.usdc")
        write_stage(path, model, self.camera, chaser_radius_m, settings)
        job = {
            "stage": str(path),
            "camera": CAMERA,
            "width": camera.width_px,
            "height": camera.height_px,
            "samples": _PATHS_PER_SAMPLE * settings.samples,
            "bounces": settings.bounces + 1,  # Here earthshine takes one.
        }
        self._worker, self._card_range_m = Worker(python, job), 10 * chaser_radius_m
        self._gain = 2.0**camera.exposure_ev
        self.full_sun = self._calibrate()
        """The Sun's intensity at which the card reads `WHITE`."""

    def radiance(
        self, r_cam_target_m: np.ndarray, R_target_cam: np.ndarray, lighting: Lighting, seed: int
    ) -> np.ndarray:
        """Return linear RGB, clipped where the camera saturates. Isaac takes no seed."""
        sun = self._gain * self.full_sun  # So that Isaac's 8 bits span the sensor's range.
        values = scene_values(self.camera, r_cam_target_m, R_target_cam, lighting, sun)
        return self._frame(values) / self._gain

    def card(self, uv_px: np.ndarray, side_px: float, intensity: float) -> np.ndarray:
        """Return the linear grey levels of a white card alone, centred on a pixel."""
        pinhole = self.camera.pinhole
        metres_per_px = self._card_range_m / pinhole.focal_px
        r_cam_m = np.r_[(uv_px - pinhole.centre_px) * metres_per_px, self._card_range_m]
        return self._frame(card_values(r_cam_m, side_px * metres_per_px, intensity)).mean(axis=2)

    def card_level(self, intensity: float, share: float = 2.0) -> float:
        """Return the level in the middle of a card whose side is a share of the frame's."""
        pinhole = self.camera.pinhole
        for _ in range(2):  # So that late frames fail only the check that is about them.
            grey = self.card(pinhole.centre_px, share * pinhole.width_px, intensity)
        u, v = pinhole.centre_px.astype(int)
        return float(grey[v - 1 : v + 3, u - 1 : u + 3].mean())

    def _calibrate(self) -> float:
        """Measure the exposure once, which takes no knowledge of RTX's photometric units."""
        intensity = _FIRST_INTENSITY
        for _ in range(_TRIES):
            level = self.card_level(intensity)
            if abs(level - WHITE) < 0.01:
                return intensity
            intensity *= 0.1 if level > 0.99 else WHITE / max(level, WHITE / 100)
        raise ChildProcessError(
            f"In Isaac Sim, a white card reads {level:.2f}, and no Sun makes it read {WHITE}. "
            "Its exposure is not fixed, or it draws nothing. Check that it is 6.2, on an RTX card."
        )

    def _frame(self, values: Values) -> np.ndarray:
        pinhole, pixels = self.camera.pinhole, np.frombuffer(self._worker.ask(values), np.uint8)
        return linear_from_srgb(pixels.reshape(pinhole.height_px, pinhole.width_px, 3))
