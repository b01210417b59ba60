"""Poses and findings of `sunward inspect`, on pictures that Sunward did not render.

python benchmarks/photos.py tango PHOTOS OUT [--draws N]
python benchmarks/photos.py aqua PHOTOS MODELS OUT [--grey] [--bare]

PHOTOS holds the sets that docs/photos.md describes. Results are kept in OUT, and are used again.
"""

import csv
import json
import os
import shutil
import struct
import time
from pathlib import Path
from typing import Any

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import numpy as np
import typer
from PIL import Image
from scipy.spatial.transform import Rotation

import sunward
from gnc_core.rotations import unit

POSE = ("x", "y", "z", "qx", "qy", "qz", "qw")
TANGO_ERRORS = np.radians(5), 0.05, np.radians(0.3)
"""Around the target, of the range, and of pointing."""
app = typer.Typer()


def table(file: Path) -> list[dict[str, Any]]:
    """Return the rows of a table."""
    with file.open() as stream:
        return list(csv.DictReader(stream))


def pose_of(row: dict[str, Any]) -> tuple[np.ndarray, Rotation]:
    """Return the place and the attitude in a row."""
    numbers = np.array([float(row[key]) for key in POSE])
    return numbers[:3], Rotation.from_quat(numbers[3:])


def inspected(
    photos: Path, out: Path, target: dict[str, Any], baseline: Path | None
) -> sunward.Run:
    """Return the result in a folder, making it if it is not there."""
    if not out.exists():
        start = time.perf_counter()
        count = len(sunward.inspect(photos, {"target": target}, baseline, out).poses)
        print(f"{out.name}: {(time.perf_counter() - start) / count:.2f} s a picture")
    return sunward.Run(out)


def print_poses(label: str, rows: list[dict[str, Any]], truth: Path) -> None:
    """Print the errors of attitude, and of the target's place in the camera's frame."""
    true, errors = {row["file"]: pose_of(row) for row in table(truth)}, []
    for row in rows:
        if row["reason"]:
            errors.append((180.0, 100.0, 180.0))
            continue
        (r, R), (true_r, true_R) = pose_of(row), true[row["file"].rpartition("-")[2]]
        apart = np.linalg.norm(R.inv().apply(r) - true_R.inv().apply(true_r)) / np.linalg.norm(r)
        errors.append((np.degrees((R * true_R.inv()).magnitude()), 100 * apart, row["sigma_deg"]))
    degrees, percent, sigma = np.array(errors).T
    print(
        f"{label}: {sum(not row['reason'] for row in rows)} of {len(rows)} registered. The median, "
        f"90th percentile and worst: {np.percentile(degrees, [50, 90, 100]).round(2)} degrees and "
        f"{np.percentile(percent, [50, 90, 100]).round(2)}% of the range. The median sigma_deg is "
        f"{np.median(sigma):.2f}, and {np.sum(degrees > 3 * sigma)} are off by three times theirs."
    )


@app.command()
def tango(photos: Path, out: Path, draws: int = 20, seed: int = 1000) -> None:
    """Start from the given poses, and from other draws of the same errors."""
    source, folder, rng = photos / "tango", out / "tango_draws", np.random.default_rng(seed)
    target, truth = {"file": source / "tango.glb"}, source / "true_poses.csv"
    given = inspected(source / "photos", out / "tango", target, None)
    print_poses("Given poses", given.poses, truth)
    print({key: given.summary[key] for key in ("findings_suspect", "findings", "areas_m2")})
    folder.mkdir(exist_ok=True)
    shutil.copyfile(source / "photos/camera.yaml", folder / "camera.yaml")
    lines = [",".join(("file", *POSE))]
    for k, row in ((k, row) for k in range(draws) for row in table(truth)):
        (r, R), name = pose_of(row), f"{k}-{row['file']}"
        around = Rotation.from_rotvec(TANGO_ERRORS[0] * unit(rng.normal(size=3)))
        pointing = Rotation.from_rotvec([*TANGO_ERRORS[2] * unit(rng.normal(size=2)), 0])
        r = around.apply(r) * (1 + rng.choice([-1, 1]) * TANGO_ERRORS[1])
        lines.append(",".join(map(str, (name, *r, *(around * R * pointing).as_quat()))))
        shutil.copyfile(source / "photos" / row["file"], folder / name)
    (folder / "poses.csv").write_text("\n".join(lines))
    print_poses("Draws", inspected(folder, out / "tango_drawn", target, None).poses, truth)


