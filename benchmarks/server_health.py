"""Does `soak` name what is wrong with a server that plays correctly but is not healthy?

Each case is a real run against a stand-in. A relay in front of it holds bytes back, or rewrites its /metrics.
In the two `dotnet` cases the figures are those of a real ASP.NET Core process under steady allocation.
With --duration 16m memory growth fails a run; in a shorter one it warns.
"""

import argparse
import os
import random
import re
import subprocess
import sys
import threading
import time
import urllib.request
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from harness.base.parsing import parse_duration
from harness.formats.folder import RunFolder

sys.path.append(str(Path(__file__).resolve().parents[1]))
from tests.support.dotnet import running_hub
from tests.support.middlebox import holding_back
from tests.support.standin import running_standin

GB = 10**9
# An action's frame is longer than this, and an acknowledgement or a ping is shorter.
LONG_FRAME = 80
LONGEST_END_S = 600


@dataclass
class Chunk:
    """Some bytes on their way through the relay."""

    share: float  # of the run that has passed
    is_rest_call: bool
    is_hub_call: bool
    is_others_view: bool


@dataclass(frozen=True)
class Case:
    figure: str | None  # what a reason or a warning must name; None for a server that is healthy
    delay: Callable[[Chunk], float] = lambda _: 0.0
    series: str = ""
    value: Callable[[float, float], float] = lambda true, _: true  # from the true value and the share
    dotnet_leak_mib_per_s: float | None = None


CASES = {
    "healthy": Case(None),
    "memory": Case(
        "server.memory.growth",
        series="process_resident_memory_bytes",
        value=lambda _, share: (0.6 + 1.1 * share) * GB,
    ),
    "rooms": Case(
        "server.rooms.leaked", series="tohe_rooms_open", value=lambda true, share: true + int(156 * share)
    ),
    "database": Case(
        "server.database.down", series="tohe_database_up", value=lambda _, share: int(share < 0.5)
    ),
    "drift": Case("act.drift", lambda it: 0.2 * it.share * it.is_hub_call),
    "slow-rest": Case("rest.p95", lambda it: 3.0 * it.is_rest_call),
    # Just under 5 s, at which the check `no-freeze` would fail the run first.
    "slow-tail": Case("act.p99", lambda it: 4.8 * (it.is_hub_call and random.random() < 0.02)),
    "late-views": Case("fanout.p95", lambda it: 2.0 * it.is_others_view),
    "dotnet": Case(None, dotnet_leak_mib_per_s=0),
    "dotnet-leaking": Case("server.memory.growth", dotnet_leak_mib_per_s=1),
}


def new_rule(case: Case, share: Callable[[], float]) -> Callable[[bytes, bool], float]:
    on_hub = calling = False

    def rule(data: bytes, upward: bool) -> float:
        nonlocal on_hub, calling
        is_hub_call = on_hub and upward and len(data) > LONG_FRAME
        on_hub |= data.startswith(b"HTTP/1.1 101")
        is_rest_call = (
            upward and not on_hub and bool(re.match(rb"[A-Z]+ /api/(?!rooms/hub|health|config)", data))
        )
        is_others_view = b'"target":"View"' in data and not calling
        calling = is_hub_call or (calling and b'"type":3' not in data)
        return case.delay(Chunk(share(), is_rest_call, is_hub_call, is_others_view))

    return rule


@contextmanager
def rewriting(url: str, case: Case, share: Callable[[], float]) -> Iterator[str]:
    class Page(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            with urllib.request.urlopen(url, timeout=10) as answer:
                page = re.sub(
                    rf"(?m)^{case.series} (\S+)$",
                    lambda it: f"{case.series} {case.value(float(it[1]), share())}",
                    answer.read().decode(),
                )
            self.send_response(200)
            self.end_headers()
            self.wfile.write(page.encode())

        def log_message(self, *_: object) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Page) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def play(name: str, flags: argparse.Namespace) -> bool:
    case, folder, seconds = CASES[name], flags.out.absolute() / name, parse_duration(flags.duration)
    folder.mkdir(parents=True)
    began = None

    def share() -> float:
        nonlocal began
        if began is None and (folder / "run" / "timeline.jsonl").exists():
            began = time.monotonic()
        return 0.0 if began is None else min(1.0, (time.monotonic() - began) / seconds)

    with ExitStack() as held:
        standin = held.enter_context(running_standin(folder))
        target = held.enter_context(holding_back(standin.url, lambda: new_rule(case, share)))
        metrics = standin.metrics_url
        if case.series:
            metrics = held.enter_context(rewriting(metrics, case, share))
        if (leak := case.dotnet_leak_mib_per_s) is not None:
            settings = {"Health__AllocateMiBPerSecond": "20", "Health__LeakMiBPerSecond": str(leak)}
            metrics = held.enter_context(running_hub(folder, env=settings)).url
        command = [
            sys.executable,
            "-m",
            "harness",
            "run",
            "soak",
            "--target",
            target,
            "--out",
            str(folder / "run"),
        ]
        command += ["--server-metrics", metrics, "--tables", flags.tables, "--duration", flags.duration]
        subprocess.run(
            command,
            stdout=subprocess.DEVNULL,
            env=os.environ | {"ROOMS_HARNESS_CACHE": str(folder / "cache")},
            timeout=seconds + LONGEST_END_S,
        )
    summary = RunFolder(folder / "run").read_summary()
    broken = [it.threshold for it in summary.thresholds if it.outcome == "fail"]
    said = [*summary.reasons, *summary.warnings]
    if case.figure is None:
        held_memory = any(
            it.threshold.startswith("server.memory") and it.outcome == "pass" for it in summary.thresholds
        )
        right = summary.verdict == "pass" and held_memory and not broken
    else:
        right = any(it.startswith(case.figure) for it in broken) and any(case.figure in it for it in said)
    print(
        f"{name}: {summary.verdict}, {'as it should be' if right else 'WRONG'}", *said, sep="\n  ", flush=True
    )
    return right


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"of {', '.join(CASES)}; all by default")
    parser.add_argument("--duration", default="3m")
    parser.add_argument("--tables", default="5")
    parser.add_argument("--at-once", type=int, default=5, help="runs side by side")
    parser.add_argument(
        "--out", type=Path, default=Path("runs", time.strftime("server-health-%Y%m%d-%H%M%S"))
    )
    flags = parser.parse_args()
    if unknown := set(flags.cases) - CASES.keys():
        parser.error(f"there is no case {unknown.pop()}")
    with ThreadPoolExecutor(flags.at_once) as pool:
        return int(not all(list(pool.map(lambda name: play(name, flags), flags.cases or CASES))))


if __name__ == "__main__":
    sys.exit(main())
