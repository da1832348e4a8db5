"""A table's history: enough to judge it again with no server, in bounded memory.

A history is a row of segments. Each is a line with a snapshot of the judge's state, and then a line for each
observation since. A segment normally holds one hand. The lines are compressed, in memory as on
disk, because a hand's views are some 200 kB and much alike.
"""

import operator
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import reduce
from typing import Any

import msgspec
from isal import igzip
from msgspec import Raw, Struct

from botclients.games import game_named, require_loaded
from botclients.rooms import ViewPush
from harness.judge.findings import Counts, Listener
from harness.judge.judge import Judge
from harness.judge.observations import OBSERVATIONS, Observation, ViewPushed
from harness.judge.packing import Packed, Packer, unpack
from harness.judge.state import Setup, TableState

FORMAT = 1
# A small gzip can repeat a finding without end, and each is kept until it is shown.
MOST_FOUND = 100_000
OBSERVATIONS_A_MEMBER = 32
RECENT_MEMBERS = 10  # some forty moves of four seats
# Past this a snapshot is taken even during a hand, whose earlier moves a later judging then does not know.
LARGEST_SEGMENT_BYTES = 4 * 2**20

_pack_lines, _pack_snapshot = Packer().pack, Packer().pack
_encode = msgspec.json.Encoder().encode
_encode_lines = msgspec.json.Encoder().encode_lines
_decode_observation = msgspec.json.Decoder(reduce(operator.or_, OBSERVATIONS)).decode


class Found(Struct, frozen=True):
    """A violation, in brief."""

    at: float
    check: str
    message: str


class _Numbered(Struct):
    format: int


class Header(_Numbered):
    setup: Setup
    snapshot: Raw
    found: list[Found]  # by the live judge, in this segment


class Recorder:
    """Passes observations to a judge, and keeps those since the last snapshot."""

    __slots__ = (
        "_bytes",
        "_earlier",
        "_every_segment",
        "_found",
        "_members",
        "_pending",
        "_snapshot",
        "_store",
        "judge",
        "tap",
    )

    def __init__(self, judge: Judge, store: Callable[[bytes], None], every_segment: bool) -> None:
        """`store` is given each segment that has a violation, or every segment, as it ends."""
        self.judge = judge
        # It is given each observation before the judge is, except for the views that `observe_view` takes.
        self.tap: Callable[[Observation], None] = lambda seen: None
        self._store = store
        self._every_segment = every_segment
        self._pending: list[Observation] = []
        self._earlier: tuple[Packed, ...] = ()  # the last members of the segments before
        self._members: list[Packed] = []
        self._begin_segment()

    def observe(self, seen: Observation) -> None:
        self._pending.append(seen)
        self.tap(seen)
        self.judge.observe(seen)
        if len(self._pending) >= OBSERVATIONS_A_MEMBER:
            self._pack_and_bound()

    def observe_view(self, seen: ViewPushed, push: ViewPush) -> bool:
        """Returns whether a bot may play from the view."""
        self._pending.append(seen)
        move = self.judge.move
        if move is not None and push.events is move.events and move.accepts_copy(seen, push):
            return True
        self.judge.observe_view(seen, push)
        if len(self._pending) >= OBSERVATIONS_A_MEMBER:
            self._pack_and_bound()
        return not self.judge.state.clients[seen.connection].rejections

    def note(self, found: Found) -> None:
        self._found.append(found)

    def last(self) -> Observation | None:
        """While a violation is reported, this is the observation that is being judged."""
        return self._pending[-1] if self._pending else None

    def recent(self) -> list[Observation]:
        """The latest observations, whatever their segment."""
        return self._unpacked([*self._earlier, *self._members][-RECENT_MEMBERS:])

    def segment(self) -> list[Observation]:
        """The observations since the last snapshot, which comes during a hand only if they are too many."""
        return self._unpacked(self._members)

    def _unpacked(self, members: Iterable[Packed]) -> list[Observation]:
        lines = b"".join(map(unpack, members)).split(b"\n")[:-1]
        return [*map(_decode_observation, lines), *self._pending]

    def end_segment_if_at_rest(self) -> None:
        """With no hand open, a snapshot holds all that the judge knows."""
        if not self.judge.state.dealt:
            self.end_segment()

    def end_segment(self) -> None:
        self._pack()
        if self._members and (self._found or self._every_segment):
            header = Header(FORMAT, self.judge.setup, Raw(unpack(self._snapshot)), self._found)
            lines = b"".join([_lines([header]), *map(unpack, self._members)])
            self._store(igzip.compress(lines, compresslevel=1, mtime=0))
        self._begin_segment()

    def close(self) -> None:
        """What holds a recorder has cycles, and may wait long to be collected."""
        self.end_segment()
        self._earlier = ()

    def _begin_segment(self) -> None:
        # The room model's log has a copy of a Room for each connection that heard it, which packs well.
        self._snapshot = _pack_snapshot(_encode(self.judge.state))
        self._earlier, self._members = (*self._earlier, *self._members)[-RECENT_MEMBERS:], []
        self._found: list[Found] = []
        self._bytes = 0

    def _pack_and_bound(self) -> None:
        self._pack()
        if self._bytes > LARGEST_SEGMENT_BYTES:
            self.end_segment()

    def _pack(self) -> None:
        if self._pending:
            lines = _lines(self._pending)
            self._members.append(_pack_lines(lines))
            if len(self._earlier) + len(self._members) > RECENT_MEMBERS:
                self._earlier = self._earlier[1:]
            self._bytes += len(lines)
            self._pending = []


def _lines(values: Sequence[object]) -> bytes:
    lines = _encode_lines(values)
    # `count` looks at one byte at a time, and takes several times as long as `replace`.
    if len(lines) - len(lines.replace(b"\n", b"")) > len(values):
        # A server's JSON is kept as it came, and a line break in JSON is only ever white space.
        lines = b"".join([_encode(value).replace(b"\n", b" ") + b"\n" for value in values])
    return lines


def require_few(found: list[Found]) -> None:
    if len(found) > MOST_FOUND:
        raise ValueError(f"it holds more than {MOST_FOUND:,} violations")


def judge_again(
    lines: Iterable[bytes], counts: Counts, listener: Listener, same_rules: bool = False
) -> Iterator[tuple[Header, Judge]]:
    """Judges each segment from its snapshot. Yields its header and its judge, before it is judged."""
    judge = None
    for line in filter(None, map(bytes.strip, lines)):
        if line.startswith(b"{"):
            if (number := msgspec.json.decode(line, type=_Numbered).format) > FORMAT:
                raise ValueError(f"it has format {number}, from a newer release; this one reads {FORMAT}")
            header = msgspec.json.decode(line, type=Header)
            if header.setup.users_game is not None:
                require_loaded(header.setup.game, header.setup.users_game)
            setup = msgspec.structs.replace(header.setup, same_rules=True) if same_rules else header.setup
            judge = Judge(setup, _restored(header), counts, listener)
            yield header, judge
        elif judge is None:
            raise ValueError("it does not begin with a snapshot")
        else:
            judge.observe(_decode_observation(line))


def _restored(header: Header) -> TableState:
    state = msgspec.json.decode(header.snapshot, type=TableState)
    view_type: Any = game_named(header.setup.game).view_type
    holders: list[Any] = [*state.hands.values(), *state.clients.values()]
    for holder in holders:
        holder.view = msgspec.convert(holder.view, view_type | None)
    for client in state.clients.values():
        if client.attempt is not None:
            client.attempt.views = [msgspec.convert(view, view_type) for view in client.attempt.views]
    return state
