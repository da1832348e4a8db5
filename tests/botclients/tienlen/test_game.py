import random
from collections import Counter
from itertools import combinations, product

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from botclients.game import InvalidOption, decide, knows_rules
from botclients.games import game_named
from botclients.tienlen import combo_of, legal_plays, play_action, plays
from botclients.tienlen.deal import opening_state
from botclients.tienlen.options import house_rules
from botclients.tienlen.referee import Referee
from tests.support.vectors import GAME, play_hand

OPTIONS = st.sampled_from([*GAME.option_sets(), {"points": "cards"}])
HANDS = st.builds(
    play_hand,
    st.integers(0, 2**32 - 1),
    st.integers(2, 4),
    OPTIONS,
    st.sampled_from([None, {"leader": 1}, {"leader": 9}]),
    st.sampled_from(["easy", "normal", "reckless"]),
)
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=4),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["type", "cards", "seat"]), inner)
    ),
    max_leaves=6,
)


@given(HANDS)
def test_cards_are_conserved_and_hidden_and_points_sum_to_zero(hand):
    dealt = sorted(card for view in hand.views[0] for card in view.hand)
    assert len(set(dealt)) == 13 * hand.views[0][0].seats
    for views in hand.views:
        assert sorted([*views[0].played, *(card for view in views for card in view.hand)]) == dealt
        assert views[-1].hand == () and all(view.over or view.revealed is None for view in views)
    assert sum(hand.replay["result"]["points"]) == 0
    assert GAME.audit(hand.replay) is None
    assert not any(step.fault for step in GAME.narrate(hand.replay))


@given(HANDS)
def test_what_a_seat_infers_is_what_happened(hand):
    moves = hand.replay["actions"]
    for number, move in enumerate(moves):
        seat, action = move["seat"], move["action"]
        before = hand.views[number][seat]
        assert GAME.move_of(hand.events[number + 1]) == (seat, action)
        assert GAME.ends_hand(before, action) == (number == len(moves) - 1)
        assert set(GAME.rules_met(hand.views[number + 1][0], hand.events[number + 1])) <= set(GAME.rare_rules)
        assert GAME.took_effect(before, action, before) is False
        assert GAME.took_effect(before, action, hand.views[number + 1][seat]) is True
        others = [{"type": "pass"}, *map(play_action, legal_plays(before)[:3])]
        for later in range(number + 1, min(number + 9, len(hand.views))):
            for other in others:
                answer = GAME.took_effect(before, other, hand.views[later][seat])
                assert answer in (None, {"seat": seat, "action": other} in moves[number:later])


@pytest.mark.parametrize("seed", [5, 6])
def test_legal_plays_are_complete_and_illegal_actions_cover_every_code(seed):
    for views in play_hand(seed, strategy="reckless").views[::7]:
        for view in views:
            subsets = [cards for size in range(14) for cards in combinations(view.hand, size)]
            codes = {cards: GAME.refusal(view, play_action(cards)) for cards in subsets}
            assert sorted(legal_plays(view)) == sorted(cards for cards, code in codes.items() if not code)
            passing = GAME.refusal(view, {"type": "pass"})
            assert GAME.may_act(view) == (None in (*codes.values(), passing))
            provoked = {GAME.refusal(view, action) for action in GAME.illegal_actions(view, random.Random(1))}
            assert None not in provoked and provoked >= {*codes.values(), passing} - {None}


def test_no_chop_is_missed_for_want_of_looking(monkeypatch):
    rng, start = random.Random(1), play_hand(5).views[1][0]
    tables = [combo_of(it) for it in ((48,), (48, 49), (0, 1, 2, 3), (0, 1, 4, 5, 8, 9))]
    views = []
    for _ in range(2000):
        lowest = rng.randrange(0, 33, 4)
        hand = tuple(sorted(rng.sample(range(lowest, rng.choice([lowest + 20, 52])), rng.randint(4, 13))))
        views.append(replace(start, hand=hand, table=rng.choice(tables), table_by=1, turn=rng.choice([0, 2])))
    quickly = [(GAME.may_act(it), legal_plays(it)) for it in views]
    assert sum(bool(found) and it.turn != it.seat for it, (_, found) in zip(views, quickly, strict=True)) > 20
    monkeypatch.setattr(plays, "_holds_bomb", lambda _: True)
    assert [(GAME.may_act(it), legal_plays(it)) for it in views] == quickly


def test_illegal_actions_come_as_near_to_legal_ones_as_the_cards_allow():
    hand = (0, 1, 4, 5, 16, 17, 40, 44, 48)
    view = replace(play_hand(5).views[1][0], hand=hand, table=combo_of((18,)))
    view.turn, view.passed = view.seat, [False] * view.seats
    tried = [it for seed in range(20) for it in GAME.illegal_actions(view, random.Random(seed))]
    for cards in ([17], [40, 44, 48], [0, 44, 48], [0, 1, 4, 5], [40, 44], [16, 17, 48]):
        assert play_action(cards) in tried
    assert all(GAME.refusal(view, it) for it in tried)


@given(JSON, st.sampled_from(["seed", "options", "seats", "actions", "result", "carry", "gameId"]))
def test_no_value_makes_the_readers_raise(value, field):
    hand = play_hand(1)
    assert GAME.audit(value)
    replay = hand.replay | {field: value}
    assert bool(GAME.audit(replay)) == bool(GAME.narrate(replay)[-1].fault)
    assert GAME.audit(hand.replay | {"actions": [{"seat": 1, "action": value}]}).action == 0
    assert GAME.move_of(value) is None
    assert set(GAME.cards_in({"hand": value, "table": value})) <= {"hand", "table"}


