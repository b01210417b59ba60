"""The `sunward` command. Each verb imports what it needs, so that --help answers at once."""

import gc
import signal
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gnc_core.errors import InputError
from sunward.interrupts import Stopped
from sunward.threads import use_one_blas_thread

if TYPE_CHECKING:
    from sunward.mission.settings import Mission

app = typer.Typer(
    help="Inspect a spacecraft, flying to where the light is.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)

Source = Annotated[
    str, typer.Argument(metavar="[MISSION]", help="A YAML file, or leo, meo, geo, noisy or atmos.")
]
Target = Annotated[Path | None, typer.Option(metavar="FILE", help="Your spacecraft's model.")]
MovedTarget = Annotated[
    Path | None, typer.Option("--target", metavar="FILE", help="The model, if it has moved.")
]
ChangedModel = Annotated[
    bool, typer.Option("--changed-model", help="Use the model though it is not the one flown.")
]
Size = Annotated[float | None, typer.Option(metavar="METRES", help="The target's longest extent.")]
Seed = Annotated[int | None, typer.Option(help="Draws the POIs, the start and all noise.")]
Assignments = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Any setting, such as camera.blur_px=2."),
]
NewFolder = Annotated[
    Path | None, typer.Option(metavar="DIR", help="A new folder for the results.")
]
Workers = Annotated[
    int | None,
    typer.Option(metavar="N", min=1, max=256, help="Local processes. Default: one a core."),
]
Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Use this Dask scheduler's workers.")
]


def _mission(
    source: str, target: Path | None, size: float | None, sets: list[str] | None, **options: object
) -> "Mission":
    from sunward.mission.file import mission_from_command

    options |= {"target.file": target, "target.size_m": size}
    return mission_from_command(source, sets or [], options)


@app.command()
def run(
    mission: Source = "leo",
    target: Target = None,
    size: Size = None,
    metric: Annotated[str | None, typer.Option(metavar="NAME", help="What judges a frame.")] = None,
    planner: Annotated[
        str | None, typer.Option(metavar="NAME", help="What chooses the path.")
    ] = None,
    seed: Seed = None,
    sets: Assignments = None,
    out: NewFolder = None,
) -> None:
    """Fly a mission in this process, and write its run folder."""
    settings = _mission(mission, target, size, sets, metric=metric, planner=planner, seed=seed)
    from sunward import runner
    from sunward.console import print_summary

    result = runner.run(settings, out, verbose=True)
    print_summary(result)
    raise typer.Exit(result.summary["status"] != "flown")


@app.command()
def inspect(
    photos: Annotated[
        Path,
        typer.Argument(
            metavar="PHOTOS", help="A folder of pictures with camera.yaml and poses.csv, or a bag."
        ),
    ],
    target: Target = None,
    size: Size = None,
    baseline: Annotated[
        Path | None,
        typer.Option(metavar="EARLIER_RESULT", help="A survey or a flight to compare with."),
    ] = None,
    sets: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="Such as limits.feature_size_m=0.02."),
    ] = None,
    out: NewFolder = None,
) -> None:
    """Search your own pictures for damage, and write a map, findings and a report."""
    from sunward.console import print_inspection
    from sunward.mission.file import command_overrides
    from sunward.photos import inspection

    overrides = command_overrides(sets or [], {"target.file": target, "target.size_m": size})
    print_inspection(inspection.inspect(photos, overrides, baseline, out, verbose=True))


@app.command()
def launch(
    arguments: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[NAME:=VALUE]...",
            help="mission, target, size, metric, forecast, planner, seed, set, out, simulator, "
            "network, rviz, inspection_package, inspection_executable or timeout.",
        ),
    ] = None,
) -> None:
    """Fly a mission as ROS 2 nodes, as `ros2 launch sunward mission.launch.py` does."""
    from sunward.ros import environment as ros_setup

    raise typer.Exit(ros_setup.launch(arguments or []))


@app.command()
def train(
    mission: Source = "leo",
    target: Target = None,
    size: Size = None,
    metric: Annotated[str, typer.Option(metavar="NAME", help="A learned metric.")] = "vae",
    seed: Annotated[
        int | None, typer.Option(help="Draws the orbits and the first weights.")
    ] = None,
    sets: Assignments = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The weights file. Default: in the cache.")
    ] = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
) -> None:
    """Render a data set of the target, and train a metric on it."""
    settings = _mission(mission, target, size, sets, seed=seed)
    from inspection_scene.load.target import load_target
    from sunward.console import print_target
    from sunward.training import train as training

    print_target(load_target(settings.target))
    training.train(settings, out, verbose=True, scheduler=scheduler, workers=workers, metric=metric)


