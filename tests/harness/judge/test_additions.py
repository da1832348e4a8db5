"""What a server adds to the contract is listed as drift, and searched for what must stay hidden."""

import itertools

import msgspec
import pytest
from msgspec import Raw

from harness.base.meter import LONGEST_LABEL, MOST_CODES, Family
from harness.formats.deals import Stage
from harness.judge import observations as seen
from harness.judge.observations import Carrier, Role
from harness.judge.run import take_in_order
from tests.support.histories import INSTANT_WIN, ROOM_ID, History
from tests.support.vectors import GAME

SEED = 1_234_567


def raw(value):
    return Raw(msgspec.json.encode(value))


def cards(table, seat=1):
    return list(table.server.view(seat).hand)


def push(table, target, *arguments):
    return table.see(seen.Received, "p0", 1, Carrier.PUSH, target, raw(arguments))


def view_with(table, events=(), more=()):
    arguments = [ROOM_ID, table.server.view(0), events, table.seq, None, *more]
    return table.see(seen.ViewPushed, 1, table.hand, raw(arguments))


def summary(room_id, **more):
    return {"id": room_id, "gameId": GAME.id, "code": "123456", **more}


def seat_list(table, it):
    return [{**seat, "x": it} for seat in table.room()["seatList"]]


# By what the report calls it: a way to send a value to the player in seat 0.
CARRIERS = {
    "field view.x": lambda table, it: table.push_views(to=[0], alter=lambda view: view.update(x=it)),
    "event peek": lambda table, it: view_with(table, [{"type": "peek", "x": it}]),
    "argument 5 of View": lambda table, it: view_with(table, more=[it]),
    "push Debug": lambda table, it: push(table, "Debug", ROOM_ID, {"deep": [{"x": it}]}),
    "argument 3 of Reaction": lambda table, it: push(table, "Reaction", ROOM_ID, 0, "gg", it),
    "field Room.pushed": lambda table, it: table.push_room([0], pushed=it),
    "field Room.seatList.x": lambda table, it: table.push_room([0], seatList=seat_list(table, it)),
    "field Room.read": lambda table, it: table.answered("get_room", ROOM_ID, body=table.room(read=it)),
    "field Room.entered": lambda table, it: table.see(
        seen.Received, "p0", 1, Carrier.RESULT, "Enter", raw(table.room(entered=it))
    ),
    "result of React": lambda table, it: table.see(seen.Received, "p0", 1, Carrier.RESULT, "React", raw(it)),
    "field Summary.x": lambda table, it: table.answered("my_rooms", body=[summary(ROOM_ID, x=it)]),
    "field refusal.x": lambda table, it: table.see(
        seen.Received, "p0", None, Carrier.REFUSAL, "start", raw({"code": "not_host", "x": it})
    ),
}


@pytest.mark.parametrize("carrier", CARRIERS)
@pytest.mark.parametrize("secret", ["another's hand", "the seed", "its own hand"])
def test_every_kind_of_message_is_searched_and_listed(carrier, secret):
    table = History(SEED)
    CARRIERS[carrier](table, {"another's hand": cards(table), "the seed": SEED}.get(secret, cards(table, 0)))
    assert table.play(4).broken == ([] if secret == "its own hand" else ["hidden-cards"])
    assert table.counted(Family.DRIFT) == {carrier: 1}


def test_an_honest_hand_has_no_drift_and_no_glimpse():
    table = History(SEED, room={"accountOnly": False}).finish()
    assert (table.counted(Family.DRIFT), table.counts.deals[0].glimpses) == ({}, [])


def test_drift_is_bounded_in_number_and_size():
    table = History(seed=None)
    for number in range(200):
        push(table, f"{number}{'x' * 60}")
    drift = table.counted(Family.DRIFT)
    assert (len(drift), max(map(len, drift))) == (MOST_CODES + 1, LONGEST_LABEL)


@pytest.mark.parametrize(
    "text",
    [
        "[" * 400 + "]" * 400,
        "1e999",
        str(10**400),
        '"\\u00b2\\u0663"',
        '{"seat": {"a": 1}}',
        "[[], {}, [null]]",
    ],
    ids=range(6),
)
def test_an_odd_value_is_only_drift(text):
    table = History(SEED).see(seen.Received, "p0", 1, Carrier.PUSH, "Odd", Raw(f"[{text}]".encode()))
    assert table.play().broken == []
    assert len(table.counted(Family.DRIFT)) == 1


def test_a_hand_in_one_view_of_one_move_is_found():
    table = History(SEED).play(9)
    (violation,) = CARRIERS["field view.x"](table, cards(table, 2)).violations
    assert violation.message.startswith("seat 0 was sent seat 2's cards ")
    assert (violation.connection, violation.move) == (1, 9)


def test_several_cards_to_each_seat_are_found_at_the_deal():
    table = History(seed=None)
    table.deal(SEED, alter=lambda view: view.update(x=cards(table, (view["seat"] + 1) % 4)[::3]))
    assert table.broken == ["hidden-cards"]


