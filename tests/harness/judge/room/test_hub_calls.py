"""The hub's calls in the room model: above all those in doubt, after a restart, and near a limit."""

import pytest

from harness.judge.room.log import Claim
from harness.judge.room.shown import ACCEPTED, ReactionShown, Refusal, RoomShown, ViewShown
from harness.judge.room.state import BETWEEN, PLAYING, Entry, Seat, Span
from tests.support.steps import BOT, NOW, Model, between, ends, playing, pushed, waiting

TAKEN_OVER = Seat("ann", gone=Span(1.0, 2.0), taken_over=True)
READY = Seat("bob", ready=True)


def views(steps):
    """For each way, whether each of its views has a move and whether it shows the hand as over."""
    return [[(view.moved, view.over) for _, view in pushed(step, ViewShown)] for step in steps]


@pytest.mark.parametrize("name", ["enter", "exit", "act", "next", "react"])
def test_a_false_claim_is_refused_before_anything_else_and_with_no_status(name):
    (step,) = Model().hub(name, op={"claim": Claim.WRONG_TERMS}, length=5000)
    assert step.answer == Refusal(None, "terms_required")


@pytest.mark.parametrize(("by", "room"), [("dan", "room"), ("ann", "unknown")])
def test_an_outsider_enters_nothing(by, room):
    model = Model(waiting("ann", None, is_public=True))
    (step,) = model.hub("enter", by, room=room)
    assert (step.answer, step.pushes, step.world) == (ACCEPTED, [], model.world)


def test_entering_takes_the_seat_back_and_counts_the_connection_once():
    entries = (Entry(1, "ann", False), Entry(2, "bob", True))
    (step,) = Model(playing(TAKEN_OVER, "bob", entries=entries)).hub("enter")
    room = playing("ann", "bob", entered=["ann", "bob"])
    assert (step.world.rooms, step.answer) == ((room,), room.shown("ann"))
    assert pushed(step, RoomShown) == [(None, room.shown())]


@pytest.mark.parametrize(
    ("state", "ways"), [(waiting, [[]]), (playing, [[(False, False)]]), (between, [[(False, True)]])]
)
@pytest.mark.parametrize("loading", [False, True])
def test_entering_gives_the_hands_view(state, loading, ways):
    assert views(Model(state("ann", "bob")).hub("enter", op={"loading": loading})) == ways


@pytest.mark.parametrize(("room", "connected"), [("room", {"bob"}), ("unknown", {"ann", "bob"})])
def test_an_exit_is_always_accepted_and_disconnects_from_that_room(room, connected):
    (step,) = Model(waiting("ann", "bob", entered=["ann", "bob"])).hub("exit", room=room)
    assert (step.answer, step.world.rooms[0].connected) == (ACCEPTED, connected)


@pytest.mark.parametrize(
    ("room", "length", "code"),
    [
        (playing("ann", "bob", id="other"), 4097, "action_invalid"),
        (playing("ann", "bob", id="other"), 4096, "room_not_found"),
        (between("ann", "bob"), 10, "hand_in_progress"),
        (playing("cat", "bob"), 10, "not_seated"),
        (playing("ann", "bob", BOT, hand_seats=(1, 2)), 10, "not_seated"),
    ],
)
def test_an_action_needs_a_short_text_a_room_a_hand_and_a_seat_in_it(room, length, code):
    assert [it.answer for it in Model(room).hub("act", length=length, seen=ACCEPTED)] == [Refusal(None, code)]


def test_an_accepted_action_is_a_move_that_may_end_the_hand():
    steps = Model(playing("ann", BOT)).hub("act", length=10, seen=ACCEPTED)
    assert views(steps) == [[(True, False)], [(True, True)]]
    assert [(it.answer, it.world.rooms[0].status) for it in steps] == [
        (ACCEPTED, PLAYING),
        (ACCEPTED, BETWEEN),
    ]


@pytest.mark.parametrize(("before", "after"), [((10.0, 11.0), (100, 11)), ((100.5, 102.0), (100.5, 102))])
def test_the_hand_cannot_move_on_before_its_last_action_was_sent(before, after):
    step = Model(playing("ann", BOT, moved=Span(*before))).hub("act", length=10, seen=ACCEPTED)[0]
    assert ends(step.world.rooms[0].moved) == after


