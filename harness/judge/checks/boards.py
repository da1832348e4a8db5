"""An account's board has its own profiles' totals of the week, in order.

A profile's totals are shown in its own statistics, and on the board of each profile of its account. A hand
may end between any two readings, so a later one has the same totals or more hands.
"""

from collections.abc import Iterator

from msgspec import Struct

from botclients.rooms import BoardEntry, Stats, Totals
from harness.judge.check import Check
from harness.judge.checks.calls import body_of
from harness.judge.excuses import NEW_WEEK
from harness.judge.findings import Violation
from harness.judge.judge import Judge, on
from harness.judge.observations import CallAnswered, ProfileInAccount
from harness.judge.state import LONG_AGO

ACCOUNT_BOARD = Check("account-board", "An account's board has its own profiles' week, by points and firsts")

# The shortest time between two beginnings of a week, with room for the readings that show them.
SAME_WEEK_S = 6 * 24 * 3600
_NOTHING = Totals(0, 0, 0)


class Player(Struct, gc=False):
    account: str
    name: str | None
    avatar: str | None
    totals: Totals
    read_at: float = LONG_AGO


class BoardNotes(Struct):
    players: dict[str, Player] = {}
    new_week_at: float = LONG_AGO


@on(ProfileInAccount)
def _described(judge: Judge, it: ProfileInAccount) -> None:
    judge.notes(BoardNotes).players[it.profile] = Player(it.account, it.name, it.avatar, _NOTHING)


@on(CallAnswered)
def _read(judge: Judge, it: CallAnswered) -> None:
    call = it.call
    if call.name != "stats" or BoardNotes.__name__ not in judge.state.notes:
        return
    notes, stats = judge.notes(BoardNotes), body_of(it, Stats)
    rows, caller = stats.account or [], notes.players.get(call.profile)
    if caller is not None and call.arguments[0] != judge.game.id:
        return
    family = {id_: one for id_, one in notes.players.items() if caller and one.account == caller.account}
    problems = list(_wrong_rows(rows, family))
    if caller is not None:
        judge.ran(ACCOUNT_BOARD)
        problems = problems or list(_wrong_totals(judge, it, stats, family))
    if problems:
        judge.report(Violation(ACCOUNT_BOARD, problems[0], seen=rows))


def _wrong_rows(rows: list[BoardEntry], family: dict[str, Player]) -> Iterator[str]:
    for row in rows:
        if (player := family.get(row.profile_id)) is None:
            yield "a board shows a profile that is not of the caller's account"
        elif (row.name, row.avatar) != (due := (player.name or row.name, player.avatar or row.avatar)):
            yield f"a board's name and avatar are {(row.name, row.avatar)}, not {due}"
        elif row.hands < 1:
            yield "a board shows a profile that has played no hand this week"
    if len({row.profile_id for row in rows}) < len(rows):
        yield "a board shows a profile twice"
    if (ranks := [(row.points, row.firsts) for row in rows]) != sorted(ranks, reverse=True):
        yield f"a board is not in the order of points and then firsts: {ranks}"


def _follows(later: Totals, earlier: Totals) -> bool:
    return later == earlier or later.hands > earlier.hands


def _wrong_totals(judge: Judge, it: CallAnswered, stats: Stats, family: dict[str, Player]) -> Iterator[str]:
    notes, call = judge.notes(BoardNotes), it.call
    shown = dict.fromkeys(family, _NOTHING)
    shown |= {row.profile_id: Totals(row.hands, row.firsts, row.points) for row in stats.account or []}
    # The platform reads the caller's week first, and the board after it.
    if not _follows(shown[call.profile], stats.week):
        yield f"a profile's week is {stats.week}, and its board in the same answer has {shown[call.profile]}"
        return
    if call.sent_at < notes.new_week_at:
        return
    earlier = {id_: one.totals for id_, one in family.items() if one.read_at <= call.sent_at}
    changed = [id_ for id_, totals in earlier.items() if not _follows(shown[id_], totals)]
    if changed and it.at - notes.new_week_at > SAME_WEEK_S:
        judge.grant(NEW_WEEK)
        notes.new_week_at = it.at
        for player in notes.players.values():
            player.totals = _NOTHING
    elif changed:
        yield f"a board has {shown[changed[0]]} for a profile that had {earlier[changed[0]]} before"
    elif not _follows(stats.week, earlier.get(call.profile, _NOTHING)):
        yield f"a profile's week is {stats.week}, and a board had {earlier[call.profile]} for it before"
    for id_, player in family.items():
        player.totals, player.read_at = shown[id_], it.at
