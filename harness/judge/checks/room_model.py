"""Every answer and push about our rooms is one that the room model gives, in some order of events."""

from functools import cache

from botclients.games import game_named
from botclients.signalr import EndReason
from harness.base.meter import Family
from harness.judge import observations as seen
from harness.judge.check import CHECKS, Check
from harness.judge.checks.referee import wrong_seat_check
from harness.judge.checks.refusals import explains
from harness.judge.excuses import (
    ALREADY_REPORTED,
    LONG_GENERATOR_PAUSE,
    NOT_FOLLOWED,
    OUTAGES,
    ROOM_LOADING,
    STRANGER,
    STRANGER_WATCHING,
    TIMER_STALLS,
    Excuse,
)
from harness.judge.findings import Violation
from harness.judge.judge import Judge, on, push_decoder
from harness.judge.observations import WALKER_ROLES, FailureKind, Link, Role
from harness.judge.room.blame import SUBJECTS, Problem, Subject, account_subject, is_denial
from harness.judge.room.log import Heard, Log, Op
from harness.judge.room.model import RoomModel, RoomNotes
from harness.judge.room.step import Rules
from harness.judge.state import LONG_AGO, Setup
from harness.judge.tolerances import DELIVERY_S

ROOM_STATE = Check("room-state", "Every answer and push about a room is one that our model of it gives")
ACCESS = Check(
    "access", "Every call is allowed or refused, and every push sent, as the caller's role demands"
)
REACTIONS = Check("reactions", "A reaction reaches the room, and those above the limit are dropped")
INVITATIONS = Check("invitations", "An invitation is allowed or refused, listed and ended as the rules say")
ILLEGAL_REFUSED = Check(
    "illegal-refused", "Illegal actions and calls get the right refusal and change nothing"
)
LEAVE_FREES_SEAT = Check(
    "leave-frees-seat",
    "A player who has also asked to watch gives up the seat by leaving",
    warns=True,
    narrow=True,
)
KICK_CLEARS_TAKEOVER = Check(
    "kick-clears-takeover", "Removing a player ends their grace period and takeover", warns=True, narrow=True
)
REFUSAL_CHANGES_NOTHING = Check(
    "refusal-changes-nothing",
    "A change that is refused for its `botLevel` leaves the seats as they were",
    warns=True,
    narrow=True,
    applies_to=lambda game: len(game.seat_counts) > 1,
)

# An event is judged only this long after it came, since a stranger's join may explain it and be heard later.
SETTLING_S = DELIVERY_S
LONGEST_LOG = 20_000
_TESTING_ROLES = (Role.GUEST, Role.NO_ACCOUNT, Role.OUTSIDER, *WALKER_ROLES)


@cache
def _rules(setup: Setup, with_hands: bool) -> Rules:
    return Rules(game_named(setup.game), setup.timers, setup.rooms_per_host, with_hands)


def _model(judge: Judge) -> RoomModel | None:
    """None for a bot that has no rooms, and once the model has stopped."""
    unmade = judge.room_model is None and RoomNotes.__name__ in judge.state.notes
    if unmade and not (notes := judge.notes(RoomNotes)).stopped:
        rules = _rules(judge.setup, notes.walker)
        judge.room_model = RoomModel(notes, rules, push_decoder(judge.setup.game))
    return judge.room_model


def _stop(judge: Judge, excuse: Excuse | None) -> None:
    """Nothing is known of the rooms from here on. A walker can begin again, with new ones."""
    walker = judge.notes(RoomNotes).walker
    judge.room_model, judge.state.notes[RoomNotes.__name__] = None, RoomNotes(walker, stopped=True)
    if excuse is not None:
        judge.grant(excuse)
    if walker:
        judge.give_up("the room model has stopped")


@on(seen.BotAssigned)
def _start(judge: Judge, it: seen.BotAssigned) -> None:
    if judge.setup.room_model and RoomNotes.__name__ not in judge.state.notes:
        judge.state.notes[RoomNotes.__name__] = RoomNotes(it.role is Role.WALKER)
        if judge.state.disturbances.server_down:
            _take(judge, seen.DeployBegan(it.at))
    _take(judge, it)


def _take(judge: Judge, it: seen.Observation) -> None:
    if (model := _model(judge)) is None:
        return
    since = it.call.sent_at if isinstance(it, seen.OnCall) else it.at
    watched = len(model.notes.log.watched_by_strangers)
    if model.take(it, since <= ROOM_LOADING.until(judge.state, judge.setup)):
        judge.grant(ROOM_LOADING)
    if len(model.notes.log.watched_by_strangers) > watched:
        judge.grant(STRANGER_WATCHING)
    if model.notes.stranger:
        _stop(judge, STRANGER)
    elif model.problems:
        _report(judge, model.problems[0])


