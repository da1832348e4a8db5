"""Histories with so many possible orders that the room model's search nears its limit."""

from botclients.signalr import EndReason
from harness.judge import observations as seen
from harness.judge.observations import Role
from harness.judge.room import search
from tests.support.histories import ROOM_ID
from tests.support.walks import PROFILES, Walk


class AtATable(Walk):
    """The model is shown no views, and has a table's smaller number of steps."""

    def see(self, kind, *fields):
        return super().see(kind, *((*fields[:3], Role.PLAYER) if kind is seen.BotAssigned else fields))

    def push_views(self, *_, **__):
        return self


def playing(kind):
    walk = kind(seats=4)
    for seat, profile in enumerate(PROFILES[1:], 1):
        walk.join(profile, seat).enter(profile)
    return walk.start()


def all_hang_up(walk, reason=EndReason.LOST):
    for profile in PROFILES:
        walk.hang_up(profile, reason)
    return walk


def all_come_back(walk):
    calls = [walk.connect(it).hub("enter", ROOM_ID, by=it) for it in PROFILES]
    answers = []
    for profile in PROFILES:
        walk.listening.add(profile)
        walk.seat_of(profile)["connected"] = True
        answers.append(walk.announce().push_views([profile]).shown(profile))
    for call, answer in zip(calls, answers, strict=True):
        walk.reply(call, answer)
    return walk


def after_a_deal_that_nobody_heard(kind):
    walk = playing(kind).end_hand()
    for profile in PROFILES:
        walk.see(seen.CallDropped, walk.hub("next", ROOM_ID, by=profile))
    all_hang_up(walk, EndReason.ABANDONED).room.update(status="playing", hand=2)
    return all_come_back(walk)


def test_a_deal_that_nobody_heard_is_found_though_everybody_comes_back_at_once(monkeypatch):
    monkeypatch.setattr(search, "MOST_STEPS_WITH_HANDS", 5000)
    walk = after_a_deal_that_nobody_heard(Walk).settled()
    assert (walk.broken, walk.excused) == ([], {})


def test_what_is_still_unexplained_when_a_table_ends_is_counted():
    table = after_a_deal_that_nobody_heard(AtATable).read(locked=True).see(seen.Finished)
    assert (table.broken, table.excused) == ([], {"not-followed": 1})


def test_the_many_orders_of_a_slow_stop_do_not_hide_a_fault_some_hands_later():
    table = all_come_back(all_hang_up(playing(AtATable).see(seen.DeployBegan)).after(0.5))
    all_come_back(all_hang_up(table.after(9)).after(2).see(seen.ServerReturned)).see(seen.SeatsReturned)
    for _ in range(4):
        table.wait(15).end_hand()
        for profile in PROFILES:
            call = table.hub("next", ROOM_ID, by=profile)
            table.seat_of(profile)["ready"] = True
            table.announce()
            if profile == PROFILES[-1]:
                table.room.update(status="playing", hand=table.room["hand"] + 1)
                table.room["seatList"] = [it | {"ready": False} for it in table.room["seatList"]]
                table.announce()
            table.reply(call)
    assert table.wait(0).broken == []
    assert table.read(locked=True).settled().broken == ["room-state"]
