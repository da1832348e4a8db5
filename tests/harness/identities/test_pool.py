import asyncio
import json
import shutil
import stat
import subprocess
import sys
from contextlib import ExitStack, closing

import psutil
import pytest

from botclients.rooms import Refused, RoomsApi, RoomSettings, open_session
from harness.base.errors import CannotStart
from harness.identities import CleanupReport, IdentityPool, clean_up
from harness.identities.cache import target_folder
from tests.support.badserver import http, scripted_server
from tests.support.standin import running_standin

CRASHING_RUN = """
import asyncio, os, sys
from botclients.rooms import RoomsApi, RoomSettings, open_session
from harness.identities import IdentityPool

async def main():
    api = RoomsApi(open_session(), sys.argv[1])
    pool = IdentityPool(api, notify=print, cached=True)
    await pool.prepare(7)
    await api.create_room(await pool.take(), "tien-len", RoomSettings())
    os._exit(9)

asyncio.run(main())
"""


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with running_standin(tmp_path_factory.mktemp("standin")) as server:
        yield server


@pytest.fixture
async def api(server):
    async with open_session() as session:
        yield RoomsApi(session, server.url)


@pytest.fixture
def notices():
    return []


@pytest.fixture
def prepared(api, notices):
    async def prepare(count, api=api, cached=True):
        pool = stack.enter_context(closing(IdentityPool(api, notify=notices.append, cached=cached)))
        await pool.prepare(count)
        return pool

    with ExitStack() as stack:
        yield prepare


async def take(pool, count):
    return await asyncio.gather(*(pool.take() for _ in range(count)))


def shards(api):
    return sorted(target_folder(api.base_url).rglob("*.json"))


async def test_processes_share_out_the_last_runs_identities_and_make_none(api, prepared):
    for pool in [await prepared(8), await prepared(8)]:
        pool.close()
    assert {stat.S_IMODE(path.stat().st_mode) for path in shards(api)} == {0o600}
    one, other = await prepared(8), await prepared(8)
    assert len({*await take(one, 8), *await take(other, 8)}) == 16
    assert [(pool.made, pool.reused) for pool in (one, other)] == [(0, 8), (0, 8)]


async def test_a_crashed_run_loses_no_identity_and_its_rooms_are_left(api, prepared):
    assert subprocess.run([sys.executable, "-c", CRASHING_RUN, api.base_url], timeout=60).returncode == 9
    pool = await prepared(7)
    assert (pool.made, pool.reused) == (0, 7)
    assert [await api.my_rooms(who) for who in await take(pool, 7)] == [[]] * 7


async def test_dead_identities_are_replaced(api, prepared):
    pool = await prepared(10)
    await api.delete_profile(deleted := await pool.take())
    pool.close()
    lost = next(path for path in shards(api) if deleted.profile_id not in path.read_text())
    lost.write_text(json.dumps(json.loads(lost.read_text()) | {"cookie": "tohe.device=unknown"}))
    pool = await prepared(10)
    assert (pool.made, pool.reused) == (6, 4)
    assert sum(len(json.loads(path.read_text())["profiles"]) for path in shards(api)) == 10


async def test_another_server_at_the_address_costs_no_identity(api, prepared):
    (await prepared(2)).close()
    async with scripted_server(http(404)) as stranger:
        other = RoomsApi(api.session, stranger.url)
        shutil.copytree(target_folder(api.base_url), target_folder(other.base_url))
        with pytest.raises(Refused):
            await prepared(2, other)
    assert shards(other)[0].read_text() == shards(api)[0].read_text()


async def test_take_lends_what_was_given_back_and_then_makes_more(prepared):
    pool = await prepared(3)
    first, second = await take(pool, 2)
    pool.give_back(first)
    assert len({second, *await take(pool, 4)}) == pool.made == 5


async def test_one_that_is_given_back_unsure_leaves_its_room_before_it_is_lent_again(api, prepared):
    pool = await prepared(1)
    room = await api.create_room(host := await pool.take(), "tien-len", RoomSettings())
    pool.give_back_unsure(host, room.id)
    assert pool.rooms_left_open == 1
    assert await pool.take() == host
    assert (await api.my_rooms(host), pool.rooms_left_open, pool.reused) == ([], 0, 0)


async def test_tidying_forgets_an_identity_that_the_server_no_longer_knows(api, prepared):
    pool = await prepared(1)
    await api.delete_profile(dead := await pool.take())
    pool.give_back_unsure(dead, "")
    await pool.tidy()
    assert shards(api) == []
    assert await pool.take() != dead


async def test_many_shards_take_one_descriptor(prepared):
    await prepared(100)
    assert len([file for file in psutil.Process().open_files() if "/identities/" in file.path]) == 1


@pytest.mark.parametrize("damage", ["", "{", '{"format": 1}', "copy"])
async def test_a_damaged_shard_is_set_aside(api, prepared, notices, damage):
    (await prepared(2)).close()
    (good,) = shards(api)
    text = good.read_text() if damage == "copy" else damage
    good.with_name("other.json").write_text(text)
    pool = await prepared(4)
    (kept,) = good.parent.glob("*.set-aside")
    assert (pool.made, pool.reused, kept.read_text()) == (2, 2, text)
    assert len(notices) == 1 and str(kept) in notices[0]


async def test_a_newer_format_is_refused_and_kept(api, prepared):
    (await prepared(1)).close()
    (path,) = shards(api)
    path.write_text('{"format": 2}')
    with pytest.raises(CannotStart, match="format 2"):
        await prepared(1)
    assert path.read_text() == '{"format": 2}'


async def test_an_unusable_cache_does_not_stop_the_run(prepared, notices, tmp_path):
    (tmp_path / "cache").write_text("a file where the folder should be")
    assert (await prepared(2)).made == 2
    assert len(notices) == 1


async def test_an_uncached_pool_writes_nothing(api, prepared):
    assert (await prepared(2, cached=False)).made == 2
    assert not target_folder(api.base_url).exists()


async def test_clean_up_spares_what_a_run_holds(api, prepared):
    running, finished = await prepared(1), await prepared(6)
    host, gone = await take(finished, 2)
    await api.create_room(host, "tien-len", RoomSettings())
    await api.delete_profile(gone)
    finished.close()
    assert await clean_up(api, notify=pytest.fail) == CleanupReport(
        rooms_left=1, profiles_deleted=5, profiles_already_gone=1, shards_in_use=1
    )
    assert len(shards(api)) == 1
    assert await api.my_rooms(await running.take()) == []
    with pytest.raises(Refused):
        await api.my_rooms(host)
