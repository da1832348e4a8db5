"""When a value outside the contract is a leak, at which moment it is judged, and what is kept of it."""

import msgspec
import pytest
from msgspec import Raw

from harness.base.meter import Family
from harness.formats.deals import Stage
from harness.judge import observations as seen
from harness.judge.checks import additions, rooms, secrecy
from harness.judge.checks.additions import AdditionNotes
from harness.judge.checks.secrecy import SecrecyNotes
from harness.judge.observations import Carrier, Link, Role
from tests.support.histories import INSTANT_WIN, ROOM_ID, History, Observed

SEED = 1_234_567
LEAK = ["hidden-cards"]


def dealt(**setup):
    return History(SEED, players=2, **setup)


def show(table, to=0, **values):
    """The last view again, with further fields."""
    return table.push_views(to=[to], alter=lambda view: view.update(values))


def push(table, value, to=0):
    raw = Raw(msgspec.json.encode([value]))
    return table.see(seen.Received, table.profiles[to], to + 1, Carrier.PUSH, "Debug", raw)


def answer(table, value, by="p0"):
    return table.answered("get_room", ROOM_ID, by=by, body=table.room(x=value))


def cards(table, seat=1):
    return list(table.server.view(seat).hand)


def glimpses(table, hand=None):
    return secrecy.glimpses_of(table.judge, table.judge.state.hands[hand or table.hand])


def judged_at(table):
    return [(it.stage, it.moment.moves) for it in glimpses(table)]


def with_server_bot(**setup):
    table = History(seed=None, players=2, **setup).remove(1)
    table.players[1], table.bots[1] = None, "easy"
    return table.deal(SEED)


def miss(table, times):
    for number in range(times):
        show(table, x=SEED + 100 + number)
    return table


@pytest.mark.parametrize(("misses", "broken"), [(3, LEAK), (4, [])])
def test_a_place_that_held_many_wrong_numbers_may_hit_the_seed_once_by_chance(misses, broken):
    assert show(miss(dealt(), misses), x=SEED).broken == broken


def test_a_wrong_number_that_stays_the_same_is_one_miss():
    table = dealt()
    for _ in range(5):
        miss(table, 1)
    assert show(table, x=SEED).broken == LEAK


def test_misses_in_one_place_excuse_nothing_in_another():
    assert show(miss(dealt(), 4), y=SEED).broken == LEAK


@pytest.mark.parametrize(("between", "broken"), [(0, LEAK), (1, [])])
def test_the_seeds_of_two_hands_in_a_row_are_a_leak_however_many_misses_came_before(between, broken):
    table = show(miss(dealt(), 4), x=SEED).finish()
    assert table.broken == []
    assert show(miss(table.deal(SEED + 1), between), x=SEED + 1).broken == broken


def test_one_lucky_number_sent_to_both_seats_counts_once():
    assert show(show(miss(dealt(), 4), x=SEED), to=1, x=SEED).broken == []


def test_the_same_few_cards_count_once_however_they_are_ordered():
    table = dealt()
    few = cards(table)[::2]
    for turn in range(4):
        show(table, x=few[turn:] + few[:turn])
    assert table.broken == []
    assert show(table, x=cards(table)).broken == LEAK


@pytest.mark.parametrize(("shown", "broken"), [(10, []), (11, LEAK)])
def test_one_message_is_a_leak_once_chance_would_give_its_cards_less_than_five_times_in_a_billion(
    shown, broken
):
    table = dealt()
    some = cards(table)[:shown]
    assert table.add("w", Role.WATCHER, alter=lambda view: view.update(x=some)).broken == broken


def test_cards_that_their_owner_was_sent_are_still_a_leak_to_another():
    table = dealt()
    assert show(table, to=1, x=cards(table)).broken == []
    assert show(table, to=0, x=cards(table)).broken == LEAK


def test_a_hands_first_leak_is_reported_with_its_evidence_and_ends_the_search():
    table = push(push(dealt(), SEED, to=1), SEED).play()
    (it,) = show(table, x=cards(table)).violations
    assert (it.seen, it.connection, it.hand, it.move, table.excused) == (SEED, 2, 1, 1, {})
    assert it.message == "seat 1 was sent the seed of this deal in 'Debug[0]'"


