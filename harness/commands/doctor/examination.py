"""The steps, their order and their deadlines."""

import asyncio
import ssl
from collections.abc import Awaitable, Callable, Mapping
from contextlib import closing
from functools import partial
from pathlib import Path

from botclients.games import DEFAULT_GAME
from botclients.rooms import Accounts, Mailpit, RoomsApi, open_session
from botclients.rooms.mailpit import MAIL_PATIENCE_S
from botclients.rooms.pacer import WINDOW_SECONDS
from botclients.signalr import HubSettings
from harness.base.limits import local_ports, make_room_for
from harness.base.words import counted
from harness.commands.doctor.account_visit import AccountVisit
from harness.commands.doctor.steps import Found, Outcome, Status, Step, Walk
from harness.commands.doctor.visit import Visit
from harness.config.games import playable_game
from harness.config.settings import Settings
from harness.deploys.driver import Driver
from harness.engine.startup import POOL_CONNECTIONS
from harness.identities import FamilyPool, IdentityPool
from harness.scenario import API, TableKind
from harness.target.mailpit_address import DEV_MAILPIT

PATIENCE_S = 10.0  # for one call or push
_CALLS_A_STEP = 3
_DEFAULT_TABLES = 20
# A step that signs in may wait out each of two limits, and must see a limit that never lifts as one.
_LIMITS_S = 4 * WINDOW_SECONDS

_NEVER_RUN_ADVICE = (
    "Read the API's log. The harness may be the one that is wrong, since it has never run this against "
    "the platform: docs/accounts.md says what it expects."
)
_ADVICE = {
    "health": "Start the server, or correct --target. The platform's dev stack is at http://localhost:4720.",
    "identity": "Read the API's log for the calls to /api/devices.",
    "room": "Read the API's log, and see that its database and `games` are up.",
    "hub": "See that the proxy passes WebSocket upgrades on /api/rooms/hub, with their cookies and headers.",
    "resume": "See that the hub is mapped with AllowStatefulReconnects, and that one instance is behind the "
    "proxy. Until then every lost socket costs a new connection.",
    "cut": "Read the API's log for what became of the connection when its socket was lost.",
    "hand": "`rooms-harness run smoke --target …` keeps the evidence of such a fault. Read the API log too.",
    "replay": "Read the API's log for errors in storing the hand.",
    "leave": "Run `rooms-harness cleanup --target …`. The next run also leaves such rooms first.",
    "mailpit": "Do as it says, or leave --mailpit out: only bots with accounts need it.",
    "code": "See that the API sends its mail to this Mailpit, and read its log for errors in sending.",
    "deploy": "Correct --deploy, or start what it names. Only scenarios that restart the server need it.",
    "limits": "Do as it says, or a run of this size will be refused.",
}


