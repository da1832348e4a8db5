"""The SQLite database. A write outside `transaction` is committed when its method returns."""

import errno
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from functools import lru_cache
from pathlib import Path
from typing import Any, NoReturn

import msgspec
from filelock import FileLock, Timeout
from msgspec.json import decode, encode

from harness.base.errors import CannotStart
from harness.standin.account_store import AccountStore
from harness.standin.model import Move, Mover, Placing, Profile, Room
from harness.standin.schema import FORMAT, upgrade_from

DATABASE = "standin.sqlite3"
HISTORY_LENGTH = 20
# A write that gave up would leave a move in memory only, so another program's lock is waited out.
_LOCK_WAIT_S = 600.0
_DISK_FAILURES = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_READONLY)
_PRIMARY_CODE = 0xFF  # The higher bits of an extended result code only add detail.

OnDiskFailure = Callable[[str], NoReturn]


def _watched(method: Callable[..., Any]) -> Any:
    def call(db: "_Database", *arguments: object) -> Any:
        try:
            return method(db, *arguments)
        except sqlite3.Error as error:
            # An error that Python's wrapper raises by itself has no code.
            if getattr(error, "sqlite_errorcode", 0) & _PRIMARY_CODE in _DISK_FAILURES:
                db.on_disk_failure(str(error))
            raise

    return call


class _Database(sqlite3.Connection):
    """Every write passes through here, so no caller can turn the machine's failure into an answer."""

    on_disk_failure: OnDiskFailure

    execute = _watched(sqlite3.Connection.execute)
    executemany = _watched(sqlite3.Connection.executemany)
    executescript = _watched(sqlite3.Connection.executescript)
    __exit__ = _watched(sqlite3.Connection.__exit__)  # This one commits a transaction.


def stored_actions(data_dir: Path | str) -> int:
    """Counts the stored actions that clients sent. The server may be running."""
    uri = (Path(data_dir) / DATABASE).resolve().as_uri()
    with closing(sqlite3.connect(f"{uri}?mode=ro", uri=True)) as db:
        _known_format(db, Path(data_dir))
        return int(db.execute("SELECT count(*) FROM actions WHERE mover = ?", (Mover.CLIENT,)).fetchone()[0])


@contextmanager
def open_store(folder: Path, on_disk_failure: OnDiskFailure) -> Iterator["Store"]:
    """The folder's database, made if need be, for this process alone.

    `on_disk_failure` is given the cause when the disk is full, failing or read-only, and must not return.
    """
    lock = FileLock(folder / "standin.lock", timeout=0)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except Timeout:
        raise CannotStart(f"the data folder {str(folder)!r} is in use by another stand-in") from None
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            on_disk_failure(str(error.strerror))
        raise CannotStart(f"cannot use {str(folder)!r} as the data folder: {error.strerror}") from None
    try:
        with closing(_connect(folder, on_disk_failure)) as db:
            yield Store(db)
    finally:
        lock.release()


def _connect(folder: Path, on_disk_failure: OnDiskFailure) -> sqlite3.Connection:
    try:
        db = sqlite3.connect(folder / DATABASE, timeout=_LOCK_WAIT_S, isolation_level=None, factory=_Database)
        db.on_disk_failure = on_disk_failure
        found = _known_format(db, folder)
        db.execute("PRAGMA journal_mode = WAL")
        db.execute("PRAGMA synchronous = NORMAL")
        if found < FORMAT:
            db.executescript(upgrade_from(found))
    except sqlite3.Error as error:
        raise CannotStart(f"cannot open the database in {str(folder)!r}: {error}") from None
    return db


def _known_format(db: sqlite3.Connection, folder: Path) -> int:
    found: int = db.execute("PRAGMA user_version").fetchone()[0]
    if found > FORMAT:
        raise CannotStart(
            f"the database in {str(folder)!r} has format {found} and this stand-in reads up to {FORMAT}: "
            "upgrade rooms-harness or name another folder"
        )
    return found


