"""Puts `--network` on an engine's connections and REST calls."""

import asyncio
import random

import aiohttp

from harness.formats.network import Network


class SlowLink:
    def __init__(self, network: Network, rng: random.Random) -> None:
        self.in_play = False  # signing up before the clock starts is no phone's doing
        self._network, self._rng = network, rng

    def delay(self) -> float:
        """For one message, one way."""
        return self._network.delay + self._rng.uniform(-self._network.jitter, self._network.jitter)

    async def carry(
        self, request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
    ) -> aiohttp.ClientResponse:
        """A middleware for aiohttp's client."""
        if not self.in_play:
            return await send(request)
        await asyncio.sleep(self.delay())
        response = await send(request)
        try:
            await asyncio.sleep(self.delay())
        except asyncio.CancelledError:
            response.close()
            raise
        return response
