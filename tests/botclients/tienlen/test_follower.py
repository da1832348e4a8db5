import copy
import random

import msgspec
import pytest

from botclients.game import Mismatch
from tests.support.vectors import GAME, as_json, as_view, play_hand, vectors

VARIANTS = {"points": "cards", "instantWins": ["fourThrees", "threePairsWithLowest", "sixPairs"]}
OPTION_SETS = [*GAME.option_sets(), VARIANTS]


def some_hand(seed):
    carry = [None, {"leader": 1}][seed % 2]
    return play_hand(seed, 2 + seed % 3, OPTION_SETS[seed % 7], carry, ["easy", "reckless"][seed // 3 % 2])


def in_order(hand, seats=None):
    return [
        (view, events)
        for views, events in zip(hand.views, hand.events, strict=True)
        for view in views
        if seats is None or view.seat in seats
    ]


def disorderly(views, events, rng):
    """Some seats' streams, each with gaps and repeats, merged with long lags."""
    loss = rng.choice([0, 0.1, 0.6])
    missed_by_all = {move for move in range(len(views)) if rng.random() < loss / 2}
    streams = []
    for seat in rng.sample(range(len(views[0])), rng.randint(1, len(views[0]))):
        stream = []
        for move in range(rng.choice([0, 0, rng.randrange(len(views))]), len(views)):
            if move not in missed_by_all and rng.random() >= loss:
                stream += [(views[move][seat], rng.choice([events[move]] * 5 + [[]]))]
                stream += [(views[move][seat], [])] * (rng.random() < 0.1)
        streams.append(stream)
    while streams := [stream for stream in streams if stream]:
        stream = rng.choice(streams)
        for _ in range(min(len(stream), rng.choice([1, 1, 2, 20]))):
            yield stream.pop(0)


def first_finding(options, feed, previous=None):
    follower = GAME.follow(options, previous)
    return next(filter(None, (follower.observe(*sent) for sent in feed)), None)


def alterations(value):
    """Every copy of a JSON value with one thing changed."""
    if isinstance(value, dict):
        for key, item in value.items():
            yield from (value | {key: changed} for changed in alterations(item))
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from ([*value[:index], changed, *value[index + 1 :]] for changed in alterations(item))
        yield from ([value[:-1], value + value[-1:]] if value else [[0]])
    elif isinstance(value, bool):
        yield not value
    elif isinstance(value, int):
        yield from (value + 1, value - 1, 99, -(10**12))
    elif isinstance(value, str):
        yield "round" if value != "round" else "pass"
    else:
        yield 1


def altered_views(view):
    for changed in alterations(as_json(view)):
        try:
            yield as_view(changed)
        except msgspec.ValidationError:
            continue


@pytest.mark.parametrize("batch", range(4))
def test_honest_hands_raise_no_alarm_in_any_order(batch):
    for seed in range(batch * 40, batch * 40 + 40):
        hand, rng = some_hand(seed), random.Random(seed)
        for feed in (in_order(hand), *(disorderly(hand.views, hand.events, rng) for _ in range(3))):
            follower = GAME.follow(hand.options, None)
            for view, events in feed:
                assert follower.observe(view, events) is None, seed
            assert follower.compare(hand.replay) is None, seed


def test_the_platforms_hands_raise_no_alarm():
    rng = random.Random(1)
    for case in vectors("steps"):
        views = [[as_view(view) for view in step["views"]] for step in (case, *case["steps"])]
        events = [[], *(step["events"] for step in case["steps"])]
        for _ in range(3):
            assert first_finding(case["options"], disorderly(views, events, rng)) is None


@pytest.mark.parametrize("seed", [3, 4, 5, 14])
def test_any_one_change_is_found_once_the_deal_is_known(seed):
    hand = some_hand(seed)
    follower = GAME.follow(hand.options, None)
    for index, (view, events) in enumerate(in_order(hand)):
        eventful = len(events) > 2 or view.chain or index % 11 == 0
        if index >= view.seats and eventful:
            for changed in altered_views(view):
                empty_hands_swapped = changed.seat != view.seat and not view.hand
                skipped_ahead = changed.moves > view.moves  # passes that nobody saw could explain it
                if not empty_hands_swapped and not (skipped_ahead and not events):
                    assert follower.observe(changed, events), (as_json(changed), as_json(view))
            for changed in filter(None, alterations(events)):
                assert follower.observe(view, changed), changed
        assert follower.observe(view, events) is None


def test_absurd_views_never_raise_however_little_is_known():
    hand = some_hand(5)
    feed, findings = in_order(hand, {0}), 0
    for index in (0, 1, 9, len(feed) - 1):
        view, events = feed[index]
        junk = [[None], [{"type": 3}], [{"type": "play"}], [{"type": "pass", "seat": True}], "x", 7]
        cases = [(changed, events) for changed in altered_views(view)]
        for case in cases + [(view, changed) for changed in (*alterations(events), *junk)]:
            for before in ([], feed[max(index - 1, 0) : index]):
                findings += bool(first_finding(hand.options, [*before, case, *feed[index + 1 : index + 2]]))
        assert all(first_finding(hand.options, [(view, changed)]) for changed in junk)
    assert findings > 1000


def test_added_fields_events_and_empty_lines_are_ignored():
    hand = some_hand(5)
    feed = []
    for view, events in in_order(hand):
        raw = as_json(view) | {"theme": "dark"}
        raw["options"]["fast"] = True
        raw["lines"].append({"kind": "note"})
        feed.append((as_view(raw), [{"type": "sparkle"}, *(event | {"at": 5} for event in events)]))
    assert first_finding(hand.options | {"slow": 1}, feed) is None


def test_each_fault_has_its_kind():
    hand, other = play_hand(1), play_hand(2)
    start, replace = in_order(hand)[:20], msgspec.structs.replace
    view = hand.views[3][0]
    cases = [
        (Mismatch.DEAL, other.views[0][1]),
        (Mismatch.DEAL, other.views[3][1]),
        (Mismatch.VIEWS, replace(view, turn=(view.turn + 1) % 4)),
        (Mismatch.LEAK, replace(view, revealed=tuple(seen.hand for seen in hand.views[3][:4]))),
        (Mismatch.LEAK, replace(view, seat=None)),
        (Mismatch.RULES, replace(hand.views[4][0], first=False)),
    ]
    for kind, wrong in cases:
        finding = first_finding(hand.options, [*start, (wrong, [])])
        assert finding.kind is kind
        assert [finding.expected, finding.seen] == as_json([finding.expected, finding.seen])
    alone = [*in_order(hand, {1})[:4], (other.views[9][1], [])]
    assert first_finding(hand.options, alone).kind is Mismatch.DEAL


def test_a_hidden_seat_cannot_play_a_card_that_another_holds():
    hand = GAME.deal(4, 1, GAME.options({}), {"leader": 1})
    feed = [(hand.view(0), [])]
    hand.hands[1] += hand.hands[0][:1]
    events = hand.apply(1, {"type": "play", "cards": [hand.hands[0][0]]})
    assert "4♦" in first_finding({}, [*feed, (hand.view(None), events)]).message


def test_options_and_carry_must_be_the_rooms():
    previous = play_hand(1).views[-1][0]
    winner = previous.result.ranking[0]
    for carry, right in [({"leader": winner}, True), ({"leader": (winner + 1) % 4}, False), (None, False)]:
        feed = in_order(play_hand(2, carry=carry), {0})
        assert (first_finding({}, feed, previous) is None) == right
    assert "cong" in first_finding({"cong": False}, in_order(play_hand(2))).message


def test_a_missed_instant_win_is_found_even_at_a_hidden_seat():
    seed = next(seed for seed in range(500) if GAME.deal(4, seed, {}, None).over)
    winner = GAME.deal(4, seed, {}, None).result.ranking[0]
    rules = GAME.deal(4, seed, {}, None).view(0).options
    hand = play_hand(seed, options={"instantWins": []})
    for seat in (winner, (winner + 1) % 4):
        feed = [(msgspec.structs.replace(view, options=rules), told) for view, told in in_order(hand, {seat})]
        assert first_finding({}, feed).kind is Mismatch.RULES


def test_a_replay_must_be_the_hand_that_was_seen():
    hand = play_hand(1)
    follower = GAME.follow(hand.options, None)
    for sent in in_order(hand, {0}):
        follower.observe(*sent)
    result = copy.deepcopy(hand.replay["result"])
    result["points"][0] += 1
    assert follower.compare(play_hand(2).replay).kind is Mismatch.DEAL
    for wrong in (
        play_hand(1, strategy="normal").replay,
        hand.replay | {"options": hand.options | {"pairsBeatTwoPair": True}},
        hand.replay | {"carry": {"leader": hand.views[0][0].turn}},
        hand.replay | {"actions": hand.replay["actions"][:-1]},
        hand.replay | {"result": result},
    ):
        assert follower.compare(wrong).kind is Mismatch.RULES


def test_house_rules_cannot_change_across_a_long_gap():
    hand, other = play_hand(1), play_hand(1, options={"leftovers": False})
    assert "options" in first_finding({}, [(hand.views[0][0], []), (other.views[20][0], [])]).message
