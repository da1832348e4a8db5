"""Lays a story's lines out in lanes: one for the server, one for each seat, and one for those with none."""

from collections.abc import Sequence
from dataclasses import dataclass

from harness.formats import story
from harness.formats.story import DeployStage, SocketChange
from harness.outputs.story.lines import NO_SEAT, Line, Way

SERVER = -2
MOST_SEATS = 16

_GONE = (SocketChange.CUT, SocketChange.ENDED)
_BACK = (SocketChange.OPENED, SocketChange.RESUMED)


@dataclass
class Row:
    line: Line | None  # None where lines are left out
    cells: list[str]  # each lane's CSS classes
    left_out: int = 0


@dataclass
class Lanes:
    titles: list[str]
    rows: list[Row]


def lay_out(told: story.Story, lines: Sequence[Line], shown: Sequence[Line | int]) -> Lanes:
    """`shown` is a part of `lines`. A lane is drawn broken while the server, or a seat's socket, is gone."""
    used = {lane for line in lines for lane in line.lanes}
    rooms = [len(it.seats) for it in told.events if isinstance(it, story.RoomShown)]
    seats = min(MOST_SEATS, max([*rooms[-1:], *(lane + 1 for lane in used), 0]))
    lanes = [SERVER, *range(seats), *[NO_SEAT] * (NO_SEAT in used)]
    down_at = _down(lines)
    rows, down = [], frozenset[int]()
    for it in shown:
        if isinstance(it, int):
            rows.append(Row(None, ["down" * (lane in down) for lane in lanes], it))
        else:
            down = down_at[it]
            rows.append(Row(it, [_cell(it, lanes, place, lane in down) for place, lane in enumerate(lanes)]))
    return Lanes([{SERVER: "server", NO_SEAT: "no seat"}.get(it, f"seat {it}") for it in lanes], rows)


def _down(lines: Sequence[Line]) -> dict[Line, frozenset[int]]:
    sockets: dict[int, dict[int, bool]] = {}  # by lane and connection: whether it is up
    down: frozenset[int] = frozenset()
    at = {}
    for line in lines:
        match event := line.event:
            case story.Deployed(service=None):
                down = down | {SERVER} if event.stage is DeployStage.BEGAN else down - {SERVER}
            case story.Socket() if event.change in (*_GONE, *_BACK) and line.lanes[0] != NO_SEAT:
                own = sockets.setdefault(line.lanes[0], {})
                own[event.connection] = event.change in _BACK
                # The story may begin after the seat's first connection opened, so a second one says nothing.
                lost = not any(own.values()) and (event.detail != "closed" or len(own) == 1)
                down = down | {line.lanes[0]} if lost else down - {line.lanes[0]}
        at[line] = down
    return at


def _cell(line: Line, lanes: list[int], place: int, down: bool) -> str:
    lane, classes = lanes[place], ["down"] * down
    farthest = max((lanes.index(it) for it in line.lanes if it in lanes), default=0)
    if line.way in (Way.TO_SERVER, Way.FROM_SERVER) and place <= farthest:
        classes += ["right"] * (place < farthest) + ["left"] * (place > 0)
        if lane == SERVER:
            classes.append("head-left" if line.way is Way.TO_SERVER else "dot")
        elif lane in line.lanes:
            classes.append("dot" if line.way is Way.TO_SERVER else "head-right")
    elif lane in line.lanes or (lane == SERVER and line.way is Way.AT_SERVER):
        classes.append("dot")
    return " ".join(classes)
