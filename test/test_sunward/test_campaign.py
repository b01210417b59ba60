import csv
import json
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pyarrow.parquet
import pytest
import trimesh
from released_files import copy_released
from report_helpers import page_data
from typer.testing import CliRunner

from gnc_core.errors import InputError
from sunward.campaign import origin
from sunward.campaign.campaign import run_campaign
from sunward.campaign.jobs import make_jobs
from sunward.campaign.report import write_report
from sunward.campaign.statistics import Interval, pairs, ratio
from sunward.campaign.store import Store
from sunward.campaign.study import SHIPPED, load_study
from sunward.campaign.table import make_rows, write_table
from sunward.campaign.worker import fly_job
from sunward.cli import app

QUICK = "set: {metric: shadow, camera: {enabled: false}, duration_orbits: 0.1, pois.count: 20}\n"
ODD = "=1+1 <img src=x>"
STUDY = f"""{QUICK}
cases:
  noon: {{orbit.phase_deg: 0}}
  "{ODD}": {{orbit.phase_deg: -90, target.classes: {{radiators: "it's $HOME;"}}}}
seeds: 2
dispersions:
  orbit.beta_deg: {{uniform: [0, 60]}}
baseline: noon
score: [shadow, geometric]
"""


def written(folder, text):
    (folder / "study.yaml").write_text(text, encoding="utf-8")
    return folder / "study.yaml"


@pytest.fixture(scope="module")
def flown(tmp_path_factory):
    folder = tmp_path_factory.mktemp("campaign")
    return folder, run_campaign(written(folder, STUDY), folder / "out", workers=1)


def test_cases_cross_the_sweep_and_share_each_seeds_draws(tmp_path):
    text = """
    set: {camera: {blur_px: 1}, camera.exposure_ev: 1}
    cases: {a: , 2: {mission: geo, seeds: [7], camera.blur_px: 3}}
    sweep: {metric: [shadow, vae]}
    seeds: 200
    dispersions:
      chaser.mass_kg: {normal: [100, 5]}
      start.r_hill_m: {uniform: [[50, 0, 0], [60, 0, 10]]}
    """
    trials = load_study(written(tmp_path, text))[1]
    assert len(trials) == 402
    first, last = trials[7].mission(), trials[-1].mission()
    assert (first.camera.blur_px, last.camera.blur_px, last.camera.exposure_ev) == (1, 3, 1)
    assert (trials[-1].case, last.orbit.altitude_m) == ("2, metric=vae", 35786e3)
    assert (first.chaser, first.start) == (last.chaser, last.start)
    masses = [trial.varied["chaser.mass_kg"] for trial in trials[:200]]
    assert (np.mean(masses), np.std(masses)) == pytest.approx((100, 5), abs=1)


