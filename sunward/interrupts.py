"""Stopping on a signal with nothing half written."""

import signal
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

_ENDING = [number for number in signal.Signals if number.name in ("SIGTERM", "SIGHUP")]


class Stopped(SystemExit):
    """A signal ended the program. Uncaught, it gives the status that a shell would report."""

    def __init__(self, number: int) -> None:
        super().__init__(128 + number)
        self.signal = signal.Signals(number)


@contextmanager
def stoppable() -> Iterator[None]:
    """Have SIGTERM and SIGHUP raise `Stopped`, where they would end the process on the spot.

    A handler of the user's own stays, and so does `nohup`.
    """

    def stop(number: int, _frame: object) -> None:
        if not isinstance(sys.exc_info()[1], Stopped):  # `timeout` sends its signal twice.
            raise Stopped(number)

    with _handling([n for n in _ENDING if signal.getsignal(n) == signal.SIG_DFL], stop):
        yield


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Hold back Ctrl-C, SIGTERM and SIGHUP until the block ends."""
    held: list[int] = []
    with _handling([signal.SIGINT, *_ENDING], lambda number, _: held.append(number)):
        yield
    for number in held:
        signal.raise_signal(number)


@contextmanager
def _handling(numbers: Iterable[int], handler: Callable[[int, object], None]) -> Iterator[None]:
    """Python gives signals only to the main thread, so in any other this does nothing."""
    on_main = threading.current_thread() is threading.main_thread()
    usual = {number: signal.signal(number, handler) for number in numbers if on_main}
    try:
        yield
    finally:
        for number, previous in usual.items():
            signal.signal(number, previous)
