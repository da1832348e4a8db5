"""Time and waiting, which the master is given so that its tests can run on virtual time."""

import threading
import time
from collections.abc import Callable


class Clock:
    def now(self) -> float:
        return time.monotonic()

    def sleep(self, seconds: float) -> None:
        time.sleep(seconds)

    def wait(self, event: threading.Event, timeout_s: float) -> bool:
        """Returns whether the event was set in time."""
        return event.wait(timeout_s)

    def spawn(self, work: Callable[[], None]) -> None:
        threading.Thread(target=work, daemon=True).start()
