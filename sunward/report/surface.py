"""What the terminal and the report say of the surface map and its findings."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from PIL import Image, ImageDraw

from gnc_core.survey import Area
from sunward.record.folder import Run
from sunward.record.surface_log import COLORS, VERTEX
from sunward.report.pictures import data_url, open_picture

ADVICE = {
    Area.SUSPECT: "Two looks from different sides differ from the model there.",
    Area.NEEDS_SECOND_LOOK: "One look differs from the model, and no second look settled it. "
    "Check the picture, or raise duration_orbits.",
    Area.CLEAR: "Damage of the feature size would have shown there, and none did.",
    Area.INCONCLUSIVE: "It was lit and resolved, but damage of the feature size might not have "
    "shown, as on thin struts, in glints or behind something. Use a finer camera.",
    Area.TOO_SMALL: "It was seen only from too far, too slanted or out of focus. Use a finer "
    "or sharper camera.",
    Area.TOO_BRIGHT: "It was overexposed. Lower camera.exposure_ev.",
    Area.TOO_DARK: "It can be lit, but was too dark whenever it was in a frame. Raise "
    "duration_orbits or camera.exposure_ev.",
    Area.NOT_IN_VIEW: "It can be lit, but was never in a frame. Raise duration_orbits.",
    Area.NOT_LIT_IN_TIME: "The Sun reaches it only after this mission. Raise duration_orbits.",
    Area.NEVER_LIT: "The Sun never comes within 70° of its normal unshadowed. Change the target's "
    "attitude (target_motion) or the orbit's beta angle.",
}
MAX_PICTURES = 100
_MAP_PX, _CROP_PX, _PICTURE_BYTES = 420, 160, 14_000


@dataclass(frozen=True)
class Share:
    """The part of the outer area that is in one state."""

    name: str
    share: float
    color: str
    advice: str


def has_map(run: Run) -> bool:
    """Return whether the run's frames made a surface map."""
    return "area_m2" in run.summary


def shares(summary: dict[str, Any], advices: dict[Area, str] = ADVICE) -> list[Share]:
    """Return each state that occurs."""
    return [
        Share(state.label, area_m2 / summary["area_m2"], "#" + bytes(COLORS[state]).hex(), advice)
        for state, advice in advices.items()
        if (area_m2 := summary["areas_m2"][state.name.lower()])
    ]


def section(
    run: Run, pictures: dict[int, str], advices: dict[Area, str] = ADVICE
) -> dict[str, Any]:
    """Return what surface.html needs, given the findings' pictures."""
    return {
        "findings": run.findings[:MAX_PICTURES],
        "pictures": pictures,
        "maps": map_pictures(run),
        "shares": shares(run.summary, advices),
        "planted": planted(run.summary),
        "percent": percent,
    }


def pair_url(pair: Image.Image) -> str:
    """Return a picture of what was seen beside what was expected, at the size of all of them."""
    return data_url(
        pair.resize((2 * _CROP_PX, _CROP_PX), Image.Resampling.BICUBIC), 400, _PICTURE_BYTES
    )


def lightable_share(summary: dict[str, Any]) -> float:
    """Return how much of the lightable area was checked."""
    return summary["checked_lightable_area_m2"] / (summary["lightable_area_m2"] or 1)


def percent(share: float) -> str:
    """Return a share that is never rounded up to all or down to none."""
    return "under 0.1%" if 0 < share < 0.001 else f"{np.floor(1000 * share + 1e-6) / 10:.1f}%"


def planted(summary: dict[str, Any]) -> str:
    """Return what became of the damage that the simulator planted, or nothing."""
    s = summary
    if not s.get("pieces"):
        return ""
    return (
        f"{s['pieces']} pieces, {s['pieces_lightable']} of them on lightable area. Of those, "
        f"{s['pieces_lightable_found']} were found and {s['pieces_lightable_called_clear']} called "
        f"clear. False findings: {s['findings_false']}."
    )


