"""The ways in which a server is taken away."""

from enum import StrEnum


class Kind(StrEnum):
    GRACEFUL = "graceful"  # asked to stop, then started
    KILL = "kill"  # killed, then started
    FREEZE = "freeze"  # frozen with its sockets open, then thawed
