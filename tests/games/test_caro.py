"""The example's rules, and with them what `OpenGame` makes of any game's."""

import random

import msgspec
import pytest
from msgspec.structs import replace

from botclients.game import IllegalAction, InvalidOption, Mismatch
from botclients.rules.findings import plain
from examples.caro import Caro
from examples.caro.board import place

GAME = Caro()
OPTIONS = GAME.options({})
# X takes the top row from its left end, and O the row below.
ROWS = [(x, y) for x in range(5) for y in (0, 1)][:-1]


def played(cells, **options):
    """The hand, and a watcher's view and the events after each move."""
    hand = GAME.deal(2, 0, options, None)
    moments = [(hand.view(None), [])]
    for cell in cells:
        events = hand.apply(hand.turn, place(cell))
        moments.append((hand.view(None), events))
    return hand, moments


def replay_of(cells, **changes):
    actions = [{"seat": number % 2, "action": place(cell)} for number, cell in enumerate(cells)]
    header = {"gameId": GAME.id, "seed": 0, "options": OPTIONS, "carry": None, "seats": [{}, {}]}
    return header | {"actions": actions, "result": plain(played(ROWS)[0].result)} | changes


def follower_of(moments, previous=None, game=GAME):
    follower = game.follow(OPTIONS, previous)
    assert [follower.observe(*it) for it in moments] == [None] * len(moments)
    return follower


def alternating(crosses, noughts):
    return [cell for pair in zip(crosses, [*noughts, None], strict=True) for cell in pair if cell]


@pytest.mark.parametrize(("dx", "dy"), [(1, 0), (0, 1), (1, 1), (1, -1)])
def test_five_in_any_direction_win_and_the_loser_begins_next(dx, dy):
    cells = alternating([(5 + n * dx, 5 + n * dy) for n in (0, 1, 3, 4, 2)], [(2 * n, 14) for n in range(4)])
    hand, moments = played(cells)
    assert [view.over for view, _ in moments] == [False] * 9 + [True]
    assert plain(hand.result) == {"ranking": [0, 1], "points": [1, -1]}
    assert GAME.deal(2, 0, {}, hand.carry_out()).turn == 1
    assert GAME.ends_hand(replace(moments[-2][0], seat=0), place(cells[-1]))


@pytest.mark.parametrize("rule", [False, True])
def test_five_blocked_at_both_ends_win_only_without_the_house_rule(rule):
    cells = alternating([(x, 0) for x in range(1, 6)], [(0, 0), (6, 0), (9, 9), (7, 7)])
    assert played(cells, blockedEnds=rule)[0].over is not rule


