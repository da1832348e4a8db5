"""The promise to parents, judged mostly with no room model."""

import pytest

from harness.judge import CHECKS
from harness.judge import observations as seen
from tests.support.families import ADULT, CHILD, NEIGHBOUR, PERMITTED, FamilyWalk, broken, opened_with_child
from tests.support.histories import ROOM_ID, History, failure
from tests.support.walks import Walk

WIDE, NARROW = "child-apart", "child-apart-after-opening"
OFF, ON = {"play_with_others": False}, {"play_with_others": True}


def alone(**details):
    return FamilyWalk(model=False, **details)


def come(walk, profile, watching, seat):
    return walk.watch(profile) if watching else walk.join(profile, seat)


@pytest.mark.parametrize("child_watches", [True, False])
@pytest.mark.parametrize("other_watches", [True, False])
@pytest.mark.parametrize("other", ["p2", "p3"])
def test_no_outsider_may_be_in_a_room_with_a_restricted_child(child_watches, other_watches, other):
    walk = come(come(alone(entry="own"), "p1", child_watches, 1), other, other_watches, 2).read()
    assert broken(walk) == [WIDE]
    assert len(walk.violations) == 1
    assert walk.excused["already-reported"] > 0


def test_a_stranger_is_an_outsider_and_a_push_is_enough():
    assert broken(alone(entry="own").join("p1", 1).announce(watchers=["stranger"])) == [WIDE]


def test_two_restricted_children_of_two_accounts_are_outsiders_to_each_other():
    assert broken(alone(p2=CHILD | NEIGHBOUR, entry="own").join("p1", 1).join("p2", 2)) == [WIDE, WIDE]


def test_it_runs_only_on_a_room_with_a_restricted_child():
    walk = alone(p1=PERMITTED).join("p1", 1).join("p2", 2).join("p3", 3)
    assert (broken(walk), walk.ran(WIDE), walk.ran(NARROW)) == ([], 0, 0)
    walk = alone(p2=ADULT, entry="own").join("p1", 1).join("p2", 2).patch(entry="named")
    assert (broken(walk), bool(walk.ran(WIDE)), walk.ran(NARROW)) == ([], True, 0)


def test_a_table_of_seats_is_judged_too():
    table = History(seed=None).see(seen.ProfileInAccount, "p1", **CHILD).push_room()
    assert table.broken == [WIDE]


def test_a_table_without_accounts_runs_none_of_their_checks_and_keeps_no_notes_for_them():
    walk = Walk().join("p1", 1).start().settled()
    assert not any(map(walk.ran, (WIDE, NARROW, "invitations", "account-board")))
    assert not {"ChildNotes", "BoardNotes"} & walk.judge.state.notes.keys()


def mixed():
    return alone(p1=PERMITTED).join("p1", 1).join("p2", 2)


def test_only_a_room_that_was_surely_read_after_the_switch_went_off_counts():
    assert broken(mixed().change(**OFF).announce()) == []
    assert broken(mixed().change(**OFF).catch_up().announce()) == [WIDE]
    assert broken(mixed().change(**OFF).read()) == [WIDE]
    walk = mixed()
    reading = walk.rest("get_room", ROOM_ID)
    assert broken(walk.change(**OFF).reply(reading, walk.shown("p0"))) == []


def test_a_child_is_free_from_the_sending_of_its_parents_call_unless_that_is_refused():
    walk = alone().join("p2", 2)
    call = walk.rest("change_profile", "p1", ON)
    assert walk.join("p1", 1).broken == []
    assert broken(walk.turn_down(call, 403, "parent_gate_required").read()) == [WIDE]


@pytest.mark.parametrize("by", ["p1", "p2"])
def test_nobody_but_an_adult_of_its_account_frees_a_child(by):
    assert broken(alone().join("p2", 2).change(by=by, **ON).join("p1", 1)) == [WIDE]


@pytest.mark.parametrize(
    ("errno", "wait", "checks"),
    [("ECONNRESET", 30, []), ("ECONNRESET", 40, [WIDE]), ("ECONNREFUSED", 0, [WIDE])],
)
def test_a_call_in_doubt_may_turn_the_switch_on_after_a_later_one_turned_it_off(errno, wait, checks):
    walk = alone().join("p2", 2).see(seen.DeployBegan)
    walk.fail(walk.rest("change_profile", "p1", ON), "unreachable", errno=errno).see(seen.ServerReturned)
    assert broken(walk.after(wait).change(**OFF).join("p1", 1)) == checks


@pytest.mark.parametrize("child_watches", [True, False])
@pytest.mark.parametrize("other_watches", [True, False])
def test_the_suspected_route_and_all_that_follows_from_it_break_only_the_narrow_check(
    child_watches, other_watches
):
    walk = come(opened_with_child(child_watches), "p2", other_watches, 1 + (not child_watches))
    walk.patch(entry="account").read()
    assert broken(walk) == [NARROW]
    assert CHECKS[NARROW].narrow


def test_a_child_that_closes_such_a_room_again_is_shown_with_the_last_outsider_once_more():
    walk = opened_with_child(p3=NEIGHBOUR).join("p2", 2).join("p3", 3).leave("p0")
    assert broken(walk.patch(by="p1", locked=True, becomes={"entry": "own"}, removes=["p2", "p3"])) == [
        NARROW
    ]


def own(**details):
    return alone(entry="own", **details).join("p1", 1)


def refused_opening():
    walk = own()
    walk.denied("change_room", "p2", "not_host", {"entry": "named"}).room["entry"] = "named"
    return walk


def refused_switch():
    walk = own(p1=PERMITTED)
    return walk.turn_down(walk.rest("change_profile", "p1", OFF), 403, "parent_gate_required")


OTHER_ROUTES = {
    "only a refused switch came before the opening": lambda: (
        refused_switch().patch(entry="named").change(**OFF).join("p2", 2)
    ),
    "a device gets into the opened room": lambda: own().patch(entry="named").join("p3", 2),
    "the child comes after the opening": lambda: (
        alone(entry="own").patch(entry="named").join("p1", 1).join("p2", 2)
    ),
    "the child leaves and returns": lambda: (
        own().patch(entry="named").leave("p1").read().join("p1", 1).join("p2", 2)
    ),
    "the room is own again": lambda: own().patch(entry="named").patch(entry="own").join("p2", 2),
    "the child opens it": lambda: own().leave("p0").patch(by="p1", entry="named").join("p2", 2),
    "another change opens it": lambda: own().patch(locked=False, becomes={"entry": "named"}).join("p2", 2),
    "a refused change opens it": lambda: refused_opening().join("p2", 2),
    "the switch goes off after the opening": lambda: (
        own(p1=PERMITTED).patch(entry="named").change(**OFF).join("p2", 2)
    ),
}


@pytest.mark.parametrize("route", OTHER_ROUTES)
def test_allowing_the_suspected_route_hides_no_other(route):
    assert broken(OTHER_ROUTES[route]()) == [WIDE]


def test_a_device_is_reported_in_a_room_where_the_suspected_route_already_was():
    assert broken(own().patch(entry="named").join("p2", 2).watch("p3")) == [NARROW, WIDE]


@pytest.mark.parametrize(
    ("connection", "deploying", "checks"),
    [(1, False, ["access"]), (1, True, []), (4, False, ["server-errors"])],
)
def test_a_hub_that_refuses_an_accounts_session_denies_a_right(connection, deploying, checks):
    walk = alone().see(seen.DeployBegan) if deploying else alone()
    walk.see(seen.ConnectionFailed, connection, failure("error", status=401, connecting=True))
    assert walk.broken == checks
