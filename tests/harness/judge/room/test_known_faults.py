"""Each known fault is reported once under its own check, and the model then still sees any other."""

import pytest

from botclients.signalr import EndReason
from harness.judge import observations as seen
from tests.support.histories import ROOM_ID, as_json
from tests.support.vectors import GAME
from tests.support.walks import Walk, refused_resize, removed_after_takeover, watched_and_left

OTHER_RULES = GAME.options({"chopChain": False})


def restarted(walk):
    walk.see(seen.DeployBegan)
    for profile in sorted(walk.listening):
        walk.hang_up(profile, EndReason.LOST)
    return walk.after(1).see(seen.ServerReturned).see(seen.SeatsReturned).after(0.5).connect("p0")


def dealt():
    return Walk(turn_seconds=0, bots_take_over=False).join("p1", 1).start()


def between_under_new_rules(rules=OTHER_RULES):
    walk = dealt().end_hand()
    call = walk.rest("change_room", ROOM_ID, {"options": rules})
    walk.room["options"] = as_json(rules)
    return walk.announce().reply(call, walk.shown("p0"))


def enter(walk, view=True, **changes):
    call = walk.hub("enter", ROOM_ID)
    walk.listening.add("p0")
    walk.seat_of("p0").update(connected=True)
    walk.announce()
    if view:
        walk.push("View", ROOM_ID, as_json(walk.hand.view(0)) | changes, [], 0, None)
    return walk.reply(call, walk.shown("p0"))


def gone(walk):
    return walk.after(11).turn_down(walk.rest("get_room", ROOM_ID), 404, "http_404")


def stuck():
    walk = restarted(dealt())
    while not walk.hand.over:
        walk.hand.apply(walk.hand.turn, walk.hand.timeout_action())
    return enter(walk)


def without_replay():
    walk = stuck()
    return walk.turn_down(walk.rest("replay", ROOM_ID, 1), 404, "http_404")


def on_record(walk):
    entry = {"roomId": ROOM_ID, "hand": 1, "finishedAt": "2026-01-01T00:00:00Z", "seat": 0, "place": 0}
    return walk.reply(walk.rest("history", GAME.id), [entry | {"points": 0, "players": 2}])


def inherited_grace():
    """The removed player had gone, and the next one never entered."""
    walk = Walk(turn_seconds=0).join("p1", 1).enter("p1").hang_up("p1").announce()
    call = walk.rest("set_seat", ROOM_ID, 1, None)
    walk.seat(1, None).announce().reply(call, walk.shown("p0")).settled().wait(200)
    walk.join("p2", 1).start().after(0.2).seat_of("p2").update(bot="normal")
    return walk.announce()


def refused_act():
    walk = restarted(dealt())
    walk.turn_down(walk.hub("act", ROOM_ID, {}), None, "hand_in_progress")
    return walk.read()


FAULTS = [
    ("leave-frees-seat", lambda: watched_and_left(True)),
    ("refusal-changes-nothing", lambda: refused_resize(True)),
    ("kick-clears-takeover", lambda: removed_after_takeover(True)),
    ("kick-clears-takeover", inherited_grace),
    ("enter-view", lambda: enter(restarted(dealt()), view=False)),
    ("enter-view", refused_act),
    ("room-kept", lambda: enter(restarted(between_under_new_rules()), options=as_json(OTHER_RULES))),
    ("hand-closes", without_replay),
    ("series-kept", lambda: on_record(stuck())),
    ("series-kept", lambda: on_record(restarted(dealt())).read()),
]


@pytest.mark.parametrize(("check", "write"), FAULTS)
def test_a_known_fault_hides_no_other(check, write):
    walk = write().settled()
    assert (walk.broken, walk.given_up) == ([check], [])
    assert walk.ran(check) >= 1
    assert walk.read(locked=True).settled().broken == [check, "room-state"]


def test_a_room_that_is_gone_after_a_restart_is_the_known_fault_only_if_its_rules_had_changed():
    assert gone(restarted(between_under_new_rules())).settled().broken == ["room-kept"]
    assert gone(restarted(between_under_new_rules(GAME.options({})))).settled().broken == ["room-state"]
    assert gone(restarted(between_under_new_rules()).after(11).read()).settled().broken == ["room-state"]
    assert gone(between_under_new_rules()).settled().broken == ["room-state"]


def test_a_hand_that_is_on_record_though_it_was_shown_to_go_on_is_no_known_fault():
    assert on_record(enter(restarted(dealt()))).settled().broken == ["history"]


def test_a_missing_view_long_after_a_restart_is_no_known_fault():
    assert enter(restarted(dealt()).after(11), view=False).settled().broken == ["view-delivery"]


def test_a_refusal_that_gives_the_room_some_other_size_is_no_known_fault():
    walk = refused_resize(False)
    walk.room.update(seats=2, scores=[0, 0], seatList=walk.room["seatList"][:2])
    assert walk.read().settled().broken == ["room-state"]


def test_a_fault_that_shows_again_is_counted_as_already_reported():
    walk = watched_and_left(True).settled()
    walk = watched_and_left(True, walk).settled()
    assert (walk.broken, walk.excused) == (["leave-frees-seat"], {"already-reported": 1})


def test_a_size_that_was_refused_is_lost_at_a_restart_unless_a_later_change_stored_it():
    lost = restarted(refused_resize(True).settled())
    lost.room.update(seats=3, scores=[0] * 3, seatList=lost.room["seatList"][:3])
    kept = restarted(refused_resize(True).settled().join("p1", 1))
    for walk in (lost, kept):
        assert walk.read().settled().broken == ["refusal-changes-nothing"]


def test_a_walkers_timers_may_wait_for_as_long_as_rooms_may_be_loading():
    def untaken_after(seconds):
        walk = Walk(turn_seconds=0, spectators=True).join("p1", 1).start()
        call = walk.rest("watch", ROOM_ID, by="p2")
        walk.announce(watchers=["p2"]).reply(call, walk.shown("p2") | {"watchers": ["p2"]})
        # That the watcher is forgotten shows that the deploy was no freeze.
        return restarted(walk).wait(seconds).read().wait(2).broken

    assert (untaken_after(40), len(untaken_after(43))) == ([], 1)
