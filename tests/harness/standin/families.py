"""Accounts for the bare client."""

import re
import secrets

from tests.harness.standin.raw import Player

PASSWORD = "correct horse"


def new_address():
    return f"{secrets.token_hex(6)}@bots.test"


async def apply(client, email, **fields):
    body = {"password": PASSWORD, "displayName": "Parent", "acceptTerms": True, "termsVersion": "v1"}
    return await client.request("POST", "/api/auth/register", {"email": email, **body, **fields})


async def mailed_code(client, email):
    found = await client.request("GET", "/api/v1/search", params={"limit": "1", "query": f'to:"{email}"'})
    for message in found.body["messages"]:
        text = (await client.request("GET", f"/api/v1/message/{message['ID']}")).body["Text"]
        return next(iter(re.findall(r"\d{3} \d{3}", text)), None)
    return None


async def confirm(client, attempt, code):
    return await client.request("POST", "/api/auth/register/confirm", {**attempt.body, "code": code})


async def log_in(client, email, password=PASSWORD):
    return await client.request("POST", "/api/auth/login", {"email": email, "password": password})


class Member(Player):
    """The session that a reply began."""

    def __init__(self, client, reply):
        assert reply.status == 200, reply
        self.client = client
        self.id = reply.body["activeProfileId"]
        self.email = reply.body["account"]["email"]
        self.headers = {"Cookie": reply.headers["Set-Cookie"].split(";")[0]}

    async def stepped_up(self):
        return Member(self.client, await self.request("POST", "/api/session/step-up", {"password": PASSWORD}))

    async def choose(self, profile_id, **fields):
        return await self.request("PUT", "/api/session/profile", {"profileId": profile_id, **fields})

    async def add_profile(self, **fields):
        return await self.request("POST", "/api/profiles", {"name": "Kim", "avatar": "🐼", **fields})

    async def relative(self, age_band=None, *, allowed=False):
        me = (await self.add_profile(ageBand=age_band)).body
        member = Member(self.client, await self.choose(me["profiles"][-1]["id"]))
        await self.change(member, playWithOthers=allowed)
        return member

    async def change(self, member, **fields):
        return await self.request("PATCH", f"/api/profiles/{member.id}", fields)


async def parent_of(client):
    """The first profile of a new account, stepped up."""
    attempt = await apply(client, email := new_address())
    return await Member(client, await confirm(client, attempt, await mailed_code(client, email))).stepped_up()
