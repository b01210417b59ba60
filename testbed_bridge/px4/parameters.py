"""The PX4 parameters that close the valves when commands stop. It has not run on hardware.

uXRCE-DDS does not carry parameters, so they are read from the file that QGroundControl saves.
"""

import re
from pathlib import Path

from gnc_core.errors import InputError

_DISARM = 7
_LOSS_S = 0.15, 0.3  # From three heartbeats, to as long as the adapter itself holds a wrench.
_MOTORS = range(101, 113)
_OUTPUT = re.compile(r"(PWM_\w+)_FUNC(\d+)")
_SAVE = "save the vehicle's parameters from QGroundControl, and give -p px4_params:=FILE."


def check_failsafe(file: str) -> None:
    """Refuse a vehicle that would go on thrusting after the adapter or its link had died."""
    if not file:
        raise InputError(
            "By default PX4 holds the last thrust for 1 s after commands stop, and stays armed. "
            f"Set COM_OF_LOSS_T to {_LOSS_S[1]} and COM_OBL_RC_ACT to {_DISARM}, {_SAVE}"
        )
    values = _read(Path(file))
    wanted = {
        "COM_OF_LOSS_T": (*_LOSS_S, f"from {_LOSS_S[0]} to {_LOSS_S[1]}"),
        "COM_OBL_RC_ACT": (_DISARM, _DISARM, f"{_DISARM} (Disarm)"),
    }
    for name, function in values.items():
        if (output := _OUTPUT.fullmatch(name)) and function in _MOTORS:
            closed = values.get(output.expand(r"\1_MIN\2"), 0)
            wanted[output.expand(r"\1_DIS\2")] = 0, closed, f"at most {closed:g} (no thrust)"
    faults = [
        f"{name} is {values.get(name, 'missing')}, and must be {text}"
        for name, (least, most, text) in wanted.items()
        if name not in values or not least <= values[name] <= most
    ]
    if faults:
        raise InputError(
            f"With {file}, PX4 would not close the valves when commands stop: "
            f"{'; '.join(faults)}. Change that on the vehicle, {_SAVE}"
        )


def _read(file: Path) -> dict[str, float]:
    """Each line is a vehicle, a component, a name, a value and a type. Values were float32."""
    try:
        lines = [line.split() for line in file.read_text().splitlines()]
        rows = [line for line in lines if line and not line[0].startswith("#")]
        return {name: round(float(value), 6) for _, _, name, value, _ in rows}
    except (OSError, ValueError) as error:
        raise InputError(f"{file} is not a parameter file ({error}). Please {_SAVE}") from None
