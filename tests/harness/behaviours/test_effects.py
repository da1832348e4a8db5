"""Each behaviour against the honest stand-in, at the platform's own timers."""

import math

import pytest

from botclients.rooms import IdentityMaker, RoomsApi, open_session
from botclients.signalr import HubConnection
from harness.base.meter import Family
from harness.behaviours import BEHAVIOURS
from harness.standin.hub.connection import Connection
from harness.standin.table import Table
from tests.support.virtual_engine import scenario, virtual_engine


def counted(family, *labels):
    return lambda engine: all(engine.count(family, label) for label in labels)


def checked(*checks):
    return counted(Family.CHECKED, *checks)


def timed(operation):
    return lambda engine: operation in engine.meter.latencies


def played_by(mover):
    def has_moved(engine):
        store = engine.server.store
        return any(move.mover.name == mover for room in engine.server.rooms for move in store.moves(room))

    return has_moved


def asked_for(ending, times):
    return lambda engine: sum(path.endswith(ending) for path in engine.server.requests) >= times


def room_has(condition):
    return lambda engine: any(condition(room) for room in engine.server.rooms)


def has_a_newcomer(engine):
    return asked_for("/join", 2)(engine) and room_has(lambda room: len(room.players()) == 2)(engine)


# What must come of each. Nothing in a row comes of plain play, but for some of the checks.
EFFECTS = {
    "blip": [counted(Family.RECONNECTS, "resumed"), timed("resume"), checked("connection-kept")],
    "network-change": [counted(Family.RECONNECTS, "fresh"), checked("seat-back", "same-deal", "recovery")],
    "locked-screen": [counted(Family.EXCUSED, "silent-phone"), counted(Family.RECONNECTS, "fresh")],
    "absence": [played_by("BOT"), checked("takeover", "seat-back")],
    "second-connection": [asked_for("/negotiate", 3), checked("same-deal")],
    "leave": [played_by("BOT"), has_a_newcomer],
    "oversleep": [played_by("TIMER"), checked("turn-timer", "timer-not-reset")],
    "slow-link": [lambda engine: engine.count(Family.ACTIONS, "accepted") > acts_timed(engine) > 0],
    "stall": [timed("neighbour_stall")],
    "illegal-action": [lambda engine: engine.meter.total(Family.PROVOKED), checked("illegal-refused")],
    "guest-as-host": [counted(Family.PROVOKED, "not_host", "account_required"), checked("illegal-refused")],
    "outsider": [counted(Family.PROVOKED, "spectators_off", "not_seated"), checked("illegal-refused")],
    "react": [timed("react"), checked("reactions")],
    "read-history": [asked_for("/history", 2), asked_for("/hands/1", 2), checked("history", "statistics")],
    "look-around": [timed("get_room"), timed("my_rooms"), timed("list_rooms"), timed("room_by_code")],
    "watch-lobby": [timed("watch_lobby"), timed("unwatch_lobby")],
    "linger": [room_has(lambda room: room.status == "between" and room.hand == 1), checked("replay")],
    "change-rules": [timed("change_room"), checked("room-state")],
    "lock-room": [counted(Family.PROVOKED, "room_locked"), checked("illegal-refused")],
    "swap-server-bot": [room_has(lambda room: any(seat.bot for seat in room.seats)), played_by("BOT")],
    "remove-player": [timed("set_seat"), has_a_newcomer],
    "host-leaves": [room_has(lambda room: room.host == room.seats[1].profile_id), has_a_newcomer],
}
TABLES = {
    "swap-server-bot": {"seats": 3, "clients": 2},
    # A short turn would end the hand before the grace period, and the stall needs some 120 views.
    "absence": {"turn_seconds": 0},
    "stall": {"think": (0.01, 0.02), "seats": 4},
    "oversleep": {"turn_seconds": 5},
}


def acts_timed(engine):
    return engine.meter.latencies["act"].count if "act" in engine.meter.latencies else 0


def test_every_behaviour_has_a_case():
    assert set(EFFECTS) == set(BEHAVIOURS)


@pytest.mark.parametrize("name", EFFECTS)
def test_a_behaviour_has_its_effect_and_breaks_no_check(name):
    table = {"seats": 2, "think": (0.1, 0.2), **TABLES.get(name, {})}
    with virtual_engine(scenario(behaviours={name: 120}, **table)) as engine:
        missing = list(EFFECTS[name])
        for _ in range(1200):
            engine.play(0.25)
            missing = [effect for effect in missing if not effect(engine)]
            if not missing and engine.behaviours[name].done:
                break
        assert missing == []
        engine.finish_cleanly()
        assert engine.count(Family.BEHAVIOURS, name) == engine.behaviours[name].done > 0


@pytest.mark.parametrize("flags", [[], ["--short-timers"]], ids=["platform timers", "short timers"])
def test_all_behaviours_together_come_through_a_kill(flags):
    rates = {name: 1 if behaviour.waits_for_timers else 6 for name, behaviour in BEHAVIOURS.items()}
    mixed = scenario(
        think=(0.1, 0.3), clients=3, spectators=1, behaviours=rates, lobby_watchers=1, visitors=1
    )
    with virtual_engine(mixed, *flags) as engine:
        engine.play(15)
        engine.deploy("kill")
        engine.play(15)
        engine.finish_cleanly()
        assert engine.meter.total(Family.BEHAVIOURS)
        assert engine.count(Family.CHECKED, "lobby") and engine.count(Family.CHECKED, "profiles")