for _kind in (
    *(seen.ClientAdded, seen.ClientRemoved, seen.Connected, seen.Entered, seen.LinkChanged, seen.SocketLost),
    *(seen.Resumed, seen.RoomPushed, seen.ReactionPushed, seen.ClosedPushed, seen.Received),
    *(seen.CallSent, seen.CallAnswered, seen.CallRefused, seen.CallDropped),
    *(seen.EnteringAgain, seen.ServerReturned, seen.ProfileInAccount),
):
    on(_kind)(_take)


@on(seen.DeployBegan)
def _deploy_began(judge: Judge, it: seen.DeployBegan) -> None:
    """The model takes a deploy for a restart that may have been, which that of another service is not."""
    if it.service is None:
        _take(judge, it)


@on(seen.ConnectionEnded)
def _connection_ended(judge: Judge, it: seen.ConnectionEnded) -> None:
    """Another check reports an end that nobody planned. It may be a restart, which the model is not told."""
    client = judge.state.clients[it.connection]
    planned = it.reason in (EndReason.CLOSED, EndReason.ABANDONED) or client.link is not Link.NORMAL
    if (
        _model(judge) is not None
        and not planned
        and judge.deadline_start(LONG_AGO, OUTAGES) < client.heard_at
    ):
        paused = it.at <= LONG_GENERATOR_PAUSE.until(judge.state, judge.setup)
        _stop(judge, NOT_FOLLOWED if paused else ALREADY_REPORTED)
    _take(judge, it)


@on(seen.CallFailed)
@on(seen.ConnectionFailed)
def _failed(judge: Judge, it: seen.CallFailed | seen.ConnectionFailed) -> None:
    if _model(judge) is not None and it.failure.kind is FailureKind.MALFORMED:
        _stop(judge, ALREADY_REPORTED)
    _take(judge, it)


@on(seen.Tick)
@on(seen.HandAudited)
@on(seen.Finished)
def _judge(judge: Judge, it: seen.Observation) -> None:
    if (model := _model(judge)) is None or model.is_idle:
        return
    if finished := isinstance(it, seen.Finished):
        model.take(it)
    log = model.notes.log
    # No timer runs until every room is loaded, and a walker's may come after those whose seats are back.
    stalls = (*TIMER_STALLS, ROOM_LOADING) if model.notes.walker else TIMER_STALLS
    log.calm_since = min(it.at, judge.deadline_start(log.calm_since, stalls))
    verdict = model.judge()
    _count_faults(judge, model)
    for event in verdict.explained:
        judge.ran(CHECKS[_subject(log, event)])
    if verdict.stuck_at is None:
        return
    waited, patience = it.at - max(verdict.stuck_at, log.calm_since), 2 * judge.setup.timers.longest_absence
    if verdict.problem is not None:
        if finished or it.at - verdict.stuck_at >= SETTLING_S:
            _report(judge, verdict.problem, verdict.room, verdict.stuck_at)
    elif finished or verdict.exhausted or waited > patience or len(log.events) > LONGEST_LOG:
        _stop(judge, NOT_FOLLOWED)


def _count_faults(judge: Judge, model: RoomModel) -> None:
    """A known fault is reported once. From then on the model predicts it, and so still sees any other."""
    notes = model.notes
    reported = {it.problem.subject for it in model.faults}
    for found in model.faults:
        judge.report(_violation(judge, *found))
    model.faults.clear()
    for fault, times in notes.positions[-1].world.met:
        for _ in range(notes.counted.get(fault, 0), times):
            judge.ran(CHECKS[fault])
            if fault in notes.log.faults and fault not in reported:
                judge.grant(ALREADY_REPORTED)
        notes.counted[fault] = max(times, notes.counted.get(fault, 0))


def _subject(log: Log, event: Op | Heard) -> Subject:
    if isinstance(event, Heard):
        return Subject.REACTIONS if SUBJECTS.get(type(event.push)) is Subject.REACTIONS else Subject.ROOM
    if subject := account_subject(log, event, event.answer):
        return subject
    if is_denial(event.name, event.answer):
        return Subject.ACCESS
    return Subject.LOBBY if event.name == "list_rooms" else Subject.ROOM


def _check_of(judge: Judge, problem: Problem) -> Check:
    return wrong_seat_check(judge) if problem.subject == Subject.HIDDEN else CHECKS[problem.subject]


def _violation(judge: Judge, it: Problem, room: str | None, at: float | None) -> Violation:
    check = _check_of(judge, it)
    return Violation(
        check, it.message, it.expected, it.seen, it.connection, of_rules=it.of_rules, room=room, shown_at=at
    )


def _report(judge: Judge, problem: Problem, room: str | None = None, at: float | None = None) -> None:
    judge.ran(_check_of(judge, problem))
    judge.report(_violation(judge, problem, room, at))
    _stop(judge, None)


@explains(*_TESTING_ROLES)
def _provoked(judge: Judge, it: seen.CallRefused) -> bool:
    """Whether it is the right refusal is for the model to say."""
    if it.call.role not in WALKER_ROLES and _model(judge) is not None:
        judge.ran(ILLEGAL_REFUSED)
    judge.counts.refusal(Family.PROVOKED, it.code, f"{it.words} (tried as {it.call.role})")
    return True
