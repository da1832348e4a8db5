"""Every excuse: what the judge forgives, when, and why. `Judge` counts each use."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from harness.judge.observations import Link
from harness.judge.state import LONG_AGO, Disturbances, Setup, TableState

# A health check can pass a moment before a proxy, or a thawed server, has dropped its old connections.
AFTER_DEPLOY_S = 1.0
# How long a room may take to load after a restart, if no seat has news of it.
LOADING_S = 10.0
# A server that was slow to load the rooms with seats in them is as slow with the rest.
LOADING_FACTOR = 3


@dataclass(frozen=True, eq=False)
class Excuse:
    name: str
    forgives: str
    when: str
    # The time up to which it holds, infinite while its cause lasts. The rest are granted where they are met.
    until: Callable[[TableState, Setup], float] = lambda state, setup: LONG_AGO

    def __post_init__(self) -> None:
        EXCUSES[self.name] = self


EXCUSES: dict[str, Excuse] = {}


def loading_until(it: Disturbances) -> float:
    waited = it.seats_returned_at - it.server_returned_at
    seats_took = waited if it.seats_took_s is None else it.seats_took_s
    longest = math.inf if it.seats_returning else max(LOADING_S, waited, LOADING_FACTOR * seats_took)
    return it.server_returned_at + longest


def _deploy_until(state: TableState, _: Setup) -> float:
    it = state.disturbances
    return math.inf if it.server_down else it.server_returned_at + AFTER_DEPLOY_S


def _dependency_until(state: TableState, _: Setup) -> float:
    it = state.disturbances
    return math.inf if it.dependency_down else it.dependency_returned_at + AFTER_DEPLOY_S


def _seats_returning_until(state: TableState, _: Setup) -> float:
    it = state.disturbances
    return math.inf if it.seats_returning else it.seats_returned_at


def _withheld_acks_until(state: TableState, _: Setup) -> float:
    withheld = any(client.link is Link.NO_ACKS for client in state.clients.values())
    return math.inf if withheld else state.acks_resumed_at


def _nobody_listening_until(state: TableState, _: Setup) -> float:
    return min(
        (it.prompt_since for it in state.clients.values() if it.prompt_since is not None), default=math.inf
    )


DEPLOY = Excuse(
    "deploy",
    "Lost connections, timeouts, 5xx answers, a `seq` that starts again, and seats that are not back",
    "From a planned deploy's start until 1 s after the server answers again",
    _deploy_until,
)
DEPENDENCY = Excuse(
    "dependency",
    "Lost connections, timeouts, 5xx answers and hub exceptions, and a missed deadline, which starts again",
    "From the start of a planned deploy of another service until 1 s after the server is healthy again",
    _dependency_until,
)
SEATS_RETURNING = Excuse(
    "seats-returning",
    "A missed deadline, which starts again",
    "Until every seat is back after a deploy: a restarted server runs no timer until its rooms are loaded",
    _seats_returning_until,
)
ROOM_LOADING = Excuse(
    "room-loading",
    "A room that is not found or not listed, and a late timer in a walker's room",
    "After a deploy, for three times as long as the seats took and at least 10 s: rooms load one by one",
    lambda state, _: loading_until(state.disturbances),
)
GENERATOR_PAUSE = Excuse(
    "generator-pause",
    "A missed deadline, which starts again",
    "After our own loop paused for 250 ms or more. `no-freeze` only takes the pause off its wait",
    lambda state, _: state.disturbances.paused_at,
)
LONG_GENERATOR_PAUSE = Excuse(
    "long-generator-pause",
    "Timeouts and lost connections",
    "Just after our own loop paused for so long that a ping may have been missed",
    lambda state, setup: state.disturbances.fatally_paused_at + setup.fatal_pause_s,
)
MACHINE_LIMIT = Excuse(
    "machine-limit",
    "A failed call or connection. The run cannot pass",
    "The generator's machine ran out of files, ports or memory",
    lambda state, _: state.machine_limited_at,
)
WITHHELD_ACKS = Excuse(
    "withheld-acks",
    "A missed deadline, which starts again",
    "While one of our phones acknowledges nothing, which blocks its table on the platform",
    _withheld_acks_until,
)
NOBODY_LISTENING = Excuse(
    "nobody-listening",
    "A missed deadline, which starts again",
    "While none of the table's connections would have heard at once",
    _nobody_listening_until,
)
SILENT_PHONE = Excuse(
    "silent-phone", "A connection that the server ended", "Our phone was silent or sent no acks, on purpose"
)
RATE_LIMIT = Excuse(
    "rate-limit",
    "A 429, and the wait for it to pass",
    "On sign-ups, challenges and code look-ups, which the platform limits by address",
)
UNKNOWN_LIMIT = Excuse(
    "unknown-limit",
    "A 429, or a 503 that is a proxy's limit, and the wait for it to pass. The run cannot pass",
    "On any other call. The contract has no such limit, so a proxy or a setting may be the cause",
    lambda state, _: state.rate_limited_at,
)
INVITATION_LIMIT = Excuse(
    "invitation-limit",
    "`invite_limit` and `invitee_limit`, at their place among the refusals",
    "On an invitation to another account. The limits are settings, and earlier runs use up the hour's",
)
KEPT_CONNECTION = Excuse(
    "kept-connection",
    "One try of a REST call that got no answer. The call is in doubt, and is made again on a new connection",
    "It went out on a connection that had been used before, which a proxy may close at any moment",
)
CATALOGUE_LOADING = Excuse(
    "catalogue-loading", "`game_not_rooms`", "For 25 s, since a new database reads its games every 20 s"
)
TABLE_MOVED_ON = Excuse(
    "table-moved-on",
    "A refused action",
    "A timer, a chop, a takeover or a deal came first, and the code fits the state that followed",
)
HAND_DEALT = Excuse(
    "hand-dealt",
    "A host's change or a join that is refused",
    "The countdown dealt first, or may have while a seat was reconnecting",
)
SEAT_TAKEN = Excuse(
    "seat-taken", "`room_full`", "The room is public, so another may have taken the last seat"
)
REPEATED_CALL = Excuse(
    "repeated-call",
    "The refusal of a call that we made again",
    "Its first try got no answer, and may have run",
)
ALREADY_GONE = Excuse(
    "already-gone",
    "A refused leave, or a room that is not found",
    "The caller has left or been removed, or is a watcher whom a restart forgot",
)
WATCHER_FORGOTTEN = Excuse(
    "watcher-forgotten",
    "A watcher's Enter that gives null, at which the platform's page stops. The run warns",
    "After a restart, which forgets watchers, if the watcher then gets in by watching again",
)
SERVER_BOT = Excuse(
    "server-bot",
    "A legal move of our seat that we did not send",
    "A server bot may still be playing that seat, or our action of the hand before may have run in this one",
)
ACTION_IN_DOUBT = Excuse(
    "action-in-doubt", "One move that no answer confirmed", "We sent that action, and its connection ended"
)
UNWATCHED_MOVE = Excuse(
    "unwatched-move",
    "A move in the replay that we did not send",
    "Nobody was watching for long enough that a turn timer or a takeover was due",
)
UNKNOWN_RESULT = Excuse(
    "unknown-result",
    "Any scores after a hand",
    "Its result, or the scores before it, were not seen, as when hands passed with every seat away",
)
NEW_WEEK = Excuse(
    "new-week",
    "Weekly statistics that hold too few hands",
    "A new week may have begun, in which old hands do not count",
)
STRANGER = Excuse(
    "stranger",
    "All that the room model would have judged from then on, at that table or walk",
    "A profile that is not ours took a seat in a public room, and we cannot know its calls",
)
STRANGER_WATCHING = Excuse(
    "stranger-watching",
    "Further watchers of a room, and a Room push that shows no change",
    "A profile that is not ours has watched the room, which is public or has been",
)
PERSON = Excuse(
    "person",
    "A table that stands still, a bot that is turned away or removed, and a hand that no bot saw played",
    "Only in a room that bots share with a person, who may be slow, or change the room between hands",
)
NOT_FOLLOWED = Excuse(
    "not-followed",
    "All that the room model would have judged from then on, at that table or walk",
    "Too many orders of events were possible, a connection stayed unheard from, or our loop paused for long",
)
OTHER_VERSION = Excuse(
    "other-version",
    "A disagreement on the rules, which is still counted and has its evidence. The run cannot pass",
    "The game's version is no patch release of one that our referee knows, and `--same-rules` is not given",
)
ALREADY_REPORTED = Excuse(
    "already-reported",
    "The same violation again, or what must follow from it",
    "It has been reported for this hand, call or outage, or the table has been given up",
)
OUR_ILLEGAL_ACTION = Excuse(
    "our-illegal-action",
    "A refused action",
    "The scenario's own strategy chose an action that the rules forbid",
)
USERS_BEHAVIOUR = Excuse(
    "users-behaviour",
    "A refused call, which the room model still judges; a table that stands still with the turn timer off",
    "While a behaviour of your own runs, which may make any call and may hold the player on turn",
)
FORESEEABLE_DEAL = Excuse(
    "foreseeable-deal",
    "A value that fits a hand's hidden cards, in the test across hands",
    "The seed was dealt before, or a seat is known to be favoured, so the cards can be guessed with no leak",
)

OUTAGES = (DEPLOY, DEPENDENCY)
# What makes the deadline of an answer start again, and that of something which the server must do unasked.
CALL_DELAYS = (SEATS_RETURNING, DEPENDENCY, GENERATOR_PAUSE, WITHHELD_ACKS)
TIMER_STALLS = (DEPLOY, *CALL_DELAYS)
TIMER_DELAYS = (*CALL_DELAYS, NOBODY_LISTENING)
