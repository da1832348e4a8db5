"""The errors and exit codes that every command shares."""

from enum import IntEnum

from botclients.errors import CannotStart as CannotStart


class ExitCode(IntEnum):
    PASS = 0
    FAIL = 1  # the server broke a check or a threshold
    CANNOT_START = 2  # usage, settings, an unreachable target
    INCONCLUSIVE = 3
    CRASHED = 4  # the harness itself


# The stand-in's exit code when it cannot write its database. It is EX_IOERR of sysexits.h.
STAND_IN_DISK_FAILED = 74
# Its exit code when a game of the user's makes a mistake in play. It is EX_SOFTWARE.
STAND_IN_GAME_FAILED = 70
# Its exit code when it is embedded and meets another limit of this machine. It is EX_OSERR.
STAND_IN_AT_LIMIT = 71
# The variable that tells it that it is embedded.
EMBEDDED = "ROOMS_HARNESS_EMBEDDED"


class MachineLimit(CannotStart):
    """This machine has too few open files, ports or processes, or too little memory or disk."""
