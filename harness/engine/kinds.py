"""Keeps the figures of each named kind of table apart, at no cost to an action."""

from dataclasses import replace

from harness.base.meter import Meter
from harness.engine.round_trips import RoundTrips
from harness.engine.services import Services


class NamedKinds:
    """The tables of a named kind count on a meter of their own, which joins the engine's in each batch."""

    def __init__(self, services: Services) -> None:
        self._unnamed, self._named = services, dict[str, Services]()
        for name in services.plan.scenario.kind_names:
            meter = Meter()
            round_trips = RoundTrips(meter, services.clock, services.plan.network.round_trip_s)
            self._named[name] = replace(services, meter=meter, round_trips=round_trips)

    def services_of(self, name: str | None) -> Services:
        return self._unnamed if name is None else self._named[name]

    def meter_of(self, name: str | None) -> Meter:
        return self.services_of(name).meter

    def drain(self) -> Meter:
        """Hands over all that the engine has gathered."""
        whole = self._unnamed.meter.drain()
        for name, services in self._named.items():
            part = whole.kinds[name] = services.meter.drain()
            whole.merge(part)
        return whole