def test_a_leak_to_a_caller_without_a_seat_says_so():
    (violation,) = answer(dealt(), SEED, by="outsider").play(4).violations
    assert violation.message.startswith("someone with no seat was sent the seed")


def test_a_view_of_no_seat_may_tell_a_player_their_own_cards():
    table = dealt()
    seatless = {"seat": None, "hand": [], "x": cards(table, 0)}
    assert table.add("p0", Role.WATCHER, alter=lambda view: view.update(seatless)).broken == []


def test_a_server_bots_cards_that_were_sent_once_are_found_at_the_end():
    # A history that is cut during a hand lacks the earlier moves, which show these cards.
    table = with_server_bot(every_segment=False)
    assert show(table, x=cards(table)).play_out().broken == []
    assert table.end_hand().broken == LEAK


def test_a_value_is_searched_as_soon_as_the_last_seats_cards_are_known():
    table = History(seed=None, players=2).deal(SEED, to=[0], alter=lambda view: view.update(x=SEED))
    assert table.broken == []
    assert table.push_views(to=[1]).broken == LEAK


@pytest.mark.parametrize(
    ("send", "moves"),
    [(push, 1), (answer, 4), (lambda table, it: push(table.see(seen.LinkChanged, 1, Link.SLOW), it), 4)],
)
def test_a_message_that_may_be_ahead_of_the_views_is_held_against_a_later_one(send, moves):
    assert judged_at(send(dealt().play(2), 7).play(5)) == [(Stage.EARLY, 2 + moves)]
    assert judged_at(send(History(seed=None, players=2), 7).deal(SEED).play(5)) == [(Stage.BEFORE, moves - 1)]


@pytest.mark.parametrize(
    "send",
    [
        lambda table: push(table, SEED),
        lambda table: show(table, x=SEED),
        lambda table: push(table.close_hand(), SEED),
    ],
)
def test_what_comes_once_a_hand_is_over_is_held_against_the_next(send):
    table = History(INSTANT_WIN)
    send(table)
    if table.status == "playing":
        table.close_hand()
    assert table.deal(SEED).broken == LEAK


def test_the_first_view_to_show_the_end_may_have_this_hands_seed_and_not_the_next():
    table = History(seed=None).deal(INSTANT_WIN, alter=lambda view: view.update(seed=INSTANT_WIN, x=SEED))
    assert table.finish().broken == []
    assert table.deal(SEED).broken == LEAK


@pytest.mark.parametrize("over", [True, False])
def test_a_slow_connections_view_of_an_audited_hand_is_only_drift(over):
    table = History(INSTANT_WIN).finish()
    view = msgspec.structs.replace(table.server.view(0), over=over)
    raw = Raw(msgspec.json.encode([ROOM_ID, view, [], table.seq, None, 7]))
    table.deal(SEED + 1).add("p0", Role.SECOND_SCREEN, view=False).see(seen.ViewPushed, 5, 1, raw)
    assert table.counted(Family.DRIFT) == {"argument 5 of View": 1}
    assert (table.judge.notes(AdditionNotes).waiting, table.judge.notes(SecrecyNotes).hands) == ([], {})


def test_what_a_rejected_view_adds_is_held_against_the_next_view():
    table = show(dealt(), x=7, counts=[13, 12])
    assert glimpses(table) == []
    assert judged_at(table.play()) == [(Stage.EARLY, 1)]


def test_a_lobby_watcher_keeps_nothing_for_a_deal_that_never_comes():
    bot = Observed().see(seen.Received, "w", None, Carrier.PUSH, "Debug", Raw(b"[7]"))
    assert (bot.counted(Family.DRIFT), bot.judge.notes(AdditionNotes).waiting) == ({"push Debug": 1}, [])


def test_without_live_checks_nothing_is_searched_or_listed():
    table = push(show(dealt(live_checks=False), x=SEED), SEED).play()
    assert (table.broken, table.counted(Family.DRIFT), table.ran("hidden-cards")) == ([], {}, 0)


def test_each_view_counts_as_one_search():
    assert dealt().play().ran("hidden-cards") == 4


def test_a_refusal_is_a_place_apart_from_the_answer_to_that_call():
    table = dealt().see(seen.Received, "p0", None, Carrier.REFUSAL, "get_room", Raw(b'{"x": 7}'))
    places = [it.place for it in glimpses(answer(table, 7).play(4))]
    assert places == ["the refusal of get_room.x", "get_room.x"]


