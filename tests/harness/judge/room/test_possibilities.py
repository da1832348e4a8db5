"""How far back the search goes as a log grows, and what it forgets."""

import pytest

from harness.judge.room import possibilities, search
from harness.judge.room.log import Claim
from harness.judge.room.possibilities import DOUBT_EVENTS, advance
from harness.judge.room.shown import Listing, Refusal
from harness.judge.room.state import Span
from tests.support.room_logs import (
    FIRST,
    TABLE,
    WALKER,
    Written,
    counting_down,
    misdated_disconnect,
    playing,
    room,
    summary,
    with_seat,
    with_settings,
)

MANY = range(30, 35)


class Growing(Written):
    def __init__(self, *rooms, **details):
        super().__init__(*rooms, **details)
        self.positions = [self.start]

    def advanced(self, complete=True):
        self.outcome = advance(self.log, self.positions, self.rules, complete)
        return self

    @property
    def unexplained(self):
        return self.left(self.outcome)

    @property
    def kept(self):
        """The events from which a search can begin."""
        assert self.log.first == self.positions[0].next
        return [it.next - FIRST for it in self.positions]


def turns_of(seconds, **fields):
    return with_settings(room(**fields), turn_seconds=seconds)


def away(taken_over=False, **fields):
    return with_seat(playing(1, **fields), 1, gone=Span(100, 100), taken_over=taken_over)


@pytest.fixture
def guess_events(monkeypatch):
    """A guess stays open for one further event, unless the test asks for more."""
    monkeypatch.setattr(possibilities, "GUESS_EVENTS", 1)
    return lambda events: monkeypatch.setattr(possibilities, "GUESS_EVENTS", events)


@pytest.fixture
def few_steps(monkeypatch):
    """Too few for every order of `MANY` changes."""
    monkeypatch.setattr(search, "MOST_STEPS", 30)
    monkeypatch.setattr(search, "MOST_STEPS_WITH_HANDS", 30)


@pytest.mark.parametrize("rules", [TABLE, WALKER])
@pytest.mark.parametrize(("seconds", "unexplained"), [(30, 0), (40, 0), (20, 1)])
def test_a_guess_is_taken_back_when_a_later_event_shows_it_wrong(rules, seconds, unexplained):
    log = Growing(room(), rules=rules).race(30, 40).advanced()
    assert log.read(turns_of(seconds)).advanced().unexplained == unexplained


def test_the_guess_that_a_deploy_restarted_the_server_is_taken_back_too():
    watched = room(watchers=("p3",))
    assert Growing(watched).deploy(100, 110).advanced().read(watched).advanced().unexplained == 0


def test_a_list_of_rooms_may_show_that_a_guess_about_any_of_them_was_wrong(guess_events):
    log = Growing(room(), room(id="b")).race(30, 40, room="b").advanced()
    for _ in range(3):
        log.read(room()).advanced()
    listed = Listing((summary(room()), summary(turns_of(30, id="b"))))
    assert log.call("my_rooms", listed, room=None).advanced().unexplained == 0


def test_a_guess_stays_open_for_as_long_as_its_room_is_not_shown(guess_events):
    log = Growing(room(), room(id="b")).race(30, 40).advanced()
    for _ in range(5):
        log.read(room(id="b"), at=log.now + 200).advanced().call("join").advanced()
    assert log.read(turns_of(30)).advanced().unexplained == 0


@pytest.mark.parametrize(("readings", "unexplained"), [(1, 0), (2, 1)])
def test_a_guess_is_closed_once_its_room_has_been_shown_after_enough_further_events(
    guess_events, readings, unexplained
):
    log = Growing(room()).call("change_room", turn_seconds=30)
    for _ in range(readings):
        log.read(turns_of(30))
    log.call("change_room", began=100, turn_seconds=40).advanced()
    assert log.read(turns_of(30)).advanced().unexplained == unexplained


@pytest.mark.parametrize(("later_events", "unexplained"), [(1, 0), (2, 0), (3, 1)])
def test_the_guess_that_the_last_room_closed_stays_open_for_some_events(
    guess_events, later_events, unexplained
):
    guess_events(3)
    alone = room(players=("p0", None))
    log = Growing(alone).doubt("leave").doubt("change_room", is_public=False).aside().aside()
    log.call("get_room", Refusal(404, "http_404"), by="p3").advanced()
    for _ in range(later_events):
        log.aside().advanced()
    assert log.read(with_settings(alone, is_public=False)).advanced().unexplained == unexplained


