"""Whom a room admits, lists itself to and removes."""

import pytest

from harness.judge import observations as seen
from tests.support.families import (
    ADULT,
    CHILD,
    DEVICE,
    NEIGHBOUR,
    PERMITTED,
    TODDLER,
    FamilyWalk,
    broken,
    opened_with_child,
)
from tests.support.histories import ROOM_ID
from tests.support.vectors import GAME

THEIR_CHILD = CHILD | NEIGHBOUR
# The room's entry, who asks, and the refusal.
DOORS = [
    *(("named", it, None) for it in (ADULT, PERMITTED, NEIGHBOUR, DEVICE)),
    *(("account", it, None) for it in (ADULT, PERMITTED, NEIGHBOUR)),
    *(("own", it, None) for it in (ADULT, PERMITTED, CHILD)),
    *((it, who, "parent_permission") for it in ("named", "account") for who in (CHILD, THEIR_CHILD)),
    *(("own", it, "room_account_only") for it in (NEIGHBOUR, DEVICE, THEIR_CHILD)),
    ("account", DEVICE, "account_required"),
    ("named", TODDLER, "game_too_young"),
    ("own", TODDLER | NEIGHBOUR, "game_too_young"),
]


@pytest.mark.parametrize("call", ["join", "watch"])
@pytest.mark.parametrize(("entry", "who", "code"), DOORS)
def test_a_room_admits_by_its_entry_the_switch_and_the_age(call, entry, who, code):
    def answered(code):
        walk = FamilyWalk(p1=who, entry=entry)
        if code:
            return walk.denied(call, "p1", code).settled()
        return (walk.join("p1", 1) if call == "join" else walk.watch("p1")).settled()

    assert answered(code).broken == []
    assert "access" in answered(None if code else "parent_permission").broken


@pytest.mark.parametrize(("entry", "who", "code"), DOORS)
def test_the_lobby_omits_a_room_that_would_refuse(entry, who, code):
    for listed in (True, False):
        walk = FamilyWalk(p1=who, entry=entry, is_public=True).lobby("p1", listed).settled()
        assert walk.broken == ([] if listed == (code is None) else ["lobby"])


def test_a_public_room_is_not_found_by_one_whom_it_would_refuse():
    assert FamilyWalk(entry="account", is_public=True).read("p3").settled().broken == ["access"]
    assert FamilyWalk(entry="account", is_public=True).read("p2").settled().broken == []


@pytest.mark.parametrize(
    ("call", "settings", "right", "wrong"),
    [
        ("join", {"locked": True}, "parent_permission", "room_locked"),
        ("watch", {"spectators": False}, "spectators_off", "parent_permission"),
    ],
)
def test_refusals_come_in_the_platforms_order(call, settings, right, wrong):
    assert broken(FamilyWalk().patch(**settings).denied(call, "p1", right)) == []
    assert broken(FamilyWalk().patch(**settings).denied(call, "p1", wrong)) == ["access"]


def test_a_toddler_opens_no_room():
    walk = FamilyWalk(p1=TODDLER)
    assert broken(walk.turn_down(walk.rest("create_room", GAME.id, {}, by="p1"), 403, "game_too_young")) == []
    assert broken(FamilyWalk(p0=TODDLER)) == ["access"]


def test_what_a_restricted_child_creates_is_own():
    assert broken(FamilyWalk(p0=CHILD, created={"entry": "own"})) == []
    assert broken(FamilyWalk(p0=CHILD)) == ["access"]


@pytest.mark.parametrize(("entry", "checks"), [("own", []), ("named", ["access"])])
def test_any_change_by_a_restricted_child_makes_its_room_own(entry, checks):
    walk = opened_with_child().leave("p0").patch(by="p1", locked=True, becomes={"entry": entry})
    assert broken(walk) == checks


def crowded():
    return FamilyWalk(p1=PERMITTED).join("p1", 1).watch("p2").watch("p3")


@pytest.mark.parametrize("pushes_each", [True, False])
@pytest.mark.parametrize(
    ("entry", "removed"), [("account", ["p3"]), ("own", ["p2", "p3"]), ("own", ["p3", "p2"])]
)
def test_a_new_entry_removes_those_who_do_not_qualify(entry, removed, pushes_each):
    assert broken(crowded().patch(entry=entry, removes=removed, pushes_each=pushes_each)) == []


@pytest.mark.parametrize("removed", [[], ["p2"], ["p1", "p2", "p3"]])
def test_a_new_entry_removes_all_of_them_and_no_other(removed):
    assert len(broken(crowded().patch(entry="own", removes=removed))) == 1


@pytest.mark.parametrize(("removed", "is_right"), [("p1", True), ("p3", False)])
def test_own_means_the_account_of_the_present_host(removed, is_right):
    walk = FamilyWalk(p1=PERMITTED, p3=NEIGHBOUR).join("p2", 1).join("p1", 2).join("p3", 3).leave("p0")
    assert (broken(walk.patch(by="p2", entry="own", removes=[removed])) == []) == is_right