def test_the_answer_to_a_hub_call_is_read_only_as_it_was_received():
    table = dealt()
    table.answered("get_room", ROOM_ID, connection=1, body=table.room(x=7))
    assert table.counted(Family.DRIFT) == {}


@pytest.mark.parametrize(("named", "about"), [(1, 1), ("1", 1), ("p1", 1), ("nobody", None), (2, None)])
def test_a_glimpse_is_about_the_seat_that_is_named_beside_it_by_number_or_profile(named, about):
    table = show(dealt(), x={"player": named, "top": 7})
    assert {it.place: it.about for it in glimpses(table)}["View.x.top"] == about


def test_a_value_that_names_nobody_is_not_about_a_server_bot():
    assert [it.about for it in glimpses(push(with_server_bot(), 7).play())] == [None]


def test_a_watchers_glimpse_is_the_first_value_in_its_place():
    table = dealt().add("w", Role.WATCHER, alter=lambda view: view.update(x={"9": 7, "0": 8}))
    assert [(it.seat, it.value) for it in glimpses(table)] == [(None, 7)]


def test_a_list_is_searched_here_and_is_no_glimpse():
    assert [it.value for it in glimpses(show(dealt(), x=[7, 8]))] == [7, 8]


def test_a_flood_of_places_is_kept_within_bounds_and_hides_no_leak(monkeypatch):
    monkeypatch.setattr(secrecy, "MOST_GLIMPSES", 3)
    table = show(dealt(), a=1, b=2, c=3, d=4, e=5)
    assert [it.value for it in glimpses(table)] == [1, 2, 3]
    assert len(table.judge.notes(SecrecyNotes).hands[1].last) == 3
    assert show(table, f=SEED).broken == LEAK


def test_a_place_from_before_a_flood_still_counts_an_unchanged_value_once(monkeypatch):
    monkeypatch.setattr(secrecy, "MOST_GLIMPSES", 1)
    table = show(dealt(), x=1)
    for _ in range(5):
        miss(table, 1)
    assert show(table, x=SEED).broken == LEAK


@pytest.mark.parametrize(("place", "broken"), [("x", LEAK), ("y", [])])
def test_beyond_its_bound_a_table_goes_on_with_its_streaks_and_trusts_no_single_hit(
    monkeypatch, place, broken
):
    monkeypatch.setattr(secrecy, "MOST_STREAKS", 4)
    table = show(dealt(), x=SEED + 1, a=SEED + 1, b=SEED + 1, c=SEED + 1)
    assert show(table, **{place: SEED}).broken == broken
    assert len(table.judge.notes(SecrecyNotes).streaks) == 4


@pytest.mark.parametrize(("before", "broken"), [(1, LEAK), (2, [])])
def test_only_so_many_messages_wait_for_a_server_bots_cards(monkeypatch, before, broken):
    monkeypatch.setattr(secrecy, "MOST_UNSEARCHED", 2)
    table = with_server_bot()
    for number in range(before):
        show(show(table, x=number), x=number)
    assert show(table, y=SEED).end_hand().broken == broken


def test_only_the_latest_messages_wait_for_a_view_and_each_once(monkeypatch):
    monkeypatch.setattr(additions, "MOST_WAITING", 2)
    table = dealt()
    for value in (1, 2, 3, 4, 5, 5, 5):
        push(table, value)
    assert [it.values[0].value for it in table.judge.notes(AdditionNotes).waiting] == [3, 4, 5]


def test_what_is_kept_of_a_hand_goes_with_its_audit():
    table = show(dealt(), x=7).finish()
    assert table.judge.notes(SecrecyNotes).hands == {}


def test_what_is_kept_of_a_hand_outlasts_the_next_deal_and_goes_when_the_hand_is_dropped(monkeypatch):
    monkeypatch.setattr(rooms, "MOST_OPEN_HANDS", 2)
    table = show(dealt(), x=7).play_out().close_hand()
    assert [it.value for it in glimpses(show(table.deal(SEED + 1), x=8), hand=1)] == [7]
    show(table.play_out().close_hand().deal(SEED + 2), x=9)
    assert sorted(table.judge.notes(SecrecyNotes).hands) == [2, 3]
