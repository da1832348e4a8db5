"""Builds an engine's services from its plan, with its identities made before the clock starts."""

import asyncio
import random
import ssl
import sys
import time
from collections.abc import AsyncIterator, Callable
from contextlib import ExitStack, asynccontextmanager, closing

from botclients.game import Game
from botclients.games import load_game
from botclients.rooms import (
    CallRecord,
    Mailpit,
    Pacer,
    PushDecoder,
    RoomsApi,
    RoomsError,
    SeatSetup,
    open_session,
)
from botclients.rooms.patience import Patience
from botclients.signalr import KERNEL_TELLS_ARRIVALS, HubSettings, Poller
from botclients.user_code import CannotLoad, is_users
from harness.base.errors import CannotStart
from harness.base.limits import make_room_for
from harness.base.meter import Meter
from harness.behaviours import behaviour_named
from harness.engine.budget import HandBudget
from harness.engine.clock import LoopClock
from harness.engine.deploys import DeployWatch
from harness.engine.observer import Observers
from harness.engine.pace import Pace
from harness.engine.round_trips import RoundTrips
from harness.engine.services import Platform, Progress, Services, Tasks
from harness.engine.slots import identities_needed, needs_outsider
from harness.engine.slow_link import SlowLink
from harness.engine.walker.relatives import HOUSEHOLD
from harness.engine.walker.walkers import families_of
from harness.formats.messages import Halt, HandsWanted, Notice, Plan, Ready, Report
from harness.formats.script import ACCOUNTS
from harness.identities import FamilyPool, IdentityPool
from harness.judge import use_checks
from harness.judge.findings import Counts
from harness.judge.state import Setup
from harness.scenario import Scenario

POOL_CONNECTIONS = 200
# Short, so that a server which never answers is named at once.
SIGN_IN_TIMEOUT_S = 10.0
# A table's recovery deadline, which stands still during a deploy, ends a seat's tries long before this.
SEAT_PATIENCE_S = 3600.0


