"""A routine finds its fault by itself, since a busy generator leaves no time for tries at random."""

import asyncio

import pytest

from botclients.rooms import RoomsApi, RoomSettings
from harness.engine.walker.family_routines import FAMILY_ROUTINES
from harness.engine.walker.family_walk import Agenda
from harness.scenario import Scenario
from harness.standin.defects.children import ChildAdmitted
from harness.standin.door import Door
from harness.standin.lobby import Lobby
from harness.standin.server import Parts
from tests.support.virtual_engine import virtual_engine

UNUSUAL = "a private, locked room whose guests are not connected"


def switch_misses(is_missed):
    class Flawed(Lobby):
        def restrict(self, profile_id):
            if not any(it.has_member(profile_id) and is_missed(it.room) for it in self.tables.values()):
                super().restrict(profile_id)

    return Flawed


def entry_keeps(is_kept, lobby=Lobby):
    class Lenient(lobby.door_type):
        def shut_out(self, table):
            members = map(self._store.known_profile, super().shut_out(table))
            return [it.id for it in members if not is_kept(table, it)]

    return type("Flawed", (lobby,), {"door_type": Lenient})


class TeenagersGoAnywhere(Lobby):
    class door_type(Door):
        def refusal(self, table, profile):
            return None if profile.age_band == "13-17" else super().refusal(table, profile)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("routine", "lobby"),
    [
        (
            UNUSUAL,
            switch_misses(lambda room: room.setup.locked and not room.setup.is_public and room.was_own),
        ),
        (UNUSUAL, entry_keeps(lambda table, it: not table.presence.counted_for(it.id))),
        ("a hand with another account", switch_misses(lambda room: room.status == "between")),
        ("a hand with another account", entry_keeps(lambda table, _: table.room.status == "between")),
        ("a restricted child in each age band", TeenagersGoAnywhere),
        ("an opened room that becomes own again", entry_keeps(lambda _, it: it.restricted, ChildAdmitted)),
        ("an opened room that becomes own again", entry_keeps(lambda _, it: not it.is_child, ChildAdmitted)),
    ],
)
def test_a_routine_finds_its_fault_under_a_check_that_is_not_the_narrow_one(monkeypatch, routine, lobby):
    agenda = Agenda()
    agenda.waiting = [routine]
    monkeypatch.setattr("harness.engine.lobby.Agenda", lambda: agenda)
    scenario = Scenario(name="virtual", tables=0, families=1)
    with virtual_engine(scenario, "--short-timers", parts=Parts(lobby=lobby)) as engine:
        engine.play_until(lambda: routine in agenda.staged or engine.violations, 20)
        engine.finish()
        assert engine.violations.keys() & {"child-apart", "room-state", "spectators"}


@pytest.mark.slow
def test_rooms_that_a_deploy_left_open_unknown_to_the_walk_do_not_keep_a_routine_waiting(monkeypatch):
    async def lose_rooms(it):
        for _ in range(engine.plan.rooms_per_host * (not lost)):
            await it.cast.rest(it.home.parent, RoomsApi.create_room, it.cast.game.id, RoomSettings(2))
        lost.append(True)
        await asyncio.sleep(1)

    agenda, lost = Agenda(), []
    agenda.waiting = ["losing rooms", UNUSUAL]
    monkeypatch.setitem(FAMILY_ROUTINES, "losing rooms", lose_rooms)
    monkeypatch.setattr("harness.engine.lobby.Agenda", lambda: agenda)
    with virtual_engine(Scenario(name="virtual", tables=0, families=1), "--short-timers") as engine:
        engine.play_until(lambda: lost, 20)
        engine.deploy("kill")
        engine.play_until(lambda: UNUSUAL in agenda.staged, 20)
        assert (engine.violations, agenda.spoilt) == ({}, {UNUSUAL: "its room could not be opened"})
