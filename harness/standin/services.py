"""What stands in for the platform's other services, each a process that can be frozen and killed.

`relay` passes bytes on, as a proxy does. `store` answers each byte that it is sent, and so stands for a
database's being there: a stand-in that is given its address makes no call without it.
"""

import argparse
import asyncio
import os
import signal
import sys
from collections.abc import Awaitable, Callable
from contextlib import closing, suppress
from functools import partial

from harness.base.errors import CannotStart, ExitCode
from harness.base.limits import raise_open_file_limit
from harness.base.parsing import parse_count, parse_host_and_port

Serve = Callable[[asyncio.StreamReader, asyncio.StreamWriter], Awaitable[None]]
_CHUNK_BYTES = 65536
_BACKLOG = 65535  # the kernel cuts it down to its own limit
_OPEN_FILES = 65_536


async def store(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    await _pass_on(reader, writer)


async def relay(to: tuple[str, int], reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    with closing(writer), suppress(OSError):
        far_reader, far_writer = await asyncio.open_connection(*to)
        await asyncio.gather(_pass_on(reader, far_writer), _pass_on(far_reader, writer))


async def _pass_on(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    with closing(writer), suppress(OSError):
        while data := await reader.read(_CHUNK_BYTES):
            writer.write(data)
            await writer.drain()


async def _listen(serve: Serve, host: str, port: int) -> None:
    server = await asyncio.start_server(serve, host, port, backlog=_BACKLOG)
    await server.serve_forever()


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m harness.standin.services", description=__doc__)
    parser.add_argument("service", choices=("store", "relay"))
    parser.add_argument("--port", required=True)
    parser.add_argument("--host", default="127.0.0.1", help="the address to listen on (default: %(default)s)")
    parser.add_argument("--to", metavar="HOST:PORT", default="127.0.0.1:4740", help="where a relay leads")
    args = parser.parse_args()
    raise_open_file_limit(_OPEN_FILES)
    # A container's first process would ignore a signal that it has no handler for.
    signal.signal(signal.SIGTERM, lambda *_: os._exit(ExitCode.PASS))
    try:
        serve = store if args.service == "store" else partial(relay, parse_host_and_port(args.to))
        with suppress(KeyboardInterrupt):
            asyncio.run(_listen(serve, args.host, parse_count(args.port, 1, 65535)))
    except (CannotStart, OSError) as error:
        print(f"{args.service}: {error}", file=sys.stderr)
        return ExitCode.CANNOT_START
    return ExitCode.PASS


if __name__ == "__main__":
    sys.exit(main())
