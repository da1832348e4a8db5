"""Who a bot is: a profile on a device."""

from dataclasses import dataclass, field
from urllib.parse import urlencode

from botclients.browser.cookies import Cookies

PROFILES_PER_DEVICE = 5


@dataclass(frozen=True, slots=True)
class Device:
    """A device is known by its cookies, kept here as the value of a Cookie header."""

    cookie: str = field(repr=False)
    # What else has been set while it signed up. Each of its profiles starts with a copy.
    cookies: Cookies = field(default_factory=Cookies, init=False, repr=False, compare=False)


@dataclass(frozen=True, slots=True)
class Identity:
    profile_id: str
    name: str
    terms: str
    device: Device = field(repr=False)
    # What has been set since, as by a proxy. These last for one process, and no copy of the bot shares them.
    cookies: Cookies = field(default_factory=Cookies, init=False, repr=False, compare=False)

    @property
    def headers(self) -> dict[str, str]:
        """What every rooms request, negotiate and upgrade carries."""
        return {
            "Cookie": self.device.cookie,
            "X-Tohe-Device-Profile": self.profile_id,
            "X-Tohe-Terms": self.terms,
        }

    @property
    def hub_query(self) -> str:
        """How a browser names the profile to the hub, since it can set no header but the cookie."""
        return urlencode({"deviceProfile": self.profile_id, "terms": self.terms})