@pytest.mark.parametrize("removes", [True, False])
@pytest.mark.parametrize("entry", ["own", "account"])
def test_the_switch_removes_a_child_from_any_room_but_an_own_one(entry, removes):
    walk = FamilyWalk(p1=PERMITTED, entry=entry).join("p1", 1)
    walk.change(play_with_others=False, removes=removes).read()
    assert broken(walk) == ([] if removes == (entry != "own") else ["room-state"])


def test_the_switch_and_the_band_hold_from_their_change_on():
    walk = FamilyWalk().change(play_with_others=True).join("p1", 1).change(age_band="3-5")
    assert broken(walk.denied("watch", "p1", "game_too_young")) == []
    assert broken(FamilyWalk().change(play_with_others=True).denied("join", "p1", "parent_permission")) == [
        "access"
    ]


@pytest.mark.parametrize("ran", [True, False])
def test_a_switch_in_doubt_may_have_been_turned_or_not(ran):
    walk = FamilyWalk().see(seen.DeployBegan)
    walk.fail(walk.rest("change_profile", "p1", {"play_with_others": True}), "timeout")
    walk.see(seen.ServerReturned).see(seen.SeatsReturned)
    assert broken(walk.join("p1", 1) if ran else walk.denied("join", "p1", "parent_permission")) == []


@pytest.mark.parametrize(
    ("by", "status", "code"), [("p1", 403, "parent_gate_required"), ("p2", 404, "http_404")]
)
def test_only_an_adult_of_its_account_turns_a_childs_switch(by, status, code):
    walk = FamilyWalk()
    call = walk.rest("change_profile", "p1", {"play_with_others": True}, by=by)
    assert broken(walk.turn_down(call, status, code)) == []
    assert broken(FamilyWalk().change(by=by, play_with_others=True)) == ["access"]


@pytest.mark.parametrize(
    "answer",
    [
        lambda it: it.patch(entry="named").denied("join", "p2", "parent_permission"),
        lambda it: it.patch(entry="named", removes=["p1"]).join("p2", 1),
        lambda it: it.patch(entry="named", becomes={"entry": "own"}).denied(
            "join", "p2", "room_account_only"
        ),
        lambda it: it.turn_down(
            it.rest("change_room", ROOM_ID, {"entry": "named"}), 403, "parent_permission"
        ),
    ],
)
def test_each_way_of_keeping_a_child_apart_when_its_room_is_opened_is_accepted(answer):
    walk = answer(FamilyWalk(entry="own").join("p1", 1))
    assert broken(walk) == []
    assert walk.ran("child-apart-after-opening") == 1


@pytest.mark.parametrize("listed", [True, False])
def test_an_opened_room_with_a_seated_child_is_listed_to_no_device(listed):
    assert broken(opened_with_child(is_public=True).lobby("p2", listed)) == []
    assert broken(opened_with_child(is_public=True).lobby("p3", listed)) == ["lobby"] * listed
    assert broken(opened_with_child(watching=True, is_public=True).lobby("p3", listed)) == []


def test_a_device_may_still_be_kept_from_a_child_whose_switch_was_turned_on():
    assert broken(opened_with_child().change(play_with_others=True).join("p3", 2)) == []
    assert (
        broken(opened_with_child().change(play_with_others=True).denied("join", "p3", "parent_permission"))
        == []
    )
    assert broken(FamilyWalk(p1=PERMITTED).join("p1", 1).denied("join", "p3", "parent_permission")) == [
        "access"
    ]


@pytest.mark.parametrize("shown", [True, False])
def test_after_a_restart_only_a_room_that_has_not_been_shown_may_be_missing_or_keep_the_child(shown):
    def restarted():
        walk = FamilyWalk(p1=PERMITTED, entry="account", is_public=True).join("p1", 1).restart(wait=1)
        return walk.read() if shown else walk

    assert broken(restarted().lobby("p2", listed=False)) == ["lobby"] * shown
    assert broken(restarted().denied("get_room", "p2", "http_404", status=404)) == ["access"] * shown
    assert broken(restarted().change(play_with_others=False).read()) == ["room-state"] * shown
    assert broken(restarted().lobby("p3", listed=True)) == ["lobby"]


@pytest.mark.parametrize("shown", [True, False])
def test_a_room_that_may_not_be_loaded_may_not_count_against_its_host(shown):
    def create(walk, room_id):
        call = walk.rest("create_room", GAME.id, {"isPublic": False, "botsFill": False, "spectators": True})
        return walk.reply(call, walk.shown("p0") | {"id": room_id})

    walk = FamilyWalk().restart(wait=1)
    walk = create(create(walk.read() if shown else walk, "second"), "third")
    assert broken(walk) == ["room-state"] * shown
