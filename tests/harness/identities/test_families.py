import asyncio
import json
import shutil
import stat
from contextlib import ExitStack, closing
from pathlib import Path

import pytest
from aiohttp import web

from botclients.rooms import (
    Account,
    ContractMismatch,
    Mailpit,
    Refused,
    RoomsApi,
    RoomSettings,
    ServerFault,
    open_session,
)
from harness.base.errors import CannotStart
from harness.formats.identities import read_account, read_shard
from harness.identities import FamilyPool, IdentityPool, Member, clean_up
from harness.identities.cache import target_folder
from tests.support.credentials import secrets_in
from tests.support.middlebox import altering
from tests.support.standin import running_standin

HOME = [Member(), Member(invites="account"), Member("6-8"), Member("9-12", True)]
RELEASED = Path(__file__).parents[2] / "released/0.1.0/cache"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with running_standin(tmp_path_factory.mktemp("standin")) as server:
        yield server


@pytest.fixture
def calls():
    return []


@pytest.fixture
async def api(server, calls):
    async with open_session() as session:
        yield RoomsApi(session, server.url, observer=lambda it: calls.append(it.name))


@pytest.fixture
def notices():
    return []


@pytest.fixture
def new_pool(api, notices):
    def make(url=None, **how):
        its_api = RoomsApi(api.session, url) if url else api
        mailpit = Mailpit(api.session, api.base_url)
        return stack.enter_context(
            closing(FamilyPool(its_api, mailpit, notify=notices.append, cached=True, **how))
        )

    with ExitStack() as stack:
        yield make


@pytest.fixture
async def cached(new_pool):
    """A family that an earlier run has left in the cache."""
    with closing(new_pool()) as pool:
        return await pool.take(HOME)


def files(url):
    return sorted((target_folder(url) / "accounts").rglob("*.json"))


