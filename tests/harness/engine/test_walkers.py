"""Walkers in a real engine against the stand-in, on virtual time."""

from contextlib import suppress

import pytest
from aiohttp import web

from harness.base.meter import Family
from harness.engine.walker import choosing
from harness.engine.walker.walk import KEPT_ROOMS
from harness.judge.room import possibilities
from harness.judge.room.search import Outcome
from harness.standin.defects import planted
from harness.standin.lobby import Lobby
from harness.standin.refusals import Refused
from harness.standin.table import Table
from tests.support.histories import judged_again
from tests.support.virtual_engine import scenario, virtual_engine

WALKERS = scenario(tables=0, walkers=1)


def test_a_good_server_satisfies_the_model_through_deploys_and_no_room_stays_open():
    with virtual_engine(WALKERS, "--short-timers", every_history=True) as engine:
        for kind in ("kill", "freeze", "graceful"):
            engine.play(15)
            engine.deploy(kind)
        engine.play(15)
        engine.finish_cleanly()
        assert all(engine.count(Family.CHECKED, it) for it in ("access", "room-state", "lobby", "reactions"))
        assert not engine.count(Family.EXCUSED, "not-followed")
        assert engine.meter.labels(Family.PROVOKED).keys() >= {
            *("not_host", "not_seated", "hand_in_progress", "room_full", "spectators_off", "options_invalid"),
            *("http_401", "device_profile_not_found", "terms_required", "too_many_rooms"),
        }
        again = judged_again(b"".join(part.data for part in engine.gathered("histories")))
        assert again.broken == []
        assert again.ran("access") == engine.count(Family.CHECKED, "access")


def test_a_walker_begins_by_meeting_the_known_faults_of_seats_and_leaves_no_room_open():
    parts = planted("watcher-keeps-seat", "kick-keeps-takeover", "refused-patch-resizes")
    with virtual_engine(WALKERS, "--short-timers", parts=parts) as engine:
        engine.play_until(lambda: len(engine.violations) == 3, 15)
        engine.finish()
        assert engine.violations.keys() == {
            "leave-frees-seat",
            "kick-clears-takeover",
            "refusal-changes-nothing",
        }
        assert engine.server.rooms == []


def test_three_walkers_have_followed_every_routine_before_a_deploy_of_release_comes(monkeypatch):
    followed = []

    def noting(routine):
        async def follow(*arguments):
            followed.append(await routine(*arguments))
            return followed[-1]

        return follow

    monkeypatch.setattr(choosing, "ROUTINES", [noting(it) for it in choosing.ROUTINES])
    with virtual_engine(scenario(tables=0, walkers=3), "--short-timers") as engine:
        engine.play_until(lambda: len(followed) == 4, 20)
        assert followed == [True] * 4
        assert any("/devices/profiles/" in it for it in engine.server.requests)


def _leave_only_one_room(lobby, profile_id):
    for table in [it for it in lobby.tables.values() if it.has_member(profile_id)][:1]:
        lobby.leave(table, profile_id)


@pytest.mark.parametrize(
    ("method", "fault", "check"),
    [
        ("lobby.Lobby.leave_all", _leave_only_one_room, "room-state"),
        ("identity.is_fit_name", lambda name: len(name) <= 24 and name != "admin", "profiles"),
    ],
)
def test_walkers_soon_meet_a_fault_of_profiles_that_the_plainest_case_hides(
    monkeypatch, method, fault, check
):
    monkeypatch.setattr(f"harness.standin.{method}", fault)
    # Chance must not be what meets it.
    monkeypatch.setattr(choosing, "TRIES", [it for it in choosing.TRIES if not it.destroys])
    with virtual_engine(scenario(tables=0, walkers=3), "--short-timers") as engine:
        engine.play_until(lambda: engine.violations, 5)
        assert engine.violations.keys() == {check}


def test_the_rooms_that_a_walker_keeps_are_read_after_a_restart():
    with virtual_engine(WALKERS, "--short-timers") as engine:
        engine.play(3)
        kept, before = [room.id for room in engine.server.rooms[:KEPT_ROOMS]], len(engine.server.requests)
        engine.deploy("kill")
        engine.play(2)
        assert {f"/api/rooms/{it}" for it in kept} <= set(engine.server.requests[before:])


def test_a_walker_leaves_the_platforms_code_look_ups_to_the_tables():
    with virtual_engine(WALKERS, "--platform-limits") as engine:
        engine.play(40)
        engine.finish_cleanly()
        assert engine.count(Family.CHECKED, "access")
        assert sum("/code/" in path for path in engine.server.requests) == 1


def test_a_server_that_takes_anybodys_leave_breaks_access_and_the_walker_begins_again():
    async def lenient(request, handler):
        if not request.path.endswith("/leave"):
            return await handler(request)
        with suppress(Exception):
            await handler(request)
        return web.Response(status=204)

    with virtual_engine(WALKERS, "--short-timers", intercept=lenient) as engine:
        engine.play_until(lambda: engine.violations.get("access", 0) > 1, 120)
        engine.finish()
        assert engine.violations.keys() == {"access"}
        assert engine.server.rooms == []


@pytest.mark.slow
def test_a_room_that_a_restart_changed_is_reported_though_all_rooms_together_have_too_many_orders(
    monkeypatch,
):
    restore = Table.restore

    def unlock(table):
        table.room.setup.locked = False
        restore(table)

    monkeypatch.setattr(Table, "restore", unlock)
    monkeypatch.setattr(
        possibilities,
        "_go_back",
        lambda log, search, open_since, stuck: Outcome(stuck, exhausted=True),
    )
    with virtual_engine(scenario(tables=0, walkers=3), "--short-timers") as engine:
        engine.play(12)
        engine.deploy("kill")
        engine.play(6)
        engine.finish()
        assert engine.violations.keys() == {"room-state"}


@pytest.mark.slow
def test_a_hand_that_ends_with_no_lobby_push_is_never_blamed_on_its_last_action(monkeypatch):
    announce_end = Table.announce_end

    def tell_only_the_room(table, events):
        with monkeypatch.context() as patch:
            patch.setattr(table, "_lobby_changed", lambda: None)
            announce_end(table, events)

    monkeypatch.setattr(Table, "announce_end", tell_only_the_room)
    with virtual_engine(WALKERS, "--short-timers") as engine:
        engine.play_until(lambda: sum(engine.violations.values()) >= 3, 120)
        engine.finish()
        assert engine.violations.keys() == {"lobby"}


def _lock_keeps_watchers_out(lobby, table, _):
    if table.room.setup.locked and table.room.setup.spectators:
        raise Refused("room_locked")


def _shrinking_drops_scores(lobby, table, setup):
    del table.room.scores[max(setup.seats, *(seat + 1 for seat in _seated(table))) :]


def _seated(table):
    return [number for number, seat in enumerate(table.room.seats) if seat.profile_id]


def _no_grace_outside_a_hand(table):
    table.presence.grace_ends.clear()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("part", "method", "fault"),
    [
        (Lobby, "watch", _lock_keeps_watchers_out),
        (Lobby, "change_setup", _shrinking_drops_scores),
        (Table, "deal", _no_grace_outside_a_hand),
    ],
)
def test_walkers_meet_a_fault_that_needs_a_rare_setting_or_several_steps(monkeypatch, part, method, fault):
    honest = getattr(part, method)
    monkeypatch.setattr(part, method, lambda *arguments: fault(*arguments) or honest(*arguments))
    with virtual_engine(scenario(tables=0, walkers=3), "--short-timers") as engine:
        engine.play_until(lambda: engine.violations, 300)
