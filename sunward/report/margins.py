"""The safety margins of a run, in words."""

from typing import Any

_MARGINS = {
    "keep_out_m": ("Outside the keep-out sphere", "m"),
    "passive_m": ("Passive safety, in free drift", "m"),
    "aftermath_m": ("In free drift after the mission", "m"),
    "keep_in_m": ("Inside the keep-in radius", "m"),
    "speed_mps": ("Under the speed limit", "m/s"),
    "sun_deg": ("Camera clear of the Sun's cone", "degrees"),
    "delta_v_mps": ("Delta-v left in the budget", "m/s"),
}


def margin_rows(summary: dict[str, Any]) -> list[dict[str, Any]]:
    """Return the worst margin of each constraint, and whether plans were held to it."""
    rows = []
    for key, value in summary["margins"].items():
        label, unit = _MARGINS.get(key, (key, ""))
        enforced = key in summary["margins_enforced"]
        rows.append(
            {
                "label": label,
                "value": f"{value:.3g} {unit}",
                "enforced": enforced,
                "broken": enforced and value < 0,
            }
        )
    return rows
