"""Of a burst of reactions, everyone in the room hears the first, and only that."""

from msgspec import Struct

from botclients.rooms.codes import REACTION_GAP_S
from harness.judge.check import Check
from harness.judge.excuses import CALL_DELAYS
from harness.judge.judge import Judge, on
from harness.judge.observations import BehaviourEnded, CallAnswered, CallSent, ReactionPushed
from harness.judge.tolerances import CLOCK_SKEW_S

REACTIONS = Check("reactions", "A reaction reaches the room, and those above the limit are dropped")
MOST_KEPT = 8


class Burst(Struct):
    seat: int | None
    began: float
    ended: float
    names: list[str]
    heard: dict[int, list[tuple[int, str]]]  # by each connection that was prompt when it began


class ReactionNotes(Struct):
    burst: Burst | None = None


@on(CallSent, "react")
def _reacting(judge: Judge, it: CallSent) -> None:
    notes, clients = judge.notes(ReactionNotes), judge.state.clients
    if notes.burst is None:
        audience = [number for number, client in clients.items() if client.prompt_since is not None]
        seat = clients[it.call.connection or 0].view.seat
        notes.burst = Burst(seat, it.at, it.at, [], {number: [] for number in audience})
    notes.burst.names.append(it.call.arguments[1])


@on(CallAnswered, "react")
def _reacted(judge: Judge, it: CallAnswered) -> None:
    if burst := judge.notes(ReactionNotes).burst:
        burst.ended = it.at


@on(ReactionPushed)
def _heard(judge: Judge, it: ReactionPushed) -> None:
    burst = judge.notes(ReactionNotes).burst
    if burst and (heard := burst.heard.get(it.connection)) is not None and len(heard) < MOST_KEPT:
        heard.append((it.seat, it.name))


@on(BehaviourEnded)
def _judge_burst(judge: Judge, it: BehaviourEnded) -> None:
    notes = judge.notes(ReactionNotes)
    burst, notes.burst = notes.burst, None
    if burst is None or not it.done:
        return
    within_one_gap = burst.ended - burst.began < REACTION_GAP_S - 2 * CLOCK_SKEW_S
    expected = [(burst.seat, burst.names[0])]
    for number, heard in burst.heard.items():
        client, seen = judge.state.clients.get(number), heard if within_one_gap else heard[:1]
        if client is None or client.prompt_since is None or client.prompt_since > burst.began:
            continue
        if seen == expected or not judge.excuses(burst.began, *CALL_DELAYS):
            problem = (
                f"seat {burst.seat} reacted with {', '.join(burst.names)}, and a seat or watcher heard {seen}"
            )
            judge.require(seen == expected, REACTIONS, problem, expected, seen)