def finding_pictures(run: Run) -> dict[int, str]:
    """Return, by id, the first findings as seen and as expected, side by side."""
    pictures = {}
    for finding in run.findings[:MAX_PICTURES]:
        name = finding["frame"] or ""
        seen, expected = (open_picture(run, n) for n in (name, name.replace("frames", "expected")))
        if seen and expected:
            pictures[finding["id"]] = pair_url(_pair(finding, seen, expected, run))
    return pictures


def _pair(
    finding: dict[str, Any], seen: Image.Image, expected: Image.Image, run: Run
) -> Image.Image:
    """Crop as if from the keep-out sphere, which is nearer than most frames are."""
    assert run.mission.camera.fov_deg
    field_m = (
        2 * np.tan(np.radians(run.mission.camera.fov_deg / 2)) * run.summary["keep_out_radius_m"]
    )
    half_px = np.clip(seen.width * finding["size_m"] / field_m, 16, seen.width / 2)
    box = np.tile([finding["u_px"] + 0.5, finding["v_px"] + 0.5], 2) + half_px * np.repeat(
        [-1, 1], 2
    )
    pair = Image.new("RGB", (2 * _CROP_PX, _CROP_PX))
    for k, image in enumerate((seen, expected)):
        own = (box * image.width / seen.width).tolist()
        size, smooth = (_CROP_PX, _CROP_PX), Image.Resampling.BICUBIC
        pair.paste(image.transform(size, Image.Transform.EXTENT, own, smooth), (k * _CROP_PX, 0))
    return pair


def map_pictures(run: Run) -> dict[str, str]:
    """Return the map as seen along each axis of the model's file, with the findings' ids."""
    try:
        body = (run.folder / "surface.ply").read_bytes().partition(b"end_header\n")[2]
        vertices = np.frombuffer(body, VERTEX)
    except (OSError, ValueError):
        return {}
    r, normal, rgb = (
        np.column_stack([vertices[name] for name in names])
        for names in ("xyz", ("nx", "ny", "nz"), ("red", "green", "blue"))
    )
    centre, extent = (r.max(axis=0) + r.min(axis=0)) / 2, np.ptp(r, axis=0)
    scale = 0.92 * _MAP_PX / (extent.max() or 1)
    dot_px = 1 + round(
        0.92 * _MAP_PX * run.summary["feature_size_m"] / run.summary["target_size_m"]
    )
    pictures = {}
    for axis, sign in np.ndindex(3, 2):
        toward = np.eye(3)[axis] * (1 - 2 * sign)
        down = -np.eye(3)[np.argmin(np.where(np.arange(3) == axis, np.inf, extent))]
        axes = np.array([np.cross(-toward, -down), down])
        size_px = np.ceil(scale * abs(axes) @ extent + 0.08 * _MAP_PX).astype(int)
        facing = np.flatnonzero(normal @ toward > 0.05)
        facing = facing[np.argsort(r[facing] @ toward)]
        u, v = (scale * (r[facing] - centre) @ axes.T + (size_px - dot_px) / 2).astype(int).T
        nearest = np.full(size_px[::-1], -1)
        for i, j in np.ndindex(dot_px, dot_px):
            np.maximum.at(nearest, ((v + i) % size_px[1], (u + j) % size_px[0]), np.arange(len(u)))
        shaded = rgb[facing] * (0.55 + 0.45 * normal[facing] @ toward)[:, None]
        image = Image.fromarray(np.r_[shaded, [[13, 19, 34]]].astype(np.uint8)[nearest])
        for finding in run.findings[:MAX_PICTURES]:
            place = np.array([finding[name] for name in "xyz"]) - centre
            u, v = (scale * axes @ place + size_px / 2).astype(int).clip(0, size_px - 1)
            front = facing[nearest[v, u]] if nearest[v, u] >= 0 else None
            if front is None or scale * (r[front] - centre - place) @ toward < 2 * dot_px:
                text = {"fill": "white", "stroke_width": 2, "stroke_fill": "black"}
                ImageDraw.Draw(image).text((u + 4, v - 12), str(finding["id"]), **text)  # type: ignore[arg-type]
        pictures[f"From {'+-'[sign]}{'xyz'[axis]}"] = data_url(image, 2 * _MAP_PX, 60_000)
    return pictures
