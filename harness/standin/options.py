"""The stand-in's flags. They stay text here; `settings` reads them, so that a bad one is one line."""

import argparse
from collections.abc import Iterable

from botclients.user_code import is_users
from harness.base.errors import CannotStart
from harness.base.parsing import choose
from harness.base.questions import LastCounts

DEFECTS: dict[str, str] = {
    "lose-action": "the latest acknowledged action of each live hand is gone after a restart",
    "redeal": "each live hand has other cards after a restart",
    "double-apply": "a call resent on a stateful resume runs and completes again",
    "leak-hand": "views carry the next seat's cards in an extra field",
    "accept-illegal": "an illegal action is answered as accepted",
    "refuse-legal": "every seventh legal action at a table is refused",
    "wrong-score": "each hand moves one point too many from last to first in the room's scores",
    "skip-view": "one seat is not sent the view of every seventh move",
    "no-takeover": "no server bot takes over a dropped player's seat",
    "stuck-hand": "a hand's result is stored apart from its last action",
    "timer-reset": "any Enter, leave or takeover restarts the turn timer",
    "series-drift": "a room's scores are stored apart from the hand's record",
    "enter-without-view": "after a restart, a room can be entered before its hand is rebuilt",
    "easy-bot-holds-timer": "a server bot that declines to chop restarts the turn timer again and again",
    "call-dies-with-socket": "a hub call fails if its socket is cut while it runs",
    "options-replayed": "a restart replays the last hand under options that were changed since",
    "watcher-keeps-seat": "a seated player who watches and then leaves keeps the seat",
    "listens-before-loading": "after a restart, the server answers before its rooms are loaded",
    "kick-keeps-takeover": "a removed player's grace period and takeover stay with the seat",
    "refused-patch-resizes": "a change that is refused for its botLevel still changes the seats",
    "ack-without-store": "while the store is down, an action is acknowledged and shown, and never stored",
    "child-admitted": "other accounts can join a restricted child once the host has opened their own room",
}
# These need cards that only some seats see.
DEFECTS_OF_SECRETS = ("leak-hand", "easy-bot-holds-timer")


def read_defects(typed: Iterable[str]) -> tuple[str, ...]:
    """Each text has one name, or several with commas between. Their order and repeats make no difference.

    A `module:name` is a game with a bug in it, which the stand-in plays in place of the right one.
    """
    names = [name.strip() for text in typed for name in text.split(",")]
    named = {choose(name, DEFECTS, "defect") for name in names if not is_users(name)}
    if len(games := set(filter(is_users, names))) > 1:
        raise CannotStart(f"the stand-in plays one game, so it cannot be both {' and '.join(sorted(games))}")
    return (*(name for name in DEFECTS if name in named), *games)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.register("action", None, LastCounts)
    add = parser.add_argument
    add("--port", default="4740", help="0 picks a free one (default: %(default)s)")
    add("--host", default="127.0.0.1", help="the address to listen on (default: %(default)s)")
    add("--data", metavar="DIR", help="the database's folder (default: a temporary one, removed at exit)")
    add("--store-at", metavar="HOST:PORT", help="a store process, without which no call is served")
    add("--game", metavar="MODULE:NAME", help="serve a game of your own instead of Tiến lên")
    add("--defect", metavar="NAME", action="append", help=f"plant a fault; repeatable: {', '.join(DEFECTS)}")
    add("--platform-limits", action="store_true", help="keep the real rate limits and refuse rule variants")
    add(
        "--proof-of-work",
        action="store_true",
        help="ask for proof of work for each device profile and account",
    )
    add("--registration-closed", action="store_true", help="refuse new accounts")
    add("--no-password-sign-in", action="store_true", help="refuse to register or sign in with a password")
    add("--no-email", action="store_true", help="send no mail, so that no account can be registered")
    add("--no-mailpit", action="store_true", help="do not serve Mailpit's two routes")
    add("--short-timers", action="store_true", help="timers of a few seconds, for quick runs")
    add("--metrics-port", metavar="PORT", help="serve /metrics on a port of its own; 0 picks a free one")
    add("--service-time", metavar="MS", help="each Act holds one shared queue: 1000/MS actions a second")
    add("--delay", metavar="MS", help="each Act waits this long, in parallel")
    add("--api-version", metavar="TEXT", help="the apiVersion that /api/config reports")
    add("--seed", metavar="N", help="makes deals and server bots repeatable")
