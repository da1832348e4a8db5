"""What is judged of a room, a view or a replay with no search: names, scores, and a turn's time."""

from types import SimpleNamespace

import msgspec
import pytest

from botclients.rooms import Room, RoomSettings, ViewPush
from harness.judge.room import details, hands
from harness.judge.room.details import KEPT_HANDS, Series
from harness.judge.room.log import Person
from tests.support.histories import INSTANT_WIN, History, as_json
from tests.support.vectors import GAME


def seat(number, profile=None, name=None, avatar=None, bot=None):
    fields = {"seat": number, "profileId": profile, "name": name, "avatar": avatar, "bot": bot}
    return fields | {"connected": True, "ready": False}


def room(*seats, **changes):
    fields = {"id": "room", "code": "123456", "gameId": GAME.id, "gameVersion": "1", "status": "between"}
    fields |= {"hostProfileId": "ann", "locked": False, "seatList": seats, "scores": [0, 0], "hand": 0}
    fields |= {"handSeats": [], "mySeat": None, "watchers": []}
    return msgspec.convert(as_json(RoomSettings(seats=2)) | fields | changes, Room)


def found(problems):
    return [(it.subject, it.expected, it.seen) for it in problems]


@pytest.mark.parametrize("code", ["012345", "12345", "1234567", "12345a", "١٢٣٤٥٦"])
def test_a_code_is_six_plain_digits(code):
    assert found(details.judge_code(room(code=code))) == [("room-state", None, code)] * (code != "012345")


def test_an_unknown_house_rule_must_be_dropped_unless_the_game_is_of_another_version():
    (problem,) = details.judge_options(room(options={"cong": True, "jokers": 2}), {"jokers", "wild"})
    assert (problem.subject, problem.seen, problem.of_rules) == ("room-state", ["jokers"], True)
    assert found(details.judge_options(room(options={"cong": True}), {"jokers"})) == []


@pytest.mark.parametrize(
    ("shown", "right"),
    [
        (seat(0, "ann", "Ann", "🦊"), True),
        (seat(0, "ann", "Bob", "🦊"), False),
        (seat(0, "ann", "Ann", "🐸"), False),
        (seat(1, "ann", "Ann", "🦊"), False),
        (seat(0, "new", "New", "🐸"), True),
        (seat(0, "new", None, "🐸"), False),
        (seat(0, "new", "New", None), False),
        (seat(0), True),
        (seat(0, None, "Ann"), False),
    ],
)
def test_a_seat_has_its_number_and_the_name_and_avatar_of_its_player_or_none(shown, right):
    problems = details.judge_people(room(shown), {"ann": Person("Ann", "🦊")})
    assert [it.subject for it in problems] == ([] if right else ["room-state"])


def test_a_name_that_was_not_known_is_learnt_and_must_then_stay():
    people = {}
    assert found(details.judge_people(room(seat(0, "ann", "Ann", "🦊")), people)) == []
    assert found(details.judge_people(room(seat(0, "ann", "Bob", "🐸")), people)) == [
        ("room-state", (0, "Ann", "🦊"), (0, "Bob", "🐸"))
    ]


def scores(series, hand, *scores, status="between", locked=True):
    shown = room(hand=hand, scores=scores, seats=len(scores), status=status)
    return found(details.judge_scores(shown, series, locked))


def test_a_room_has_a_score_for_each_seat():
    assert found(details.judge_scores(room(scores=[0]), Series(), True)) == [("series-score", 2, [0])]


@pytest.mark.parametrize(("hand", "status"), [(0, "waiting"), (1, "playing")])
def test_scores_are_zero_until_a_hand_has_ended(hand, status):
    assert scores(Series(), hand, 0, 0, status=status) == []
    assert scores(Series(), hand, 0, 1, status=status) == [("series-score", [0, 0], [0, 1])]


@pytest.mark.parametrize(
    ("hand", "status", "locked", "wrong"),
    [
        (1, "between", False, True),
        (2, "playing", True, True),
        (2, "playing", False, False),
        (2, "between", True, False),
    ],
)
def test_scores_change_only_as_a_hand_ends_which_a_reading_may_catch_half_done(hand, status, locked, wrong):
    series = Series()
    assert scores(series, 1, 3, -3) == []
    problems = scores(series, hand, 4, -4, status=status, locked=locked)
    assert problems == [("series-score", [3, -3], [4, -4])] * wrong


def test_the_score_of_a_seat_that_a_smaller_room_hid_comes_back():
    series = Series()
    assert scores(series, 1, 1, 2, -3) == scores(series, 1, 1, 2) == []
    assert found(details.judge_points(series, 2, [0, 1], [1, -1])) == []
    assert scores(series, 2, 2, 1, 0)[0] == ("series-score", [2, 1, -3], [2, 1, 0])


