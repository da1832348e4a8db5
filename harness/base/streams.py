"""Standard output and error that never decide how a command ends."""

import io
import os
import select
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, TextIO

MOST_UNREAD_BYTES = 2**20
# A write is waited for this long, which keeps the two streams in order while their reader keeps up.
WRITE_S = 0.1
# At the end, a reader that takes nothing for this long is left behind.
LAST_READ_S = 10.0


class Outlet(io.RawIOBase):
    """Writes to a descriptor, at its reader's pace. After a failure it drops the rest."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        self._failure: OSError | None = None

    @property
    def loss(self) -> str | None:
        """Why output was lost, unless its reader has gone and so wants no more."""
        if self._failure is None or isinstance(self._failure, ConnectionError):
            return None
        return self._failure.strerror

    def fileno(self) -> int:
        return self._descriptor

    def isatty(self) -> bool:
        return os.isatty(self._descriptor)

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        rest = memoryview(data)
        while rest and self._failure is None:
            try:
                rest = rest[os.write(self._descriptor, rest) :]
            except BlockingIOError:  # Another program has made the descriptor non-blocking.
                select.select([], [self._descriptor], [])
            except OSError as error:
                self._failure = error
        return len(data)

    def finish(self) -> None:
        """Nothing is held back here."""


class QueuedOutlet(Outlet):
    """Never waits for a reader that has stopped. If that is too far behind, the oldest output is dropped."""

    def __init__(self, descriptor: int) -> None:
        super().__init__(descriptor)
        self._unread = bytearray()
        self._writing = self._dropped = False
        self._changed = threading.Condition()
        self._writer: threading.Thread | None = None

    @property
    def loss(self) -> str | None:
        return "its reader had stopped reading" if self._dropped else super().loss

    def write(self, data: Any) -> int:
        with self._changed:
            if self._writer is None:
                self._writer = threading.Thread(target=self._pass_on, daemon=True)
                with suppress(RuntimeError):  # This machine allows no further thread.
                    self._writer.start()
            if self._writer.ident is None:
                return super().write(data)
            kept_up = self._is_done()
            self._unread += data
            if len(self._unread) > MOST_UNREAD_BYTES:
                self._dropped = True
                del self._unread[: self._unread.find(b"\n", -MOST_UNREAD_BYTES) + 1 or None]
            self._changed.notify_all()
            self._changed.wait_for(self._is_done, WRITE_S * kept_up)
        return len(data)

    def finish(self) -> None:
        with self._changed:
            while not self._is_done():
                if not self._changed.wait(LAST_READ_S):
                    self._dropped = True
                    return

    def _is_done(self) -> bool:
        return not (self._unread or self._writing)

    def _pass_on(self) -> None:
        while True:
            with self._changed:
                self._writing = False
                self._changed.notify_all()
                self._changed.wait_for(lambda: self._unread)
                part, self._writing = self._unread[: select.PIPE_BUF], True
                del self._unread[: len(part)]
            super().write(part)


def _fill_closed_descriptors() -> None:
    """Or the first file or socket to be opened would become our standard output, and a child's."""
    for descriptor in (0, 1, 2):
        try:
            os.fstat(descriptor)
        except OSError:
            os.set_inheritable(os.open(os.devnull, os.O_RDWR), True)


def replace_streams(queued: bool) -> tuple[Outlet, Outlet]:
    """Returns the outlets of standard output and error. A stream that a caller has redirected is kept."""
    out, err = map(QueuedOutlet if queued else Outlet, (1, 2))
    if sys.stdout is sys.__stdout__:
        sys.stdout = _text(out, sys.stdout)
    if sys.stderr is sys.__stderr__:
        sys.stderr = _text(err, sys.stderr)
    return out, err


@contextmanager
def safe_streams(queued: bool) -> Iterator[Outlet]:
    """Yields the outlet of standard output."""
    _fill_closed_descriptors()
    before = sys.stdout, sys.stderr
    out, err = replace_streams(queued)
    try:
        yield out
    finally:
        with suppress(KeyboardInterrupt):  # It ends the wait, and the command's result stands.
            out.finish()
            if out.loss is not None:
                print(f"rooms-harness: some of the output was lost: {out.loss}", file=sys.stderr)
            err.finish()
        sys.stdout, sys.stderr = before


def _text(outlet: Any, like: TextIO | None) -> TextIO:
    encoding = "utf-8" if like is None else like.encoding
    return io.TextIOWrapper(outlet, encoding, errors="backslashreplace", write_through=True)
