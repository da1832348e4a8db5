"""The terminal of `join`: lines that scroll and, below them, the table as it is now."""

from collections.abc import Iterator
from contextlib import contextmanager

import msgspec
from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.table import Table as Grid
from rich.text import Text

from botclients.bots import Table
from botclients.rooms import Room, SeatInfo
from botclients.text import printable
from harness.outputs.terminal import say

_LONGEST_NAME = 24
_STATUSES = {"waiting": "waiting for the host to start", "between": "press Next for another hand"}


class Screen:
    """Output that is not a terminal gets only the lines."""

    def __init__(self, console: Console) -> None:
        self._console = console
        self._live: Live | None = None
        self._drawn: object = None

    def say(self, text: str, style: str = "") -> None:
        say(self._console, text, style)

    @contextmanager
    def live(self) -> Iterator[None]:
        if self._console.is_terminal and not self._console.is_dumb_terminal:
            self._live = Live(console=self._console, auto_refresh=False, transient=True)
            self._live.start()
            self._console.show_cursor()  # Ctrl-Z or a kill would leave it hidden.
        try:
            yield
        finally:
            if self._live is not None:
                self._live.stop()

    def draw(self, table: Table) -> None:
        shown = (table.room, [bot.view for bot in table.bots])
        if self._live is not None and table.room is not None and shown != self._drawn:
            self._drawn = shown
            self._live.update(picture(table, table.room), refresh=True)


def picture(table: Table, room: Room) -> RenderableType:
    viewer = next((it for it in table.bots if it.view is not None and it.seat.hand == room.hand), None)
    playing = viewer is not None and room.status == "playing"
    on_turn = room.hand_seats[viewer.view.turn :][:1] if viewer and playing else []
    seats = Grid("Seat", "Player", "Score", "", box=None, pad_edge=False)
    for info, score in zip(room.seat_list, room.scores, strict=False):
        notes = ["on turn"] * (info.seat in on_turn) + _notes(info, room)
        name = printable(info.name or ("server bot" if info.bot else "empty"), _LONGEST_NAME)
        cells = (str(info.seat), name, str(score), ", ".join(notes))
        seats.add_row(*map(Text, cells), style="bold" if info.seat in on_turn else "")
    status = f"hand {room.hand}" if room.status == "playing" else _STATUSES.get(room.status, room.status)
    parts: list[RenderableType] = [Text(""), Text(printable(f"Room {room.code}: {status}"), "bold"), seats]
    if viewer is not None:
        parts += [Text(printable(f"As {viewer.who.name} sees it:")), *_view(table, viewer.view)]
    return Group(*parts)


def _notes(info: SeatInfo, room: Room) -> list[str]:
    if info.profile_id is None:
        return []
    notes = {
        "host": info.profile_id == room.host_profile_id,
        "ready": info.ready,
        "away": not info.connected,
        "played by a server bot": info.bot is not None,
    }
    return [note for note, holds in notes.items() if holds]


def _view(table: Table, view: object) -> Iterator[Text]:
    plain = msgspec.to_builtins(view)
    for label, cards in table.game.cards_in(plain).items():
        faces = (Text(printable(card.label), "red" if card.red else "") for card in cards)
        yield Text(printable(f"  {label:7} ")) + Text(" ").join(faces)
    for line in table.game.draw(plain).splitlines():
        yield Text(f"  {printable(line)}")
