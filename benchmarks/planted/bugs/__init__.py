"""The bugs, written from the contract without sight of the harness's checks. Each module is one subject."""

from planted.bug import Bug
from planted.bugs import (
    access,
    dealing,
    families,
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

# The sets are scored apart. Each was written after those above it, but the third and fourth fresh together.
SETS: dict[str, list[Bug]] = {
    "first": [bug for module in _FIRST for bug in module.BUGS.bugs],
    "fresh": fresh.BUGS.bugs,
    "second-fresh": second_fresh.BUGS.bugs,
    "third-fresh": third_fresh.BUGS.bugs,
    "fourth-fresh": fourth_fresh.BUGS.bugs,
    "families": families.BUGS.bugs,
}