async def examine(
    target: str,
    settings: Settings,
    drivers: Mapping[str, Driver],
    show: Callable[[Outcome], None],
    notify: Callable[[str], None],
    patience_s: float = PATIENCE_S,
) -> list[Outcome]:
    """`drivers` are checked and never used. `show` gets each outcome as it is known."""
    walk, game = Walk(show), playable_game(settings.game)

    def step(name: str, take: Callable[[], Awaitable[Found]], needs: str | None, more_s: float = 0) -> Step:
        return Step(name, take, _CALLS_A_STEP * patience_s + more_s, _ADVICE[name], needs)

    needs_tls = any(url.startswith("https") for url in (target, settings.mailpit or ""))
    tls = ssl.create_default_context(cafile=settings.ca_file) if needs_tls else None
    hub = HubSettings(connect_timeout=patience_s, call_timeout=patience_s, ssl=tls)
    async with open_session(tls) as session:
        api = RoomsApi(session, target, timeout=patience_s)
        with closing(IdentityPool(api, notify=notify, cached=True)) as pool:
            visit = Visit(api, pool, game, hub, settings.ca_file)
            await walk.take(step("health", visit.health, None))
            await walk.take(step("identity", visit.identity, "health", more_s=WINDOW_SECONDS))
            try:
                await walk.take(step("room", partial(visit.room, settings.same_rules), "identity"))
                await walk.take(step("hub", visit.hub, "room"))
                await walk.take(step("resume", visit.resume, "hub"))
                await walk.take(step("cut", visit.cut, "resume"))
                await walk.take(step("hand", visit.hand, "hub"))
                await walk.take(step("replay", visit.replay, "hand"))
            finally:  # also on Ctrl-C
                await walk.take(step("leave", visit.leave, "identity"))
            if settings.mailpit is None:
                advice = f"To walk accounts too, add --mailpit {DEV_MAILPIT}, or a stand-in's own address."
                walk.note(Outcome("accounts", Status.SKIPPED, "no --mailpit was given", advice))
            else:
                mailpit = Mailpit(session, settings.mailpit)
                await _walk_accounts(walk, api, mailpit, visit, settings.ca_file, notify, patience_s)
    if not drivers:
        advice = "To check how the server would be restarted, add one such as --deploy docker:tohe/api."
        walk.note(Outcome("deploy", Status.SKIPPED, "no --deploy was given", advice))
    else:
        await walk.take(step("deploy", partial(_check_drivers, drivers), None))
    await walk.take(step("limits", partial(_check_limits, settings.tables or _DEFAULT_TABLES), None))
    return list(walk.outcomes.values())


async def _walk_accounts(
    walk: Walk,
    api: RoomsApi,
    mailpit: Mailpit,
    devices: Visit,
    ca_file: Path | None,
    notify: Callable[[str], None],
    patience_s: float,
) -> None:
    async def take(name: str, step: Callable[[], Awaitable[Found]], needs: str, more_s: float = 0) -> None:
        advice = _ADVICE.get(name, _NEVER_RUN_ADVICE)
        await walk.take(Step(name, step, _CALLS_A_STEP * patience_s + more_s, advice, needs))

    notify("The facts of the next steps were read from the platform's source, and never run against it.")
    with closing(FamilyPool(api, mailpit, notify=notify, cached=True)) as pool:
        visit = AccountVisit(api, Accounts(api, notify=notify), pool, mailpit, devices.seats, ca_file)
        await take("mailpit", visit.mailpit, "health")
        await take("code", visit.code, "mailpit", _LIMITS_S + MAIL_PATIENCE_S)
        await take("sign-up", visit.sign_up, "code", 2 * (_LIMITS_S + MAIL_PATIENCE_S))
        await take("sign-in", visit.sign_in, "sign-up", _LIMITS_S)
        await take("session", visit.session, "sign-up")
        has_device = walk.passed("identity")
        await take("entry", lambda: visit.entry(devices.guest), "session" if has_device else "identity")
        if devices.seats.game.id == DEFAULT_GAME:
            await take("age", visit.age, "session")
        else:
            walk.note(Outcome("age", Status.SKIPPED, "the youngest age for this game is not known"))
        await take("switch", visit.switch, "session", _LIMITS_S)
        await take("opening", visit.opening, "session")
        await take("invite", visit.invite, "session")
        await take("board", visit.board, "session")
        await take("delete", visit.delete, "sign-up", _LIMITS_S)


async def _check_drivers(drivers: Mapping[str, Driver]) -> Found:
    found = ""
    for service, driver in drivers.items():
        said = await asyncio.to_thread(driver.check)
        found += "" if service == API else f"{service}: "
        found += f"{said}; it can do: {', '.join(sorted(driver.kinds))}. "
    return Found(f"{found}Nothing was restarted")


async def _check_limits(tables: int) -> Found:
    sockets = tables * TableKind().players + POOL_CONNECTIONS
    make_room_for(sockets, 1)
    return Found(
        f"{counted(tables, 'table')} will need {sockets:,} sockets, which fit the open-file limit "
        f"and the {local_ports():,} local ports"
    )