@pytest.mark.parametrize("study", sorted(SHIPPED.glob("*.yaml")), ids=lambda path: path.stem)
def test_shipped_studies_hold_valid_missions(study):
    assert all(trial.mission().seed == trial.seed for trial in load_study(study.stem)[1])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("sweep: {camera.blur_px: [0, -1]}", "blur_px=-1.*camera.blur_px"),
        ("cases: {a: , b: {camera.blurr_px: 1}}", "'b'.*Did you mean 'camera.blur_px'"),
        ("cases: {a: , b: {start.r_hill_m: [1, 0, 0]}}", "'b'.*keep-out"),
        ("cases: {a: , b: {pois.file: none.csv}}", "'b'.*none.csv"),
        ("sweep: {damage.count: [1, 21], damage.at: [pois]}", "count=21.*only 20 POIs"),
        ("cases: {a: , b: {damage.sites: [{kind: stain, poi: 20}]}}", "'b'.*from 0 to 19"),
        ("cases: {b: {damage.sites: [{kind: stain, point: [99, 0, 0]}]}}", "'b'.*surface"),
        ("cases: {b: {camera.enabled: true, render.earth_texture: study.yaml}}", "'b'.*PNG"),
        ("cases: {a: {planner: greedy}}\nsweep: {planner: [greedy]}", "Keep one"),
        ("cases: {a: {seeds: 0}}", "'a'.*seeds"),
        ("sweeps: {}", "Did you mean 'sweep'"),
        ("sweep: {seed: [1, 2]}", "'seeds'"),
        ("sweep: {planner: greedy}", "sweep.planner.*list"),
        ("seeds: [1, 1]", "twice"),
        ("seeds: 20000\nsweep: {planner: [a, b]}", "limit"),
        ("baseline: none", "baseline"),
        ("score: [vae]", "camera.enabled"),
        ("mission: lost.yaml", "lost.yaml"),
        ("dispersions: {chaser.mass_kg: {normal: [10, -1]}}", "chaser.mass_kg"),
        ("dispersions: {chaser.mass_kg: {}}", "give one of"),
    ],
)
def test_a_bad_study_is_refused_before_anything_flies(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        run_campaign(written(tmp_path, QUICK + text), tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_rows_command_repeats_its_run(flown, tmp_path):
    row = flown[1][-1]
    echo = subprocess.run(f"printf '%s\\n' {row['command']}", shell=True, capture_output=True)
    words = echo.stdout.decode().splitlines()
    assert words == shlex.split(row["command"])
    quiet = ["--set", "record.report=false", "--set", "record.bag=false"]
    assert CliRunner().invoke(app, [*words[1:], *quiet, "--out", str(tmp_path)]).exit_code == 0
    summary = json.loads((tmp_path / "summary.json").read_text())
    assert summary["inspected"] == row["reward_shadow"] > 0
    for key in ("inspected", "delta_v_mps", "min_range_m", "model_sha256"):
        assert summary[key] == row[key]


def test_users_text_stays_text(flown):
    out = flown[0] / "out"
    with (out / "results.csv").open() as file:
        assert [row["case"] for row in csv.DictReader(file)][-1] == f"'{ODD}"
    assert pyarrow.parquet.read_table(out / "results.parquet").to_pylist() == flown[1]
    page = (out / "report.html").read_text("utf-8")
    assert "<img src=x>" not in page
    assert "&lt;img src=x&gt;" in page


def test_a_folder_takes_its_own_study_or_a_larger_one(flown, tmp_path):
    out = shutil.copytree(flown[0] / "out", tmp_path / "out")
    assert run_campaign(written(tmp_path, STUDY), out) == flown[1]
    with pytest.raises(InputError, match="different study"):
        run_campaign(written(tmp_path, STUDY.replace("count: 20", "count: 21")), out)
    with pytest.raises(InputError, match="already exists"):
        run_campaign(written(tmp_path, STUDY), tmp_path)
    jobs = make_jobs(*load_study(written(tmp_path, STUDY.replace("seeds: 2", "seeds: 3"))), False)
    store = Store(out, jobs[0])
    assert [store.finished(job) for job in jobs[0]] == [True, True, False] * 2


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("name", "other", "cause"),
    [
        ("source_digest", lambda module: "edited", "its Sunward code, so"),
        ("SHIPPED", Path("retrained"), "its shipped networks, so"),
        ("version", lambda name: "0", "numpy version"),
    ],
)
def test_runs_of_other_code_or_networks_are_not_resumed(flown, monkeypatch, name, other, cause):
    before = contents(flown[0])
    monkeypatch.setattr(origin, name, other)
    with pytest.raises(InputError, match=f"{cause}.*--out"):
        run_campaign(flown[0] / "study.yaml", flown[0] / "out")
    assert contents(flown[0]) == before


def test_a_run_is_keyed_on_the_source_of_a_users_metric(tmp_path, monkeypatch):
    (info := tmp_path / "own-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: own\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[sunward.metrics]\nown = own_metric:Own\n")
    (package := tmp_path / "own_metric").mkdir()
    (package / "__init__.py").write_text(
        "from inspection_metric.analytic import ShadowMetric\nclass Own(ShadowMetric): pass"
    )
    monkeypatch.syspath_prepend(tmp_path)

    def key(helper):
        (package / "helper.py").write_text(helper)
        origin.plugin_digest.cache_clear()
        return make_jobs(*load_study(written(tmp_path, QUICK + "score: [own]")), False)[0][0].key

    assert key("A = 1") == key("A = 1") != key("A = 2")


def test_a_campaign_of_the_first_release_is_reported_but_never_changed(tmp_path):
    released, page = copy_released(tmp_path), tmp_path / "page.html"
    before, out = contents(released), released / "campaign"
    with pytest.raises(InputError, match="sunward report"):
        run_campaign(released / "study.yaml", out)
    assert CliRunner().invoke(app, ["report", str(out), f"--out={page}"]).exit_code == 0
    with (out / "results.csv").open() as file:
        rows = list(csv.DictReader(file))
    plots = {plot["title"]: plot["values"] for plot in page_data(page)["plots"]}
    assert plots["Closest approach, m"] == [[float(row["min_range_m"]) for row in rows]]
    assert contents(released) == before


def test_a_worker_needs_none_of_the_clients_files_and_reports_failure(tmp_path):
    home = tmp_path / "client"
    (home / "model").mkdir(parents=True)
    box = trimesh.exchange.obj.export_obj(trimesh.creation.box((4, 3, 2)))
    (home / "model" / "box.obj").write_text(f"mtllib ../paint.mtl\nusemtl red\n{box}")
    (home / "paint.mtl").write_text("newmtl red\nKd 0.8 0.1 0.1\n")
    (home / "pois.csv").write_text("x,y,z\n2,0,0\n-2,0,0\n0,0,1\n")
    text = "cases: {box: {target: {file: model/box.obj, size_m: 4}, pois.file: pois.csv}}"
    study, trials = load_study(written(home, QUICK + text))
    (job,), parcels = make_jobs(study, trials, False)
    shutil.rmtree(home)
    files = {key: parcels[digest] for key, digest in job.files.items()}
    good = fly_job(job, files)
    assert [good["figures"][key] for key in ("status", "target", "pois")] == ["flown", "box", 3]

    bad = fly_job(job, {"pois.file": files["pois.file"]})
    rows = make_rows(trials * 2, [job, job], [bad, good])
    assert [row["status"] for row in rows] == ["failed", "flown"]
    write_table(rows, tmp_path)
    page = write_report("box", study, trials * 2, rows, tmp_path).read_text("utf-8")
    assert "1 of 2 runs failed" in page
    store = Store(tmp_path / "out", [job])
    store.save(job, bad)
    assert not store.finished(job)


def test_ratios_pair_by_seed_and_count_a_missed_t95_as_the_whole_duration(tmp_path):
    text = "cases: {a: , b: }\nsweep: {planner: [x, y]}\nseeds: 2"
    trials = load_study(written(tmp_path, text))[1]
    times_s = [10, 40, 20, None, 1, 1, 3, 3]
    rows = [
        {"case": trial.case, "t95_s": t_s, "duration_s": 160}
        for trial, t_s in zip(trials, times_s, strict=True)
    ]
    ratios = {case: ratio(both, "t95_s") for case, both in pairs(trials, rows, "planner=x").items()}
    assert ratios == {"a, planner=y": Interval(3, 2, 4, 2), "b, planner=y": Interval(3, 3, 3, 2)}


@pytest.mark.parametrize("count", [9, 20, 100])
def test_intervals_hold_the_true_median(count):
    samples = np.random.default_rng(count).exponential(size=(600, count))
    held = np.mean([i.low <= np.log(2) <= i.high for i in map(Interval.of, samples)])
    assert 0.93 < held < 0.99


def test_a_campaign_survives_a_killed_worker_and_a_killed_client():
    script = Path(__file__).parents[2] / "benchmarks" / "campaign.py"
    command = [sys.executable, script, "--runs=6", "--planner=greedy", "--only=survival"]
    said = subprocess.run(command, check=True, capture_output=True, text=True, timeout=600).stdout
    killed, *rest = said.splitlines()
    assert killed.endswith(" of 6") and not killed.endswith("6 of 6")
    assert rest == [
        "Flown again: 0",
        "results.csv equals the serial run's",
        "results.parquet equals the serial run's",
    ]


def test_other_commands_import_neither_dask_nor_arrow():
    code = "import sys, sunward.cli, sunward.runner; print({'dask', 'pyarrow'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
