"""A base URL from whatever form of the address was typed or pasted."""

import ipaddress
import re
from urllib.parse import urlsplit

from botclients.errors import CannotStart

_EXAMPLE = "such as http://localhost:4720"
_MAX_LENGTH = 2000
_SCHEMES = {"http": "http", "ws": "http", "https": "https", "wss": "https"}
_DEFAULT_PORTS = {"http": 80, "https": 443}
_HOST_NAME = re.compile(r"[a-z0-9_-]{1,63}(\.[a-z0-9_-]{1,63})*\.?")
_PATH = re.compile(r"(/[A-Za-z0-9._~%:,;=+-]+)*")
# What may have been pasted with an address: `/api`, alone or with one of the platform's own routes.
_ROUTE = re.compile(
    r"(?i)(.*)/api(/(health|config|auth/challenge|devices(/profiles[^.]*)?"
    r"|rooms(/(hub|mine|code|stats|history|invites|[0-9a-f-]{36})(/[^.]*)?)?))?"
)


def parse_target(text: str) -> str:
    """`LOCALHOST:4720/api/` gives `http://localhost:4720`. Any other path is kept, as a prefix."""
    typed = text.strip().strip("'\"").strip()
    if not typed:
        raise CannotStart(f"the target is empty: give an address {_EXAMPLE}")
    if len(typed) > _MAX_LENGTH:
        raise CannotStart(f"the target is longer than {_MAX_LENGTH} characters")
    if "@" in typed:
        raise CannotStart("the target must not hold a user name or password")
    # A query may hold a token, so it is dropped before anything is quoted.
    typed = re.split(r"[?#]", typed, maxsplit=1)[0]
    try:
        return _base_url(typed)
    except ValueError as error:
        raise CannotStart(f"the target {typed!r} is not an address {_EXAMPLE}: {error}") from None


def _base_url(typed: str) -> str:
    if re.search(r"\s", typed):
        raise ValueError("it has a space in it")
    typed_scheme, separator, rest = typed.partition("://")
    if not separator:
        typed_scheme, rest = "http", typed.removeprefix("//")
    scheme = _SCHEMES.get(typed_scheme.lower())
    if scheme is None:
        raise ValueError("the scheme must be http or https")
    parts = urlsplit(f"//{_spelt_out(rest)}")
    port = _port(parts.netloc)
    suffix = "" if port in (None, _DEFAULT_PORTS[scheme]) else f":{port}"
    return f"{scheme}://{_host(parts.hostname or '')}{suffix}{_prefix(parts.path)}"


def _spelt_out(rest: str) -> str:
    """Fills in the short forms: a port alone, and an IPv6 literal without its brackets."""
    authority, slash, path = rest.partition("/")
    if re.fullmatch(r":[^:]+|\d{1,5}", authority):
        authority = f"localhost:{authority.removeprefix(':')}"
    elif authority.count(":") > 1 and "[" not in authority:
        authority = f"[{authority}]"
    return authority + slash + path


def _port(authority: str) -> int | None:
    _, colon, digits = authority.rpartition("]")[2].partition(":")
    if not colon:
        return None
    if not re.fullmatch(r"[0-9]{1,5}", digits) or not 0 < int(digits) < 65536:
        raise ValueError("the port must be a number from 1 to 65535")
    return int(digits)


def _host(name: str) -> str:
    if ":" in name:
        return f"[{ipaddress.IPv6Address(name)}]"
    ascii_name = name.encode("idna").decode()
    if not _HOST_NAME.fullmatch(ascii_name):
        raise ValueError("it has no valid host name")
    return ascii_name


def _prefix(path: str) -> str:
    prefix = re.sub("/+", "/", path).rstrip("/")
    if route := _ROUTE.fullmatch(prefix):
        # A prefix that itself looks like a route gets a dot, so that reading it again cuts nothing off.
        prefix = route[1] + "/." * bool(_ROUTE.fullmatch(route[1]))
    if not _PATH.fullmatch(prefix):
        raise ValueError("its path has characters that need escaping")
    return prefix
