"""A disk that takes no more. A limit on file size makes writes fail as a full disk does."""

import resource
import sqlite3
import sys
from contextlib import closing

import pytest

from botclients.rooms import IdentityMaker, RoomsApi, RoomsError, RoomSettings, Unreachable, open_session
from harness.base.errors import CannotStart
from harness.formats.summary import Ground
from harness.master.server import failure_of
from harness.standin.store import open_store
from harness.target.embedded import EmbeddedStandIn
from tests.support.deploys import eventually
from tests.support.vectors import GAME

needs_prlimit = pytest.mark.skipif(sys.platform != "linux", reason="only Linux has prlimit")
# The log stays under this size, and the database is already past it.
ROOM_FOR_THE_LOG = 2000


@pytest.fixture
def stand_in(tmp_path):
    with closing(EmbeddedStandIn(["--short-timers"], tmp_path / "log")) as stand_in:
        yield stand_in


def limit_files(pid, size):
    resource.prlimit(pid, resource.RLIMIT_FSIZE, (size, size))


@needs_prlimit
@pytest.mark.parametrize(("size", "lines"), [(ROOM_FOR_THE_LOG, 1), (0, 0)], ids=["logged", "log full too"])
async def test_a_call_that_cannot_be_stored_gets_no_answer(stand_in, size, lines):
    stand_in.start()
    limit_files(stand_in.pid, size)
    assert not stand_in.disk_failed
    async with open_session() as session:
        with pytest.raises(Unreachable):
            await RoomsApi(session, stand_in.url).create_device()
    eventually(lambda: stand_in.disk_failed)
    assert stand_in.process.returncode == 74
    said = stand_in.log.read_text().splitlines()[1:]
    assert ["cannot write the database" in line for line in said] == [True] * lines


@needs_prlimit
async def test_a_timer_that_cannot_store_its_move_stops_it_too(stand_in):
    stand_in.start()
    async with open_session() as session:
        api = RoomsApi(session, stand_in.url)
        (host,) = await IdentityMaker(api, notify=print).make(1)
        settings = RoomSettings(bots_fill=True, turn_seconds=1, options={"instantWins": []})
        await api.start(host, (await api.create_room(host, GAME.id, settings)).id)
    limit_files(stand_in.pid, ROOM_FOR_THE_LOG)
    eventually(lambda: stand_in.disk_failed)


@needs_prlimit
def test_a_start_on_a_full_disk_names_the_disk(stand_in, monkeypatch):
    # The guard is told of the process before it runs.
    guard = stand_in._guard
    monkeypatch.setattr(stand_in, "_guard", lambda process: (guard(process), limit_files(process[0], 0)))
    with pytest.raises(CannotStart, match=r"cannot write its database .* the disk is full"):
        stand_in.start()


FAILING_CALLS = """
import errno, runpy
from harness.standin.identity import Identities

def refuse(*_):
    raise {error}

Identities.device = refuse
runpy.run_module("harness.standin", run_name="__main__")
"""


@pytest.mark.parametrize(
    ("error", "named"),
    [("MemoryError", "memory"), ("OSError(errno.EMFILE, '')", "open files"), ("KeyError", None)],
)
async def test_only_a_limit_of_the_machine_in_a_call_ends_it(stand_in, error, named):
    stand_in._command[2:4] = ["-c", FAILING_CALLS.format(error=error)]
    stand_in.start()
    async with open_session() as session:
        with pytest.raises(RoomsError) as raised:
            await IdentityMaker(RoomsApi(session, stand_in.url), notify=print).make(1)
    if named is None:
        assert stand_in.running and failure_of(stand_in) is None and error in stand_in.log.read_text()
    else:
        eventually(lambda: not stand_in.running)
        reason = failure_of(stand_in)
        assert isinstance(raised.value, Unreachable)
        assert reason.ground is Ground.GENERATOR and named in reason.text


def test_another_ending_is_not_the_disks(stand_in):
    assert not stand_in.disk_failed
    stand_in.start()
    stand_in.stop(0)
    assert not stand_in.disk_failed


@pytest.mark.parametrize(
    ("pragma", "cause"), [("max_page_count = 1", "full"), ("query_only = 1", "readonly")]
)
def test_only_the_machines_failures_are_the_disks(tmp_path, pragma, cause):
    with open_store(tmp_path, sys.exit) as store:
        with pytest.raises(sqlite3.OperationalError):
            store.db.execute("SELECT * FROM missing")
        store.db.execute(f"PRAGMA {pragma}")
        with pytest.raises(SystemExit, match=cause):
            store.save_device("k" * 100_000, 0)


@needs_prlimit
def test_a_commit_that_fails_is_the_disks(tmp_path):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    with open_store(tmp_path, sys.exit) as store, pytest.raises(SystemExit, match="I/O"):
        try:
            with store.transaction():
                store.count_start()
                resource.setrlimit(resource.RLIMIT_FSIZE, (0, limits[1]))
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
