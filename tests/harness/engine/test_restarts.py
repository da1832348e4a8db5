"""Bots are the platform's page, and meet what a restart does to rooms in every state."""

import pytest

from harness.base.meter import Family
from harness.formats.messages import Recovery
from harness.standin.defects import planted
from harness.standin.hub.connection import Connection
from harness.standin.hub.wire import END
from harness.standin.server import Parts
from tests.support.virtual_engine import scenario, virtual_engine


def recover_from(engine, kind, hold=1):
    before = len(engine.all(Recovery))
    engine.deploy(kind, hold)
    engine.play_until(lambda: len(engine.all(Recovery)) > before)


def test_seats_and_lobby_watchers_name_their_profile_in_the_query():
    named = []

    async def note(request, handler):
        if "/hub" in request.path:
            named.append(("deviceProfile" in request.query, "X-Tohe-Device-Profile" in request.headers))
        return await handler(request)

    with virtual_engine(scenario(seats=2, lobby_watchers=1), intercept=note) as engine:
        engine.play(1)
    assert named == [(True, False)] * 6


def test_a_quiet_lobby_is_fetched_every_15_s():
    with virtual_engine(scenario(tables=0, lobby_watchers=1)) as engine:
        engine.play(47)
        assert engine.server.requests.count("/api/rooms") == 4


def closable():
    """The stand-in's parts, and a way to send every connection a Close without `allowReconnect`."""
    opened = []

    class Noted(Connection):
        def attach(self, socket):
            opened.append(socket)
            super().attach(socket)

    def close_all(engine, only=slice(None)):
        for socket in opened[only]:
            engine.server.loop.do(socket.write, b'{"type":7}' + END)

    return Parts(connection=Noted), close_all


def negotiations(engine):
    return engine.server.requests.count("/api/rooms/hub/negotiate")


def test_a_seat_that_is_told_not_to_return_is_stranded():
    parts, close = closable()
    with virtual_engine(scenario(seats=2), parts=parts) as engine:
        engine.play(2)
        close(engine, slice(1))
        engine.play(0.9)
        assert (engine.count(Family.RECONNECTS, "stranded"), negotiations(engine)) == (1, 2)
        assert engine.meter.labels(Family.LOST_TO) == {"recovery": 1}


def test_a_lobby_watcher_that_is_told_not_to_return_only_goes_on_fetching():
    parts, close = closable()
    with virtual_engine(scenario(tables=0, lobby_watchers=1), parts=parts) as engine:
        engine.play(1)
        close(engine)
        engine.play(31)
        assert (negotiations(engine), engine.server.requests.count("/api/rooms")) == (1, 3)


def test_a_locked_phone_returns_when_it_is_shown_whatever_the_close_said(monkeypatch):
    monkeypatch.setattr("harness.standin.hub.wire.CLOSE_WITH_ERROR", b'{"type":7}' + END)
    with virtual_engine(scenario(seats=2, behaviours={"locked-screen": 60}), "--short-timers") as engine:
        engine.play_until(lambda: engine.count(Family.RECONNECTS, "fresh"))
        engine.finish_cleanly()
        assert engine.count(Family.EXCUSED, "silent-phone") > engine.count(Family.RECONNECTS, "stranded") == 0


@pytest.mark.parametrize(
    ("kind", "hold", "stranded"), [("graceful", 10, 0), ("kill", 47, 0), ("kill", 49, 2)]
)
def test_only_an_outage_that_outlasts_the_pages_retries_strands_seats(kind, hold, stranded):
    with virtual_engine(scenario(seats=2)) as engine:
        engine.play(2)
        recover_from(engine, kind, hold)
        assert (engine.count(Family.RECONNECTS, "stranded"), engine.troubles) == (stranded, [])


@pytest.mark.parametrize(
    ("rests", "state"),
    [("waiting", ("waiting", False)), ("between", ("between", False)), ("changed", ("between", True))],
)
def test_a_resting_table_outlasts_the_countdown_in_its_state_and_plays_on_after_a_restart(rests, state):
    with virtual_engine(scenario(seats=2, spectators=1, rests=rests), "--short-timers") as engine:
        engine.play(8)
        (room,) = engine.server.rooms
        assert (room.status, bool(room.deal and room.deal.options != room.setup.options)) == state
        recover_from(engine, "kill")
        engine.play_until(lambda: engine.count(Family.HANDS, "finished") >= 2)
        engine.finish_cleanly()
        assert bool(engine.count(Family.CHECKED, "room-kept")) == (rests == "changed")
        assert engine.count(Family.EXCUSED, "watcher-forgotten") == 1


def test_rooms_that_load_one_by_one_for_longer_than_ten_seconds_are_not_gone():
    with virtual_engine(scenario(tables=3, seats=2), env={"StandIn__RoomLoadMs": "6000"}) as engine:
        engine.play(2)
        recover_from(engine, "kill")
        assert (engine.violations, engine.count(Family.TABLES, "lost")) == ({"enter-after-restart": 6}, 0)


def test_options_replayed_loses_some_rooms_promptly_and_shows_others_wrongly():
    tables = scenario(tables=4, seats=4, rests="changed")
    with virtual_engine(tables, parts=planted("options-replayed"), seed=2) as engine:
        engine.play(2)
        began = engine.clock.now
        recover_from(engine, "kill")
        assert engine.clock.now - began < 14
        engine.finish()
        assert engine.violations == {"room-kept": 4}
        assert 0 < engine.count(Family.LOST_TO, "room-kept") == engine.count(Family.TABLES, "lost") < 4
        assert engine.server.rooms == []
