"""The server's JSON as typed values, and its failures as our errors."""

import re
from typing import Any, TypeVar

import msgspec

from botclients.browser.limits import Limit
from botclients.rooms.codes import INVITE_LIMIT, INVITEE_LIMIT
from botclients.rooms.errors import ContractMismatch, Refused, RoomsError, ServerFault
from botclients.signalr.records import DECODE_ERRORS
from botclients.text import QUOTE_LIMIT, printable

T = TypeVar("T")

_CODE = re.compile(r"[A-Za-z0-9_.-]{1,64}")
_PLACE = re.compile(r"(.*?)(?: - at `(\$.*)`)?", re.DOTALL)
_MISSING_FIELD = re.compile(r"missing required field `(.*)`")


class _Problem(msgspec.Struct, rename="camel"):
    code: str | None = None
    errors: dict[str, list[str]] | None = None
    trace_id: str | None = None


def decode(call: str, decoder: msgspec.json.Decoder[T], data: bytes | msgspec.Raw) -> T:
    try:
        return decoder.decode(data)
    except DECODE_ERRORS as error:
        raise mismatch(call, data, error) from None


def mismatch(call: str, data: bytes | msgspec.Raw, error: Exception) -> ContractMismatch:
    if not isinstance(error, msgspec.ValidationError):
        is_html = bytes(data).lstrip().startswith(b"<")
        return ContractMismatch(
            call, "$", "HTML where JSON was due" if is_html else printable(str(error), QUOTE_LIMIT)
        )
    place: Any = _PLACE.fullmatch(str(error))
    message, path = place[1], place[2] or "$"
    if missing := _MISSING_FIELD.search(message):
        path += f".{missing[1]}"
    return ContractMismatch(call, printable(path, QUOTE_LIMIT), printable(message, QUOTE_LIMIT))


def failure(call: str, status: int, body: bytes, limit: Limit | None = None) -> RoomsError:
    """The error for a status other than 2xx. Many carry no problem document, or no code in it."""
    try:
        problem = msgspec.json.decode(body, type=_Problem)
    except DECODE_ERRORS:
        problem = _Problem()
    field, texts = next(iter((problem.errors or {}).items()), (None, []))
    # Under `errors` there may be a sentence in place of a code.
    codes = (text for text in (problem.code, *texts) if text and _CODE.fullmatch(text))
    code = next(codes, f"http_{status}")
    trace_id = problem.trace_id and printable(problem.trace_id, 128)
    error: RoomsError = ServerFault(call, status, code, trace_id)
    if 400 <= status < 500:
        error = Refused(call, status, code, field and printable(field, 64), trace_id)
    # The limits on invitations count by the hour, and are answers to judge, not pauses to wait out.
    error.limit = None if code in (INVITE_LIMIT, INVITEE_LIMIT) else limit
    return error
