"""The judge of a whole run. It takes every table's deals, and keeps them so that they can be judged again."""

import math
import zlib
from collections import deque
from collections.abc import Iterable, Iterator

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from botclients.games import game_named
from harness.base.meter import Family, Meter
from harness.formats.deals import FILE, FORMAT, Deal
from harness.judge.check import Check
from harness.judge.checks.deals import FAIR_DEALS
from harness.judge.checks.secrecy import HIDDEN_CARDS
from harness.judge.excuses import FORESEEABLE_DEAL
from harness.judge.findings import Violation
from harness.judge.history import Found, require_few
from harness.judge.run.leaks import LeakTests
from harness.judge.run.seats import SeatTests
from harness.judge.run.seeds import SeedTests

# With fewer deals than this the tests find only the grossest faults, so the check does not count as run.
FEWEST_DEALS = 50
# The test for leaks runs in the master, so it leaves hands out once it has had its share of a core.
GLIMPSES_AT_FIRST = 10_000
GLIMPSES_A_SECOND = 300
GLIMPSES_A_CALL = 200
MOST_STORED_BYTES = 16 * 2**20
_GZIP = 31


class _Line(Struct, omit_defaults=True):
    """The first line of the file names the format and the game. Each other holds a deal, or a violation."""

    format: int | None = None
    game: str | None = None
    deal: Deal | None = None
    found: Found | None = None


class RunJudge:
    """Each check breaks at most once, since later hands would only repeat the same finding."""

    def __init__(self, game_id: str) -> None:
        self._hidden = game_named(game_id).hidden
        self._seeds, self._seats = SeedTests(), SeatTests()
        self._leaks = LeakTests(self._hidden) if self._hidden else None
        self._broken: set[Check] = set()
        self._deals = self._counted = self._glimpses = 0
        self._favours_a_seat = False
        self._waiting: deque[Deal] = deque()
        self._packer, self._unstored, self._bytes = zlib.compressobj(1, wbits=_GZIP), bytearray(), 0
        self._keep(_Line(FORMAT, game_id))

    def take(self, deals: Iterable[Deal], elapsed_s: float) -> None:
        for deal in deals:
            has_time = self._glimpses <= GLIMPSES_AT_FIRST + GLIMPSES_A_SECOND * elapsed_s
            self._waiting.append(deal if has_time else replace(deal, glimpses=[]))
            self._glimpses += len(self._waiting[-1].glimpses)

    def judge(self, meter: Meter, everything: bool = True) -> Iterator[tuple[Deal, Violation]]:
        """Without `everything`, it leaves for the next call what would hold up its caller."""
        glimpses = 0
        while self._waiting and (everything or glimpses < GLIMPSES_A_CALL):
            deal = self._waiting.popleft()
            glimpses += len(deal.glimpses)
            self._keep(_Line(deal=deal))
            for violation in self._judge(deal, meter):
                self._keep(_Line(found=Found(deal.dealt_at, violation.check.name, violation.message)))
                yield deal, violation

    def _judge(self, deal: Deal, meter: Meter) -> Iterator[Violation]:
        if self._hidden is None or self._leaks is None:
            return
        self._deals += 1
        dealt, repeated = self._hidden.dealt(deal.seats, deal.seed), self._seeds.has_met(deal.seed)
        seed_alarm, seat_alarm = self._seeds.take(deal), self._seats.take(deal, self._hidden.strengths(dealt))
        alarms = {} if FAIR_DEALS in self._broken else {FAIR_DEALS: seed_alarm or seat_alarm}
        self._favours_a_seat |= seat_alarm is not None
        if self._deals >= FEWEST_DEALS or alarms.get(FAIR_DEALS):
            meter.count(Family.CHECKED, FAIR_DEALS.name, self._deals - self._counted)
            self._counted = self._deals
        if deal.glimpses and HIDDEN_CARDS not in self._broken:
            if repeated or self._favours_a_seat:
                # Such cards can be guessed from any value, so a right guess would show no leak.
                meter.count(Family.EXCUSED, FORESEEABLE_DEAL.name)
            else:
                alarms[HIDDEN_CARDS] = self._leaks.take(deal, dealt)
        for check, alarm in alarms.items():
            if alarm is not None:
                self._broken.add(check)
                meter.count(Family.VIOLATIONS, check.name)
                problem = f"{alarm.words}, which chance does not explain (after {self._deals} deals)"
                yield Violation(check, problem, seen=alarm.seen, hand=deal.hand)

    def _keep(self, line: _Line) -> None:
        if self._bytes <= MOST_STORED_BYTES:
            packed = self._packer.compress(msgspec.json.encode(line) + b"\n")
            self._unstored += packed
            self._bytes += len(packed)

    def take_unstored(self) -> bytes | None:
        """A gzip member to append to the file of deals, or None once there have been too many to keep."""
        if self._bytes > MOST_STORED_BYTES:
            return None
        member = bytes(self._unstored) + self._packer.flush()
        self._packer, self._unstored = zlib.compressobj(1, wbits=_GZIP), bytearray()
        return member


def is_deals_file(name: str) -> bool:
    return name.removesuffix(".gz") == FILE.rpartition("/")[2].removesuffix(".gz")


def judge_deals_again(lines: Iterable[bytes], meter: Meter) -> tuple[list[Found], list[Found]]:
    """Returns what is found now, and what the run found."""
    judge, found, found_live = None, [], []
    for line in map(msgspec.json.Decoder(_Line).decode, filter(None, map(bytes.strip, lines))):
        if (line.format or 0) > FORMAT:
            raise ValueError(f"it has format {line.format}, from a newer release; this one reads {FORMAT}")
        judge = judge or RunJudge(line.game or "")
        if line.found is not None:
            found_live.append(line.found)
        # The run has already left out the glimpses that it had no time for.
        judge.take([line.deal] if line.deal else [], elapsed_s=math.inf)
        for deal, violation in judge.judge(meter):
            found.append(Found(deal.dealt_at, violation.check.name, violation.message))
        require_few(found)
        require_few(found_live)
    if judge is None:
        raise ValueError("it is empty")
    return found, found_live
