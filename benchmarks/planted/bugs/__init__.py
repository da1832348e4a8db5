"""The bugs, written from the contract without sight of the harness's checks. Each module is one subject."""

from planted.bug import Bug
from planted.bugs import (
    access,
    dealing,
    fourth_fresh,
    fresh,
    hidden,
    hub,
    identity,
    lobby,
    records,
    restarts,
    rules,
    seating,
    second_fresh,
    setup,
    third_fresh,
    timers,
    transport,
)

_FIRST = (
    *(identity, setup, seating, lobby, hub, timers, restarts),
    *(transport, records, access, hidden, dealing, rules),
)

# The sets are scored apart. Each later one was written blind, after those above it; the last two together.
SETS: dict[str, list[Bug]] = {
    "first": [bug for module in _FIRST for bug in module.BUGS.bugs],
    "fresh": fresh.BUGS.bugs,
    "second-fresh": second_fresh.BUGS.bugs,
    "third-fresh": third_fresh.BUGS.bugs,
    "fourth-fresh": fourth_fresh.BUGS.bugs,
}
