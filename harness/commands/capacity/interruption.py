"""Notices Ctrl-C and its kin, also while a step's own handlers are in place."""

import select
import signal
import socket
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from harness.base.signals import handling_signals


@contextmanager
def noting_signals() -> Iterator[Callable[[], bool]]:
    """Yields whether one has come. Python writes to the wake-up socket whichever handler it then calls."""
    with ExitStack() as undo:
        heard, bell = map(undo.enter_context, socket.socketpair())
        bell.setblocking(False)
        undo.callback(signal.set_wakeup_fd, signal.set_wakeup_fd(bell.fileno(), warn_on_full_buffer=False))
        undo.enter_context(handling_signals(lambda _: None))
        yield lambda: bool(select.select([heard], [], [], 0)[0])
