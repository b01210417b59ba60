"""The only code that runs in Isaac Sim's Python. It needs nothing but what Isaac brings.

It opens a stage and then, for each JSON message of attribute values, answers with a frame's bytes.
Its arguments come by the environment and the connection, because Isaac reads the command line.
"""

import json
import os
import shutil
import traceback
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from isaacsim import SimulationApp

_SETTINGS = {
    "/rtx/sceneDb/ambientLightIntensity": 0.0,
    "/rtx/post/histogram/enabled": False,  # Auto exposure.
    "/rtx/post/tonemap/op": 1,  # Linear.
    "/rtx/post/tonemap/enableSrgbToGamma": True,
}
_SUBFRAMES = 16
_WARM_UP_FRAMES = 30


def serve(app: SimulationApp, connection: Connection, job: dict[str, Any]) -> None:
    """Answer until the other end closes."""
    # None of these can be imported before the app exists.
    import omni.replicator.core as rep
    from isaacsim.core.experimental.utils.stage import is_stage_loading, open_stage
    from isaacsim.sensors.experimental.rtx import CameraSensor, RtxCamera
    from pxr import Gf

    opened, stage = open_stage(job["stage"])
    if not opened:
        raise RuntimeError(f"Cannot open {job['stage']}.")
    while is_stage_loading():
        app.update()
    app.reset_render_settings()
    for key, value in _SETTINGS.items():
        app.set_setting(key, value)
    rep.orchestrator.set_capture_on_play(False)
    camera = RtxCamera(job["camera"], reset_xform_op_properties=False)
    sensor = CameraSensor(camera, resolution=(job["height"], job["width"]), annotators=["rgb"])

    def render() -> bytes:
        for _ in range(_WARM_UP_FRAMES):
            rep.orchestrator.step(delta_time=0.0, rt_subframes=_SUBFRAMES)
            pixels, _info = sensor.get_data("rgb")
            if pixels is not None:
                return bytes(pixels.numpy().tobytes())
        raise RuntimeError(f"The camera gave no frame in {_WARM_UP_FRAMES} tries.")

    with suppress(EOFError, ConnectionError):
        while True:
            for path, value in json.loads(connection.recv_bytes()).items():
                attribute = stage.GetAttributeAtPath(path)
                attribute.Set(Gf.Matrix4d(value) if isinstance(value, list) else value)
            connection.send_bytes(render())


def main() -> None:
    """Start Isaac Sim with no frame delay, and serve."""
    connection = Connection(int(os.environ["SUNWARD_CONNECTION"]))
    job = json.loads(connection.recv_bytes())
    config = {
        "headless": True,
        "enable_crashreporter": False,  # It uploads dumps.
        "renderer": "PathTracing",
        "anti_aliasing": 0,
        "multi_gpu": False,
        "samples_per_pixel_per_frame": job["samples"],
        "max_bounces": job["bounces"],
    }
    experience = os.path.join(os.environ["EXP_PATH"], "isaacsim.exp.base.zero_delay.kit")
    app, status = SimulationApp(config, experience=experience), 0
    try:
        serve(app, connection, job)
    except Exception:
        traceback.print_exc()
        status = 1
    finally:
        connection.close()
        shutil.rmtree(Path(job["stage"]).parent, ignore_errors=True)  # Sunward may be dead by now.
        app.close(exit_code=status)  # This ends the process.


if __name__ == "__main__":
    main()
