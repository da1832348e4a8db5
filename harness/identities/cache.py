"""One target's cached identities, of which a process takes no more than it needs.

<cache>/identities/<target>/           a file, or shard, for each device
<cache>/identities/<target>/accounts/  a file for each account
"""

import hashlib
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import platformdirs

from botclients.rooms import Account, Device, Identity
from harness.formats.identities import CorruptShard, read_account, read_shard, write_account, write_shard
from harness.identities.shared_folder import SharedFolder


def target_folder(base_url: str) -> Path:
    root = Path(os.environ.get("ROOMS_HARNESS_CACHE") or platformdirs.user_cache_path("rooms-harness"))
    return root.expanduser() / "identities" / hashlib.sha256(base_url.encode()).hexdigest()[:16]


class IdentityCache:
    """The devices' profiles. Methods raise OSError when the disk fails them."""

    def __init__(self, base_url: str, notify: Callable[[str], None]) -> None:
        self._folder = SharedFolder(target_folder(base_url), notify)
        self._shards: dict[Device, tuple[Path, list[Identity]]] = {}

    def claim(self, count: int | None) -> list[Identity]:
        """Take free shards holding `count` identities, or as few more as can be. None takes them all."""
        claimed: list[Identity] = []
        with self._folder.free_files() as paths:
            spare = None
            for path in paths:
                identities = self._read(path)
                if count is not None and len(claimed) + len(identities) > count:
                    spare = path, identities
                elif identities:
                    claimed += self._hold(path, identities)
                if len(claimed) == count:
                    return claimed
            return claimed + self._hold(*spare) if spare else claimed

    def shards_held_by_others(self) -> int:
        return self._folder.held_by_others()

    def add(self, who: Identity) -> None:
        path, identities = self._shards.setdefault(who.device, (self._folder.new_path(), []))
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
        self._folder.close()

    def _hold(self, path: Path, identities: list[Identity]) -> list[Identity]:
        device = identities[0].device
        if device in self._shards:  # someone copied the file, and two bots must not share a profile
            self._folder.set_aside(path, "repeats another")
            return []
        self._shards[device] = self._folder.hold(path), list(identities)
        return identities

    def _read(self, path: Path) -> list[Identity]:
        try:
            return read_shard(path)
        except CorruptShard:
            self._folder.set_aside(path, "is damaged")
            return []


class AccountCache:
    """The accounts, each with its profiles' sessions. Methods raise OSError when the disk fails them."""

    def __init__(self, base_url: str, notify: Callable[[str], None]) -> None:
        target_folder(base_url).mkdir(mode=0o700, parents=True, exist_ok=True)
        self._folder = SharedFolder(target_folder(base_url) / "accounts", notify)
        self._paths: dict[str, Path] = {}  # by e-mail address

    def claim(self, profiles: int = 0) -> tuple[Account, dict[str, Identity]] | None:
        """Takes the free account whose number of sessions is nearest, and gives those by profile."""
        with self._folder.free_files() as paths:
            free = []
            for path in paths:
                try:
                    free.append((path, *read_account(path)))
                except CorruptShard:
                    self._folder.set_aside(path, "is damaged")
            for path, account, sessions in sorted(free, key=lambda it: abs(len(it[2]) - profiles)):
                if account.email not in self._paths:
                    self._paths[account.email] = self._folder.hold(path)
                    return account, sessions
                self._folder.set_aside(path, "repeats another")
        return None

    def held_by_others(self) -> int:
        return self._folder.held_by_others()

    def save(self, account: Account, sessions: Mapping[str, Identity]) -> None:
        write_account(self._paths.setdefault(account.email, self._folder.new_path()), account, sessions)

    def remove(self, account: Account) -> None:
        if (path := self._paths.pop(account.email, None)) is not None:
            path.unlink(missing_ok=True)

    def close(self) -> None:
        self._folder.close()


class DiskTrouble:
    """A cache that cannot be used costs time, not the run."""

    def __init__(self, warn: Callable[[str], None]) -> None:
        self._warn = warn
        self._warned = False

    @contextmanager
    def tolerated(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            if not self._warned:
                self._warned = True
                self._warn(f"The identity cache cannot be used; the run goes on without it: {error}")