def test_a_full_board_is_a_draw():
    cells = [(x, y) for y in range(9) for x in range(9)]
    crosses, noughts = ([it for it in cells if (it[0] + 2 * it[1]) // 2 % 2 == side] for side in (0, 1))
    hand, moments = played(alternating(crosses, noughts), size=9)
    assert (hand.moves, hand.result.points, GAME.rules_met(*moments[-1])) == (81, (0, 0), ["draw"])


def test_each_illegal_action_is_refused_with_its_code_and_changes_nothing():
    hand, _ = played(ROWS[:2])
    codes = {
        seat: [hand.refusal(seat, it) for it in GAME.illegal_actions(hand.view(seat), random.Random(1))]
        for seat in (0, 1)
    }
    assert (set(codes[0]), set(codes[1])) == ({"not_a_move", "off_board", "cell_taken"}, {"not_your_turn"})
    for action in (None, [], {"type": "place", "x": True, "y": 3}, place((0, 0))):
        with pytest.raises(IllegalAction):
            hand.apply(0, action)
    assert hand.moves == 2


def test_house_rules_take_only_their_values_and_their_sets_hold_every_pair():
    for wrong in ({"size": 10}, {"size": "15"}, {"blockedEnds": 1}, {"size": [15]}):
        with pytest.raises(InvalidOption):
            GAME.options(wrong)
    game = type("Three", (Caro,), {"house_rules": {"a": (1, 2, 3), "b": (4, 5), "c": (6, 7)}})()
    sets = game.option_sets()
    assert sets[0] == game.options({"unknown": 1}) == {"a": 1, "b": 4, "c": 6}
    assert [len({(it[one], it[other]) for it in sets}) for one, other in ("ab", "ac", "bc")] == [6, 6, 4]


def test_views_in_any_order_with_gaps_and_additions_raise_no_alarm():
    _, moments = played(ROWS)
    added = [
        (
            replace(view, seat=1, options=OPTIONS | {"theme": 1}),
            [{"type": "glow"}, *(it | {"at": 1} for it in events)][: 3 * bool(events)],
        )
        for view, events in moments
    ]
    for seed in range(20):
        heard = random.Random(seed).sample(moments + added, 8)
        assert follower_of(heard).compare(replay_of(ROWS)) is None


@pytest.mark.parametrize("heard", [4, 1, 0], ids=["in order", "after a gap", "first"])
@pytest.mark.parametrize(
    "change",
    [
        *({"turn": 1}, {"turn": 5}, {"seat": 2}, {"seats": 3}, {"over": True}, {"first": 1}, {"first": 9}),
        *({"stones": (*ROWS[:3], ROWS[0])}, {"stones": (*ROWS[:3], (15, 0))}, {"stones": tuple(ROWS[:3])}),
        *({"options": {}}, {"options": OPTIONS | {"size": 9}}, {"options": OPTIONS | {"size": "big"}}),
    ],
)
def test_a_wrong_view_is_found_and_spoils_no_later_one(heard, change):
    _, moments = played(ROWS)
    follower, (view, events) = follower_of(moments[:heard]), moments[4]
    assert follower.observe(replace(view, **change), events).kind is Mismatch.RULES
    assert follower.observe(view, events) is None


def test_wrong_events_and_a_changed_past_are_found():
    _, moments = played(ROWS)
    (last, events), follower = moments[-1], follower_of(moments[:-1])
    for wrong in (
        events[:1],
        [events[0], events[1] | {"winner": 1}],
        [events[0] | {"seat": 1}],
        [{"type": "glow"}],
    ):
        assert follower.observe(last, wrong).kind is Mismatch.RULES
    moved = played([(7, 7), *ROWS[1:]])[1]
    assert [follower.observe(moved[it][0], ()).kind for it in (3, 9)] == [Mismatch.VIEWS] * 2


def test_without_moves_in_a_wrong_view_after_a_gap_is_found_by_the_replay():
    game = type("Forgetful", (Caro,), {"moves_in": lambda self, view: None})()
    follower = follower_of([(replace(played(ROWS)[1][4][0], turn=1), [])], game=game)
    assert "turn is 1, but the replay gives 0" in follower.compare(replay_of(ROWS)).message


def test_a_replay_is_held_to_the_rules_to_what_was_seen_and_to_the_hand_before():
    hand, moments = played(ROWS)
    assert GAME.audit(replay_of(ROWS)) is None
    assert GAME.audit(replay_of([*ROWS[:4], ROWS[0]])).action == 4
    assert "not over" in GAME.audit(replay_of(ROWS[:4])).reason
    assert "points" in GAME.audit(replay_of(ROWS, result={"ranking": [0, 1], "points": [2, -2]})).reason
    for change in ({"seats": [{}] * 3}, {"gameId": "tien-len"}, {"result": None}, {"options": {"size": 1}}):
        assert "not a valid replay" in GAME.audit(replay_of(ROWS, **change)).reason
    assert follower_of(moments).compare(replay_of([ROWS[0], (9, 9), *ROWS[2:]]))
    assert "carries out" in follower_of(moments, hand.view(0)).compare(replay_of(ROWS)).message


def test_two_views_tell_whether_an_action_in_doubt_was_played():
    views = [replace(view, seat=0) for view, _ in played(ROWS)[1]]
    for cell, expected in ((ROWS[2], [None, False, True, True]), ((9, 9), [None, False, False, False])):
        assert [GAME.took_effect(views[2], place(cell), views[it]) for it in (1, 2, 3, 6)] == expected


def test_a_replay_is_told_with_its_board_and_no_cards():
    steps = GAME.narrate(replay_of(ROWS))
    assert [it.words for it in steps[1::9]] == ["seat 0 put X on (0, 0)", "result: seat 0 +1, seat 1 -1"]
    assert steps[-1].picture.splitlines()[1].split() == ["0", "X", "X", "X", "X", "[X]", "·"]
    assert not any(it.hands or it.played or it.fault for it in steps)
    view = msgspec.to_builtins(played(ROWS)[0].view(0))
    assert [GAME.draw(it) for it in ({}, view | {"options": {}}, view | {"stones": [[99, 99]]})] == [""] * 3