@pytest.mark.parametrize("claim", [None, Claim.NO_DEVICE])
def test_an_old_guess_is_opened_again_when_a_timer_that_it_started_is_overdue(guess_events, claim):
    log = misdated_disconnect(Growing(playing(1)), 1).hear(1, playing(1).shown(), at=120).advanced()
    for _ in range(4):
        log.read(playing(1)).advanced()
    answer = Refusal(401, "http_401") if claim else playing(1).shown("p0")
    assert log.call("get_room", answer, at=140, claim=claim).advanced().unexplained == 0


@pytest.mark.parametrize(("cuts", "before"), [((0, 1, 2), [0, 1, 2, 3, 5]), ((0,), [0, 1, 5])])
@pytest.mark.parametrize("seconds", [30, 20])
def test_the_search_goes_back_no_further_than_it_must_and_drops_positions_only_if_that_helped(
    guess_events, cuts, before, seconds
):
    log = Growing(room())
    for number in range(3):
        log.read(room(), at=100 + number / 4)
        if number in cuts:
            log.advanced()
    assert log.race(30, 40).advanced().kept == before
    assert log.read(turns_of(seconds)).advanced().kept == ([0, 1, 6] if seconds == 30 else [*before, 5])


def test_going_back_for_one_room_does_not_try_the_many_orders_of_another(few_steps):
    log = Growing(room(), room(id="b")).race(30, 40).race(*MANY, room="b").advanced()
    assert log.read(turns_of(30)).advanced().unexplained == 0


def test_going_back_tries_the_other_rooms_too_if_their_first_guesses_do_not_get_as_far():
    log = Growing(room(), room(id="b")).race(30, 40).race(30, 40, room="b").read(turns_of(30, id="b"))
    assert log.advanced().read(turns_of(30)).advanced().unexplained == 0


def test_nothing_is_taken_back_while_a_push_may_still_come():
    log = Growing(room(), room(1, id="b")).race(30, 40).advanced()
    log.doubt("join", room="b", by="p2").read(turns_of(30)).advanced(complete=False)
    assert (log.unexplained, log.outcome.undecided) == (1, True)


@pytest.mark.parametrize(("rules", "exhausted"), [(WALKER, False), (TABLE, True)])
def test_what_a_walkers_room_cannot_explain_alone_is_wrong_however_many_orders_the_others_have(
    few_steps, rules, exhausted
):
    log = Growing(room(), room(id="b"), rules=rules).race(*MANY, room="b").read(turns_of(30)).advanced()
    assert (log.unexplained, log.outcome.exhausted, log.outcome.undecided) == (1, exhausted, False)


@pytest.mark.parametrize(
    ("caller", "in_doubt", "exhausted"),
    [
        ({}, None, True),
        ({"claim": Claim.NO_DEVICE}, None, False),
        ({"by": "p3"}, None, False),
        ({"by": "p3"}, "watch", False),
        ({"by": "p3"}, "delete_profile", True),
    ],
)
def test_no_other_order_is_sought_for_letting_in_a_false_or_surely_deleted_profile(
    few_steps, caller, in_doubt, exhausted
):
    log = Growing(room(), deleted=("p3",)).race(*MANY).advanced()
    log.read(room(), **caller).read(room(), began=log.now)
    if in_doubt:
        log.doubt(in_doubt, by="p3").doubt("join", by="p3")
    assert (log.advanced().unexplained, log.outcome.exhausted) == (2, exhausted)


def test_another_order_is_sought_for_a_push():
    entered = with_settings(room(1), turn_seconds=30)
    log = Growing(room()).line(1).race(30, 40).advanced().hear(1, entered.shown())
    assert log.call("enter", entered.shown("p0"), line=1, began=log.now).advanced().unexplained == 0


