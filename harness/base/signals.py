"""The signals that ask a command to end in good order, and those that stop it for a while."""

import signal
from collections.abc import Callable, Container, Iterator
from contextlib import ExitStack, contextmanager
from types import FrameType


def ending_signals() -> list[signal.Signals]:
    """One that is ignored stays so: SIGHUP under nohup, and SIGINT in a script's background job."""
    numbers = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
    return [number for number in numbers if signal.getsignal(number) is not signal.SIG_IGN]


@contextmanager
def handling_signals(handler: Callable[[int], object], but: Container[int] = ()) -> Iterator[None]:
    """A closing terminal sends SIGHUP twice, so that one counts only as a first signal."""
    heard = False

    def hear(number: int, _: FrameType | None) -> None:
        nonlocal heard
        if not (heard and number == signal.SIGHUP):
            heard = True
            handler(number)

    with ExitStack() as undo:
        for number in ending_signals():
            if number not in but:
                undo.callback(signal.signal, number, signal.signal(number, hear))
        yield


@contextmanager
def noting_stops() -> Iterator[Callable[[], bool]]:
    """Yields whether this process has been stopped and continued, which makes its deadlines pass."""
    continued: list[int] = []
    before = signal.signal(signal.SIGCONT, lambda number, _: continued.append(number))
    try:
        yield lambda: bool(continued)
    finally:
        signal.signal(signal.SIGCONT, before)
