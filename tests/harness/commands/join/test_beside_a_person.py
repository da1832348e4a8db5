"""Whatever a person does in the room is no violation, and a faulty server's doings still are."""

import asyncio
from contextlib import asynccontextmanager

import pytest
from aiohttp import web

from botclients.bots import CannotStart, open_table
from botclients.rooms import RoomsApi
from harness.commands import main
from harness.standin.defects import planted
from harness.standin.server import Parts
from harness.standin.table import Table
from tests.support.virtual_room import joined, on_virtual_time

# With the short timers, this is well past every deadline of the judge's.
AGES_S = 25


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@asynccontextmanager
async def a_person(world, **settings):
    """A table of one, whose only bot stands for the person at the page."""
    settings = {"seats": 4, "turn_seconds": 0, "bots_fill": False, **settings}
    async with open_table(world.url, 1, timeout=120, seed=1, **settings) as person:
        yield person


async def as_host(person, method, *arguments, **fields):
    return await person.call(method, person.bots[0].who, person.room_id, *arguments, **fields)


def assert_clean(bots, hands):
    assert (bots.reasons, bots.broken) == ([], []), bots.said
    assert f"{hands} hand{'s' * (hands != 1)} audited" in bots.said


def test_a_person_who_is_slow_at_everything(out):
    async def story(world):
        async with a_person(world) as person, joined(world, person.code, out, 1) as bots:
            (me,) = person.bots
            me.manual = True
            await asyncio.sleep(AGES_S)
            await person.deal()
            await person.next_turn()
            await asyncio.sleep(AGES_S)
            me.manual = False
            await person.finish_hand()
            await bots.says("Hand 1 is over: Bot 1 ")
            await person.until(lambda: person.room.seat_list[1].ready)
            assert (await person.deal()).number == 2
        assert_clean(bots, hands=1)
        assert "person x2" in bots.said
        assert not out.exists()

    on_virtual_time(story)


def test_a_person_who_lets_the_timer_play_and_closes_the_page(out):
    async def story(world):
        async with a_person(world, turn_seconds=2) as person, joined(world, person.code, out, 1) as bots:
            (me,) = person.bots
            me.manual = True
            await person.deal()
            await asyncio.sleep(6)
            me.seat.go_away()
            await bots.table.until(lambda: bots.table.room.seat_list[0].bot)
            me.manual = False
            me.seat.connect()
            await person.finish_hand()
            await asyncio.sleep(1)
        assert_clean(bots, hands=1)

    on_virtual_time(story)


def test_a_host_who_changes_the_room_between_hands_and_then_leaves(out):
    async def story(world):
        async with a_person(world) as person, joined(world, person.code, out) as bots:
            await person.play_hand()
            await as_host(person, RoomsApi.set_seat, 3, None)
            await as_host(person, RoomsApi.set_seat, 2, "easy")
            rules = person.game.option_sets()[-1]
            await as_host(person, RoomsApi.change_room, seats=3, options=rules, turn_seconds=9, locked=True)
            await bots.says("has been removed", times=2)
            await person.play_hand()
            await as_host(person, RoomsApi.change_room, seats=4, bots_fill=True)
            await person.play_hand()
            await person.deal()
            await person.bots[0].leave()
            await bots.ends()
            assert world.stand_in.rooms == []
        assert_clean(bots, hands=3)
        assert "The last person has left" in bots.said
        assert "unknown-result" not in bots.said

    on_virtual_time(story)


@pytest.mark.parametrize("while_away", [False, True])
def test_a_host_who_removes_every_bot(out, while_away):
    async def story(world):
        async with a_person(world) as person, joined(world, person.code, out, 1) as bots:
            if while_away:
                await world.restart(hold=3.5)
            await as_host(person, RoomsApi.set_seat, 1, None)
            if not while_away:
                await person.bots[0].leave()
            await bots.ends()
        assert_clean(bots, hands=0)
        assert "Bot 1 has been removed" in bots.said

    on_virtual_time(story)


@pytest.mark.parametrize("when", ["during a hand", "after a change of rules"])
def test_bots_that_come_late_play_the_next_hand(out, when):
    async def story(world):
        async with a_person(world, seats=3) as person:
            await as_host(person, RoomsApi.set_seat, 1, "easy")
            person.bots[0].manual = when == "during a hand"
            await person.deal()
            if when != "during a hand":
                await person.finish_hand()
                await as_host(person, RoomsApi.set_seat, 1, None)
                await as_host(person, RoomsApi.change_room, options=person.game.option_sets()[-1])
            async with joined(world, person.code, out, 1) as bots:
                person.bots[0].manual = False
                await person.finish_hand()
                await person.play_hand()
                await asyncio.sleep(1)
        assert_clean(bots, hands=1)
        assert "Hand 1" not in bots.said and "Hand 2 is over" in bots.said

    on_virtual_time(story)