@asynccontextmanager
async def prepared(
    plan: Plan,
    report: Callable[[Report], None],
    crash: Callable[[BaseException], None],
    time_source: Callable[[], float] = time.monotonic,
) -> AsyncIterator[Services]:
    scenario, game = plan.scenario, _load_game(plan.scenario)
    users_behaviours = _load_checks_and_behaviours(scenario)
    needed = identities_needed(plan)
    make_room_for(needed + POOL_CONNECTIONS, plan.engines)
    needs_tls = any(url.startswith("https") for url in (plan.target, plan.mailpit or ""))
    tls = ssl.create_default_context(cadata=plan.ca_pem) if needs_tls else None
    link = SlowLink(plan.network, random.Random(f"{plan.seed}/link/{plan.index}"))
    meter, clock = Meter(), LoopClock(time_source)
    round_trips = RoundTrips(meter, clock, plan.network.round_trip_s)

    def time_call(call: CallRecord) -> None:
        round_trips.took(call.name, call.seconds)

    def notify(text: str) -> None:
        report(Notice(text))

    def warn(text: str) -> None:
        report(Notice(text, warns=True))

    async with open_session(tls, POOL_CONNECTIONS, [link.carry] if plan.network.delay else ()) as session:
        api = RoomsApi(session, plan.target, timeout=plan.call_timeout_s, observer=time_call)
        sign_in = RoomsApi(
            session, plan.target, timeout=SIGN_IN_TIMEOUT_S, observer=time_call, patience=Patience(notify)
        )
        pool = IdentityPool(sign_in, notify=notify, warn=warn, cached=plan.cache_identities)
        # The kernel's times can only be set against the machine's own clock.
        by_kernel = KERNEL_TELLS_ARRIVALS and time_source is time.monotonic
        with closing(pool), ExitStack() as held:
            poller = held.enter_context(closing(Poller())) if by_kernel else None
            hub = _hub_settings(plan, tls, link, poller)
            families = None
            if plan.mailpit is not None:
                mailpit, cached = Mailpit(session, plan.mailpit), plan.cache_identities
                families = FamilyPool(
                    sign_in, mailpit, notify=notify, warn=warn, cached=cached, clock=clock.now
                )
                held.callback(families.close)
            try:
                await pool.prepare(needed)
                if families is not None:
                    await families.prepare([HOUSEHOLD] * len(ACCOUNTS) * len(families_of(plan)))
            except RoomsError as error:
                raise CannotStart(f"the bots cannot sign in at {plan.target}: {error}") from error
            sign_in.patience = None  # From here on a limit is for the judge to see.
            decoder, jitter = PushDecoder(game.view_type, share=True), scenario.reconnect_jitter
            platform = Platform(
                api=api,
                seats=SeatSetup(
                    session, api.hub_url, game, decoder, hub, jitter, SEAT_PATIENCE_S, clock.now, as_page=True
                ),
                identities=pool,
                code_lookups=Pacer(max(1, plan.code_lookups_per_minute // plan.engines), clock=clock.now),
                outsider=await pool.take() if needs_outsider(scenario) else None,
            )
            setup = Setup(
                game=game.id,
                users_game=scenario.game if is_users(scenario.game) else None,
                timers=plan.timers,
                live_checks=plan.live_checks,
                recovery_s=plan.recovery_s,
                longest_think_s=scenario.think[1],
                fatal_pause_s=(plan.timers.client_timeout - hub.keep_alive) / 2,
                same_rules=plan.same_rules,
                room_model=True,
                rooms_per_host=plan.rooms_per_host,
                users_checks=tuple(scenario.checks),
                users_behaviours=users_behaviours,
            )
            link.in_play = True
            report(Ready(pool.made, pool.reused))
            yield Services(
                plan=plan,
                game=game,
                platform=platform,
                clock=clock,
                meter=meter,
                round_trips=round_trips,
                pace=Pace(clock, poller),
                observers=Observers(plan, setup, Counts(meter, lambda reason: report(Halt(reason))), clock),
                deploys=DeployWatch(),
                budget=HandBudget(scenario.hands is not None, lambda: report(HandsWanted())),
                progress=Progress(),
                tasks=Tasks(crash),
                deliberating=asyncio.Lock(),
                report=report,
                jitter_rng=random.Random(f"{plan.seed}/jitter/{plan.index}"),
                families=families,
            )


def _load_game(scenario: Scenario) -> Game:
    """The strategies are loaded too, so that a mistake in one stops the run before it starts."""
    try:
        game = load_game(scenario.game)
        for name in {name for kind in scenario.kinds for name in kind.strategies}:
            game.strategy(name)
    except LookupError as error:
        raise CannotStart(str(error)) from error
    return game


def _load_checks_and_behaviours(scenario: Scenario) -> tuple[str, ...]:
    """Returns the names that the user's behaviours declare."""
    had_locust = "locust" in sys.modules
    names = {name for kind in scenario.kinds for name in kind.behaviours if is_users(name)}
    try:
        declared = tuple(sorted(behaviour_named(name).name for name in names))
        use_checks(scenario.checks)
    except CannotLoad as error:
        raise CannotStart(str(error)) from error
    if "locust" in sys.modules and not had_locust:
        raise CannotStart(
            f"loading {', '.join([*scenario.checks, *sorted(names)])} imports Locust: "
            "keep checks and behaviours out of the locustfile, in a module of their own"
        )
    return declared


def _hub_settings(
    plan: Plan, tls: ssl.SSLContext | None, link: SlowLink, poller: Poller | None
) -> HubSettings:
    # Each side must be able to miss one ping, however close together the two timers are set.
    timers = plan.timers
    return HubSettings(
        keep_alive=min(timers.keep_alive, timers.client_timeout / 2),
        server_timeout=max(timers.client_timeout, 2 * timers.keep_alive),
        call_timeout=plan.call_timeout_s,
        ssl=tls,
        delay=link.delay if plan.network.delay else None,
        poller=poller,
    )
