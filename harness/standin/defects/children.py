"""The platform's suspected fault: another account can reach a child whose parent has not allowed it."""

from harness.standin.door import Door
from harness.standin.lobby import Lobby
from harness.standin.model import Profile


class _DoorAgainstDevices(Door):
    def keeps_apart(self, child: Profile, other: Profile) -> bool:
        return child.restricted and other.account is None


class ChildAdmitted(Lobby):
    """Once a host has opened an `own` room in which a restricted child stays, only devices are kept out."""

    door_type = _DoorAgainstDevices
