"""The two routes of Mailpit by which a client reads its code. The search knows only `to:ADDRESS`."""

import re

from aiohttp import web

from harness.standin.context import Context
from harness.standin.model import Mail
from harness.standin.refusals import Problem
from harness.standin.rest.conventions import Route, json_response
from harness.standin.store import timestamp

_QUERY = re.compile(r'to:"?([^"\s]+)"?')


class MailpitRoutes:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._accounts = context.store.accounts

    def routes(self) -> list[Route]:
        if not self._context.settings.mailpit:
            return []
        return [("GET", "/api/v1/search", self._search), ("GET", "/api/v1/message/{id}", self._message)]

    async def _search(self, request: web.Request) -> web.Response:
        query, limit = _QUERY.fullmatch(request.query.get("query", "")), request.query.get("limit", "50")
        if query is None or not re.fullmatch("[0-9]{1,9}", limit):
            raise Problem(400)
        mails = self._accounts.mails_to(query[1].lower(), self._context.wall_clock())
        listed = [{**_heading(mail), "Created": timestamp(mail.sent_at)} for mail in mails[: int(limit)]]
        return json_response({"messages_count": len(mails), "start": 0, "messages": listed})

    async def _message(self, request: web.Request) -> web.Response:
        if (mail := self._accounts.mail(request.match_info["id"])) is None:
            raise Problem(404)
        return json_response({**_heading(mail), "Date": timestamp(mail.sent_at), "Text": mail.text})


def _heading(mail: Mail) -> dict[str, object]:
    return {"ID": mail.id, "To": [{"Name": "", "Address": mail.recipient}], "Subject": mail.subject}
