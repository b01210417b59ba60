"""A run's frames and a close-up of each POI, within a fixed number of bytes."""

import base64
import io
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from PIL import Image

from gnc_core.parallel import in_threads
from sunward.record.folder import Run

MAX_FRAMES = 250
_BUDGET_BYTES = 1_800_000
"""For all the frames, again for all the close-ups, and again for all the looks."""
_FRAME_PX, _CLOSE_UP_PX = 768, 256
_CLOSE_UP_SHARE = 1 / 4


@dataclass
class Pictures:
    """Data URLs."""

    frames: dict[str, str] = field(default_factory=dict)
    """By path in the run folder. Past MAX_FRAMES, an even selection."""
    close_ups: dict[int, str] = field(default_factory=dict)
    """By POI id, with the POI at the centre."""
    looks: dict[int, str] = field(default_factory=dict)
    """By POI id: the window that was searched for damage, beside the expected one."""
    unreadable: list[str] = field(default_factory=list)


def read_pictures(run: Run) -> Pictures:
    """Read each frame that admitted a POI, once."""
    pois_in: dict[str, list[dict[str, Any]]] = defaultdict(list)
    for poi in run.pois:
        if poi["frame"]:
            pois_in[poi["frame"]].append(poi)
    names, pictures = sorted(pois_in), Pictures()
    if not names:
        return pictures
    shown = {names[k] for k in np.linspace(0, len(names) - 1, MAX_FRAMES).round().astype(int)}
    close_up_bytes = _BUDGET_BYTES // sum(map(len, pois_in.values()))

    def read(name: str) -> None:
        image = open_picture(run, name)
        if image is None:
            pictures.unreadable.append(name)
            return
        if name in shown:
            pictures.frames[name] = data_url(image, _FRAME_PX, _BUDGET_BYTES // len(shown))
        half = round(_CLOSE_UP_SHARE * max(image.size) / 2)
        for poi in pois_in[name]:
            if poi["u_px"] is not None:
                u, v = round(poi["u_px"]), round(poi["v_px"])
                crop = image.crop((u - half, v - half, u + half + 1, v + half + 1))
                pictures.close_ups[poi["id"]] = data_url(crop, _CLOSE_UP_PX, close_up_bytes)

    searched = [poi["id"] for poi in run.pois if poi["damage_frame"]]

    def read_look(poi_id: int) -> None:
        if image := open_picture(run, f"looks/{poi_id}.png"):
            pictures.looks[poi_id] = data_url(image, _CLOSE_UP_PX, _BUDGET_BYTES // len(searched))

    in_threads(read_look, searched)
    in_threads(read, names)
    return pictures


def open_picture(run: Run, name: str) -> Image.Image | None:
    """A table from someone else must not pull files from outside its folder into the page."""
    path = (run.folder / name).resolve()
    if not path.is_relative_to(run.folder.resolve()):
        return None
    try:
        with Image.open(path) as image:
            return image.convert("RGB")
    except OSError:
        return None


def data_url(image: Image.Image, side_px: int, max_bytes: int) -> str:
    """Return the image as WebP, made smaller until it fits."""
    image, side_px = image.copy(), min(side_px, int(np.sqrt(8 * max_bytes)))
    while True:
        image.thumbnail((side_px, side_px))
        stream = io.BytesIO()
        image.save(stream, "WEBP", quality=85 if max_bytes > 4000 else 60, method=0)
        if stream.tell() <= max_bytes:
            return "data:image/webp;base64," + base64.b64encode(stream.getvalue()).decode()
        side_px = int(0.9 * max(image.size) * np.sqrt(max_bytes / stream.tell()))
