"""Plays one hand in lockstep under our referee, and holds its replay against it."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import msgspec

from botclients.game import Follower, Game, decide
from botclients.rooms import Room, RoomPush, ViewPush
from botclients.rooms.decoding import decode
from botclients.rooms.models import Replay
from harness.commands.doctor.faults import Fault, require
from harness.commands.doctor.phone import Phone


@dataclass(frozen=True)
class PlayedHand:
    number: int
    actions: int
    follower: Follower


async def play_hand(game: Game, room: Room, phones: Sequence[Phone], rng: random.Random) -> PlayedHand:
    """`room` is the answer to the start of the hand."""
    follower, strategy = game.follow(room.options, None), game.strategy("normal")
    actions, moves = 0, -1
    while True:
        views = {phone: await _next_view(phone, follower, moves) for phone in phones}
        first = views[phones[0]]
        if first.over:
            break
        moves = first.moves
        mover = next((phone for phone, view in views.items() if view.seat == view.turn), None)
        if mover is None:
            raise Fault(f"the turn is at seat {first.turn}, which no player's view claims")
        action = decide(strategy, views[mover], rng)
        if code := await mover.hub.act(room.id, action):
            raise Fault(f"a legal action was refused with {code[:64]}: {action}")
        actions += 1
    for phone in phones:
        while (await phone.expect(RoomPush, "the Room push that ends a hand")).room.status != "between":
            pass
    return PlayedHand(room.hand, actions, follower)


async def _next_view(phone: Phone, follower: Follower, after_move: int) -> Any:
    while True:
        push = await phone.expect(ViewPush, "a seat's next View push")
        if finding := follower.leak(phone.raw, push.view.seat) or follower.observe(push.view, push.events):
            raise Fault(f"move {push.view.moves} is wrong: {finding.message}")
        if push.view.moves > after_move:
            return push.view


def judge_replay(game: Game, replay: dict[str, Any], room_id: str, hand: PlayedHand) -> None:
    stored = decode("replay", msgspec.json.Decoder(Replay), msgspec.json.encode(replay))
    require((stored.room_id, stored.hand) == (room_id, hand.number), "the replay is of another hand")
    if fault := game.audit(replay):
        raise Fault(f"the replay is wrong: {fault.reason}")
    if finding := hand.follower.compare(replay):
        raise Fault(f"the replay is not the hand that was played: {finding.message}")
