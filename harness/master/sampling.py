"""Chooses where the server's own figures come from, and sees whether its gauges go back after a run."""

import re
from collections.abc import Callable, Iterable

from harness.base.errors import CannotStart
from harness.config.settings import Settings
from harness.deploys.choose import choose_driver
from harness.deploys.driver import Driver
from harness.formats.server import ServerSample
from harness.master.clock import Clock
from harness.target.metrics import HasSource, MetricsPage, Source, metrics_address
from harness.verdict.server import GAUGE_AGE_S, ServerTally
from harness.verdict.thresholds import Threshold

LOOK_EVERY_S = 0.5
# What a server showed before it fell silent says nothing about the end of the wait.
_RECENT_S = 3.0
# The platform refreshes these only now and then.
_SLOW_GAUGES = ("rooms_open", "connections")
_GAUGES = (*_SLOW_GAUGES, "db_connections")
# `docker:9464` is a host and a port.
_CONTAINER = re.compile(r"docker:(?!\d+(/|$))", re.IGNORECASE)


def choose_source(named: str | None, driver: Driver | None, settings: Settings) -> Source | None:
    """`named` is an address or a container. Without it, a container that is deployed is also sampled."""
    if named is not None:
        if not _CONTAINER.match(container := named.strip("'\" ")):
            return MetricsPage(metrics_address(named, settings.allow_remote), settings.ca_file)
        try:
            driver = choose_driver(
                [container], stand_in=None, notify=lambda _: None, allow_remote=settings.allow_remote
            )
        except CannotStart as error:
            raise CannotStart(f"--server-metrics: {str(error).removeprefix('--deploy ')}") from error
    return driver.source() if isinstance(driver, HasSource) else None


def check_source(settings: Settings) -> None:
    """Refuses a bad `--server-metrics` before anything is sent or started."""
    if (source := choose_source(settings.server_metrics, None, settings)) is not None:
        source.close()


class ReturnWatch:
    """Once the bots have left, waits for the gauges to be back where they were before the run."""

    def __init__(
        self, before: ServerSample | None, thresholds: Iterable[Threshold], tally: ServerTally, clock: Clock
    ) -> None:
        # The wait can be long, so only a run that judges leaks makes it.
        asked = _GAUGES if any(it.figure.endswith(".leaked") for it in thresholds) else ()
        self._before = {name: value for name in asked if (value := getattr(before, name, None)) is not None}
        self._tally, self._clock = tally, clock

    def wait(
        self,
        take: Callable[[], ServerSample | None],
        *,
        rooms_not_left: int,
        gauges_are_live: bool,
        stopped: Callable[[], object],
        notify: Callable[[str], None],
    ) -> None:
        """Leaves in the tally how much each gauge has leaked, unless that could not be seen."""
        began, told = self._clock.now(), False
        waiting = {name: self._tally.baseline(name, value) for name, value in self._before.items()}
        while waiting and self._clock.now() - began < GAUGE_AGE_S + _RECENT_S:
            sample, waited = take(), self._clock.now() - began
            for name, before in list(waiting.items()):
                if (value := getattr(sample, name, None)) is None:
                    continue
                leaked = max(0.0, value - before - (rooms_not_left if name == "rooms_open" else 0))
                # A slow gauge that never showed our load may still be showing the time before the run.
                current = gauges_are_live or name not in _SLOW_GAUGES or self._tally.highest(name) > value
                if waited >= GAUGE_AGE_S or (current and not leaked):
                    self._tally.leaked[name] = leaked
                    del waiting[name]
            if not waiting or (waited >= 2 * LOOK_EVERY_S and stopped()):
                return
            if waited >= _RECENT_S and not told:
                told = True
                notify(f"Waiting up to {GAUGE_AGE_S:g} s for the server's rooms and connections to go back")
            self._clock.sleep(LOOK_EVERY_S)
