"""Whether the server and the generator had to share a machine that was too busy for both."""

from collections import Counter
from collections.abc import Iterator
from ipaddress import ip_address
from urllib.parse import urlsplit

from harness.formats.summary import Summary
from harness.formats.timeline import Tick
from harness.verdict.generator import SATURATED_SHARE_OF_RUN

SATURATED_MACHINE = 0.9


class MachineTally:
    def __init__(self) -> None:
        self._ms: Counter[tuple[bool, bool]] = Counter()  # by wind-down and saturation

    def add(self, tick: Tick) -> None:
        self._ms[tick.winding_down, tick.machine_cpu >= SATURATED_MACHINE] += round(tick.seconds * 1000)

    def warnings(self, summary: Summary) -> Iterator[str]:
        """The wind-down is meant to be flat out, so it counts only in a run that had nothing else."""
        winding_down = not (self._ms[False, False] or self._ms[False, True])
        saturated = self._ms[winding_down, True]
        whole = saturated + self._ms[winding_down, False]
        if saturated > SATURATED_SHARE_OF_RUN * whole and _is_local(summary):
            yield (
                f"the server and the generator shared a machine that was over {SATURATED_MACHINE:.0%} busy "
                f"for {saturated / whole:.0%} of the run, so the round trips include waiting for a core"
            )


def _is_local(summary: Summary) -> bool:
    """The guard lets no other machine through without its flag. No name is looked up here."""
    if "--allow-remote" not in summary.command.split():
        return True
    try:
        host = urlsplit(summary.target).hostname or ""
        return host == "localhost" or ip_address(host).is_loopback
    except ValueError:
        return False
