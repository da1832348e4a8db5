"""Stands between the harness and a server, to alter or delay what passes."""

import asyncio
import json
import threading
from contextlib import AsyncExitStack, contextmanager, suppress

import aiohttp
from aiohttp import web
from yarl import URL

PASSED_ON = ("cookie", "content-type", "x-tohe-device-profile", "x-tohe-terms")
END = "\x1e"


@contextmanager
def _in_thread(start):
    loop, stack = asyncio.new_event_loop(), AsyncExitStack()
    thread = threading.Thread(target=loop.run_forever, daemon=True)
    thread.start()
    try:
        yield f"http://127.0.0.1:{asyncio.run_coroutine_threadsafe(start(stack), loop).result(30)}"
    finally:
        asyncio.run_coroutine_threadsafe(stack.aclose(), loop).result(30)
        loop.call_soon_threadsafe(loop.stop)
        thread.join(30)
        loop.close()


def altering(upstream, hub=None, rest=None, before=None):
    """`hub(record)` and `rest(path, body)` change parsed JSON in place, or answer what to send instead.

    That is a list of records or raw texts for `hub`, and a response for `rest`. `await before(request)` comes
    before a request is passed on, and may return a response in its place.
    """

    async def relay_socket(request, session, headers):
        async with session.ws_connect(upstream + request.path_qs, headers=headers) as server:
            client = web.WebSocketResponse(compress=False)
            await client.prepare(request)

            async def upward():
                async for message in client:
                    await server.send_str(message.data)
                await server.close()

            task = asyncio.create_task(upward())
            with suppress(ConnectionError):
                async for message in server:
                    for record in map(json.loads, message.data.split(END)[:-1]):
                        instead = hub(record) if hub and "type" in record else None
                        for one in [record] if instead is None else instead:
                            await client.send_str(one if isinstance(one, str) else json.dumps(one) + END)
            task.cancel()
            await asyncio.gather(task, return_exceptions=True)
            return client

    async def start(stack):
        session = aiohttp.ClientSession(
            cookie_jar=aiohttp.DummyCookieJar(), connector=aiohttp.TCPConnector(limit=0)
        )
        await stack.enter_async_context(session)

        async def relay(request):
            headers = {name: value for name, value in request.headers.items() if name.lower() in PASSED_ON}
            if "upgrade" in request.headers:
                return await relay_socket(request, session, headers)
            url, sent = upstream + request.path_qs, await request.read() or None
            if before and (instead := await before(request)) is not None:
                return instead
            async with session.request(request.method, url, headers=headers, data=sent) as answer:
                body = await answer.read()
            if rest and answer.content_type == "application/json":
                value = json.loads(body)
                if (instead := rest(request.path, value)) is not None:
                    return instead
                body = json.dumps(value).encode()
            kept = [
                item for item in answer.headers.items() if item[0].lower() in ("set-cookie", "content-type")
            ]
            return web.Response(status=answer.status, body=body, headers=kept)

        runner = web.ServerRunner(web.Server(relay), shutdown_timeout=0.1)
        await runner.setup()
        stack.push_async_callback(runner.cleanup)
        await web.TCPSite(runner, "127.0.0.1", 0).start()
        return runner.addresses[0][1]

    return _in_thread(start)


def delaying(upstream, seconds):
    """Holds every byte back for `seconds`, each way."""
    return holding_back(upstream, lambda: lambda data, upward: seconds)


def holding_back(upstream, new_rule):
    """`new_rule()` gives each connection a `rule(data, upward)` of how long to hold bytes. Order is kept."""

    async def carry(reader, writer, rule, upward):
        loop, due = asyncio.get_running_loop(), 0.0
        with suppress(ConnectionError):
            while data := await reader.read(65536):
                due = max(due + 1e-6, loop.time() + rule(data, upward))
                loop.call_at(due, writer.write, data)
        loop.call_at(max(due + 1e-6, loop.time() + rule(b"", upward)), writer.close)

    async def accept(client_reader, client_writer):
        reader, writer = await asyncio.open_connection(URL(upstream).host, URL(upstream).port)
        rule = new_rule()
        await asyncio.gather(
            carry(client_reader, writer, rule, True), carry(reader, client_writer, rule, False)
        )

    async def start(stack):
        server = await asyncio.start_server(accept, "127.0.0.1", 0)
        stack.callback(server.close)
        return server.sockets[0].getsockname()[1]

    return _in_thread(start)
