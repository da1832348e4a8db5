"""Tries the rules of signing up, once a run, on a device of its own."""

import uuid
from contextlib import suppress
from dataclasses import replace

from botclients.rooms import Identity, IdentityMaker, Refused, RoomsApi
from botclients.rooms.identity import PROFILES_PER_DEVICE
from botclients.rooms.proof import solve
from harness.engine.caller import Caller
from harness.engine.services import Services
from harness.judge.observations import Role, SignUp


async def try_sign_ups(services: Services, caller: Caller) -> None:
    maker, made = IdentityMaker(services.platform.api, notify=lambda text: None), list[Identity]()
    # A try that fails leaves its device partly filled, so the next one starts on a new device.
    first, *_, last = await caller.sign_in(lambda: maker.make(PROFILES_PER_DEVICE, made.append))
    other_device = await caller.sign_in(services.platform.api.create_device)
    for what in SignUp:
        if what is SignUp.DELETED_ID:
            with suppress(Refused):
                await caller.ask(RoomsApi.delete_profile, made.pop())
        who = {
            SignUp.ONE_TOO_MANY: replace(first, profile_id=str(uuid.uuid4())),
            SignUp.BAD_TERMS: replace(first, terms="not a version"),
            SignUp.LONGEST_NAME: replace(first, name="Nguyễn Thị Hồng Nhung Ái"),
            SignUp.RESERVED_NAME: replace(first, name="Admin"),
            SignUp.LONG_NAME: replace(first, name="n" * 25),
            SignUp.OTHER_DEVICE: replace(first, device=other_device),
            SignUp.OTHER_DEVICE_DELETES: replace(first, device=other_device),
            SignUp.DELETED_ID: last,
        }.get(what, first)
        await caller.try_as(Role.SIGNING_UP, create_profile, who, what)
    for who in made:
        with suppress(Refused):
            await caller.ask(RoomsApi.delete_profile, who)


async def create_profile(api: RoomsApi, who: Identity, what: SignUp) -> None:
    if what is SignUp.DEVICE_AGAIN:
        await api.my_rooms(replace(who, device=await api.renew_device(who.device)))
        return
    if what is SignUp.OTHER_DEVICE_DELETES:
        await api.delete_profile(who)
        return
    proof = await solve(await api.challenge()) if (await api.config()).proof_of_work else None
    avatar = "no avatar" if what is SignUp.BAD_AVATAR else "🦊"
    await api.create_profile(
        who.device, who.profile_id, who.name, terms=who.terms, avatar=avatar, proof=proof
    )
