"""Scores, history, statistics and replays."""

from planted.bug import Subject, first, swap

BUGS = Subject("records")

BUGS.add(
    "scores-by-game-seat",
    "series-score",
    "Points are added at the game seat's index instead of the room seat's.",
    swap("table:settle", "zip(room.hand_seats,", "zip(range(len(room.hand_seats)),"),
)
BUGS.add(
    "scores-hold-last-hand",
    "series-score",
    "Each hand's points replace the scores.",
    swap("table:settle", "+= points", "= points"),
)
BUGS.add(
    "week-stuck-at-zero",
    "statistics",
    "The weekly statistics are always 0.",
    swap("store:totals", "finished_at >= ?", "finished_at >= 1000 * ?"),
)
BUGS.add(
    "firsts-count-seconds",
    "statistics",
    "The statistics count second places as firsts.",
    swap("store:totals", "place = 0", "place = 1"),
)
BUGS.add(
    "losses-not-counted",
    "statistics",
    "The statistics leave out negative points.",
    swap("store:totals", "total(points)", "total(max(points, 0))"),
)
BUGS.add(
    "history-oldest-first",
    "history",
    "The history has the oldest hands first.",
    swap("store:history", "serial DESC", "serial"),
)
BUGS.add(
    "history-place-is-ranking",
    "history",
    "A place is read from the ranking by seat, instead of looked up in it.",
    swap("table:record_hand", "result.ranking.index(number)", "result.ranking[number]"),
)
BUGS.add(
    "history-counts-people",
    "history",
    "The history's count of players leaves out bots.",
    swap("store:add_hand", "len(room.hand_seats)", "len(room.players())"),
)
BUGS.add(
    "taken-over-not-credited",
    "history statistics",
    "A player who was taken over gets no record of the hand.",
    swap("table:record_hand", "if seat.profile_id", "if seat.profile_id and not self.presence.bot_at(seat)"),
)
BUGS.add(
    "replay-has-next-carry",
    "replay same-deal",
    "A replay has the carry that the hand passed on.",
    swap("table:record_hand", "room.deal.carry", "self.hand.carry_out()"),
)
BUGS.add(
    "replay-lacks-timer-moves",
    "replay",
    "A replay leaves out the moves of the turn timer.",
    swap("store:replay", "action, _ in rows]", "action, mover in rows if mover != Mover.TIMER]"),
)
BUGS.add(
    "replay-gone-after-close",
    "replay",
    "A room's replays are deleted when it closes.",
    first("store:delete_room", "self.db.execute('DELETE FROM hands WHERE room = ?', (room_id,))"),
)
BUGS.add(
    "replay-seat-always-zero",
    "replay",
    "A replay's mySeat is always 0.",
    swap("store:replay", "holders.index(profile_id)", "0"),
)
