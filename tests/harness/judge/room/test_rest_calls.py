"""The REST calls that change a room: their limits, the order of their refusals, and what is left open."""

import pytest

from harness.judge.room.log import Claim
from harness.judge.room.shown import ACCEPTED, Refusal, RoomShown
from harness.judge.room.state import CLOSED, EMPTY, Entry, Seat
from tests.support.steps import BOT, FILLER, Model, between, playing, pushed, waiting
from tests.support.vectors import GAME

MALFORMED, INVALID = Refusal(400, "http_400"), Refusal(400, "options_invalid")
NO_PROFILE, NO_DEVICE = Refusal(404, "device_profile_not_found"), Refusal(401, "http_401")
NO_ACCOUNT = Refusal(403, "account_required")


def creations(model=None, **given):
    """Each answer that a creation may get, as its refusal's code or None."""
    steps = (model or Model()).ways("create_room", room=None, **{"game_id": GAME.id} | given)
    return {it.answer.code if isinstance(it.answer, Refusal) else None for it in steps}


@pytest.mark.parametrize(
    ("claim", "deleted", "given", "answer"),
    [
        (Claim.NO_DEVICE, True, {"seats": 1}, NO_DEVICE),
        (Claim.OTHER_DEVICE, False, {"seats": 1}, MALFORMED),
        (Claim.OTHER_DEVICE, False, {"game_id": None}, NO_PROFILE),
        (Claim.WRONG_TERMS, False, {}, Refusal(412, "terms_required")),
        (Claim.WRONG_TERMS, True, {}, NO_PROFILE),
        (Claim.NOT_A_UUID, True, {}, Refusal(403, "profile_required")),
        (None, True, {}, NO_PROFILE),
        (None, False, {"game_id": None}, MALFORMED),
        (None, False, {}, Refusal(404, "http_404")),
    ],
)
def test_the_device_the_body_the_profile_the_query_and_the_room_are_refused_in_that_order(
    claim, deleted, given, answer
):
    model = Model(deleted=("ann",) * deleted)
    assert model.answer("change_room", op={"claim": claim}, **given) == answer


@pytest.mark.parametrize(
    ("given", "answer"),
    [
        ({"seats": 1}, MALFORMED),
        ({"seats": 2}, None),
        ({"seats": 4}, None),
        ({"seats": 5}, INVALID),
        ({"seats": 8}, INVALID),
        ({"seats": 9}, MALFORMED),
        ({"turn_seconds": 120}, None),
        ({"turn_seconds": 121}, MALFORMED),
        ({"bot_level": "expert"}, INVALID),
        ({"entry": "account"}, NO_ACCOUNT),
        ({"entry": "anyone"}, INVALID),
        ({"options": {"cong": "yes"}}, INVALID),
        ({"options": {"instantWins": ["dragon", "dragon"]}}, INVALID),
    ],
)
def test_a_new_room_and_a_changed_one_have_the_same_limits(given, answer):
    created = Model().answer("create_room", game_id=GAME.id, **given)
    assert (None if isinstance(created, RoomShown) else created) == answer
    assert Model(waiting("ann", None)).answer("change_room", **given) == (answer or ACCEPTED)


@pytest.mark.parametrize(("game", "answer"), [("", MALFORMED), ("chess", Refusal(400, "game_not_rooms"))])
def test_a_room_needs_a_game_that_has_rooms(game, answer):
    assert Model().answer("create_room", game_id=game) == answer


def test_a_variant_of_the_rules_may_be_offered_or_not():
    assert creations(options={"points": "cards"}) == {None, "options_invalid"}


def test_a_new_room_has_the_servers_id_and_code_and_the_platforms_defaults_and_is_never_locked():
    model = Model()
    defaults = {"is_public": True, "bots_fill": True, "bot_level": "normal", "spectators": False}
    rules = model.rules.options_text(GAME.options({}))
    seen = waiting("ann", None, None, None, id="new", code="000111", options=rules, **defaults).shown("ann")
    step = model.call("create_room", game_id=GAME.id, locked=True, seen=seen)
    assert (step.answer, step.world.room("new").shown("ann"), step.lobby_changed) == (seen, seen, True)


@pytest.mark.parametrize(
    ("limit", "hosted", "in_doubt", "codes"),
    [
        (2, 1, False, {None}),
        (2, 2, False, {"too_many_rooms"}),
        (2, 0, True, {None, "too_many_rooms"}),
        (2, 2, True, {"too_many_rooms"}),
        (None, 0, False, {None}),
        (None, 1, False, {None, "too_many_rooms"}),
    ],
)
def test_the_hosting_limit_is_exact_unless_it_is_unknown_or_a_creation_was_in_doubt(
    limit, hosted, in_doubt, codes
):
    others = [waiting("ann", None, status=CLOSED), *[waiting("ann", "bob", host="bob")] * 2]
    model = Model(*others, *[waiting("ann", None)] * hosted, rooms_per_host=limit)
    model.log.unknown_rooms = in_doubt
    assert creations(model) == codes


def test_rooms_that_a_restarted_server_may_not_have_loaded_need_not_count_towards_the_hosting_limit():
    model = Model(waiting("ann", None), rooms_per_host=1)
    steps = model.ways("create_room", room=None, game_id=GAME.id, op={"loading": True})
    assert {isinstance(it.answer, Refusal) for it in steps} == {True, False}


def test_the_hosting_limit_is_a_conflict():
    model = Model(waiting("ann", None), rooms_per_host=1)
    assert model.answer("create_room", game_id=GAME.id) == Refusal(409, "too_many_rooms")


