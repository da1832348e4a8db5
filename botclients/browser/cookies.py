"""One bot's cookies."""

from collections.abc import Container, Mapping, Sequence

import aiohttp
from yarl import URL

# Browsers keep as many for one host.
_MOST_NAMES = 180
_NO_NAMES: frozenset[str] = frozenset()


class Cookies:
    """What answers have set, by the rules of RFC 6265. With no proxy it stays empty, and costs nothing."""

    __slots__ = ("_jar", "_names")

    def __init__(self) -> None:
        self._jar: aiohttp.CookieJar | None = None
        self._names = _NO_NAMES  # also of those that have expired

    def keep(self, url: str | URL, set_cookie: Sequence[str]) -> None:
        """Takes the Set-Cookie headers of an answer from `url`."""
        for header in set_cookie:
            name = header.partition("=")[0].strip()
            if name in self._names or len(self._names) < _MOST_NAMES:
                self._names |= {name}
                self._opened().update_cookies_from_headers([header], _as_trusted(url))

    def copy_from(self, other: "Cookies", without: Container[str] = ()) -> None:
        for it in other._jar or ():
            if it.key not in without:
                self._names |= {it.key}
                self._opened().update_cookies([(it.key, it.copy())])

    def added_to(self, headers: Mapping[str, str], url: str | URL) -> Mapping[str, str]:
        """A cookie that is in `headers` gives way to one of its name that has since been set or deleted."""
        if self._jar is None:
            return headers
        rest = {name: value for name, value in headers.items() if name.lower() != "cookie"}
        given = ";".join(value for name, value in headers.items() if name not in rest)
        pairs = [it for it in map(str.strip, given.split(";")) if it.partition("=")[0] not in self._names]
        # The jar would change a value's quotes, and a browser sends it back as it came.
        as_set = {(it.key, it.value): it.coded_value for it in self._jar}
        for it in self._jar.filter_cookies(_as_trusted(url)).values():
            pairs.append(f"{it.key}={as_set.get((it.key, it.value), it.value)}")
        cookie = "; ".join(it for it in pairs if it and it.isascii() and it.isprintable())
        return {**rest, "Cookie": cookie} if cookie else rest

    def _opened(self) -> aiohttp.CookieJar:
        if self._jar is None:
            # Without `unsafe` it takes no cookie from a host that is named by its address.
            self._jar = aiohttp.CookieJar(unsafe=True, quote_cookie=False)
        return self._jar


def _as_trusted(url: str | URL) -> URL:
    """Browsers send a Secure cookie to this machine even without TLS."""
    address = URL(url)
    host = address.host or ""
    is_loopback = host in ("localhost", "127.0.0.1", "::1") or host.endswith(".localhost")
    return address.with_scheme("https") if is_loopback else address
