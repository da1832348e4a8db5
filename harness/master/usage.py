"""The CPU and memory of all the generator's processes."""

from collections.abc import Sequence
from contextlib import suppress

import psutil

from harness.formats.messages import Batch
from harness.master.fleet import Envelope


class Usage:
    def __init__(self, own_pids: Sequence[int]) -> None:
        """`own_pids` are the processes that no batch speaks for: the master and the CLI."""
        self.peak_rss_bytes = 0
        self._own = [psutil.Process(pid) for pid in own_pids]
        self._by_process: dict[object, tuple[float, int]] = {}  # CPU seconds and resident bytes

    @property
    def cpu_s(self) -> float:
        return sum(cpu for cpu, _ in self._by_process.values())

    @property
    def rss_bytes(self) -> int:
        return sum(rss for _, rss in self._by_process.values())

    def add(self, envelope: Envelope, batch: Batch) -> None:
        self._by_process["engine", envelope.engine] = (batch.cpu_s, batch.rss_bytes)
        self._by_process["worker", envelope.engine] = (envelope.worker_cpu_s, envelope.worker_rss_bytes)
        self.peak_rss_bytes = max(self.peak_rss_bytes, self.rss_bytes)

    def machine_cpu(self) -> float:
        """The busy share of all cores since the last call."""
        with suppress(OSError):
            return round(psutil.cpu_percent() / 100, 3)
        return 0.0

    def measure_own(self) -> None:
        for process in self._own:
            with suppress(psutil.Error, OSError):
                times = process.cpu_times()
                self._by_process[process.pid] = (times.user + times.system, process.memory_info().rss)
        self.peak_rss_bytes = max(self.peak_rss_bytes, self.rss_bytes)