def test_a_search_that_ran_out_of_steps_is_followed_by_a_narrow_one_from_the_beginning(
    monkeypatch, guess_events
):
    log = Growing(room()).race(30, 40).advanced().aside().advanced()
    monkeypatch.setattr(search, "MOST_STEPS", -1)
    log.read(turns_of(30)).advanced()
    assert (log.unexplained, log.outcome.exhausted, log.kept) == (0, False, [0, 4])


def test_all_is_forgotten_that_connections_which_are_still_there_have_heard():
    log = Growing(room(1, 2), away(taken_over=True, id="b")).aside().aside().advanced()
    assert (log.kept, log.log.events) == ([2], [])


@pytest.mark.parametrize(
    "write",
    [
        pytest.param(lambda: Growing(room(1)).aside().read(room()), id="an event is unexplained"),
        pytest.param(lambda: Growing(room(1)).aside().leave_open("get_room", 0), id="a call is open"),
        pytest.param(lambda: Growing(room(1)).aside().doubt("join"), id="a call is in doubt"),
        pytest.param(lambda: Growing().aside().deploy(100, 110), id="there was a deploy"),
        pytest.param(lambda: Growing(room(1), counting_down(1, since=100, id="b")).aside(), id="a countdown"),
        pytest.param(lambda: Growing(room(1), away(id="b")).aside(), id="a grace period has begun"),
        pytest.param(lambda: Growing(room(1), room(id="b")).aside(), id="nobody hears one room"),
        pytest.param(lambda: Growing(room(1, 2)).line(2, ended_at=100).aside(), id="one line has ended"),
    ],
)
def test_the_beginning_is_kept_while_a_step_may_have_gone_unheard(write):
    assert write().advanced().kept[0] == 0


def test_positions_are_kept_some_events_apart_and_back_to_before_the_room_was_last_shown(guess_events):
    guess_events(3)
    log = Growing(room())
    kept = [log.read(room(), at=log.now + 200).advanced().kept for _ in range(8)]
    assert kept == [[0, 1], [0, 2], [0, 3], [0, 3, 4], [0, 3, 5], [0, 3, 6], [3, 6, 7], [3, 6, 8]]


def test_events_are_kept_for_as_long_as_an_absence_and_a_countdown_can_take_together(guess_events):
    log = Growing(room())
    for _ in range(30):
        log.read(room(), at=log.now + 5).advanced()
    assert log.now - log.log.events[0].at == 75 + 30 + 5


def test_a_push_shows_its_room_as_an_answer_does(guess_events):
    log = Growing(room(1)).doubt("join")
    log.log.watched_by_strangers |= {"a"}
    for _ in range(5):
        log.hear(1, room(1).shown(), at=log.now + 200).advanced()
    assert log.kept == [3, 4, 5]


@pytest.mark.parametrize(("age", "kept"), [(DOUBT_EVENTS - 1, 1), (DOUBT_EVENTS, 0)])
def test_a_call_in_doubt_is_forgotten_after_many_events(age, kept):
    log = Growing(room()).doubt("join").aside()
    log.log.doubts[-1].after = FIRST - age
    assert len(log.advanced().log.doubts) == kept


def test_an_ended_line_is_forgotten_unless_an_event_a_call_or_a_state_still_names_it():
    log = Growing(room(1), lobby_lines=(2,))
    for line in range(1, 8):
        log.line(line, ended_at=200)
    log.line(8).call("unwatch_lobby", room=None, line=3).doubt("next", line=4).leave_open("next", 150, line=5)
    assert sorted(log.advanced().log.lines) == [1, 2, 3, 4, 5, 8]


@pytest.mark.parametrize(
    ("write", "kept"),
    [
        (lambda log: log.aside(at=40), [30]),
        (lambda log: log.read(room(), began=20, at=40).aside(), [10, 20, 30]),
        (lambda log: log.read(room(), began=21, at=40), [20, 30]),
        (lambda log: log.read(room(), began=31, at=40), [30]),
        (lambda log: log.hear(1, room().shown(), at=21), [20, 30]),
    ],
)
def test_of_the_lobby_changes_before_the_oldest_kept_event_only_the_last_is_kept(write, kept):
    log = Growing(room(1)).line(4, lobby_changes=[(10, 0), (20, 1), (30, 2)])
    assert [at for at, _ in write(log).advanced().log.lines[4].lobby_changes] == kept
