"""A first look at the target: is it up, is it a rooms server, and which version?"""

import ssl
import time
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from socket import gaierror
from typing import Any

import msgspec

from botclients.rooms.http import NotHttp
from botclients.text import QUOTE_LIMIT, printable
from harness.base.errors import CannotStart
from harness.target.link import MAX_BODY_BYTES, Link

HEALTH_PATH = "/api/health"
_CONFIG_PATH = "/api/config"


@dataclass(frozen=True)
class ServerInfo:
    api_version: str
    proof_of_work: bool
    stand_in: dict[str, Any] | None  # what the stand-in says of itself; None from any other server


class _Config(msgspec.Struct, rename="camel"):
    api_version: str | int | float | None  # its type is not promised, only its presence
    proof_of_work: bool = False
    stand_in: dict[str, Any] | None = None


def probe(url: str, ca_file: Path | None = None, timeout_s: float = 10.0) -> ServerInfo:
    """Asks for health and config within one overall deadline, or raises CannotStart with the cause."""
    deadline = time.monotonic() + timeout_s
    try:
        with closing(Link(url, ca_file)) as link:
            _body(link, url, HEALTH_PATH, deadline)
            body = _body(link, url, _CONFIG_PATH, deadline)
    except OSError as error:
        raise CannotStart(_explain(error, url, timeout_s)) from None
    try:
        config = msgspec.json.decode(body, type=_Config)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise CannotStart(
            f"{url} is not a rooms server: {_CONFIG_PATH}: {printable(str(error), QUOTE_LIMIT)}"
        ) from None
    version = "unknown" if config.api_version is None else printable(str(config.api_version), QUOTE_LIMIT)
    return ServerInfo(version, config.proof_of_work, config.stand_in)


def _body(link: Link, url: str, path: str, deadline: float) -> bytes:
    answer = link.get(path, deadline - time.monotonic())
    said = f"{path} answered {answer.status}"
    if 300 <= answer.status < 400:
        where = printable(answer.location.partition("?")[0], QUOTE_LIMIT) or "nowhere"
        raise CannotStart(f"{url} redirects to {where}, and redirects are not followed: name the API itself")
    if answer.status in (502, 504):
        raise CannotStart(f"a proxy answers at {url}, but the API behind it is down: {said}")
    if answer.status >= 500:
        raise CannotStart(f"{url} is not healthy: {said}")
    if answer.status != 200:
        raise CannotStart(f"{url} is not a rooms server: {said}")
    if len(answer.body) > MAX_BODY_BYTES:
        raise CannotStart(f"{url} is not a rooms server: {path} sent over {MAX_BODY_BYTES // 1024} KiB")
    return answer.body


def _explain(error: Exception, url: str, timeout_s: float) -> str:
    match error:
        case TimeoutError():
            return f"{url} did not answer within {timeout_s:g} s"
        case ssl.SSLCertVerificationError():
            return (
                f"the certificate of {url} is not trusted ({error.verify_message}): "
                "name its authority with --ca-file"
            )
        case ssl.SSLError():
            return (
                f"TLS with {url} failed ({error.reason}): try http://, or --ca-file for a private authority"
            )
        case gaierror():
            return f"the host name of {url} does not resolve"
        case ConnectionRefusedError():
            return f"nothing is listening at {url}: is the server running?"
        case ConnectionError():
            return f"{url} closed the connection without an answer: is it still starting, or is it https://?"
        case NotHttp():
            return f"{url} is not a rooms server: it does not speak HTTP"
    return f"{url} cannot be reached: {printable(str(error), QUOTE_LIMIT)}"
