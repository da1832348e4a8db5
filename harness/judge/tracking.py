"""Keeps the state of a table's clients, calls and phase. It judges nothing, and runs before any check."""

import msgspec

from botclients.rooms import SeatState
from harness.judge import observations as seen
from harness.judge.judge import Judge, on
from harness.judge.observations import Link, Phase, Role
from harness.judge.state import LONG_AGO, Client, OpenCall

_WITHOUT_SEAT = (Role.OUTSIDER, Role.LOBBY_WATCHER, *seen.WALKER_ROLES)


class _Versioned(msgspec.Struct, rename="camel"):
    game_version: str | None = None


@on(seen.DeployBegan)
@on(seen.ServerReturned)
@on(seen.SeatsReturned)
@on(seen.RoomLoaded)
@on(seen.LoopPaused)
def _disturbance(judge: Judge, it: seen.Observation) -> None:
    judge.state.disturbances.take(it, judge.setup)


@on(seen.PhaseChanged)
def _phase_changed(judge: Judge, it: seen.PhaseChanged) -> None:
    state = judge.state
    state.phase = it.phase
    if it.phase is Phase.DEALING and not state.dealt:
        state.moved_at = it.at


@on(seen.TableGivenUp)
def _given_up(judge: Judge, _: seen.TableGivenUp) -> None:
    judge.state.lost = True


@on(seen.BotAssigned)
def _bot_assigned(judge: Judge, it: seen.BotAssigned) -> None:
    judge.state.profiles.add(it.profile)


@on(seen.BehaviourBegan)
def _behaviour_began(judge: Judge, it: seen.BehaviourBegan) -> None:
    judge.state.behaviour = it.name


@on(seen.BehaviourEnded)
def _behaviour_ended(judge: Judge, _: seen.BehaviourEnded) -> None:
    judge.state.behaviour = None


@on(seen.ClientAdded)
def _client_added(judge: Judge, it: seen.ClientAdded) -> None:
    state = judge.state
    state.clients[it.connection] = Client(
        it.connection,
        it.profile,
        it.role,
        first_hand=state.latest + 1,
        heard_at=it.at,
        tried_at=it.at,
        lost_at=it.at,
        last_prompt_at=it.at,
        deploys_seen=state.disturbances.deploys,
        seat=None if it.role in _WITHOUT_SEAT else SeatState.CONNECTING,
    )


@on(seen.ClientRemoved)
def _client_removed(judge: Judge, it: seen.ClientRemoved) -> None:
    del judge.state.clients[it.connection]


@on(seen.SeatChanged)
def _seat_changed(judge: Judge, it: seen.SeatChanged) -> None:
    client = judge.state.clients[it.connection]
    if client.seat in (SeatState.SEATED, SeatState.AWAY):
        client.lost_at = client.tried_at = it.at
    if it.state is SeatState.SEATED:
        client.resumed = client.seat is SeatState.RESUMING
        client.entries += not client.resumed
        client.outage_reported = False
    client.seat = it.state
    _update_promptness(client, it.at)


@on(seen.LinkChanged)
def _link_changed(judge: Judge, it: seen.LinkChanged) -> None:
    client = judge.state.clients[it.connection]
    if client.link is Link.NO_ACKS:
        judge.state.acks_resumed_at = it.at
    client.link = it.link
    _update_promptness(client, it.at)


def _update_promptness(client: Client, now: float) -> None:
    if client.seat is SeatState.SEATED and client.link is Link.NORMAL:
        if client.prompt_since is None:
            client.prompt_since = now
    elif client.prompt_since is not None:
        # The server may have taken a silent connection for dead ever since we last heard from it.
        client.prompt_since, client.last_prompt_at = None, client.heard_at
        client.holds_seat_from = None


@on(seen.Connecting)
def _connecting(judge: Judge, it: seen.Connecting) -> None:
    judge.state.clients[it.connection].tried_at = it.at


@on(seen.Connected)
def _connected(judge: Judge, it: seen.Connected) -> None:
    client = judge.state.clients[it.connection]
    client.connection_id, client.stateful, client.heard_at = it.connection_id, it.stateful, client.tried_at
    client.position, client.floor, client.displaced_at = None, judge.state.position, None
    client.viewless_since, client.viewless_at_load, client.turned_away = None, LONG_AGO, False
    client.deploys_at_connect = judge.state.disturbances.deploys_over


@on(seen.Entered)
@on(seen.NotLetIn)
def _enter_answered(judge: Judge, it: seen.OnConnection) -> None:
    judge.state.clients[it.connection].turned_away = isinstance(it, seen.NotLetIn)


@on(seen.RoomPushed)
@on(seen.Pushed)
def _heard(judge: Judge, it: seen.OnConnection) -> None:
    judge.state.clients[it.connection].heard_at = it.at


@on(seen.Entered)
@on(seen.CallSent, "enter", "leave")
@on(seen.CallAnswered, "enter")
def _nudged(judge: Judge, it: seen.Observation) -> None:
    judge.state.nudged_at = it.at


@on(seen.CallSent)
def _call_sent(judge: Judge, it: seen.CallSent) -> None:
    call = it.call
    judge.state.calls.setdefault(call.number, OpenCall(call.name, call.connection, None)).sent_at = it.at


@on(seen.CallAnswered)
def _note_version(judge: Judge, it: seen.CallAnswered) -> None:
    if it.call.name == "create_room":
        judge.state.game_version = msgspec.json.decode(it.body, type=_Versioned).game_version


@on(seen.CallAnswered)
@on(seen.CallRefused)
@on(seen.CallFailed)
@on(seen.CallDropped)
def _try_ended(judge: Judge, it: seen.OnCall) -> None:
    calls, call = judge.state.calls, it.call
    if isinstance(it, seen.CallRefused | seen.CallFailed) and it.will_retry:
        calls.setdefault(call.number, OpenCall(call.name, call.connection, None)).sent_at = None
    else:
        calls.pop(call.number, None)
