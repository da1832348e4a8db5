"""One request with a bot's cookies."""

from collections.abc import Mapping
from typing import Any

import aiohttp
from yarl import URL

from botclients.browser.cookies import Cookies
from botclients.browser.pool import OWN_CONNECTION, HungUp, Try
from botclients.cycles import drop_tracebacks


async def fetch(
    session: aiohttp.ClientSession,
    method: str,
    url: str | URL,
    headers: Mapping[str, str],
    cookies: Cookies,
    most_bytes: int,
    attempt: Try,
    *,
    repeat: bool,
    **options: Any,
) -> tuple[aiohttp.ClientResponse, bytes]:
    """A body that is longer than `most_bytes` is cut one byte past it. Raises aiohttp's errors.

    `repeat` is for a request that does no harm if it runs twice. It is then sent again, on a new connection,
    if a kept one turns out to be closed.
    """
    bounced = False
    while True:
        attempt.on_kept_connection = False
        try:
            async with session.request(
                method,
                url,
                headers=cookies.added_to(headers, url),
                allow_redirects=False,
                trace_request_ctx=attempt,
                **options,
            ) as response:
                body = await _read_at_most(response, most_bytes)
        except HungUp as error:
            if not (repeat and attempt.on_kept_connection):
                raise
            drop_tracebacks(error)
            headers, repeat = {**headers, **OWN_CONNECTION}, False
            continue
        cookies.keep(url, response.headers.getall("Set-Cookie", ()))
        if bounced or not _only_sets_a_cookie(response):
            return response, body
        bounced = True


def _only_sets_a_cookie(response: aiohttp.ClientResponse) -> bool:
    """Whether a redirect asks for the same request again. No other is followed: it may lead to any host."""
    same_method = (307, 308, 301, 302, 303) if response.method == "GET" else (307, 308)
    if response.status not in same_method or "Set-Cookie" not in response.headers:
        return False
    try:
        return response.url.join(URL(response.headers["Location"])) == response.url
    except (KeyError, ValueError):
        return False


async def _read_at_most(response: aiohttp.ClientResponse, limit: int) -> bytes:
    body = bytearray()
    while chunk := await response.content.readany():
        body += chunk
        if len(body) > limit:
            del body[limit + 1 :]
            break
    return bytes(body)
