"""A small flown mission whose names are markup and formulas, and a browser for its pages."""

import json
import os
import re
import shutil
from contextlib import contextmanager

import pytest
import trimesh
from playwright.sync_api import sync_playwright

from sunward import runner
from sunward.mission.file import load_mission

PART = "<img src=x onerror=alert(1)>"
CLASS = "=1+1"
NAMES = ["<script>alert(1)</script>", "</script><!--", "=1+1", "<b>a&amp;b</b>", "%{x}", "{{7*7}}"]
_FLAGS = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]


def cube_mission(folder, color=None, **overrides):
    """A 2 m cube with a named POI on each face."""
    scene = trimesh.Scene()
    box = trimesh.creation.box((2, 2, 2))
    if color:
        material = trimesh.visual.material.PBRMaterial(baseColorFactor=color, metallicFactor=0)
        box.visual = trimesh.visual.TextureVisuals(material=material)
    scene.add_geometry(box, node_name=PART, geom_name=PART)
    scene.export(folder / "cube.glb")
    places = ["1,0,0", "-1,0,0", "0,1,0", "0,-1,0", "0,0,1", "0,0,-1"]
    rows = [f"{name},{place}" for name, place in zip(NAMES, places, strict=True)]
    (folder / "pois.csv").write_text("\n".join(["name,x,y,z", *rows]))
    settings = {
        "target.file": folder / "cube.glb",
        "target.classes": {"*": CLASS},
        "pois.file": folder / "pois.csv",
        "metric": "geometric",
        "goal": "pois",
        "metrics.full_range_m": 100,
        "duration_orbits": 0.6,
        "orbit.phase_deg": -90,
        "camera.width_px": 96,
        "camera.height_px": 64,
        "environment.drag_m2pkg": 0.0005,  # More would need a wider berth, and a longer lens.
        "limits.feature_size_m": 0.05,
        "render.variant": "scalar",
        "render.sky": False,
        "record.bag": False,
    }
    return load_mission("leo", settings | overrides)


def fly_cube(folder, **overrides):
    return runner.run(cube_mission(folder, **overrides), folder / "run")


def page_data(path):
    return json.loads(re.search(r'id="data">(.*?)</script>', path.read_text("utf-8"))[1])


def page_text(path):
    return path.read_text("utf-8").split("<main>")[1].split("</main>")[0]


@contextmanager
def chromium():
    program = shutil.which("chromium")
    if not program:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("No chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=_FLAGS)


@contextmanager
def opened(browser, path, width=1200):
    """Fail on any request, console error, exception or alert while the page is open."""
    page, problems = browser.new_page(viewport={"width": width, "height": 1100}, offline=True), []
    local = ("data:", "blob:", path.as_uri())
    page.on("request", lambda r: r.url.startswith(local) or problems.append(r.url))
    page.on("console", lambda m: m.type == "error" and problems.append(m.text))
    page.on("pageerror", problems.append)
    page.on("dialog", lambda dialog: (problems.append(dialog.message), dialog.dismiss()))
    page.set_default_timeout(120_000)
    page.goto(path.as_uri())
    yield page
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    page.close()
    assert not problems
