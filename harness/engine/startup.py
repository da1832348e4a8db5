"""Builds an engine from its plan, with its identities made before the clock starts."""

import ssl
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, closing

from botclients.games import game_named
from botclients.rooms import CallRecord, Pacer, PushDecoder, RoomsApi, RoomsError, SeatSetup, open_session
from botclients.signalr import HubSettings
from harness.base.errors import CannotStart
from harness.base.limits import make_room_for
from harness.base.meter import Meter
from harness.engine.budget import HandBudget
from harness.engine.disturbances import Disturbances
from harness.engine.ledger import Ledger
from harness.engine.shared import Shared
from harness.engine.slots import identities_needed
from harness.faults.catalog import needs_outsider
from harness.formats.messages import HandsWanted, Notice, Plan, Ready, Report
from harness.identities import IdentityPool

POOL_CONNECTIONS = 200
# Short, so that a server which never answers is named at once.
SIGN_IN_TIMEOUT_S = 10.0
# A table's recovery deadline, which stands still during a deploy, ends a seat's tries long before this.
SEAT_PATIENCE_S = 3600.0


@asynccontextmanager
async def prepared(
    plan: Plan, report: Callable[[Report], None], crash: Callable[[BaseException], None]
) -> AsyncIterator[Shared]:
    scenario, timers = plan.scenario, plan.timers
    game = game_named(scenario.game)
    for name in {name for kind in scenario.kinds for name in kind.strategies}:
        try:
            game.strategy(name)
        except LookupError as error:
            raise CannotStart(str(error.args[0])) from error
    needed = identities_needed(plan)
    make_room_for(needed + POOL_CONNECTIONS, plan.engines)
    tls = ssl.create_default_context(cadata=plan.ca_pem) if plan.target.startswith("https") else None
    meter = Meter()

    def time_call(call: CallRecord) -> None:
        meter.time(call.name, call.seconds)

    async with open_session(tls, POOL_CONNECTIONS) as session:
        api = RoomsApi(session, plan.target, timeout=plan.call_timeout_s, observer=time_call)
        sign_in = RoomsApi(session, plan.target, timeout=SIGN_IN_TIMEOUT_S, observer=time_call)
        pool = IdentityPool(sign_in, notify=lambda text: report(Notice(text)), cached=plan.cache_identities)
        with closing(pool):
            try:
                await pool.prepare(needed)
            except RoomsError as error:
                raise CannotStart(f"the bots cannot sign in at {plan.target}: {error}") from error
            settings = HubSettings(
                keep_alive=timers.keep_alive,
                server_timeout=timers.client_timeout,
                call_timeout=plan.call_timeout_s,
                ssl=tls,
            )
            decoder = PushDecoder(game.view_type)
            shared = Shared(
                plan=plan,
                game=game,
                api=api,
                seats=SeatSetup(
                    session, api.hub_url, game, decoder, settings, scenario.reconnect_jitter, SEAT_PATIENCE_S
                ),
                identities=pool,
                meter=meter,
                ledger=Ledger(meter, game, plan.index, time.monotonic),
                disturbances=Disturbances(time.monotonic(), (timers.client_timeout - timers.keep_alive) / 2),
                budget=HandBudget(scenario.hands is not None, lambda: report(HandsWanted())),
                code_lookups=Pacer(max(1, plan.code_lookups_per_minute // plan.engines)),
                clock=time.monotonic,
                report=report,
                crash=crash,
                outsider=await pool.take() if any(map(needs_outsider, scenario.kinds)) else None,
            )
            shared.ledger.server_version = plan.server_version
            report(Ready(pool.made, pool.reused))
            yield shared
