"""Keeps what the log knows only at a table with accounts."""

from itertools import permutations

from botclients.rooms import Room
from botclients.signalr import EndReason
from harness.judge import observations as seen
from harness.judge.room.log import Accounts, Log, Op
from harness.judge.room.state import Member

_STOPPING_DEPLOYS = ("graceful", "kill")


def note_profile(log: Log, it: seen.ProfileInAccount) -> None:
    log.accounts = log.accounts or Accounts()
    log.accounts.members[it.profile] = Member(it.account, it.age_band, it.play_with_others, it.invites)


def note_hand(accounts: Accounts, room: Room) -> None:
    if room.is_coherent():
        dealt = filter(None, (room.seat_list[it].profile_id for it in room.hand_seats))
        accounts.dealt_together.update(permutations(dealt, 2))


def follow_deploy(accounts: Accounts, deploy: Op, it: seen.Observation) -> None:
    """For each observation from a deploy's beginning to its end. It may fail before it stops the server."""
    accounts.shown_at.clear()
    accounts.deployed_at = it.at
    if isinstance(it, seen.DeployBegan) and it.kind in _STOPPING_DEPLOYS:
        deploy.arguments.setdefault("restarted", False)
    elif "restarted" in deploy.arguments:
        deploy.arguments["restarted"] |= _shows_server_gone(it)


def _shows_server_gone(it: seen.Observation) -> bool:
    if isinstance(it, seen.CallFailed | seen.ConnectionFailed):
        return it.failure.errno == "ECONNREFUSED"
    if isinstance(it, seen.ConnectionEnded):
        return it.reason not in (EndReason.CLOSED, EndReason.ABANDONED)
    return isinstance(it, seen.SocketLost) and not it.by_us
