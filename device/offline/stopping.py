"""Lets a signal end a long run between two frames, so that its files are closed whole."""

import signal
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import NoReturn

# Ctrl-C, a service manager or `timeout`, a closed terminal, and Ctrl-Break on Windows.
_SIGNALS = [
    getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK") if hasattr(signal, name)
]
# The shell's convention for a program that a signal has ended.
_SIGNAL_STATUS_BASE = 128


@dataclass
class Stop:
    """`signal` is the number of the first that has come, or zero."""

    signal: int = 0

    def end_program(self) -> NoReturn:
        if self.signal == signal.SIGINT:
            raise KeyboardInterrupt
        raise SystemExit(_SIGNAL_STATUS_BASE + self.signal)


@contextmanager
def stop_on_signals() -> Iterator[Stop]:
    """A second Ctrl-C does not wait, in case the source has hung."""
    stop = Stop()

    def note(number: int, _frame: object) -> None:
        if stop.signal and number == signal.SIGINT:
            raise KeyboardInterrupt
        stop.signal = stop.signal or number

    with ExitStack() as restoring:
        for number in _SIGNALS:
            # Only the main thread hears signals, and `nohup` must go on working.
            if (
                threading.current_thread() is threading.main_thread()
                and signal.getsignal(number) != signal.SIG_IGN
            ):
                restoring.callback(signal.signal, number, signal.signal(number, note))
        yield stop
