"""Tours of accounts: who gets in, the parent's switch, invitations, the board and a restart."""

import re

from planted.tour.client import GAME, Player, Visit
from planted.tour.table import Table

_PASSWORD = "correct horse"


class Member(Player):
    """An account's profile, which its session cookie alone names."""

    @property
    def headers(self) -> dict[str, str]:
        return {"Cookie": self.cookie}

    @classmethod
    async def parent(cls, visit: Visit, name: str) -> "Member":
        parent, login = cls(visit, name), {"email": f"{name}@tour.test", "password": _PASSWORD}
        with visit.unnoted():
            form = {**login, "displayName": name, "acceptTerms": True, "termsVersion": "v1"}
            attempt = await parent.rest("POST", "/api/auth/register", form)
            found = await parent.rest("GET", f"/api/v1/search?query=to:{login['email']}")
            mail = await parent.rest("GET", f"/api/v1/message/{found['messages'][0]['ID']}")
            code = re.findall(r"\d{3} \d{3}", mail["Text"])[0]
            me = await parent.rest("POST", "/api/auth/register/confirm", {**attempt, "code": code})
            await parent.rest("POST", "/api/session/step-up", {"password": _PASSWORD})
        parent._become(me["activeProfileId"])
        return parent

    def _become(self, profile_id: str) -> None:
        self.id = profile_id
        self.visit.names[profile_id] = self.name

    async def child(self, name: str, age_band: str, *, allowed: bool = False) -> "Member":
        child = Member(self.visit, name, self.cookie)
        with self.visit.unnoted():
            me = await self.rest("POST", "/api/profiles", {"name": name, "avatar": "🐼", "ageBand": age_band})
            child._become(me["profiles"][-1]["id"])
            await child.rest("PUT", "/api/session/profile", {"profileId": child.id})
        await self.change(child, playWithOthers=allowed)
        return child

    async def change(self, member: Player, **fields: object) -> None:
        await self.rest("PATCH", f"/api/profiles/{member.id}", fields)

    async def invite(self, table: Table, guest: Player) -> None:
        await self.rest("POST", f"/api/rooms/{table.id}/invite", {"profileId": guest.id})
        await guest.get("/invites")


async def _parents(visit: Visit) -> tuple[Member, Member]:
    return await Member.parent(visit, "Mai"), await Member.parent(visit, "Nam")


async def doors(visit: Visit) -> None:
    mai, nam = await _parents(visit)
    kim, tot = await mai.child("Kim", "6-8"), await mai.child("Tot", "3-5", allowed=True)
    ann = await visit.player("Ann")
    for entry in ("named", "account", "own"):
        table = await Table.of(mai, entry=entry, spectators=True)
        for visitor in (kim, tot, nam, ann):
            await visitor.get(f"?game={GAME}")
            await table.get(visitor)
            for verb in ("watch", "join", "leave"):
                await table.post(visitor, verb)
        await table.leave(mai)
    await (await Table.of(kim)).patch(entry="named")


async def new_entries(visit: Visit) -> None:
    mai, nam = await _parents(visit)
    kim, ann = await mai.child("Kim", "9-12", allowed=True), await visit.player("Ann")
    table = await Table.of(mai, nam, kim, spectators=True)
    await table.admit(ann, "watch")
    await table.patch(entry="account")
    await table.leave(mai)
    table.host = nam
    await table.patch(entry="own")


async def switching_off(visit: Visit) -> None:
    mai, nam = await _parents(visit)
    kim, ann = await mai.child("Kim", "9-12", allowed=True), await visit.player("Ann")
    await Table.of(mai, kim, entry="own")
    await Table.of(nam, kim)
    await (await Table.of(nam, kim)).start()
    await (await Table.of(ann, spectators=True)).admit(kim, "watch")
    await mai.change(kim, playWithOthers=False)
    await kim.get("/mine")


async def invitations(visit: Visit) -> None:
    mai, nam = await _parents(visit)
    kim, ann = await mai.child("Kim", "6-8"), await visit.player("Ann")
    table, other = await Table.of(ann, mai, isPublic=False), await Table.of(ann, isPublic=False)
    await table.patch(locked=True)
    await mai.invite(table, kim)
    await table.post(kim, "join")
    await mai.invite(table, nam)
    await other.get(nam)
    await table.admit(nam)
    await nam.invite(table, kim)
    await table.leave(nam)
    await nam.get("/invites")
    await table.leave(mai)
    await kim.get("/invites")
    await (await Table.of(nam, ann)).hand()
    await nam.change(nam, invites="played-with")
    await mai.invite(await Table.of(mai), nam)


async def board(visit: Visit) -> None:
    mai = await Member.parent(visit, "Mai")
    kim, ann = await mai.child("Kim", "6-8", allowed=True), await visit.player("Ann")
    table = await Table.of(mai, kim, ann)
    # The one with fewer points plays on, so that the orders by points and by hands can differ.
    await table.hand()
    rows = (await mai.get(f"/stats?game={GAME}"))["account"]
    better = mai if rows[0]["profileId"] == mai.id else kim
    await table.leave(better)
    table.host = kim if better is mai else mai
    await table.hand()
    await kim.get(f"/stats?game={GAME}")


async def restart(visit: Visit) -> None:
    mai, nam = await _parents(visit)
    kim = await mai.child("Kim", "6-8", allowed=True)
    table = await Table.of(nam, entry="account")
    await mai.change(kim, playWithOthers=False)
    await visit.restart()
    await table.get(nam)
    await table.post(kim, "join")


TOURS = (doors, new_entries, switching_off, invitations, board, restart)
