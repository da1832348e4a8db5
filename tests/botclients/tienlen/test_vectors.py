import json

import msgspec
import pytest

from botclients.game import IllegalAction
from tests.support.vectors import GAME, as_json, as_view, vectors


def assert_views(hand, views):
    for view in views:
        ours = hand.view(view["seat"])
        assert msgspec.json.encode(ours).decode() == json.dumps(view, separators=(",", ":"))
        assert as_view(view) == ours


def assert_refused(hand, seats, attempts):
    for attempt in attempts:
        seat, action, code = attempt["seat"], attempt["action"], attempt["error"]
        assert hand.refusal(seat, action) == code
        with pytest.raises(IllegalAction, match=code):
            hand.apply(seat, action)
        if seat in range(seats):
            assert GAME.refusal(hand.view(seat), action) == code


def test_every_view_event_refusal_and_timeout_is_the_platforms():
    for case in vectors("steps"):
        hand = GAME.deal(case["seats"], case["seed"], case["options"], case["carry"])
        assert_views(hand, case["views"])
        for step in case["steps"]:
            assert_refused(hand, case["seats"], step["refused"])
            assert json.dumps(hand.apply(step["seat"], step["action"])) == json.dumps(step["events"])
            assert_views(hand, step["views"])
            assert hand.timeout_action() == step["timeout"]
        assert_refused(hand, case["seats"], case["refusedAfter"])
        assert hand.carry_out() == case["carryOut"]


def test_every_result_is_the_platforms():
    for replay in vectors("replays"):
        hand = GAME.deal(len(replay["seats"]), replay["seed"], replay["options"], replay["carry"])
        for move in replay["actions"]:
            assert GAME.may_act(hand.view(move["seat"]))
            hand.apply(move["seat"], move["action"])
        assert as_json(hand.result) == replay["result"]
