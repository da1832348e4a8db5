"""Whether accounts can be made at a server, and where their codes arrive."""

from contextlib import closing
from pathlib import Path

import msgspec

from botclients.rooms.http import NotHttp
from botclients.rooms.mailpit import Found, search_path
from botclients.signalr.records import DECODE_ERRORS
from harness.base.errors import CannotStart
from harness.target.diagnosis import why_no_answer
from harness.target.link import Link
from harness.target.mailpit_address import DEV_MAILPIT
from harness.target.probe import ServerInfo

_TIMEOUT_S = 8.0


def usable_mailpit(url: str, server: ServerInfo, named: str | None, ca_file: Path | None) -> str:
    """The one that was named, or else a stand-in's own. Raises CannotStart if no account can be made."""
    if not server.password_sign_in:
        raise CannotStart(f"{url} has signing in with a password switched off: switch it on in its console")
    if not server.email:
        raise CannotStart(f"{url} sends no e-mail, so no sign-up can be confirmed: have it send to a Mailpit")
    if server.registration != "open":
        state = "by invitation only" if server.registration == "invite" else "closed"
        raise CannotStart(f"registration at {url} is {state}: open it in the server's console")
    if named is None and not (server.stand_in or {}).get("mailpit"):
        raise CannotStart(
            f"no Mailpit is known for {url}, and sign-up codes are read there: add --mailpit {DEV_MAILPIT}, "
            "or wherever its mail is caught"
        )
    _probe(mailpit := named or url, ca_file)
    return mailpit


def _probe(url: str, ca_file: Path | None) -> None:
    with closing(Link(url, ca_file)) as link:
        try:
            answer = link.fetch(search_path("nobody@rooms-harness.test"), _TIMEOUT_S)
        except NotHttp:
            raise CannotStart(
                f"{url} does not speak HTTP: name Mailpit's web port, not its SMTP port"
            ) from None
        except OSError as error:
            raise CannotStart(
                f"no Mailpit answers: {why_no_answer(error, url, ca_file, _TIMEOUT_S)}"
            ) from None
    if 300 <= answer.status < 400:
        raise CannotStart(
            f"{url} redirects, and redirects are not followed: give --mailpit Mailpit's own address"
        )
    if answer.status in (401, 403):
        raise CannotStart(f"{url} asks for a sign-in, and the bots have no password for a Mailpit")
    if answer.status != 200:
        raise CannotStart(f"{url} is not a Mailpit: its search answered {answer.status}")
    try:
        msgspec.json.decode(answer.body, type=Found)
    except DECODE_ERRORS:
        raise CannotStart(f"{url} is not a Mailpit: its search gave no list of messages") from None
