import pytest

from harness.judge import observations as seen
from tests.support.families import ADULT, CHILD, DEVICE, NEIGHBOUR, PERMITTED, TODDLER, FamilyWalk, broken
from tests.support.vectors import GAME

CLOSED = NEIGHBOUR | {"invites": "account"}
CHOOSY = NEIGHBOUR | {"invites": "played-with"}


@pytest.mark.parametrize(
    ("guest", "entry", "refusal"),
    [
        *((it, "own", ()) for it in (ADULT, CHILD, TODDLER, ADULT | {"invites": "account"})),
        (NEIGHBOUR, "account", ()),
        (DEVICE, "own", ("profile_not_found", 404)),
        (PERMITTED | NEIGHBOUR, "named", ("profile_not_found", 404)),
        (CLOSED, "own", ("room_account_only", 403)),
        (CLOSED, "named", ("invites_closed", 403)),
    ],
)
def test_who_may_be_invited(guest, entry, refusal):
    assert broken(FamilyWalk(p2=guest, entry=entry).invite("p2", *refusal)) == []
    wrong = () if refusal else ("invites_closed", 403)
    assert broken(FamilyWalk(p2=guest, entry=entry).invite("p2", *wrong)) == ["invitations"]


@pytest.mark.parametrize(
    ("by", "guest", "refusal", "check"),
    [
        ("p3", "p3", ("account_required", 403), "access"),
        ("p2", "p2", ("not_in_account", 403), "invitations"),
        ("p2", "p1", ("profile_not_found", 404), "invitations"),
        ("p2", "p0", ("not_seated", 404), "invitations"),
    ],
)
def test_who_may_invite(by, guest, refusal, check):
    assert broken(FamilyWalk().invite(guest, *refusal, by=by)) == []
    assert broken(FamilyWalk().invite(guest, by=by)) == [check]


@pytest.mark.parametrize("code", ["invite_limit", "invitee_limit"])
def test_a_limit_stops_only_an_invitation_to_another_account_that_is_open_to_it(code):
    assert broken(FamilyWalk().invite("p2", code, 429).invitations("p2", listed=False)) == []
    assert broken(FamilyWalk().invite("p1", code, 429)) == ["invitations"]
    assert broken(FamilyWalk(p2=CLOSED).invite("p2", code, 429)) == ["invitations"]


def test_a_changed_setting_holds_at_once():
    assert broken(FamilyWalk().change("p2", by="p2", invites="account").invite("p2")) == ["invitations"]


def with_hands_before(hands):
    walk, totals = FamilyWalk(p2=CHOOSY, seats=3), {"hands": 0, "firsts": 0, "points": 0}
    body = {"allTime": totals | {"hands": hands}, "week": totals, "account": []}
    return walk.reply(walk.rest("stats", GAME.id, by="p2"), body)


@pytest.mark.parametrize("refusal", [(), ("invites_closed",)])
def test_played_with_asks_for_a_finished_hand_together(refusal):
    wrong = ["invitations"]
    assert broken(with_hands_before(0).join("p2", 1).invite("p2", *refusal)) == ([] if refusal else wrong)
    assert broken(with_hands_before(1).invite("p2", *refusal)) == []
    played = with_hands_before(0).join("p2", 1).start().end_hand()
    assert broken(played.invite("p2", *refusal)) == (wrong if refusal else [])


def invited():
    return FamilyWalk(p1=ADULT).join("p1", 1).patch(locked=True).invite("p2")


def test_it_lifts_the_lock_and_the_404_for_its_guest_alone():
    assert broken(invited().read("p2").denied("join", "p3", "room_locked").join("p2", 2)) == []
    assert broken(invited().denied("join", "p2", "room_locked")) == ["access"]
    assert broken(invited().denied("get_room", "p2", "http_404", status=404)) == ["access"]
    assert broken(invited().join("p3", 2)) == ["access"]
    assert broken(invited().invitations("p1")) == ["invitations"]


def test_it_does_not_lift_the_parents_switch():
    assert broken(FamilyWalk().invite("p1").denied("join", "p1", "parent_permission")) == []
    assert broken(FamilyWalk().invite("p1").join("p1", 1)) == ["access"]


# What happens after the invitation, and whether it is then listed. None allows either.
SEQUELS = {
    "nothing": (lambda it: it, True),
    "the guest watches": (lambda it: it.watch("p2"), True),
    "the guest sits": (lambda it: it.join("p2", 2), False),
    "the guest sits and leaves": (lambda it: it.join("p2", 2).leave("p2"), False),
    "it is repeated to a seated guest": (lambda it: it.join("p2", 2).invite("p2").leave("p2"), None),
    "the sender leaves": (lambda it: it.leave("p0"), False),
    "another leaves": (lambda it: it.leave("p1"), True),
    "the sender returns": (lambda it: it.patch(locked=False).leave("p0").join("p0", 0), None),
    "nearly ten minutes": (lambda it: it.after(598), True),
    "ten minutes": (lambda it: it.after(600), None),
    "over ten minutes": (lambda it: it.after(602), False),
    "it is renewed": (lambda it: it.after(300).invite("p2").after(400), True),
    "a restart": (lambda it: it.restart(), False),
    "a freeze that cuts every connection": (lambda it: it.restart("freeze"), None),
    "a deploy that cuts none": (
        lambda it: it.after(1).see(seen.DeployBegan, "kill").see(seen.ServerReturned),
        None,
    ),
}


@pytest.mark.parametrize("listed", [True, False])
@pytest.mark.parametrize("sequel", SEQUELS)
def test_how_long_it_holds(sequel, listed):
    happen, holds = SEQUELS[sequel]
    walk = happen(invited()).invitations("p2", listed)
    assert broken(walk) == ([] if holds in (None, listed) else ["invitations"])


@pytest.mark.parametrize("change", [{"code": "654321"}, {"fromName": "p1"}, {"gameId": "other"}])
def test_its_entry_names_the_room_and_the_sender(change):
    assert broken(invited().invitations("p2", **change)) == ["invitations"]


@pytest.mark.parametrize(("expires", "checks"), [("later", []), ("soon", ["invitations"])])
def test_a_repeat_gives_it_a_new_end_and_sender(expires, checks):
    walk = invited().invitations("p2").after(1).invite("p2", by="p1")
    assert broken(walk.invitations("p2", sender="p1", expiresAt=expires)) == checks