@pytest.mark.parametrize(
    ("room", "seat"),
    [
        (between("ann", FILLER, None, None), 2),
        (between("ann", BOT, FILLER), 2),
        (between("ann", None, None, hand_seats=(0, 1)), 1),
        (playing("ann", FILLER, None), 2),
    ],
)
def test_a_newcomer_takes_the_first_empty_seat_or_else_a_fillers(room, seat):
    step = Model(room).call("join", "bob")
    assert (step.answer, step.world.rooms[0].seat_of("bob"), step.lobby_changed) == (ACCEPTED, seat, True)


def test_a_watcher_who_joins_watches_no_longer():
    step = Model(waiting("ann", None, watchers=("bob", "cat"))).call("join", "bob")
    assert [it.watchers for _, it in pushed(step, RoomShown)] == [("cat",)]


@pytest.mark.parametrize(
    ("name", "by", "room", "answer"),
    [
        ("join", "bob", playing("ann", FILLER), Refusal(409, "room_full")),
        ("join", "bob", waiting("ann", BOT, locked=True), Refusal(403, "room_locked")),
        ("join", "ann", waiting("ann", BOT, locked=True), ACCEPTED),
        ("watch", "bob", waiting("ann", None, spectators=False), Refusal(403, "spectators_off")),
        ("watch", "bob", waiting("ann", None, watchers=("bob",)), ACCEPTED),
        ("leave", "bob", waiting("ann", None), Refusal(404, "not_seated")),
        ("start", "bob", playing("ann", "bob"), Refusal(403, "not_host")),
        ("change_room", "ann", playing("ann", "bob"), Refusal(409, "hand_in_progress")),
        ("set_seat", "bob", waiting("ann", "bob"), Refusal(403, "not_host")),
        ("invite", "ann", waiting("ann", None), NO_ACCOUNT),
        ("invite", "ann", waiting("ann", None, status=CLOSED), Refusal(404, "http_404")),
    ],
)
def test_a_refused_or_needless_call_changes_and_pushes_nothing(name, by, room, answer):
    step = Model(room).call(name, by, seat=1, bot=None)
    assert (step.answer, step.pushes, step.world.rooms) == (answer, [], (room,))


@pytest.mark.parametrize(
    ("by", "allowed", "ways"), [("bob", True, [("bob",)]), ("ann", False, [(), ("ann",)])]
)
def test_a_watcher_is_listed_and_a_seated_player_who_watches_may_be(by, allowed, ways):
    steps = Model(waiting("ann", None, spectators=allowed)).ways("watch", by)
    assert [(it.answer, it.world.rooms[0].watchers) for it in steps] == [(ACCEPTED, it) for it in ways]


@pytest.mark.parametrize(
    ("given", "after"),
    [
        ({"seats": 2}, waiting("ann", "bob", watchers=("cat",))),
        ({"seats": 4}, waiting("ann", "bob", BOT, None, watchers=("cat",))),
        ({"spectators": False}, waiting("ann", "bob", BOT, spectators=False)),
    ],
)
def test_a_change_may_drop_bots_and_watchers_and_keeps_what_it_does_not_name(given, after):
    step = Model(waiting("ann", "bob", BOT, watchers=("cat",))).call("change_room", **given)
    assert (step.world.rooms, step.lobby_changed) == ((after,), True)


def test_a_smaller_room_drops_no_player():
    assert Model(waiting("ann", None, "bob", None)).answer("change_room", seats=2) == INVALID


@pytest.mark.parametrize(("seat", "bot"), [(1, None), (2, None), (0, "expert")])
def test_the_hosts_own_seat_a_seat_beyond_the_last_and_an_unknown_level_cannot_be_set(seat, bot):
    assert Model(waiting("bob", "ann")).answer("set_seat", seat=seat, bot=bot) == INVALID


@pytest.mark.parametrize(("bot", "seat"), [(None, EMPTY), ("normal", BOT)])
def test_a_removed_player_still_hears_the_room_and_no_longer_counts_as_connected(bot, seat):
    step = Model(waiting("bob", "ann", entered=["ann", "bob"])).call("set_seat", seat=0, bot=bot)
    entries = (Entry(1, "ann", True), Entry(2, "bob", False))
    assert step.world.rooms == (waiting(seat, "ann", entries=entries),)
    assert (step.answer, step.lobby_changed) == (ACCEPTED, True)


@pytest.mark.parametrize(
    ("claim", "deleted", "answer"),
    [
        (Claim.NO_DEVICE, (), NO_DEVICE),
        (Claim.OTHER_DEVICE, (), NO_PROFILE),
        (None, ("ann",), NO_PROFILE),
        (Claim.WRONG_TERMS, (), ACCEPTED),
    ],
)
def test_a_profile_is_deleted_once_and_by_its_own_device(claim, deleted, answer):
    assert Model(deleted=deleted).answer("delete_profile", op={"claim": claim}) == answer


def test_a_deleted_profile_leaves_each_of_its_rooms_and_hears_no_more_of_them():
    old = Entry(9, "bob", False)
    shared = waiting("ann", "bob", entries=(Entry(1, "ann", True), Entry(2, "bob", True), old))
    own, other = waiting("bob", None, id="own", host="bob"), waiting("ann", None, id="other")
    step = Model(shared, own, other).call("delete_profile", "bob")
    left = waiting(Seat("ann"), None, entries=(Entry(1, "ann", True), old))
    assert (step.world.open_rooms, step.world.deleted) == ([left, other], ("bob",))
    assert [room.id for room, _, _ in step.pushes] == ["room", "own"]
