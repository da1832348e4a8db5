"""/metrics: the platform's own series, and counts of what clients used."""

from collections.abc import Iterator

from aiohttp import web
from prometheus_client import CollectorRegistry, ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from harness.standin.context import Context
from harness.standin.lobby import Lobby


class _ServerCollector(Collector):
    def __init__(self, context: Context, lobby: Lobby) -> None:
        self._context = context
        self._lobby = lobby

    def collect(self) -> Iterator[Metric]:
        tables, usage = self._lobby.tables.values(), self._context.usage
        playing = sum(table.playing for table in tables)
        connected = sum(len(table.presence.connected_players()) for table in tables)
        yield GaugeMetricFamily("tohe_rooms_open", "Open rooms.", len(tables))
        yield GaugeMetricFamily("tohe_rooms_playing", "Rooms with a hand in play.", playing)
        yield GaugeMetricFamily("tohe_rooms_connected", "Seated players who are connected.", connected)
        store_up = self._context.store.answers() and not self._context.store_link.lost
        yield GaugeMetricFamily("tohe_database_up", "1 if the database answers.", store_up)
        yield CounterMetricFamily("standin_profiles_created", "New profiles.", usage.profiles_created)
        calls = CounterMetricFamily("standin_calls", "Calls by route or hub method.", labels=["call"])
        for call, count in usage.calls.items():
            calls.add_metric([call], count)
        yield calls


def make_metrics_app(context: Context, lobby: Lobby) -> web.Application:
    registry = CollectorRegistry()
    ProcessCollector(registry=registry)
    registry.register(_ServerCollector(context, lobby))

    async def scrape(_: web.Request) -> web.Response:
        headers = {"Content-Type": "text/plain; version=0.0.4; charset=utf-8"}
        return web.Response(body=generate_latest(registry), headers=headers)

    app = web.Application()
    app.router.add_get("/metrics", scrape)
    return app
