"""The five profiles that a walk has of each of its accounts."""

from harness.formats.script import Call, Relative, relative_of
from harness.identities import Member

MEMBERS = {
    Relative.PARENT: Member(),
    Relative.ADULT: Member(),
    # The youngest band that the shipped game admits, so that a filter which is off by one shows.
    Relative.CHILD: Member("6-8"),
    Relative.PERMITTED: Member("9-12", play_with_others=True),
    # With the switch on, nothing but its age keeps it out.
    Relative.TODDLER: Member("3-5", play_with_others=True),
}
HOUSEHOLD = list(MEMBERS.values())
ADULTS = (Relative.PARENT, Relative.ADULT)
CHILDREN = (Relative.CHILD, Relative.PERMITTED, Relative.TODDLER)


def is_as_at_first(change: Call) -> bool:
    """Whether a `change_profile` gives the settings that its profile has when a walk begins."""
    relative = relative_of(change.whom or 0)
    return relative is not None and all(
        getattr(MEMBERS[relative], name) == value for name, value in change.fields.items()
    )