@pytest.mark.parametrize("how", ["kill", "stop"])
def test_restarts_before_during_and_between_hands(out, how):
    async def story(world):
        async with a_person(world) as person, joined(world, person.code, out, 2) as bots:
            await world.restart(how)
            await bots.says("are back")
            hand = await person.deal()
            await person.until(lambda: hand.moves > 5)
            await world.restart(how)
            await person.finish_hand()
            await world.restart(how)
            await bots.says("are back", times=3)
            await person.play_hand()
            await asyncio.sleep(1)
        assert_clean(bots, hands=2)

    on_virtual_time(story)


@pytest.mark.parametrize(
    ("defect", "check"),
    [
        ("wrong-score", "series-score"),
        ("leak-hand", "hidden-cards"),
        ("refuse-legal", "refusal-explained"),
        ("lose-action", "action-kept"),
    ],
)
def test_a_faulty_server_is_reported_with_evidence_that_can_be_judged_again(out, defect, check):
    async def story(world):
        async with a_person(world) as person, joined(world, person.code, out, 2) as bots:
            hand = await person.deal()
            if defect == "lose-action":
                await person.until(lambda: hand.moves > 5 and person.bots[0].on_turn)
                person.bots[0].manual = True
                await world.restart()
            else:
                await person.finish_hand()
            await bots.says(f"Violation: {check}: ")
        assert f"FAIL: {check} broke" in bots.said
        assert any(reason.fails for reason in bots.reasons)

    on_virtual_time(story, parts=planted(defect))
    assert main(["judge", str(out)]) == 1


def test_a_cut_socket_is_not_taken_for_a_restart(out):
    async def story(world):
        async with a_person(world) as person, joined(world, person.code, out, 1) as bots:
            await world.outside(lambda: [it.abort() for it in world.stand_in.loop._accepted])
            await bots.says("Violation: connection-kept: ")
        assert "it was no restart" in bots.said

    on_virtual_time(story)


@pytest.mark.parametrize("playing", [True, False])
def test_a_room_that_a_restart_loses(out, playing):
    async def story(world):
        async with a_person(world) as person, joined(world, person.code, out, 1) as bots:
            person.bots[0].manual = True
            if playing:
                await person.deal()
            await world.restart(meanwhile=lambda: world.stand_in.store.delete_room(person.room_id))
            await bots.ends()
        assert [(it.fails, "the room is gone" in it.text) for it in bots.reasons] == [(playing, True)]

    on_virtual_time(story)


def test_each_room_that_cannot_take_the_bots_gets_its_line(out):
    async def story(world):
        async def refusal(code, bots):
            with pytest.raises(CannotStart) as raised:
                async with joined(world, code, out, bots):
                    pass
            assert [len(room.players()) for room in world.stand_in.rooms] == [1]
            return str(raised.value).replace(code, "N")

        async with a_person(world, seats=3) as person:
            code = person.code
            assert await refusal(f"{(int(code) + 1) % 10**6:06}", 1) == "no open room has the code N"
            assert await refusal(code, 3) == "room N is too full for 3 bots: it has room for 2"
            await as_host(person, RoomsApi.set_seat, 1, "easy")
            assert (await refusal(code, 2)).startswith("room N is full: ")
            await as_host(person, RoomsApi.change_room, locked=True)
            assert (await refusal(code, 1)).startswith("room N is locked: ")

    on_virtual_time(story)
    assert not out.exists()


def test_a_dead_turn_timer_is_reported_on_the_persons_turn_too(out):
    class NoTimers(Table):
        def poll(self, now):
            pass

    async def story(world):
        async with a_person(world, turn_seconds=1) as person, joined(world, person.code, out, 1) as bots:
            person.bots[0].manual = True
            await person.deal()
            await bots.ends()
        assert "FAIL: table-moves broke 1 time: the table has stood still" in bots.said

    on_virtual_time(story, parts=Parts(table=NoTimers))


def test_a_healthy_server_whose_hub_stays_out_of_reach_is_no_endless_restart(out):
    async def bad_gateway(request, handler):
        return web.Response(status=502) if "/hub" in request.path else await handler(request)

    async def story(world):
        async with a_person(world) as person, joined(world, person.code, out, 1) as bots:
            world.stand_in.intercept = bad_gateway
            await world.restart()
            await bots.ends()
        assert "FAIL: recovery broke" in bots.said

    on_virtual_time(story)


def test_a_server_that_never_came_back_is_no_pass(out):
    async def story(world):
        async with a_person(world) as person, joined(world, person.code, out, 1) as bots:
            await world.outside(world.stand_in.kill)
            await bots.says("out of reach")
        assert "INCONCLUSIVE: the bots were not back" in bots.said
        assert "could not leave their room" in bots.said

    on_virtual_time(story)
