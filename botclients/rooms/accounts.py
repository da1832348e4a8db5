"""Signs accounts up and in, within the platform's rate limits."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial

from botclients.rooms.api import RoomsApi
from botclients.rooms.identity import Account, Identity
from botclients.rooms.mailpit import Mailpit
from botclients.rooms.models import Me
from botclients.rooms.proof import solve
from botclients.rooms.rate_limit import RateLimit

_PER_MINUTE = 10


class Accounts:
    """The calls on accounts that the server limits. A limit is waited out, and `notify` is told why."""

    def __init__(
        self,
        api: RoomsApi,
        *,
        notify: Callable[[str], None],
        sleep: Callable[[float], Awaitable[None]] = asyncio.sleep,
    ) -> None:
        def say(what: str, per_minute: int) -> None:
            notify(
                f"The server limits {what} to about {per_minute} a minute, so the accounts wait. "
                "To skip the wait, raise Identity__AuthRequestsPerMinute on the server."
            )

        self._api = api
        self._sign_ins = RateLimit(_PER_MINUTE, partial(say, "sign-ups and sign-ins"), sleep)
        self._codes = RateLimit(_PER_MINUTE, partial(say, "confirmations"), sleep)
        self._choices = RateLimit(_PER_MINUTE, partial(say, "step-ups and choices of a profile"), sleep)

    async def sign_up(self, account: Account, name: str, mailpit: Mailpit) -> Identity:
        """Keep `account` before this call: the server may make it even if the call fails."""
        older = await mailpit.newest(account.email)
        attempt_id = await self.register(account, name)
        return await self.confirm(account, attempt_id, await mailpit.code_for(account.email, older))

    async def register(self, account: Account, name: str) -> str:
        needs_proof = (await self._api.config()).proof_of_work
        # A token lasts five minutes, longer than we wait for a window.
        proof = await solve(await self._sign_ins.within(self._api.challenge)) if needs_proof else None
        return await self._sign_ins.within(partial(self._api.register, account, name, proof))

    async def confirm(self, account: Account, attempt_id: str, code: str) -> Identity:
        return await self._codes.within(partial(self._api.confirm, account, attempt_id, code))

    async def sign_in(self, account: Account, profile_id: str | None = None) -> Identity:
        """A new session with a cookie jar of its own, as this profile if one is named."""
        who = await self._sign_ins.within(partial(self._api.login, account))
        return who if profile_id is None else await self.choose(who, profile_id)

    async def choose(self, who: Identity, profile_id: str) -> Identity:
        if who.profile_id == profile_id:
            return who
        return await self._choices.within(partial(self._api.choose_profile, who, profile_id))

    async def step_up(self, who: Identity) -> Me:
        return await self._choices.within(partial(self._api.step_up, who))
