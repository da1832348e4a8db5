"""Judges each view as it arrives: its order, its secrecy, and whether the referee agrees."""

from typing import Any

from msgspec import Raw

from botclients.game import Finding, Mismatch
from botclients.rooms import ViewPush
from harness.checks.actions import note_move
from harness.checks.catalog import Check
from harness.checks.deadlines import judge_turn_timer
from harness.checks.record import Breach, HandRecord, Position, TableRecord, Viewpoint

# Prime, so that the sample meets every seat and every stage of a hand.
SECRECY_SAMPLE = 29

# These run on every view, and looking a member up on an enum is slow.
_REFEREE, _VIEWS_AGREE = Check.REFEREE, Check.VIEWS_AGREE
_VIEW_ORDER, _VIEW_DELIVERY = Check.VIEW_ORDER, Check.VIEW_DELIVERY

_CHECK_FOR = {
    Mismatch.RULES: Check.REFEREE,
    Mismatch.VIEWS: Check.VIEWS_AGREE,
    Mismatch.DEAL: Check.SAME_DEAL,
    Mismatch.LEAK: Check.HIDDEN_CARDS,
}


def note_view(
    record: TableRecord, at: Viewpoint, number: int, push: ViewPush, raw: Raw, now: float, calm_since: float
) -> bool:
    """Records and judges one view. Answers whether it is the first sight of its move."""
    view = push.view
    position = (number, view.moves)
    hand = record.hands.get(number)
    advanced = False
    if record.live_checks:
        record.messages.append((now, at.profile_id, "View", raw))
        if hand is not None and hand.follower is not None and not hand.spoiled:
            _referee(record, hand, at, push, raw)
        _judge_order(record, hand, at, position, bool(push.events))
        if push.turn_ms and hand is not None and push.turn_ms > (0 if view.over else hand.turn_ms):
            problem = f"a view gives {push.turn_ms} ms to act, more than there can be"
            record.findings.broke(
                Breach(Check.TURN_TIMER, problem, hand.turn_ms, push.turn_ms, at, *position)
            )
    if hand is not None:
        if view.moves > hand.moves:
            advanced = True
            if hand is record.latest:
                if now - record.moved_at > 1:  # no turn timer is shorter
                    judge_turn_timer(record, now, calm_since, moved=True)
                record.moved_at = now
            if view.moves > 0 and (view.moves != hand.moves + 1 or not push.events):
                hand.blind.append((view.moves, now - _unwatched_since(record, hand)))
            hand.moves, hand.view = view.moves, view
        if push.events and view.moves not in hand.judged_places:
            before = at.view if at.position == (number, view.moves - 1) else None
            note_move(record, hand, push, before, now)
    if (attempt := at.attempt) is not None:
        if attempt.hand.number == number:
            attempt.views.append(view)
        else:
            attempt.overtaken = True
    # One who joins mid-hand is shown the table once, and then nothing until the next deal.
    at.position = position if view.seat is not None or at.watching else None
    at.view = view
    at.views += 1
    at.seq = push.seq
    return advanced


def _unwatched_since(record: TableRecord, hand: HandRecord) -> float:
    """A grace period may have been running since before the last move that we saw."""
    away = [at.last_prompt_at for at in record.viewpoints if at.prompt_since is None]
    return min([hand.turn_not_before, *away])


def _referee(record: TableRecord, hand: HandRecord, at: Viewpoint, push: ViewPush, raw: Raw) -> None:
    assert hand.follower is not None
    view, ran = push.view, record.findings.ran
    ran(_REFEREE)
    if view.moves <= hand.moves:
        ran(_VIEWS_AGREE)
    if at.position is None:
        if hand.moves >= 0 and view.seat is not None:
            ran(Check.SAME_DEAL)
    elif at.view.seat == view.seat and push.events and (hand.number + at.views) % SECRECY_SAMPLE:
        # The common case: one more move, for a seat whose right to these cards is already judged.
        if finding := hand.follower.observe(view, push.events):
            report_finding(record, hand, at, finding, view.moves)
        return
    if _judge_seat(record, hand, at, view) and (finding := hand.follower.observe(view, push.events)):
        report_finding(record, hand, at, finding, view.moves)
    if view.moves == 0:
        _judge_deal_secrecy(record, hand, at, bytes(raw), view.seat)
    elif not view.over:
        judge_secrecy(record, hand, at, bytes(raw), view.seat)


