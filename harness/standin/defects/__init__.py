"""Planted faults, which prove that the harness's checks can fail. Each is a subclass of an honest part."""

from dataclasses import fields
from typing import Any

from harness.standin.defects import calls, children, invented, outages, restarts, seats, timers, writes
from harness.standin.server import Parts

_BEHIND_WRITES: dict[str, Any] = {"calls": writes.CallsBehindWrites, "routes": writes.RoutesBehindWrites}

PLANTED: dict[str, Parts] = {
    "lose-action": Parts(table=invented.LoseAction),
    "redeal": Parts(table=invented.Redeal),
    "double-apply": Parts(connection=invented.DoubleApply),
    "leak-hand": Parts(table=invented.LeakHand),
    "accept-illegal": Parts(table=invented.AcceptIllegal),
    "refuse-legal": Parts(table=invented.RefuseLegal),
    "wrong-score": Parts(table=invented.WrongScore),
    "skip-view": Parts(table=invented.SkipView),
    "no-takeover": Parts(table=invented.NoTakeover),
    "stuck-hand": Parts(table=writes.StuckHand, **_BEHIND_WRITES),
    "timer-reset": Parts(table=timers.TimerReset),
    "series-drift": Parts(table=writes.SeriesDrift, **_BEHIND_WRITES),
    "enter-without-view": Parts(table=restarts.EnterWithoutView, lobby=restarts.RebuildsLate),
    "easy-bot-holds-timer": Parts(table=timers.EasyBotHoldsTimer),
    "call-dies-with-socket": Parts(calls=calls.CallDiesWithSocket),
    "options-replayed": Parts(table=restarts.OptionsReplayed),
    "watcher-keeps-seat": Parts(table=seats.ViewsTwice, lobby=seats.WatcherKeepsSeat),
    "listens-before-loading": Parts(lobby=restarts.ListensBeforeLoading),
    "kick-keeps-takeover": Parts(table=seats.TakeoverBySeat, lobby=seats.KickKeepsTakeover),
    "refused-patch-resizes": Parts(routes=seats.RefusedPatchResizes),
    "ack-without-store": Parts(table=outages.LosesWrites, calls=outages.ActsWithoutStore),
    "child-admitted": Parts(lobby=children.ChildAdmitted),
}


def planted(*names: str) -> Parts:
    """The parts with all these defects. Where two change one method, the earlier wraps the later."""
    parts: dict[str, Any] = {}
    for field in fields(Parts):
        flawed = dict.fromkeys(getattr(PLANTED[name], field.name) for name in names)
        flawed.pop(field.default, None)
        if flawed:
            parts[field.name] = type(f"Flawed{field.name.title()}", tuple(flawed), {})
    return Parts(**parts)
