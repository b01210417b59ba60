"""PX4's messages and parameter file, with only the fields that the adapter uses."""

from types import SimpleNamespace

import numpy as np

SAFE = {"COM_OF_LOSS_T": 0.3, "COM_OBL_RC_ACT": 7, "PWM_MAIN_FUNC1": 0, "PWM_MAIN_DIS1": 1000} | {
    f"PWM_AUX_{name}{k}": value
    for k in range(1, 9)
    for name, value in (("FUNC", 100 + k), ("DIS", 0), ("MIN", 0))
}


def parameter_file(folder, **changes):
    """Return a file as QGroundControl saves it, with each float in single precision."""
    rows = [
        f"1\t1\t{name}\t" + (f"{np.float32(v):.18f}\t9" if isinstance(v, float) else f"{v}\t6")
        for name, v in (SAFE | changes).items()
        if v is not None
    ]
    file = folder / "vehicle.params"
    file.write_text("\n".join(["#", "# Vehicle-Id Component-Id Name Value Type", *rows, ""]))
    return str(file)


def odometry(north_m=1.0, **changes):
    fields = {
        "timestamp_sample": 1_700_000_000_250_000,
        "pose_frame": 1,
        "position": np.float32([north_m, 2, -0.5]),
        "q": np.float32([1, 0, 0, 0]),
        "position_variance": np.full(3, 2e-4, np.float32),
        "orientation_variance": np.full(3, 1e-4, np.float32),
        "reset_counter": 255,
    }
    return SimpleNamespace(**fields | changes)


def flags(**changes):
    fields = {"cs_ev_pos": True, "cs_ev_yaw": True, "cs_inertial_dead_reckoning": False}
    return SimpleNamespace(**fields | changes)
