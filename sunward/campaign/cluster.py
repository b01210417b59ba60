"""Flying jobs on Dask: in local processes, or on the workers of a scheduler."""

import logging
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager
from typing import Any

import dask
from dask.system import CPU_COUNT
from distributed import Client, KilledWorker, LocalCluster, as_completed
from distributed.system import MEMORY_LIMIT

from gnc_core.errors import InputError
from sunward.campaign.jobs import Job
from sunward.campaign.parcel import MAX_BYTES, Parcel
from sunward.campaign.worker import failure, fly_job

_WORKER_BYTES = 1_500_000_000
_CONFIG = {
    "distributed.admin.large-graph-warning-threshold": 4 * MAX_BYTES,
    "distributed.comm.timeouts.connect": "10s",
    "distributed.worker.profile.enabled": False,
    "distributed.admin.tick.interval": "500ms",
    "distributed.admin.system-monitor.gil.enabled": False,
}


@contextmanager
def connect(scheduler: str | None, workers: int | None, jobs: int) -> Iterator[Client]:
    """Yield a client of that scheduler, or of single-threaded processes that listen on loopback."""
    with ExitStack() as stack:
        stack.enter_context(dask.config.set(_CONFIG))
        address = scheduler or stack.enter_context(
            LocalCluster(
                n_workers=min(workers or min(CPU_COUNT, MEMORY_LIMIT // _WORKER_BYTES) or 1, jobs),
                threads_per_worker=1,
                host="127.0.0.1",
                dashboard_address="127.0.0.1:0",  # Dask opens this port even with no dashboard.
                scheduler_kwargs={"dashboard": False},
                memory_limit=0,
                silence_logs=logging.CRITICAL,
            )
        )
        try:
            client = Client(address, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(
                f"No Dask scheduler answers at '{scheduler}' ({error}). Give --scheduler the "
                "address that `dask scheduler` prints, such as tcp://127.0.0.1:8786."
            ) from error
        yield stack.enter_context(client)


def fly_jobs(
    client: Client, jobs: list[Job], parcels: dict[str, Parcel]
) -> Iterator[tuple[Job, dict[str, Any]]]:
    """Yield each job with its result as it ends. Dask gives a dead worker's jobs to another."""
    # As tasks, parcels stay with the scheduler. Scattered ones would be lost with their worker.
    needed = {digest for job in jobs for digest in job.files.values()}
    sent = {digest: client.submit(_keep, parcels[digest], pure=False) for digest in needed}
    flying = {}
    for job in jobs:
        files = {key: sent[digest] for key, digest in job.files.items()}
        flying[client.submit(fly_job, job, files, pure=False)] = job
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


def _keep(parcel: Parcel) -> Parcel:
    return parcel