def test_an_action_without_an_answer_may_also_have_been_refused():
    steps = Model(playing("ann", BOT)).hub("act", length=10)
    assert views(steps) == [[(True, False)], [(True, True)], []]
    assert {it.answer for it in steps} == {ACCEPTED}


def test_the_game_may_refuse_an_action_which_ends_a_takeover_unannounced_all_the_same():
    refusal = Refusal(None, "not_your_turn")
    (step,) = Model(playing(TAKEN_OVER, BOT)).hub("act", length=10, seen=refusal)
    (room,) = step.world.rooms
    assert (step.answer, step.pushes, room.seats[0].taken_over) == (refusal, [], False)
    assert ends(room.moved) == (10, NOW.latest)


@pytest.mark.parametrize("code", ["room_not_found", "hand_in_progress", "not_seated"])
def test_the_hub_may_not_turn_away_a_player_in_the_hand(code):
    steps = Model(playing("ann", BOT)).hub("act", length=10, seen=Refusal(None, code))
    assert {it.answer for it in steps} == {ACCEPTED}


@pytest.mark.parametrize(
    ("room", "answer", "statuses"),
    [
        (between("ann", READY, entered=["ann", "bob"]), ACCEPTED, [BETWEEN, PLAYING]),
        (between("ann", "bob", entered=["ann"]), ACCEPTED, [BETWEEN, PLAYING]),
        (between("ann", "bob", entered=["ann", "bob"]), ACCEPTED, [BETWEEN]),
        (between("ann", None, entered=["ann"]), Refusal(None, "not_enough_players"), [BETWEEN]),
        (waiting("ann", "bob"), ACCEPTED, []),
        (between("cat", "bob", watchers=("ann",)), Refusal(None, "not_seated"), []),
    ],
)
def test_next_marks_the_seat_and_deals_once_every_connected_player_is_ready(room, answer, statuses):
    (step,) = Model(room, with_hands=False).hub("next", seen=answer)
    assert (step.answer, [it.status for _, it in pushed(step, RoomShown)]) == (answer, statuses)


def test_a_next_without_an_answer_may_have_been_cut_off_before_the_deal():
    steps = Model(between("ann", READY), with_hands=False).hub("next")
    rooms = [it.world.rooms[0] for it in steps]
    assert [(it.status, it.seats[0].ready) for it in rooms] == [(PLAYING, False), (BETWEEN, True)]


def react(model, by="ann", span=NOW, room="room", name="gg"):
    steps = model.hub("react", by, room=room, span=span, name=name)
    assert {it.answer for it in steps} == {ACCEPTED}
    return steps


@pytest.mark.parametrize(("by", "seat"), [("ann", 0), ("bob", 3)])
def test_a_reaction_names_the_game_seat_or_else_the_room_seat(by, seat):
    (step,) = react(Model(playing(None, "ann", BOT, "bob", hand_seats=(1, 2))), by)
    assert pushed(step, ReactionShown) == [(None, ReactionShown(seat, "gg"))]


@pytest.mark.parametrize("wrong", [{"by": "cat"}, {"room": "unknown"}, {"name": "boo"}])
def test_a_watchers_or_an_unknown_reaction_is_dropped(wrong):
    assert [it.pushes for it in react(Model(waiting("ann", None, watchers=("cat",))), **wrong)] == [[]]


@pytest.mark.parametrize(
    ("by", "sent", "answered", "pushes"),
    [
        ("ann", 101.0, 101.44, [0]),
        ("ann", 101.0, 101.46, [0, 1]),
        ("ann", 102.54, 103.0, [0, 1]),
        ("ann", 102.56, 103.0, [1]),
        ("bob", 101.0, 101.1, [1]),
    ],
)
def test_a_seats_next_reaction_may_go_either_way_only_while_the_gap_is_in_doubt(by, sent, answered, pushes):
    model = Model(waiting("ann", "bob"))
    model.world = react(model, span=Span(100.0, 101.0))[0].world
    assert [len(it.pushes) for it in react(model, by, Span(sent, answered))] == pushes


@pytest.mark.parametrize(
    ("name", "by", "lines"),
    [("watch_lobby", "ann", (1, 2, 3)), ("watch_lobby", "bob", (2, 3)), ("unwatch_lobby", "bob", (3,))],
)
def test_a_connection_watches_the_lobby_once_and_until_it_stops(name, by, lines):
    (step,) = Model(lobby_lines=(2, 3)).hub(name, by)
    assert (step.answer, step.world.lobby_lines) == (ACCEPTED, lines)
