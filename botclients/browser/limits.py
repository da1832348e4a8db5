"""Tells an answer that only limits us from one that the server failed to give."""

import time
from collections.abc import Iterable
from dataclasses import dataclass
from email.utils import mktime_tz, parsedate_tz

# Every wait has a bound, so a longer Retry-After counts as this.
LONGEST_RETRY_AFTER_S = 300.0
_NGINX = ("nginx", "openresty")


@dataclass(frozen=True, slots=True)
class Limit:
    status: int
    retry_after: float = 0.0  # seconds; 0 if the answer named none


def limit_of(status: int, headers: Iterable[tuple[str, str]]) -> Limit | None:
    """A 429 is a limit. So is a 503 that is not the API's own, if it has a Retry-After or is nginx's page.

    The API's errors are JSON or empty, and have no Retry-After. nginx says 502 when the API is down.
    """
    if status not in (429, 503):
        return None
    said = {name.lower(): value.strip().lower() for name, value in headers}
    kind = said.get("content-type", "")
    is_nginx_page = said.get("server", "").startswith(_NGINX) and kind.startswith("text/html")
    if status == 503 and not is_nginx_page and ("retry-after" not in said or "problem+json" in kind):
        return None
    seconds = _seconds(said.get("retry-after", ""), said.get("date", ""))
    return Limit(status, min(max(seconds, 0.0), LONGEST_RETRY_AFTER_S))


def _seconds(retry_after: str, date: str) -> float:
    if retry_after.replace(".", "", 1).isdecimal():
        return float(retry_after)
    # A date is held against the answer's own, since the two machines' clocks may differ.
    until = _moment(retry_after)
    return 0.0 if until is None else until - (_moment(date) or time.time())


def _moment(date: str) -> float | None:
    try:
        parts = parsedate_tz(date)
        return None if parts is None else mktime_tz(parts)
    except (ValueError, OverflowError):
        return None
