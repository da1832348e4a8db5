"""A folder of files that several processes take for themselves, safely.

    NAME.json          a free file
    held-ID/NAME.json  a file in use, for as long as held-ID.lock is locked
    turn.lock          locked while a process moves files

A process takes a file by moving it into its own folder, so it needs one descriptor however many it holds.
The system unlocks the folder of a process that dies.
"""

import shutil
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

_TURN_SECONDS = 30


class SharedFolder:
    """Methods raise OSError when the disk fails them."""

    def __init__(self, folder: Path, notify: Callable[[str], None]) -> None:
        self._notify = notify
        self._folder = folder
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._turn = FileLock(self._folder / "turn.lock", timeout=_TURN_SECONDS, mode=0o600)
        self._held = self._folder / f"held-{uuid.uuid4().hex}"
        self._holding = _lock_of(self._held)
        with self._turn:
            self._holding.acquire()
            self._held.mkdir(mode=0o700)

    @contextmanager
    def free_files(self) -> Iterator[list[Path]]:
        """The largest first, so that processes which ask as they did last time get what they had.

        No other process takes one within the block.
        """
        with self._turn:
            self._free_the_abandoned()
            yield sorted(self._folder.glob("*.json"), key=lambda path: -path.stat().st_size)

    def hold(self, path: Path) -> Path:
        return path.rename(self._held / path.name)

    def new_path(self) -> Path:
        return self._held / f"{uuid.uuid4().hex}.json"

    def set_aside(self, path: Path, why: str) -> None:
        kept = path.rename(path.with_suffix(".set-aside"))
        self._notify(f"A file of the identity cache {why}, so it is not used. It is now {kept}")

    def held_by_others(self) -> int:
        with self._turn:
            return sum(path.parent != self._held for path in self._folder.glob("held-*/*.json"))

    def close(self) -> None:
        self._holding.release()
        with self._turn:
            self._free_the_abandoned()

    def _free_the_abandoned(self) -> None:
        for folder in [path for path in self._folder.glob("held-*") if path.is_dir()]:
            if folder == self._held and self._holding.is_locked:
                continue
            lock = _lock_of(folder)
            try:
                lock.acquire()
            except Timeout:
                continue
            lock.release()
            for path in list(folder.glob("*.json")):
                path.rename(self._folder / path.name)
            shutil.rmtree(folder)
            Path(lock.lock_file).unlink(missing_ok=True)


def _lock_of(folder: Path) -> FileLock:
    return FileLock(folder.with_suffix(".lock"), timeout=0, mode=0o600, thread_local=False)