def timestamp(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


class Store:
    def __init__(self, db: sqlite3.Connection) -> None:
        self.db = db
        self.accounts = AccountStore(db)
        # Every request and hub call asks for these.
        self.profile = lru_cache(maxsize=65536)(self._profile)
        self.device_expiry = lru_cache(maxsize=65536)(self._device_expiry)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        self.db.execute("BEGIN")
        with self.db:
            yield

    def answers(self) -> bool:
        try:
            self.db.execute("SELECT 1 FROM starts LIMIT 1").fetchall()
        except sqlite3.Error:
            return False
        return True

    def count_start(self) -> int:
        """How many servers have started on this database, this one included."""
        return self.db.execute("INSERT INTO starts DEFAULT VALUES").lastrowid or 0

    def save_device(self, key: str, expires_at: float) -> None:
        self.db.execute("REPLACE INTO devices VALUES (?, ?)", (key, expires_at))
        self.device_expiry.cache_clear()

    def _device_expiry(self, key: str) -> float:
        row = self.db.execute("SELECT expires_at FROM devices WHERE key = ?", (key,)).fetchone()
        return row[0] if row else 0.0

    def save_profile(self, profile: Profile) -> None:
        self.db.execute("REPLACE INTO profiles VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", profile)
        self.profile.cache_clear()

    def _profile(self, profile_id: str) -> Profile | None:
        row = self.db.execute("SELECT * FROM profiles WHERE id = ?", (profile_id,)).fetchone()
        return Profile(*row) if row else None

    def known_profile(self, profile_id: str) -> Profile:
        profile = self.profile(profile_id)
        assert profile is not None, "no profile is ever erased"
        return profile

    def live_profile(self, profile_id: str) -> Profile | None:
        """None also if the profile or its account has been deleted."""
        profile = self.profile(profile_id)
        if profile is None or profile.deleted:
            return None
        return None if profile.account and self.accounts.account(profile.account).delete_after else profile

    def find_for(self, account_id: str, profile_id: str) -> Profile | None:
        """An account can find its own profiles, and the adults of other accounts."""
        profile = self.live_profile(profile_id)
        if profile is None or profile.account is None:
            return None
        return None if profile.is_child and profile.account != account_id else profile

    def id_behind(self, public_id: str) -> str:
        """The id of the profile with this public id, or an empty text."""
        row = self.db.execute("SELECT id FROM profiles WHERE public_id = ?", (public_id,)).fetchone()
        return row[0] if row else ""

    def profiles_of(self, account_id: str) -> list[Profile]:
        query = "SELECT * FROM profiles WHERE account = ? AND NOT deleted ORDER BY number"
        return [Profile(*row) for row in self.db.execute(query, (account_id,))]

    def count_profiles(self, device: str) -> int:
        query = "SELECT count(*) FROM profiles WHERE device = ? AND NOT deleted"
        return int(self.db.execute(query, (device,)).fetchone()[0])

    def save_room(self, room: Room) -> None:
        self.db.execute(
            "INSERT INTO rooms VALUES (?, ?, ?) ON CONFLICT (id) DO UPDATE SET state = excluded.state",
            (room.id, room.code, encode(room)),
        )

    def delete_room(self, room_id: str) -> None:
        """Its actions, hands and placings stay."""
        self.db.execute("DELETE FROM rooms WHERE id = ?", (room_id,))

    def room_ids_by_code(self) -> dict[str, str]:
        return dict(self.db.execute("SELECT code, id FROM rooms ORDER BY rowid"))

    def room(self, room_id: str) -> Room:
        (state,) = self.db.execute("SELECT state FROM rooms WHERE id = ?", (room_id,)).fetchone()
        return decode(state, type=Room)

    def add_move(self, room: Room, move: Move) -> None:
        self.db.execute(
            "INSERT INTO actions VALUES (?, ?, ?, ?, ?, ?)",
            (room.id, room.hand, move.number, move.seat, encode(move.action), move.mover.value),
        )

    def moves(self, room: Room) -> list[Move]:
        rows = self._action_rows(room.id, room.hand)
        return [Move(number, seat, decode(action), Mover(mover)) for number, seat, action, mover in rows]

    def _action_rows(self, room_id: str, hand: int) -> sqlite3.Cursor:
        query = "SELECT move, seat, action, mover FROM actions WHERE room = ? AND hand = ? ORDER BY move"
        return self.db.execute(query, (room_id, hand))

    def add_hand(self, room: Room, record: dict[str, Any], placings: Iterable[Placing], at: float) -> None:
        """`record` is the hand's replay without its actions."""
        serial = self.db.execute(
            "INSERT INTO hands VALUES (NULL, ?, ?, ?)",
            (room.id, room.hand, encode({**record, "finishedAt": timestamp(at)})),
        ).lastrowid
        shared = (room.game_id, serial, room.id, room.hand, at)
        self.db.executemany(
            "INSERT INTO placings VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            [(profile, *shared, *placing, len(room.hand_seats)) for profile, *placing in placings],
        )

    def replay(self, room_id: str, hand: int, profile_id: str) -> dict[str, Any] | None:
        """None unless the hand is finished and the profile held a seat at its end."""
        query = "SELECT record FROM hands WHERE room = ? AND hand = ?"
        if (row := self.db.execute(query, (room_id, hand)).fetchone()) is None:
            return None
        record = decode(row[0])
        holders = [seat["profileId"] for seat in record["seats"]]
        if profile_id not in holders:
            return None
        rows = self._action_rows(room_id, hand)
        actions = [{"seat": seat, "action": msgspec.Raw(action)} for _, seat, action, _ in rows]
        return {**record, "actions": actions, "mySeat": holders.index(profile_id)}

    def history(self, profile_id: str, game_id: str) -> list[dict[str, Any]]:
        rows = self.db.execute(
            "SELECT finished_at, room, hand, seat, place, points, players FROM placings "
            "WHERE profile = ? AND game = ? ORDER BY serial DESC LIMIT ?",
            (profile_id, game_id, HISTORY_LENGTH),
        )
        names = ("roomId", "hand", "seat", "place", "points", "players")
        return [dict(zip(names, row, strict=True), finishedAt=timestamp(at)) for at, *row in rows]

    def played_together(self, one: str, other: str) -> bool:
        query = (
            "SELECT 1 FROM placings AS one JOIN placings AS other USING (game, serial) "
            "WHERE one.profile = ? AND other.profile = ? LIMIT 1"
        )
        return self.db.execute(query, (one, other)).fetchone() is not None

    def board(self, account_id: str, game_id: str, since: float) -> list[dict[str, Any]]:
        rows: list[dict[str, Any]] = [
            {"profileId": it.id, "name": it.name, "avatar": it.avatar, **self.totals(it.id, game_id, since)}
            for it in self.profiles_of(account_id)
        ]
        return sorted((row for row in rows if row["hands"]), key=lambda row: (-row["points"], -row["firsts"]))

    def totals(self, profile_id: str, game_id: str, since: float) -> dict[str, int]:
        hands, firsts, points = self.db.execute(
            "SELECT count(*), total(place = 0), total(points) FROM placings "
            "WHERE profile = ? AND game = ? AND finished_at >= ?",
            (profile_id, game_id, since),
        ).fetchone()
        return {"hands": hands, "firsts": int(firsts), "points": int(points)}