@pytest.mark.parametrize("points_first", [True, False])
@pytest.mark.parametrize(("after", "right"), [((6, 2, -8), True), ((6, -3, -3), False)])
def test_a_hands_points_go_to_the_room_seats_whichever_is_heard_first(points_first, after, right):
    series = Series()
    steps = [
        lambda: found(details.judge_points(series, 2, [0, 2], [5, -5])),
        lambda: scores(series, 2, *after),
    ]
    first, second = steps if points_first else reversed(steps)
    assert scores(series, 1, 1, 2, -3) == first() == []
    assert second()[:1] == ([] if right else [("series-score", [6, 2, -8], list(after))])


def test_points_are_held_against_scores_before_that_are_heard_later():
    series = Series()
    assert found(details.judge_points(series, 2, [0, 1], [5, -5])) == scores(series, 1, 1, -1) == []
    assert scores(series, 2, 5, -5) == [("series-score", [6, -6], [5, -5])]


def test_points_add_up_over_a_hand_whose_scores_were_never_shown():
    series = Series()
    assert scores(series, 1, 1, -1) == found(details.judge_points(series, 2, [0, 1], [5, -5])) == []
    assert scores(series, 3, 3, -3) == []
    assert found(details.judge_points(series, 3, [0, 1], [2, -2])) == [("series-score", [8, -8], [3, -3])]


def test_too_few_points_give_the_other_seats_nothing():
    series = Series()
    assert scores(series, 1, 1, -1) == scores(series, 2, 3, -3) == []
    assert found(details.judge_points(series, 2, [0, 1], [2])) == [("series-score", [3, -1], [3, -3])]


def test_only_the_scores_of_the_last_hands_are_kept():
    series = Series()
    for hand in range(1, 31):
        assert scores(series, hand, hand, -hand) == []
    assert sorted(series.scores) == list(range(31 - KEPT_HANDS, 31))


def new_turn(given, turn=0, over=False, seconds=20):
    """Game seat 0 is a player's, 1 is taken over, and 2 is a player's again."""
    seats = seat(0), seat(1, "ann"), seat(2, "bob", bot="easy"), seat(3, "cat")
    hand = hands.hand_shown(room(*seats, hand=1, handSeats=[1, 2, 3], turnSeconds=seconds))
    push = ViewPush("room", SimpleNamespace(turn=turn, over=over), [], 1, given)
    return found(hands.judge_new_turn(hand, push))


@pytest.mark.parametrize(
    ("given", "right"), [(20_001, False), (20_000, True), (10_000, True), (9_999, False), (None, False)]
)
def test_a_players_new_turn_has_between_half_and_all_of_the_rooms_time(given, right):
    assert new_turn(given) == ([] if right else [("turn-timer", 20_000, given)])


def test_with_the_timer_off_a_turn_has_no_time():
    assert (new_turn(None, seconds=0), new_turn(0, seconds=0)) == ([], [("turn-timer", None, 0)])


@pytest.mark.parametrize("view", [{"turn": 1}, {"turn": -1}, {"turn": 3}, {"over": True}])
def test_the_time_is_not_judged_unless_a_player_is_on_turn(view):
    assert new_turn(None, **view) == []


@pytest.mark.parametrize(
    ("changes", "problems"),
    [
        ({}, []),
        ({"seat": None}, [("hidden-cards", False)]),
        ({"counts": (13, 12)}, [("referee", True)]),
    ],
)
def test_a_leak_in_a_walkers_view_is_never_put_down_to_other_rules(changes, problems):
    view = msgspec.structs.replace(GAME.deal(2, 1, GAME.options({}), None).view(0), **changes)
    assert [(it.subject, it.of_rules) for it in hands.judge_view(GAME, view)] == problems


@pytest.fixture(scope="module")
def replay():
    stored = as_json(History(INSTANT_WIN).replay())
    stored["seats"][0]["avatar"] = "🦊"
    return stored


def test_a_replay_that_the_referee_rejects_may_be_put_down_to_other_rules(replay):
    problems = hands.judge_replay(GAME, replay | {"seed": 1}, {})
    assert [(it.subject, it.of_rules) for it in problems] == [("replay", True)]


@pytest.mark.parametrize(
    ("person", "due"),
    [
        (Person("p0", "🦊"), None),
        (Person(), None),
        (Person("Ann", "🦊"), ("Ann", "🦊")),
        (Person("p0", "🐸"), ("p0", "🐸")),
    ],
)
def test_a_replay_gives_each_name_and_avatar_that_we_know(replay, person, due):
    problems = found(hands.judge_replay(GAME, replay, {"p0": person}))
    assert problems == ([("replay", due, ("p0", "🦊"))] if due else [])
