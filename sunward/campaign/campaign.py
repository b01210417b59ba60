"""From a study to a folder with its table and report."""

from collections.abc import Iterator
from concurrent.futures import CancelledError
from pathlib import Path
from typing import Any

from distributed import Client, KilledWorker, as_completed

from sunward.campaign.jobs import Job, make_jobs
from sunward.campaign.report import write_report
from sunward.campaign.store import Store, check_folder
from sunward.campaign.study import load_study
from sunward.campaign.table import Row, make_rows, write_table
from sunward.campaign.worker import failure, fly_job
from sunward.cluster.parcel import Parcel
from sunward.cluster.workers import alone, check_workers, connect, share
from sunward.console import OUT, progress_bar


def run_campaign(
    source: str | Path,
    out: Path | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    verbose: bool = False,
) -> list[Row]:
    """Fly what is left of a study, into `out` or ./campaigns/NAME, and return the table's rows."""
    check_workers(scheduler, workers)
    study, trials = load_study(source)
    name = Path(source).stem
    folder = out or Path("campaigns", name)
    check_folder(folder)
    jobs, parcels = make_jobs(study, trials, verbose, scheduler, workers)
    store = Store(folder, jobs)
    left = [job for job in {job.key: job for job in jobs}.values() if not store.finished(job)]
    if verbose:
        OUT.print(f"Study      {name}: {len(jobs)} runs, {len(left)} to fly")
    if left:
        _fly(left, parcels, store, workers, scheduler, verbose)
    results = [store.load(job) for job in jobs]
    rows = make_rows(trials, jobs, results)
    write_table(rows, folder)
    paper = {}
    if study.paper_figures:  # Importing Matplotlib makes folders in the user's home.
        from sunward.campaign.paper.figures import write_paper

        paper = write_paper(trials, results, folder)
    page = write_report(name, study, trials, rows, folder, **paper)
    if verbose:
        failed = sum(row["status"] != "flown" for row in rows)
        OUT.print(f"Flown      {len(rows) - failed} of {len(rows)} runs; {failed} failed")
        OUT.print(f"Table      {page.with_name('results.csv')}\nReport     {page}")
    return rows


def _fly(
    jobs: list[Job],
    parcels: dict[str, Parcel],
    store: Store,
    workers: int | None,
    scheduler: str | None,
    verbose: bool,
) -> None:
    with connect(scheduler, workers, len(jobs)) as client, progress_bar(verbose) as bar:
        if verbose:
            OUT.print(f"Workers    {len(client.nthreads()) or 'none yet: waiting for one'}")
        task, failed = bar.add_task("Flying", total=len(jobs)), 0
        for done, (job, result) in enumerate(_as_flown(client, jobs, parcels), 1):
            store.save(job, result)
            failed += result["figures"]["status"] != "flown"
            progress = f"Flying     {done} of {len(jobs)} done, {failed} failed"
            bar.update(task, completed=done, description=progress)
            if verbose and not OUT.is_terminal:
                OUT.print(progress)


def _as_flown(
    client: Client, jobs: list[Job], parcels: dict[str, Parcel]
) -> Iterator[tuple[Job, dict[str, Any]]]:
    """Yield each job with its result as it ends. Dask gives a dead worker's jobs to another."""
    needed = {digest for job in jobs for digest in job.files.values()}
    sent = {digest: share(client, parcels[digest]) for digest in needed}
    flying = {}
    for job in jobs:
        files = {key: sent[digest] for key, digest in job.files.items()}
        flying[client.submit(alone, fly_job, job, files, pure=False)] = job
    for future in as_completed(flying, loop=client.loop):
        try:
            result = future.result()
        except KilledWorker:
            result = failure(RuntimeError("Every worker that tried this run died."))
        except CancelledError as error:
            raise OSError(
                "The scheduler was lost. Finished runs are kept: the same command resumes."
            ) from error
        yield flying.pop(future), result
        future.release()
