"""What every part of one running stand-in shares."""

import random
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from botclients.game import Game
from harness.standin.hub.pacing import Pacing
from harness.standin.settings import Settings
from harness.standin.store import Store
from harness.standin.store_link import StoreLink


@dataclass(slots=True)
class Usage:
    """Counts for /metrics. `calls` has a key for each route and hub method, and no others."""

    calls: dict[str, int] = field(default_factory=dict)
    profiles_created: int = 0


@dataclass(frozen=True, slots=True)
class Context:
    settings: Settings
    game: Game
    store: Store
    deal_rng: random.Random
    bot_rng: random.Random
    pacing: Pacing
    usage: Usage = field(default_factory=Usage)
    clock: Callable[[], float] = time.monotonic
    wall_clock: Callable[[], float] = time.time
    store_link: StoreLink = field(default_factory=StoreLink)


def make_context(settings: Settings, game: Game, store: Store) -> Context:
    # The count of starts goes into the seed, or a restart would repeat the deals.
    start = store.count_start()

    def rng(purpose: str) -> random.Random:
        return random.Random(None if settings.seed is None else f"{settings.seed}/{start}/{purpose}")

    pacing, link = Pacing(settings.service_time, settings.delay), StoreLink(settings.store_at)
    return Context(settings, game, store, rng("deals"), rng("bots"), pacing, store_link=link)
