"""Running jobs on Dask: in local processes, or on the workers of a scheduler."""

import logging
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager
from multiprocessing import current_process
from types import ModuleType
from typing import TypeVar

import dask
from dask.system import CPU_COUNT
from distributed import Client, Future, KilledWorker, LocalCluster
from distributed.system import MEMORY_LIMIT

from gnc_core.errors import InputError
from sunward.cluster.parcel import MAX_BYTES

_Job = TypeVar("_Job")
_Result = TypeVar("_Result")
_WORKER_BYTES = 1_500_000_000
_CONFIG = {
    "distributed.admin.large-graph-warning-threshold": 4 * MAX_BYTES,
    "distributed.comm.timeouts.connect": "10s",
    "distributed.worker.profile.enabled": False,
    "distributed.admin.tick.interval": "500ms",
    "distributed.admin.system-monitor.gil.enabled": False,
}
_ONE_AT_A_TIME = threading.Lock()


def in_order(
    function: Callable[[_Job], _Result],
    jobs: Sequence[_Job],
    scheduler: str | None = None,
    workers: int | None = None,
) -> Iterator[_Result]:
    """Yield function(job) for each job. Where one local worker would do, it is this process.

    The function is one that a worker can import, or a `partial` of one, whose arguments are sent
    once. Files travel in it as parcels.
    """
    check_workers(scheduler, workers)
    childless = current_process().daemon  # A pool's worker may start no process.
    if not scheduler and (childless or _local_workers(workers, len(jobs)) <= 1):
        yield from map(function, jobs)
        return
    with connect(scheduler, workers, len(jobs)) as client:
        sent = share(client, function)
        for future in [client.submit(alone, sent, job, pure=False) for job in jobs]:
            try:
                yield future.result()
            except KilledWorker as error:
                raise OSError(
                    "Every worker that tried one of the jobs died. If memory is short, use fewer."
                ) from error
            except CancelledError as error:
                raise OSError("The scheduler was lost. Run the same command again.") from error
            future.release()


def check_workers(scheduler: str | None, workers: int | None) -> None:
    """Refuse a count of workers together with a scheduler."""
    if workers and scheduler:
        raise InputError("--workers starts local workers, and --scheduler has its own. Give one.")


@contextmanager
def connect(scheduler: str | None, workers: int | None, jobs: int) -> Iterator[Client]:
    """Yield a client of that scheduler, or of single-threaded processes that listen on loopback."""
    with ExitStack() as stack:
        stack.enter_context(dask.config.set(_CONFIG))
        if not scheduler:
            stack.enter_context(_without_main())
        address = scheduler or stack.enter_context(
            LocalCluster(
                n_workers=_local_workers(workers, jobs),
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


def share(client: Client, value: object) -> Future:
    """Send a value once for many jobs. As a task it outlives a worker; scattered, it would not."""
    return client.submit(_keep, value, pure=False)


def alone(function: Callable[..., _Result], *arguments: object) -> _Result:
    """Call it in turn: the renderer's state is the process's, and a worker may have threads."""
    with _ONE_AT_A_TIME:
        return function(*arguments)


def _keep(value: object) -> object:
    return value


def _local_workers(workers: int | None, jobs: int) -> int:
    return min(workers or min(CPU_COUNT, MEMORY_LIMIT // _WORKER_BYTES) or 1, jobs)


@contextmanager
def _without_main() -> Iterator[None]:
    """Hide the user's script, which each new process would otherwise run again."""
    main, sys.modules["__main__"] = sys.modules["__main__"], ModuleType("__main__")
    try:
        yield
    finally:
        sys.modules["__main__"] = main
