"""The ways in which a service is taken away, and where a service stands."""

from enum import Enum, StrEnum, auto

from harness.scenario import API, PROXY

# It becomes part of a log file's name.
SERVICE_NAME = r"[a-z0-9][a-z0-9_.-]{0,62}"


class Kind(StrEnum):
    GRACEFUL = "graceful"  # asked to stop, then started
    KILL = "kill"  # killed, then started
    FREEZE = "freeze"  # frozen with its sockets open, then thawed


class Place(Enum):
    """It decides what the service's absence looks like at the target's address."""

    API = auto()
    IN_FRONT = auto()
    BEHIND = auto()

    @classmethod
    def of(cls, service: str) -> "Place":
        return cls.API if service == API else cls.IN_FRONT if service == PROXY else cls.BEHIND