@app.command()
def campaign(
    study: Annotated[str, typer.Argument(metavar="STUDY", help="A YAML file, or a shipped name.")],
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="New, or one to resume. Default: campaigns/STUDY."),
    ] = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
) -> None:
    """Fly every run of a study, and write one table and a report."""
    from sunward.campaign.campaign import run_campaign

    rows = run_campaign(study, out, workers, scheduler, verbose=True)
    raise typer.Exit(any(row["status"] != "flown" for row in rows))


@app.command()
def report(
    runs: Annotated[
        list[Path], typer.Argument(metavar="RUN...", help="Run folders or bags, or one campaign.")
    ],
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Default: RUN/report.html, or a new file here."),
    ] = None,
    target: MovedTarget = None,
    changed_model: ChangedModel = False,
) -> None:
    """Write a run's report, or a page that compares several runs."""
    from tempfile import TemporaryDirectory

    from sunward.record.replay import is_bag, open_run
    from sunward.report.compare import write_comparison
    from sunward.report.page import page_path
    from sunward.report.single import write_report

    if len(runs) == 1 and (runs[0] / "campaign.json").is_file():
        from sunward.campaign.report import write_stored_report

        print(write_stored_report(runs[0], page_path(out, "report")))
        return
    if out or (len(runs) == 1 and is_bag(runs[0])):
        out = page_path(out, "report")
    with TemporaryDirectory() as scratch:
        model = target, changed_model
        results = [open_run(run, Path(scratch, str(k)), *model) for k, run in enumerate(runs)]
        if len(runs) == 1:
            print(write_report(results[0], out, *model))
        else:
            print(write_comparison(results, out))


@app.command()
def rescore(
    bag: Annotated[Path, typer.Argument(metavar="BAG", help="A bag, or a run folder with one.")],
    metric: Annotated[
        str | None, typer.Option(metavar="NAME", help="What judges a frame. Default: the bag's.")
    ] = None,
    out: NewFolder = None,
    target: MovedTarget = None,
    changed_model: ChangedModel = False,
) -> None:
    """Grade a bag's frames again without flying, and write a run folder."""
    from sunward.console import print_summary
    from sunward.record import replay

    print_summary(
        replay.rescore(bag, metric, out, target, verbose=True, changed_model=changed_model)
    )


@app.command()
def preview(
    mission: Source = "leo",
    target: Target = None,
    size: Size = None,
    seed: Seed = None,
    sets: Assignments = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Default: a new preview.html.")
    ] = None,
) -> None:
    """Show the target's size, classes and POIs, before anything flies or trains."""
    settings = _mission(mission, target, size, sets, seed=seed)
    from sunward.report.preview import write_preview

    write_preview(settings, out)


@app.command()
def init(
    file: Annotated[Path, typer.Argument(help="A new file.")] = Path("mission.yaml"),
    target: Target = None,
    size: Size = None,
) -> None:
    """Write a mission file that lists and explains every setting."""
    from sunward.mission.template import write_template

    write_template(_mission("leo", target, size, None), file)
    print(f"Wrote {file}. Give it to 'sunward preview' or 'sunward run'.")


@app.command()
def doctor() -> None:
    """Report on the renderer, training, ROS 2 and Isaac Sim, and check Isaac's frames."""
    from sunward.doctor import examine

    raise typer.Exit(not examine())


def main() -> None:
    """Exit with 0 if the job was done, 2 for bad input, and 1 for anything else."""
    use_one_blas_thread()
    gc.set_threshold(50_000)  # The libraries bring many objects, and few become garbage.
    try:
        app()
    except Stopped as stop:
        sys.exit(f"sunward: stopped by {stop.signal.name}")
    except SystemExit as exit_:
        if exit_.code == 128 + signal.SIGINT:  # Typer's silent answer to Ctrl-C.
            sys.exit("sunward: interrupted")
        raise
    except (InputError, OSError) as error:
        print(f"sunward: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
    finally:
        gc.freeze()  # Or Python searches them all once more as it exits.
