"""Hands for tests: the platform's own, if ROOMS_HARNESS_VECTORS names their folder, and simulated ones."""

import gzip
import json
import os
import random
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import msgspec
import pytest

from botclients.game import decide
from botclients.games import DEFAULT_GAME, game_named

GAME = game_named(DEFAULT_GAME)


def vector_path(name):
    folder = os.environ.get("ROOMS_HARNESS_VECTORS")
    if not folder:
        pytest.skip("ROOMS_HARNESS_VECTORS does not name the folder of the platform's vectors")
    return Path(folder) / f"{name}.jsonl.gz"


@cache
def vectors(name):
    with gzip.open(vector_path(name)) as lines:
        return [json.loads(line) for line in lines]


def as_json(value):
    return json.loads(msgspec.json.encode(value))


def as_view(value):
    return msgspec.json.decode(msgspec.json.encode(value), type=GAME.view_type)


@dataclass
class PlayedHand:
    """`views[move]` holds each seat's view and then a watcher's, so index -1 is the watcher."""

    options: dict
    views: list
    events: list
    replay: dict


def play_hand(seed, seats=4, options=None, carry=None, strategy="easy"):
    """A whole hand in which seats also chop out of turn."""
    options = GAME.options(options or {})
    hand, rng, choose = GAME.deal(seats, seed, options, carry), random.Random(seed), GAME.strategy(strategy)
    views, events, actions = [], [[]], []
    while True:
        views.append([hand.view(seat) for seat in (*range(seats), None)])
        if hand.over:
            break
        ready = sorted(filter(GAME.may_act, views[-1]), key=lambda view: view.seat == view.turn)
        seat, action = next((view.seat, chosen) for view in ready if (chosen := decide(choose, view, rng)))
        events.append(hand.apply(seat, action))
        actions.append({"seat": seat, "action": action})
    replay = {
        "roomId": "room",
        "hand": 1,
        "gameId": GAME.id,
        "gameVersion": GAME.versions[-1],
        "seed": seed,
        "options": options,
        "carry": carry,
        "seats": [{"profileId": None, "name": f"Bot {seat}", "bot": None} for seat in range(seats)],
        "actions": actions,
        "result": as_json(hand.result),
    }
    return PlayedHand(options, views, events, replay)
