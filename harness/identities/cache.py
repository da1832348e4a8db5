"""One target's cached identities, shared safely between processes.

    <cache>/identities/<target>/NAME.json          a free shard
                                held-ID/NAME.json  a shard in use, for as long as held-ID.lock is locked
                                turn.lock          locked while a process moves shards

A process takes a shard by moving it into its own folder, so it needs one descriptor however many it holds,
and it takes no more than it needs. The system unlocks the folder of a process that dies.
"""

import hashlib
import os
import shutil
import uuid
from collections.abc import Callable
from pathlib import Path

import platformdirs
from filelock import FileLock, Timeout

from botclients.rooms import Device, Identity
from harness.formats.identities import CorruptShard, read_shard, write_shard

_TURN_SECONDS = 30


def target_folder(base_url: str) -> Path:
    root = Path(os.environ.get("ROOMS_HARNESS_CACHE") or platformdirs.user_cache_path("rooms-harness"))
    return root.expanduser() / "identities" / hashlib.sha256(base_url.encode()).hexdigest()[:16]


class IdentityCache:
    """Methods raise OSError when the disk fails them."""

    def __init__(self, base_url: str, notify: Callable[[str], None]) -> None:
        self._notify = notify
        self._folder = target_folder(base_url)
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._turn = FileLock(self._folder / "turn.lock", timeout=_TURN_SECONDS, mode=0o600)
        self._held = self._folder / f"held-{uuid.uuid4().hex}"
        self._holding = _lock_of(self._held)
        self._shards: dict[Device, tuple[Path, list[Identity]]] = {}
        with self._turn:
            self._holding.acquire()
            self._held.mkdir(mode=0o700)

    def claim(self, count: int | None) -> list[Identity]:
        """Take free shards holding `count` identities, or as few more as can be. None takes them all."""
        claimed: list[Identity] = []
        with self._turn:
            self._free_the_abandoned()
            spare = None
            # Fullest first, so that processes which ask as they did last time get what they had.
            for path in sorted(self._folder.glob("*.json"), key=lambda path: -path.stat().st_size):
                identities = self._read(path)
                if count is not None and len(claimed) + len(identities) > count:
                    spare = path, identities
                elif identities:
                    claimed += self._hold(path, identities)
                if len(claimed) == count:
                    return claimed
            return claimed + self._hold(*spare) if spare else claimed

    def shards_held_by_others(self) -> int:
        with self._turn:
            return sum(path.parent != self._held for path in self._folder.glob("held-*/*.json"))

    def add(self, who: Identity) -> None:
        path, identities = self._shards.setdefault(who.device, (self._held / f"{uuid.uuid4().hex}.json", []))
        identities.append(who)
        write_shard(path, identities)

    def remove(self, who: Identity) -> None:
        path, identities = self._shards[who.device]
        identities.remove(who)
        if identities:
            write_shard(path, identities)
        else:
            del self._shards[who.device]
            path.unlink(missing_ok=True)

    def close(self) -> None:
        self._holding.release()
        with self._turn:
            self._free_the_abandoned()

    def _hold(self, path: Path, identities: list[Identity]) -> list[Identity]:
        device = identities[0].device
        if device in self._shards:  # someone copied the file, and two bots must not share a profile
            self._set_aside(path, "repeats another")
            return []
        self._shards[device] = path.rename(self._held / path.name), list(identities)
        return identities

    def _read(self, path: Path) -> list[Identity]:
        try:
            return read_shard(path)
        except CorruptShard:
            self._set_aside(path, "is damaged")
            return []

    def _set_aside(self, path: Path, why: str) -> None:
        kept = path.rename(path.with_suffix(".set-aside"))
        self._notify(f"A file of the identity cache {why}, so it is not used. It is now {kept}")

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
