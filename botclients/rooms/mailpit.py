"""Reads sign-up codes from Mailpit, which catches the dev stack's mail."""

import asyncio
import re
from typing import TypeVar

import aiohttp
import msgspec

from botclients.browser.cookies import Cookies
from botclients.rooms.calls import decoder_of, escaped
from botclients.rooms.decoding import decode
from botclients.rooms.errors import RoomsError
from botclients.rooms.http import Exchange

T = TypeVar("T")

CALL = "mailpit"
# The platform sends 20 mails every three seconds.
MAIL_PATIENCE_S = 60.0
_FIRST_PAUSE_S = 0.05
_LONGEST_PAUSE_S = 1.0
_TIMEOUT_S = 10.0
_CODE = re.compile(r"(?<![\w-])([0-9]{3})[^\S\r\n]([0-9]{3})(?![\w-])")


class NoCode(RoomsError):
    """No mail came, or it holds no code."""


class _Listed(msgspec.Struct):
    id: str = msgspec.field(name="ID")


class Found(msgspec.Struct):
    messages: list[_Listed]


class _Message(msgspec.Struct, rename="pascal"):
    text: str


def search_path(email: str) -> str:
    return "/api/v1/search?limit=1&query=" + escaped(f'to:"{email}"')


class Mailpit:
    """`base_url` is such as `http://localhost:4760`. No redirect is followed, and no error quotes a mail."""

    def __init__(
        self, session: aiohttp.ClientSession, base_url: str, *, patience_s: float = MAIL_PATIENCE_S
    ) -> None:
        self.base_url = base_url.rstrip("/")
        self._session = session
        self._patience_s = patience_s

    async def newest(self, email: str) -> str | None:
        """The id of the latest mail to this address."""
        found = await self._get(search_path(email), Found)
        return found.messages[0].id if found.messages else None

    async def code_for(self, email: str, after: str | None = None) -> str:
        """Waits for a mail to this address, and returns its six digits.

        For an address that was used before, `after` is what `newest` gave before the mail was asked for.
        """
        pause = _FIRST_PAUSE_S
        try:
            async with asyncio.timeout(self._patience_s):
                while (mail := await self.newest(email)) is None or mail == after:
                    await asyncio.sleep(pause)
                    pause = min(2 * pause, _LONGEST_PAUSE_S)
        except TimeoutError:
            late = f"no mail reached {self.base_url} in {self._patience_s:g} s"
            raise NoCode(CALL, f"{late}: is it this server's Mailpit?") from None
        code = _CODE.search((await self._get(f"/api/v1/message/{escaped(mail)}", _Message)).text)
        if code is None:
            raise NoCode(CALL, "the mail holds no code, as when the address already has an account")
        return code[1] + code[2]

    async def _get(self, path: str, shape: type[T]) -> T:
        url = self.base_url + path
        answer = await Exchange(CALL, _TIMEOUT_S).run(self._session, "GET", url, {}, Cookies())
        value: T = decode(CALL, decoder_of(shape), answer)
        return value