def edit(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


async def shape_of(api, family):
    """As the server has it. Each member's own session must be that member."""
    seen = [await api.me(who) for who in family.members]
    assert [it.active_profile_id for it in seen] == [it.id for it in family.profiles]
    assert len(seen[0].profiles) == len(family.members)
    profiles = [seen[0].profile(who.profile_id) for who in family.members]
    return [
        Member(it.age_band, it.play_with_others) if it.age_band else Member(invites=it.invites)
        for it in profiles
    ]


async def test_the_next_run_uses_the_account_and_its_sessions_with_no_limited_call(
    api, new_pool, cached, calls
):
    assert [stat.S_IMODE(it.stat().st_mode) for it in files(api.base_url)] == [0o600]
    calls.clear()
    pool = new_pool()
    family = await pool.take(HOME)
    assert (pool.made, pool.reused, set(calls)) == (0, 1, {"me", "my_rooms"})
    assert family.members == cached.members and await shape_of(api, family) == HOME
    assert len({it.avatar for it in family.profiles}) == len(HOME)


async def test_takers_and_processes_never_share_an_account(api, new_pool, cached):
    one, other = new_pool(), new_pool()
    taken = await asyncio.gather(*(pool.take([Member()]) for pool in (one, one, other)))
    assert len({it.account_id for it in taken}) == len({it.account.password for it in taken}) == 3
    assert (one.made + other.made, len(files(api.base_url))) == (2, 3)


async def test_a_small_family_is_not_made_of_a_large_one_while_the_cache_has_both(api, new_pool, calls):
    with closing(new_pool()) as pool:
        large, small = await pool.take(HOME), await pool.take([Member()])
    calls.clear()
    pool = new_pool()
    assert [(await pool.take(it)).account for it in ([Member()], HOME)] == [small.account, large.account]
    assert set(calls) == {"me", "my_rooms"}


async def test_what_a_borrower_changed_is_put_right(api, new_pool):
    pool = new_pool()
    family = await pool.take(HOME)
    parent, adult, child, permitted = family.members
    await family.unlock()
    await api.change_profile(parent, child.profile_id, play_with_others=True, age_band="13-17")
    await api.change_profile(parent, parent.profile_id, invites="played-with")
    await api.remove_profile(parent, adult.profile_id)
    await api.add_profile(parent, "Extra", "3-5")
    await api.create_room(permitted, "tien-len", RoomSettings())
    pool.give_back(family)
    assert await pool.take(HOME) is family and await shape_of(api, family) == HOME
    assert await api.my_rooms(permitted) == []
    with pytest.raises(Refused, match="parent_gate_required"):
        await api.change_profile(child, child.profile_id, play_with_others=True)


async def test_the_parent_steps_up_again_only_when_the_last_time_is_old(new_pool, calls):
    now = [0.0]
    family = await new_pool(clock=lambda: now[0]).take(HOME)
    for now[0], step_ups in ((400, 1), (500, 2), (900, 2)):
        await family.unlock()
        assert calls.count("step_up") == step_ups


async def test_sessions_that_have_ended_are_made_again(api, new_pool, cached):
    [path] = files(api.base_url)
    edit(
        path,
        sessions=[it | {"cookie": "tohe.session=old"} for it in json.loads(path.read_text())["sessions"]],
    )
    family = await new_pool().take(HOME)
    assert family.profiles == cached.profiles and await shape_of(api, family) == HOME


async def test_an_account_that_the_server_has_forgotten_is_replaced(api, new_pool, cached):
    edit(files(api.base_url)[0], email=Account.random().email, sessions=[])
    family = await new_pool().take([Member()])
    assert family.account_id != cached.account_id
    assert [read_account(it)[0] for it in files(api.base_url)] == [family.account]


async def test_an_account_outlives_a_lost_answer_and_a_proxys_refusal(server, new_pool):
    troubles = {"/api/auth/register/confirm": 502, "/api/auth/login": 401}

    def rest(path, _):
        return web.Response(status=troubles.pop(path)) if path in troubles else None

    with altering(server.url, rest=rest) as url:
        for error in (ServerFault, Refused):
            with closing(new_pool(url)) as pool, pytest.raises(error):
                await pool.take([Member()])
        pool = new_pool(url)
        await pool.take([Member()])
    assert (pool.made, pool.reused) == (0, 1)


async def test_a_new_child_whose_switch_is_on_is_not_put_right_in_silence_by_any_run(server, new_pool):
    added = []

    async def before(request):
        added[:] = [request] * ((request.method, request.path) == ("POST", "/api/profiles"))

    def rest(_, me):
        if added:
            me["profiles"][-1]["playWithOthers"] = True

    with altering(server.url, rest=rest, before=before) as url:
        for _ in range(2):
            with closing(new_pool(url)) as pool, pytest.raises(ContractMismatch, match="switch on"):
                await pool.take([Member(), Member("6-8")])


@pytest.mark.parametrize("damage", [{"email": "someone@example.com"}, {"password": ""}, {"sessions": 3}])
async def test_a_damaged_file_is_set_aside(api, new_pool, cached, notices, damage):
    edit(files(api.base_url)[0], **damage)
    assert (await new_pool().take([Member()])).account_id != cached.account_id
    assert len(notices) == 1 and "is damaged" in notices[0]


async def test_a_file_of_a_later_release_is_refused_and_kept(api, new_pool, cached):
    edit(path := files(api.base_url)[0], format=2)
    with pytest.raises(CannotStart, match="upgrade"):
        await new_pool().take(HOME)
    assert path.exists()


async def test_accounts_leave_the_devices_of_release_0_1_0_as_they_are(api, new_pool, notices):
    [released] = RELEASED.rglob("*.json")
    (folder := target_folder(api.base_url)).mkdir(parents=True)
    shard = Path(shutil.copy(released, folder))
    with closing(new_pool()) as pool:
        await pool.take([Member()])
    assert shard.read_bytes() == released.read_bytes() and read_shard(shard)
    with closing(IdentityPool(api, notify=notices.append, cached=True)) as devices:
        await devices.prepare(1)
    assert (len(files(api.base_url)), notices) == (1, [])


async def test_cleanup_deletes_the_free_accounts_and_never_logs_in_to_one_afterwards(api, new_pool, calls):
    with closing(new_pool()) as pool:
        free = await pool.take(HOME)
        in_use = await new_pool().take([Member()])
    gone = target_folder(api.base_url) / "accounts/gone.json"
    gone.write_text(
        json.dumps({"format": 1, "email": "gone@a.test", "password": "p" * 8, "id": "", "sessions": []})
    )
    report = await clean_up(api, notify=print)
    assert (report.accounts_deleted, report.accounts_already_gone, report.accounts_in_use) == (1, 1, 1)
    assert await api.me(free.parent) is None and await api.me(in_use.parent)
    calls.clear()
    assert (await clean_up(api, notify=print)).accounts_deleted == 0 and calls == []


async def test_a_deletion_whose_answer_was_lost_is_made_again(server, api, new_pool):
    lost = [web.Response(status=502)]
    with altering(
        server.url, rest=lambda path, _: lost.pop() if path == "/api/account" and lost else None
    ) as url:
        with closing(new_pool(url)) as pool:
            await pool.take([Member()])
        with pytest.raises(ServerFault):
            await clean_up(RoomsApi(api.session, url), notify=print)
        assert [read_account(it)[1] for it in files(url)] == [{}]
        assert (await clean_up(RoomsApi(api.session, url), notify=print)).accounts_deleted == 1


async def test_no_repr_holds_a_secret(api, cached):
    shown = repr([vars(cached), [(who.account, who.device) for who in cached.members]])
    secrets = secrets_in(target_folder(api.base_url))
    assert len(secrets) == 5 and [it for it in secrets if it in shown] == []