def test_a_table_moves_on_when_a_stranger_inherits_the_host_role():
    async def come_first(request, handler):
        if request.path.endswith("/join"):
            engine.server.intercept = None
            async with open_session() as session:
                api = RoomsApi(session, engine.server.url)
                (stranger,) = await IdentityMaker(api, notify=print).make(1)
                await api.join(stranger, engine.server.rooms[0].id)
        return await handler(request)

    hosts = {"host-leaves": 120, "change-rules": 120}
    table = scenario(seats=3, clients=2, public=True, think=(0.1, 0.2), behaviours=hosts)
    with virtual_engine(table, intercept=come_first) as engine:
        engine.play_until(lambda: engine.count(Family.TABLES, "opened") > 1, 3000)
        engine.finish()
        assert engine.troubles == []
        assert engine.count(Family.BEHAVIOURS, "host-leaves")


@pytest.mark.parametrize("deploy", [None, "graceful", "kill"])
def test_a_lingering_table_waits_for_the_countdown_and_plays_on(deploy):
    with virtual_engine(scenario(seats=2, think=(0.1, 0.2), behaviours={"linger": 120})) as engine:
        engine.play_until(lambda: engine.count(Family.HANDS, "finished"))
        engine.play(20)
        assert [(room.status, room.hand) for room in engine.server.rooms] == [("between", 1)]
        if deploy:
            engine.deploy(deploy)
        engine.play_until(lambda: engine.count(Family.HANDS, "finished") > 1, 60)
        engine.finish_cleanly()


def test_some_blips_last_until_the_server_has_pushed_to_a_connection_with_no_socket(monkeypatch):
    send = Connection.send
    monkeypatch.setattr(Connection, "send", lambda it, *message: it.socket and send(it, *message))
    with virtual_engine(scenario(seats=3, think=(0.05, 0.1), behaviours={"blip": 120})) as engine:
        engine.play_until(lambda: engine.violations, 20)
        assert "view-delivery" in engine.violations


def test_a_rule_breaker_tries_each_refusal_of_a_rooms_opening_lead():
    with virtual_engine(scenario(seats=2, think=(0.1, 0.2), behaviours={"illegal-action": 0.01})) as engine:
        engine.play(3)
        engine.finish_cleanly()
        assert engine.behaviours["illegal-action"].done == 1
        assert engine.meter.labels(Family.PROVOKED).keys() == {
            *("not_a_combo", "not_your_cards", "must_include", "must_lead")
        }


def slow_every_link(monkeypatch, round_trip):
    become_connected = HubConnection._become_connected

    def slowly(connection, now):
        become_connected(connection, now)
        connection.slow_down(lambda: round_trip / 2)

    monkeypatch.setattr(HubConnection, "_become_connected", slowly)


def test_a_rule_breaker_on_a_slow_link_still_tries_the_rules_of_the_opening_lead(monkeypatch):
    slow_every_link(monkeypatch, 0.3)
    with virtual_engine(scenario(turn_seconds=0, behaviours={"illegal-action": 0.01})) as engine:
        engine.play_until(lambda: engine.behaviours["illegal-action"].done)
        assert engine.meter.labels(Family.PROVOKED).keys() == {"must_include", "must_lead"}


@pytest.mark.parametrize(("rate", "round_trip"), [(120, 0.6), (0.01, 2.2)])
def test_a_rule_breaker_on_a_slow_link_does_not_hold_its_table_still(monkeypatch, rate, round_trip):
    slow_every_link(monkeypatch, round_trip)
    table = scenario(seats=2, turn_seconds=0, behaviours={"illegal-action": rate})
    with virtual_engine(table, "--short-timers") as engine:
        engine.play(30)
        assert engine.violations == {}
        assert engine.count(Family.ACTIONS, "accepted") > 5


def test_a_table_that_ends_while_a_screen_is_locked_does_not_blame_the_server_for_the_timeout():
    tables = scenario(tables=30, seats=2, turn_seconds=0, behaviours={"locked-screen": 600})
    with virtual_engine(tables, "--short-timers") as engine:
        engine.play(7.5)
        engine.finish(at_once=True)
        assert engine.violations == {}


def test_a_lingering_table_shows_a_countdown_that_next_starts_again(monkeypatch):
    mark_ready = Table.mark_ready

    def start_again(table, profile_id):
        table._next_deal_at = table.context.clock() + table.context.settings.next_hand
        return mark_ready(table, profile_id)

    monkeypatch.setattr(Table, "mark_ready", start_again)
    tables = scenario(tables=3, seats=2, think=(0.02, 0.04), behaviours={"linger": 600})
    with virtual_engine(tables, "--short-timers") as engine:
        engine.play_until(lambda: engine.violations, 40)
        assert engine.violations.keys() <= {"table-moves", "room-state"}


def test_a_lingering_table_shows_a_countdown_that_a_restart_loses(monkeypatch):
    restore = Table.restore

    def forget_countdown(table):
        restore(table)
        table._next_deal_at = math.inf

    monkeypatch.setattr(Table, "restore", forget_countdown)
    with virtual_engine(scenario(seats=2, think=(0.1, 0.2), behaviours={"linger": 600}), seed=2) as engine:
        engine.play_until(lambda: engine.count(Family.HANDS, "finished"))
        # Any later, and the old countdown could rightly have run out while nobody was connected.
        engine.play(22)
        engine.deploy("kill")
        engine.play_until(lambda: engine.violations, 60)
        assert engine.violations.keys() <= {"table-moves", "room-state"}