def test_several_cards_to_one_seat_are_found_within_three_hands():
    table, broken = History(seed=None, players=2), []
    for seed in (SEED, SEED + 1, SEED + 2):
        table.deal(seed, alter=lambda view: view.update(x=cards(table)[::2] if view["seat"] == 0 else None))
        broken.append(table.finish().broken)
    assert broken == [[], [], ["hidden-cards"]]


def test_the_undealt_cards_are_secret_too():
    table = History(SEED, players=3)
    undealt = sorted(set(range(52)).difference(*(cards(table, seat) for seat in range(3))))
    assert CARRIERS["field view.x"](table, undealt).broken == ["hidden-cards"]


def test_a_server_bots_cards_are_found_when_the_end_has_shown_them():
    table = History(seed=None, players=3).remove(1)
    table.players[1], table.bots[1] = None, "easy"
    assert table.deal(SEED, alter=lambda view: view.update(x=cards(table))).play(3).broken == []
    assert table.end_hand().broken == ["hidden-cards"]


def test_the_seed_of_the_next_hand_is_found_once_that_is_dealt():
    table = History(INSTANT_WIN).end_hand(upcoming=SEED).audit()
    assert table.deal(SEED).broken == ["hidden-cards"]


def test_a_finished_hands_replay_may_be_sent_anywhere():
    table = History(SEED, players=2).play_out()
    finished = table.replay() | {"hands": [list(it) for it in GAME.hidden.dealt(2, SEED)]}
    table.end_hand(last=finished).audit()
    assert table.deal(SEED + 1, alter=lambda view: view.update(last=finished)).play(5).broken == []


def test_a_push_may_tell_of_the_end_just_before_the_last_views_do():
    moves = len(History(SEED, players=2).play_out().moves)
    table = History(SEED, players=2).play(moves - 1)
    assert push(table, "HandOver", SEED, cards(table)).finish().deal(SEED + 1).broken == []


def test_a_push_may_tell_a_seat_its_own_cards_before_the_deal():
    table = push(History(seed=None), "Dealt", sorted(GAME.hidden.dealt(4, SEED)[0]))
    assert table.deal(SEED).play(2).broken == []


def test_hints_from_the_seats_own_view_pass():
    def hints(view):
        unseen = [card for card in range(52) if card not in view["hand"] + view["played"]]
        top = view["table"]["top"] if view["table"] else 0
        view.update(own=view["hand"][:5], unseen=unseen, higher=[card for card in unseen if card > top])

    assert History(SEED).play_out(alter=hints).finish().broken == []


def test_a_glimpse_is_kept_for_each_seat_and_stage_and_goes_on_with_the_deal():
    table, numbers = History(seed=None, players=2), itertools.count()

    def alter(view):
        view["x"] = {profile: next(numbers) for profile in ("0", "1")}

    (deal,) = table.deal(SEED, alter=alter).play_out(alter=alter).finish().counts.deals
    assert (deal.room, deal.hand, deal.seed, deal.seats, deal.host, deal.bots) == (ROOM_ID, 1, SEED, 2, 0, [])
    assert [(it.place, it.stage, it.moment.moves, it.seat, it.about) for it in deal.glimpses] == [
        ("View.x.*", stage, moves, seat, 1 - seat)
        for stage, moves in ((Stage.DEAL, 0), (Stage.EARLY, 1), (Stage.LATE, 12))
        for seat in (0, 1)
    ]


def test_another_rooms_summary_is_only_drift():
    table = History(SEED).answered("my_rooms", body=[summary("other", x=SEED)]).play(4)
    assert (table.broken, table.counted(Family.DRIFT)) == ([], {"field Summary.x": 1})


def test_a_watcher_may_know_no_seats_cards():
    table = History(SEED)
    assert table.add("w", Role.WATCHER, alter=lambda it: it.update(x=cards(table, 0))).broken == [
        "hidden-cards"
    ]


def test_a_deal_is_handed_on_once_and_only_from_a_right_replay():
    table = History(INSTANT_WIN).end_hand()
    assert len(table.read("replay", ROOM_ID, 1, body=table.replay()).audit().counts.deals) == 1
    assert History(INSTANT_WIN).finish(replay=lambda it: it.update(seed=2)).counts.deals == []


def test_a_deal_waits_for_the_hands_that_were_dealt_before_it():
    slow, quick = History(SEED, players=2), History(seed=None).after(1).deal(INSTANT_WIN).finish()
    waiting, tables = quick.counts.deals, [slow.judge.state, quick.judge.state]
    assert take_in_order(waiting, tables) == []
    waiting += slow.finish().counts.deals
    assert [deal.seed for deal in take_in_order(waiting, tables)] == [SEED, INSTANT_WIN]
    assert waiting == []


def test_a_deal_names_the_winner_and_the_loser_of_the_hand_before():
    table = History(INSTANT_WIN).finish()
    ranking = table.replay()["result"]["ranking"]
    deals = table.deal(SEED).finish().counts.deals
    assert [(it.winner, it.loser) for it in deals] == [(None, None), (ranking[0], ranking[-1])]
