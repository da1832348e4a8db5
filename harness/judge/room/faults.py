"""The platform's known faults. The model takes one on only when nothing else explains an event."""

from enum import StrEnum


class Fault(StrEnum):
    """Each is the name of a narrow check."""

    STUCK_HAND = "hand-closes"
    SERIES_DRIFT = "series-kept"
    ENTER_WITHOUT_VIEW = "enter-view"
    OPTIONS_REPLAYED = "room-kept"
    WATCHER_KEEPS_SEAT = "leave-frees-seat"
    KICK_KEEPS_TAKEOVER = "kick-clears-takeover"
    REFUSED_PATCH_RESIZES = "refusal-changes-nothing"


WORDS = {
    Fault.STUCK_HAND: "a restart left the room playing a hand that is over and has no replay",
    Fault.SERIES_DRIFT: "a restart left the room playing a hand that is on record",
    Fault.ENTER_WITHOUT_VIEW: "after a restart the room could be used before it had its hand",
    Fault.OPTIONS_REPLAYED: "a restart after a change of the house rules lost the room, or its last hand",
    Fault.WATCHER_KEEPS_SEAT: "a player who had also asked to watch left, and kept the seat",
    Fault.KICK_KEEPS_TAKEOVER: "the grace period or takeover of a removed player stayed with the seat",
    Fault.REFUSED_PATCH_RESIZES: "a change that was refused for its botLevel still changed the seats",
}
