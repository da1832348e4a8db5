"""Ends an embedded stand-in at a limit of this machine, before a client can count it against the server."""

import logging
import os
import sys
from contextlib import suppress

from harness.base.errors import EMBEDDED, STAND_IN_AT_LIMIT
from harness.base.limits import limit_behind


def end_at_limit(error: BaseException | None) -> None:
    if error is None or not os.environ.get(EMBEDDED):
        return
    # Without memory even the search for the cause can fail.
    with suppress(MemoryError):
        if not isinstance(error, MemoryError) and limit_behind(error) is None:
            return
    with suppress(OSError, MemoryError):
        print(limit_behind(error), file=sys.stderr, flush=True)
    os._exit(STAND_IN_AT_LIMIT)


class LimitHandler(logging.StreamHandler):  # type: ignore[type-arg]
    """Every error that a route, a hub method, a timer, aiohttp or the event loop survives is logged."""

    def emit(self, record: logging.LogRecord) -> None:
        end_at_limit(record.exc_info[1] if record.exc_info else None)
        super().emit(record)