def _judge_seat(record: TableRecord, hand: HandRecord, at: Viewpoint, view: Any) -> bool:
    own = hand.profiles.index(at.profile_id) if at.profile_id in hand.profiles and not at.watching else None
    if view.seat == own or view.over:
        return True
    hand.spoiled = True
    if view.seat is None:
        check, problem = Check.VIEW_DELIVERY, f"seat {own} was sent a watcher's view, without its cards"
    else:
        whom = "someone with no seat" if own is None else f"seat {own}"
        check, problem = Check.HIDDEN_CARDS, f"{whom} was sent the view of seat {view.seat}"
    record.findings.broke(Breach(check, problem, own, view.seat, at, hand.number, view.moves))
    return False


def _judge_deal_secrecy(
    record: TableRecord, hand: HandRecord, at: Viewpoint, message: bytes, seat: int | None
) -> None:
    # Another's cards can only be recognised once that seat has been shown them.
    if seat is None:
        judge_secrecy(record, hand, at, message, None)
        return
    hand.deal_messages[seat] = message
    if hand.ours <= hand.deal_messages.keys() or hand.moves > 0:
        for sent_to, kept in hand.deal_messages.items():
            judge_secrecy(record, hand, at, kept, sent_to)
        hand.deal_messages.clear()


def judge_secrecy(
    record: TableRecord, hand: HandRecord, at: Viewpoint, message: bytes, seat: int | None
) -> None:
    if hand.follower is not None and not hand.spoiled and not hand.leaked:
        record.findings.ran(Check.HIDDEN_CARDS)
        if finding := hand.follower.leak(message, seat):
            report_finding(record, hand, at, finding, hand.moves)


def report_finding(
    record: TableRecord, hand: HandRecord, at: Viewpoint | None, finding: Finding, move: int | None
) -> None:
    # Cards in a field of their own leave the rest of the hand fit to be judged.
    if finding.kind is Mismatch.LEAK and not hand.leaked:
        hand.leaked = True
    else:
        hand.spoiled = True
    record.findings.broke(
        Breach(
            _CHECK_FOR[finding.kind],
            finding.message,
            finding.expected,
            finding.seen,
            at,
            hand.number,
            move,
            of_rules=finding.kind is Mismatch.RULES,
        )
    )


def _judge_order(
    record: TableRecord, hand: HandRecord | None, at: Viewpoint, position: Position, has_events: bool
) -> None:
    last, ran = at.position, record.findings.ran
    ran(_VIEW_ORDER)
    if position < (last or at.floor):
        _report_going_back(record, hand, at, position, last or at.floor)
    elif last is not None:
        ran(_VIEW_DELIVERY)
        if position[0] == last[0]:
            # Only the view that repeats a move, in answer to an Enter, comes without events.
            follows = position[1] - last[1] <= has_events
        else:
            follows = position == (last[0] + 1, 0) and at.view.over
        if not follows:
            problem = f"one unbroken connection went from {_words(last)} to {_words(position)}"
            problem += "" if has_events else ", with no events"
            record.findings.broke(Breach(Check.VIEW_DELIVERY, problem, last, position, at, *position))
    elif hand is not None and hand.placed:
        ran(Check.ACTION_KEPT)


def judge_last_views(record: TableRecord, hand: HandRecord) -> None:
    """The room's `between` comes after the last views, so whoever has heard it must have had theirs."""
    for at in record.viewpoints:
        if not at.watching and at.position is not None and at.position[0] == hand.number and not at.view.over:
            problem = f"hand {hand.number} ended, and a connected seat was never sent its last view"
            record.findings.broke(Breach(Check.VIEW_DELIVERY, problem, viewpoint=at, hand=hand.number))
            at.position = None


def _report_going_back(
    record: TableRecord, hand: HandRecord | None, at: Viewpoint, position: Position, reached: Position
) -> None:
    latest = record.hands.get(reached[0])
    acknowledged = (reached[0], max(latest.placed)) if latest is not None and latest.placed else (0, 0)
    problem = f"the table had reached {_words(reached)}, and then showed {_words(position)}"
    check = Check.VIEW_ORDER
    if at.position is None and position < acknowledged:
        check = Check.ACTION_KEPT
        problem = f"an acknowledged action is gone: {problem}"
    record.findings.broke(Breach(check, problem, reached, position, at, *reached))
    for spoiled in (hand, latest):
        if spoiled is not None:
            spoiled.spoiled = True
    if hand is not None and at.position is None:
        hand.moves = position[1] - 1  # so that play from here still counts as moving


def _words(position: Position) -> str:
    return f"hand {position[0]} move {position[1]}"
