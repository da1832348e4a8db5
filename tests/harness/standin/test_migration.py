"""Databases of format 1, as release 0.1.0 and the last stand-in without accounts wrote them."""

import gzip
import json
import sqlite3
import time
from contextlib import closing
from pathlib import Path

import pytest

from harness.standin.schema import FORMAT
from harness.standin.store import DATABASE, open_store
from tests.harness.standin.families import parent_of
from tests.harness.standin.raw import Player, client_of
from tests.support.standin import ROOT, StandIn

LAST = Path(__file__).with_name("format-1.sqlite3.gz")


def unpacked(source, folder):
    folder.mkdir()
    (folder / DATABASE).write_bytes(gzip.decompress(source.read_bytes()))
    return closing(sqlite3.connect(folder / DATABASE, isolation_level=None))


def layout(db):
    return db.execute("SELECT name, tbl_name FROM sqlite_master ORDER BY name").fetchall()


@pytest.mark.parametrize("source", [ROOT / "tests/released/0.1.0/standin.sqlite3.gz", LAST])
def test_every_row_is_kept_and_the_tables_are_those_of_a_new_file(tmp_path, source):
    with unpacked(source, tmp_path / "old") as db:
        assert db.execute("PRAGMA user_version").fetchone() == (1,)
        rows = {table: db.execute(f"SELECT * FROM {table}").fetchall() for _, table in layout(db)}
    assert all(rows.values())
    with open_store(tmp_path / "old", pytest.fail) as old, open_store(tmp_path / "new", pytest.fail) as new:
        assert old.db.execute("PRAGMA user_version").fetchone() == (FORMAT,)
        assert layout(old.db) == layout(new.db)
        for table, were in rows.items():
            assert [row[: len(were[0])] for row in old.db.execute(f"SELECT * FROM {table}")] == were


async def test_an_old_room_plays_on_and_an_account_gets_past_its_door(tmp_path):
    was = json.loads(LAST.with_name("format-1.json").read_text())
    server, room = StandIn(tmp_path, [], None), was["room"]["id"]
    with unpacked(LAST, server.data) as db:
        db.execute("UPDATE devices SET expires_at = ?", (time.time() + 86400,))  # A device lasts 90 days.
    try:
        server.restart()
        async with client_of(server) as client:
            host = Player(client, was["headers"]["Cookie"], was["room"]["hostProfileId"])
            wire = await host.connect()
            assert (await wire.call("Enter", room))["scores"] == was["room"]["scores"]
            assert wire.views[-1].view == was["view"]
            assert await host.get("/api/rooms/history?game=tien-len") == was["history"]
            joined = await (await parent_of(client)).request("POST", f"/api/rooms/{room}/join")
            assert joined.refusal == (409, "room_full")
    finally:
        server.kill()
