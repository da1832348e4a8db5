"""Devices and their profiles."""

from planted.bug import Subject, first, swap

BUGS = Subject("identity")

BUGS.add(
    "deleted-profile-works",
    "profiles access",
    "A deleted profile can still make calls.",
    swap("identity:owned", "profile.deleted or ", ""),
)
BUGS.add(
    "deleted-id-reused",
    "profiles",
    "The id of a deleted profile can be registered again.",
    swap("identity:register", "not known.deleted and ", ""),
)
BUGS.add(
    "deleted-profile-keeps-seat",
    "profiles room-state",
    "Deleting a profile does not take it from its tables.",
    first("lobby:leave_all", "return"),
)
BUGS.add(
    "sixth-profile",
    "profiles illegal-refused",
    "A device may hold six profiles.",
    swap("identity:register", ">= PROFILES_PER_DEVICE", "> PROFILES_PER_DEVICE"),
)
BUGS.add(
    "terms-unchecked",
    "access profiles illegal-refused",
    "A call with the wrong terms version is served.",
    swap("identity:caller", "profile.terms != claim.terms", "False"),
)
BUGS.add(
    "cookie-always-new",
    "profiles",
    "A device that asks again with a valid cookie becomes a new device.",
    first("identity:issue_cookie", "cookie = None"),
)
BUGS.add(
    "repeat-registration-refused",
    "profiles refusal-explained",
    "Registering one's own profile again gives id_taken.",
    swap("identity:register", "elif not is_update", "else"),
)
BUGS.add(
    "any-avatar",
    "profiles illegal-refused",
    "Any text is accepted as an avatar.",
    swap("identity:register", "profile.avatar not in AVATARS", "False"),
)
