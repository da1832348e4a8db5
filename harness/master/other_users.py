"""The Locust users that are not tables, as a run reaches them."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Protocol

from harness.formats.other_users import OtherUsers
from harness.master.recorder import Recorder
from harness.master.server import Server


class Others(Protocol):
    figures: OtherUsers  # so far

    def playing(
        self, server: Server, recorder: Recorder, deploying: Callable[[], bool]
    ) -> AbstractContextManager[None]:
        """They run inside this, and `figures` is whole after it."""