def test_booleans_are_not_cards_and_refusals_read_well():
    view = play_hand(1).views[0][2]
    view = replace(view, turn=2, must_include=None, hand=(1, 16, 19), table=combo_of((25, 26)))
    assert GAME.refusal(view, play_action([True])) == "not_your_cards"
    words = GAME.explain(view, play_action([16, 19]), "must_beat")
    assert words == "seat 2 played 7♠ 7♥ on 9♣ 9♦: must beat a pair of 9s"
    assert GAME.same_action(play_action([19, 16]), play_action([16, 19]))
    assert not GAME.same_action(play_action([True]), play_action([1]))
    assert GAME.is_timeout_action(view, {"type": "pass"})
    leading = replace(view, table=None)
    assert [GAME.is_timeout_action(leading, play_action([card])) for card in (1, 16)] == [True, False]


def test_option_sets_hold_every_pair_of_values():
    sets = GAME.option_sets()
    values = {key: {str(options[key]) for options in sets} for key in sets[0]}
    assert [len(seen) for seen in values.values()] == [2] * 9
    for one, other in combinations(values, 2):
        assert {(str(o[one]), str(o[other])) for o in sets} == set(product(values[one], values[other]))
    assert all(GAME.options(options, variants=False) == options for options in sets)


@pytest.mark.parametrize("given", [{"points": "cards"}, {"instantWins": ["fourThrees"]}, {"cong": 1}])
def test_the_platform_refuses_variants_and_wrong_types(given):
    with pytest.raises(InvalidOption, match=next(iter(given))):
        GAME.options(given, variants=False)


def test_a_view_lists_the_instant_wins_in_order_of_priority():
    options = GAME.options({"instantWins": ["sixPairs", "dragon"]})
    assert options["instantWins"] == ["sixPairs", "dragon"]
    assert GAME.deal(2, 1, options, None).view(0).options.instant_wins == ("dragon", "sixPairs")


def test_the_variant_wins_hold_under_first_hand_rules_only():
    rules = house_rules({"instantWins": ["fourThrees", "threePairsWithLowest"], "points": "cards"})
    rest, other = (20, 24, 28, 32, 36, 40, 44), tuple(range(12, 20)) + tuple(range(45, 50))
    for start, win in [((0, 1, 2, 3, 4, 8), "fourThrees"), ((0, 1, 4, 5, 8, 9), "threePairsWithLowest")]:
        state = opening_state([start + rest, other], rules, None)
        assert (state.instant.win, state.result.points) == (win, (13, -13))
        assert not opening_state([start + rest, other], rules, 0).over
    assert not opening_state([(1, 2, 4, 5, 8, 9, *rest), other], rules, None).over


def test_counting_cards_charges_for_twos_quads_and_silence():
    straight = tuple(range(0, 48, 4))
    hands = [(*straight, 48), (1, 2, 3, 5, 6, 7, 9, 10, 11, 13, 14, 49, 50)]
    hand = Referee(opening_state(hands, house_rules({"points": "cards", "instantWins": []}), 0), hands)
    hand.hands[1] = (*hands[1][:7], 44, 45, 46, 47, 49, 50)
    for seat, action in [(0, play_action(straight)), (1, {"type": "pass"}), (0, play_action([48]))]:
        hand.apply(seat, action)
    assert [(line.kind, line.points) for line in hand.result.lines] == [("cards", 2 * (13 + 2 * 4 + 8))]


def test_hard_gives_way_plays_legally_and_repeats_with_its_seed():
    hand, hard = play_hand(3, carry={"leader": 0}, strategy="hard"), GAME.strategy("hard")
    assert GAME.audit(hand.replay) is None
    view = hand.views[0][hand.views[0][0].turn]
    assert len(list(hard(view, random.Random(1)))) >= 40
    assert decide(hard, view, random.Random(3)) == hand.replay["actions"][0]["action"]


def test_a_strategy_that_says_it_draws_nothing_needs_no_random_stream():
    normal, referee = GAME.strategy("normal"), Referee.deal(4, 1, house_rules({}), None)
    assert normal.draws is False
    while not referee.over:
        referee.apply(referee.turn, normal(referee.view(referee.turn), None))
    assert referee.moves > 10


def test_reckless_meets_the_rare_rules():
    met = Counter()
    for seed in range(150):
        hand = play_hand(seed, strategy="reckless")
        for views, events in zip(hand.views, hand.events, strict=True):
            met.update(GAME.rules_met(views[0], events))
    assert met["chop"] > 20 and met["thối"] and met["instant win: sixPairs"]


def test_names_are_looked_up_or_refused():
    assert GAME.strategy("botclients.tienlen.strategies:easy") is GAME.strategy("easy")
    for name in ("clever", "no_such_module:play", "math:pi"):
        with pytest.raises(LookupError, match=name):
            GAME.strategy(name)
    with pytest.raises(LookupError, match="tien-len"):
        game_named("chess")


@pytest.mark.parametrize("version", ["0.6.2", "0.6.3", "0.6.0", "0.6.41"])
def test_a_patch_release_has_the_known_rules(version):
    assert knows_rules(GAME, version)


@pytest.mark.parametrize("version", ["0.7.0", "1.6.2", "0.60.2", "0.6", "0.6.", "0.6.4-beta", "0.6.4.1", ""])
def test_any_other_version_may_have_other_rules(version):
    assert not knows_rules(GAME, version)