@app.command()
def aqua(photos: Path, models: Path, out: Path, grey: bool = False, bare: bool = False) -> None:
    """Search the damaged survey, with the sound one as its baseline and with none."""
    out = out / f"aqua{'_grey' * grey}{'_bare' * bare}"
    out.mkdir(parents=True, exist_ok=True)
    source, model = photos / "aqua", models / "aqua.glb"
    target = {"file": stripped(model, out / "aqua.glb") if bare else model, "size_m": 16.7}
    before, after = (
        greyed(source / n, out / f"{n}_grey") if grey else source / n for n in ("before", "after")
    )
    sound = inspected(before, out / "before", target, None)
    print_poses("Sound", sound.poses, source / "true_poses_before.csv")
    print(f"  {sound.summary['findings_suspect']} suspect findings of {len(sound.findings)}")
    for name, baseline in (("with_baseline", sound.folder), ("alone", None)):
        run = inspected(after, out / name, target, baseline)
        print_poses(name, run.poses, source / "true_poses_after.csv")
        print_findings(run, table(source / "true_damage.csv"))


def print_findings(run: sunward.Run, patches: list[dict[str, Any]]) -> None:
    """Print which patches a suspect finding lies on, and which are mostly called clear."""
    from sunward.record.surface_log import VERTEX

    body = (run.folder / "surface.ply").read_bytes().partition(b"end_header\n")[2]
    elements = np.frombuffer(body, VERTEX)
    places = np.column_stack([elements[axis] for axis in "xyz"])
    middles = np.array([[float(patch[axis]) for axis in "xyz"] for patch in patches])
    widths, sizes_m, frames = (
        np.array([float(p[key]) for p in patches]) for key in ("width", "size_m", "plain_frames")
    )
    feature = run.summary["feature_size_m"] * widths[0] / sizes_m[0]
    under = np.linalg.norm(places[:, None] - middles, axis=2) < widths / 2
    found = np.any(under & (elements["state"] == 7)[:, None], axis=0)
    suspect = [f for f in run.findings if f["verdict"] == "suspect"]
    apart = [np.linalg.norm([f[axis] for axis in "xyz"] - middles, axis=1) for f in suspect]
    false = sum(bool(np.all(each > widths / 2 + 1.5 * feature)) for each in apart)
    doubted = np.any(under & (elements["state"] == 6)[:, None], axis=0)
    print(
        f"  Found {np.sum(found & (frames >= 2))} of the {np.sum(frames >= 2)} patches that are "
        f"plain in two frames, and {found.sum()} of all {len(found)}; {np.sum(doubted & ~found)} "
        f"more need a second look. {false} false findings, {len(run.findings) - len(suspect)} "
        f"needing a second look, and {run.summary['checked_area_share']:.1%} checked."
    )


def greyed(source: Path, folder: Path) -> Path:
    """Return a copy of a survey in monochrome."""
    folder.mkdir(exist_ok=True)
    for file in source.iterdir():
        if file.suffix == ".jpg":
            Image.open(file).convert("L").save(folder / file.name, quality=95)
        else:
            shutil.copyfile(file, folder / file.name)
    return folder


def stripped(glb: Path, copy: Path) -> Path:
    """Return a copy of a model whose materials are all one matte grey, with no textures."""
    content = glb.read_bytes()
    end = 20 + struct.unpack_from("<I", content, 12)[0]
    tree, finish = (
        json.loads(content[20:end]),
        {"baseColorFactor": [0.5] * 3 + [1], "metallicFactor": 0},
    )
    tree["materials"] = [
        {"name": m.get("name"), "pbrMetallicRoughness": finish} for m in tree["materials"]
    ]
    text = json.dumps(tree).encode()
    text += b" " * (-len(text) % 4)
    sizes = struct.pack("<II", 20 + len(text) + len(content) - end, len(text))
    copy.write_bytes(content[:8] + sizes + b"JSON" + text + content[end:])
    return copy


if __name__ == "__main__":
    app()
