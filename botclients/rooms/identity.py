"""Who a bot is: a profile on a device, or a profile of an account."""

import re
import secrets
from dataclasses import dataclass, field
from urllib.parse import urlencode

from botclients.browser.cookies import Cookies

PROFILES_PER_DEVICE = 5
PROFILES_PER_ACCOUNT = 5
_TEST_ADDRESS = re.compile(r"[a-z0-9._+-]+@([a-z0-9-]+\.)+test", re.ASCII | re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Account:
    """`id` is the server's, and is empty until the account has signed in."""

    email: str
    password: str = field(repr=False)
    id: str = ""

    def __post_init__(self) -> None:
        # RFC 2606 reserves this domain, so no mail that the server sends there can reach a person.
        if not _TEST_ADDRESS.fullmatch(self.email):
            raise ValueError("a bot's e-mail address must be a plain one under .test, such as bot@rooms.test")

    @classmethod
    def random(cls) -> "Account":
        """Never from a run's seed: an address can be used only once, and a seed is no secret."""
        return cls(f"bot-{secrets.token_hex(8)}@rooms-harness.test", secrets.token_urlsafe(24))


@dataclass(frozen=True, slots=True)
class Device:
    """A device is known by its cookies, kept here as the value of a Cookie header."""

    cookie: str = field(repr=False)
    # What else has been set while it signed up. Each of its profiles starts with a copy.
    cookies: Cookies = field(default_factory=Cookies, init=False, repr=False, compare=False)


@dataclass(frozen=True, slots=True)
class Identity:
    """For an account's profile, `device` holds the session cookie, which also names the profile."""

    profile_id: str
    name: str
    terms: str
    device: Device = field(repr=False)
    account: Account | None = field(default=None, repr=False)
    # What has been set since, as by a proxy. These last for one process, and no copy of the bot shares them.
    cookies: Cookies = field(default_factory=Cookies, init=False, repr=False, compare=False)

    @property
    def headers(self) -> dict[str, str]:
        """What every rooms request, negotiate and upgrade carries."""
        if self.account is not None:  # The server ignores the session of a request that names a profile.
            return {"Cookie": self.device.cookie}
        return {
            "Cookie": self.device.cookie,
            "X-Tohe-Device-Profile": self.profile_id,
            "X-Tohe-Terms": self.terms,
        }

    @property
    def hub_query(self) -> str:
        """How a browser names the profile to the hub, since it can set no header but the cookie."""
        if self.account is not None:
            return ""
        return urlencode({"deviceProfile": self.profile_id, "terms": self.terms})
