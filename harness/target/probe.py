"""A first look at the target: is it up, is it a rooms server, and which version?"""

import ssl
import time
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import msgspec

from botclients.rooms.http import Answer, NotHttp
from botclients.text import QUOTE_LIMIT, printable
from harness.base.errors import CannotStart
from harness.target.diagnosis import why_no_answer, why_not_json, why_not_the_api
from harness.target.link import MAX_BODY_BYTES, Link

HEALTH_PATH = "/api/health"
_CONFIG_PATH = "/api/config"
_LIMIT_PAUSE_S = 1.0
_OTHER_SCHEME_S = 3.0


@dataclass(frozen=True)
class ServerInfo:
    api_version: str
    proof_of_work: bool
    stand_in: dict[str, Any] | None  # what the stand-in says of itself; None from any other server
    email: bool = True
    password_sign_in: bool = True
    registration: str = "open"


class _Config(msgspec.Struct, rename="camel"):
    api_version: str | int | float | None  # its type is not promised, only its presence
    proof_of_work: bool = False
    stand_in: dict[str, Any] | None = None
    email: bool = True
    password_sign_in: bool = True
    registration: str = "open"


def probe(url: str, ca_file: Path | None = None, timeout_s: float = 10.0) -> ServerInfo:
    """Asks for health and config within one overall deadline, or raises CannotStart with the cause."""
    deadline = time.monotonic() + timeout_s
    with closing(Link(url, ca_file)) as link:
        for path in (HEALTH_PATH, _CONFIG_PATH):
            try:
                answer = _past_limits(link, path, deadline)
            except OSError as error:
                if _may_be_the_scheme(error):
                    _refuse_wrong_scheme(url, ca_file, deadline)
                raise CannotStart(why_no_answer(error, url, ca_file, timeout_s)) from None
            if answer.status == 400 and url.startswith("http:"):  # Caddy and nginx say so on a TLS port.
                _refuse_wrong_scheme(url, ca_file, deadline)
            if answer.status != 200:
                raise CannotStart(why_not_the_api(answer, url, path))
            if len(answer.body) > MAX_BODY_BYTES:
                raise CannotStart(
                    f"{url} is not a rooms server: {path} sent over {MAX_BODY_BYTES // 1024} KiB"
                )
    try:
        config = msgspec.json.decode(answer.body, type=_Config)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        why = why_not_json(answer.body, error)
        raise CannotStart(f"{url} is not a rooms server: {_CONFIG_PATH}: {why}") from None
    version = "unknown" if config.api_version is None else printable(str(config.api_version), QUOTE_LIMIT)
    return ServerInfo(
        version,
        config.proof_of_work,
        config.stand_in,
        config.email,
        config.password_sign_in,
        config.registration,
    )


def _past_limits(link: Link, path: str, deadline: float) -> Answer:
    """Waits for a limit to lift, if there is time for that and for the answer."""
    while (answer := link.fetch(path, deadline - time.monotonic())).limit is not None:
        pause = max(answer.limit.retry_after, _LIMIT_PAUSE_S)
        if time.monotonic() + pause + _LIMIT_PAUSE_S > deadline:
            break
        time.sleep(pause)
    return answer


def _may_be_the_scheme(error: OSError) -> bool:
    if isinstance(error, ssl.SSLError):
        return not _came_from_tls(error)
    return isinstance(error, NotHttp | ConnectionError) and not isinstance(error, ConnectionRefusedError)


def _came_from_tls(error: OSError) -> bool:
    """Only a server that speaks TLS sends a certificate or an alert. OpenSSL names alerts by version."""
    is_alert = isinstance(error, ssl.SSLError) and (error.reason or "").startswith(("TLSV1", "SSLV3"))
    return is_alert or isinstance(error, ssl.SSLCertVerificationError)


def _refuse_wrong_scheme(url: str, ca_file: Path | None, deadline: float) -> None:
    """Asks the same port in the other scheme, since servers differ in how they turn the wrong one away."""
    parts = urlsplit(url)
    typed_tls = parts.scheme == "https"
    port = "" if parts.port else ":443" if typed_tls else ":80"
    other = f"{'http' if typed_tls else 'https'}://{parts.netloc}{port}{parts.path}"
    try:
        with closing(Link(other, ca_file)) as link:
            status = link.get(HEALTH_PATH, min(deadline - time.monotonic(), _OTHER_SCHEME_S)).status
        if typed_tls and status == 400:  # A TLS port answers plain HTTP so.
            return
    except OSError as error:
        if not _came_from_tls(error):
            return
    speaks = "plain HTTP, not TLS" if typed_tls else "TLS, not plain HTTP"
    raise CannotStart(f"the port of {url} speaks {speaks}: try {other}")
