"""What all routes share: JSON in and out, problem documents, credentials and rate limits."""

import logging
import secrets
from collections.abc import Awaitable, Callable, Iterable, Mapping
from http import HTTPStatus
from types import MappingProxyType
from typing import TypeVar

import msgspec
from aiohttp import web

from harness.standin.allowance import Allowance
from harness.standin.context import Usage
from harness.standin.identity import Claim, Identities
from harness.standin.model import as_guid
from harness.standin.refusals import InvalidField, Problem
from harness.standin.store_link import StoreLink

Handler = Callable[[web.Request], Awaitable[web.StreamResponse]]
Route = tuple[str, str, Handler]
DEVICE_COOKIE = "tohe.device"
SESSION_COOKIE = "tohe.session"
_T = TypeVar("_T")
_WITHOUT_STORE = ("/api/config", "/api/health")  # Health has an answer of its own for a missing store.
_WINDOW_S = 60
_PROBLEM_TYPES = {
    400: "rfc9110#section-15.5.1",
    401: "rfc9110#section-15.5.2",
    403: "rfc9110#section-15.5.4",
    404: "rfc9110#section-15.5.5",
    409: "rfc9110#section-15.5.10",
    412: "rfc9110#section-15.5.13",
    415: "rfc9110#section-15.5.16",
    422: "rfc4918#section-11.2",
    500: "rfc9110#section-15.6.1",
    503: "rfc9110#section-15.6.4",
}
_log = logging.getLogger(__name__)


def make_app(routes: Iterable[Route], usage: Usage) -> web.Application:
    app = web.Application()
    for method, path, handler in routes:
        served = _serve(handler, f"{method} {path}", usage.calls)
        app.router.add_route(method, path, served)
        app.router.add_route(method, f"{path}/", served)
    return app


def needing_store(routes: Iterable[Route], link: StoreLink) -> list[Route]:
    """The routes, with a round trip to the store's process before each call."""

    def behind(handler: Handler) -> Handler:
        async def served(request: web.Request) -> web.StreamResponse:
            if not await link.answers():
                raise Problem(500)
            return await handler(request)

        return served

    return [
        (method, path, handler if link.address is None or path in _WITHOUT_STORE else behind(handler))
        for method, path, handler in routes
    ]


def _serve(handler: Handler, call: str, counts: dict[str, int]) -> Handler:
    counts[call] = 0

    async def served(request: web.Request) -> web.StreamResponse:
        counts[call] += 1
        try:
            if request.headers.get("Sec-Fetch-Site") == "cross-site":
                raise Problem(403)
            return await handler(request)
        except Problem as problem:
            return _problem_response(problem)
        except web.HTTPException as error:
            return _problem_response(Problem(error.status))
        except ConnectionError:
            return web.Response(status=400)  # the client has gone
        except Exception:
            _log.exception("%s failed", call)
            return _problem_response(Problem(500))

    return served


def _problem_response(problem: Problem) -> web.Response:
    section = _PROBLEM_TYPES.get(problem.status)
    document = {
        **({"type": f"https://tools.ietf.org/html/{section}"} if section else {}),
        "title": HTTPStatus(problem.status).phrase,
        "status": problem.status,
        **problem.fields,
        "traceId": f"00-{secrets.token_hex(16)}-{secrets.token_hex(8)}-00",
    }
    body = msgspec.json.encode(document)
    return web.Response(body=body, status=problem.status, content_type="application/problem+json")


def json_response(value: object) -> web.Response:
    return web.Response(body=msgspec.json.encode(value), content_type="application/json", charset="utf-8")


async def read_body(request: web.Request, shape: type[_T]) -> _T:
    if request.content_type != "application/json":
        raise Problem(415)
    try:
        return msgspec.json.decode(await request.read(), type=shape)
    except (msgspec.DecodeError, RecursionError, UnicodeDecodeError):
        raise Problem(400) from None


def required(value: _T | None, field: str) -> _T:
    if value is None:
        raise InvalidField(field, f"The {field} field is required.")
    return value


def required_guid(text: str) -> str:
    if (guid := as_guid(text)) is None:
        raise Problem(400)
    return guid


def _is_https(request: web.Request) -> bool:
    return request.headers.get("X-Forwarded-Proto") == "https"


def _cookie_name(request: web.Request, name: str) -> str:
    return f"__Host-{name}" if _is_https(request) else name


def cookie_of(request: web.Request, name: str) -> str | None:
    return request.cookies.get(_cookie_name(request, name))


def set_cookie(request: web.Request, response: web.Response, name: str, value: str, seconds: int) -> None:
    secure = _is_https(request) or None
    name = _cookie_name(request, name)
    response.set_cookie(name, value, max_age=seconds, httponly=True, samesite="Lax", secure=secure)


def claim_of(
    request: web.Request, identities: Identities, query: Mapping[str, str] = MappingProxyType({})
) -> Claim:
    """Only the hub passes its query string, which may stand in for the headers."""
    profile = request.headers.get("X-Tohe-Device-Profile") or query.get("deviceProfile")
    if not profile:
        return identities.session_claim(cookie_of(request, SESSION_COOKIE))
    terms = request.headers.get("X-Tohe-Terms") or query.get("terms", "")
    return Claim(identities.device(cookie_of(request, DEVICE_COOKIE)), profile, terms)


class RateLimit:
    """A fixed one-minute window for each client address."""

    def __init__(self, per_minute: int, clock: Callable[[], float]) -> None:
        self._allowance = Allowance(per_minute, _WINDOW_S, clock)

    def spend(self, request: web.Request, key: str | None = None) -> None:
        """A `key` is counted in place of the address."""
        forwarded = request.headers.get("X-Forwarded-For", "").rpartition(",")[2].strip()
        if not self._allowance.take(key or forwarded or request.remote or ""):
            raise Problem(429)
