"""Does the harness measure what is there? A relay holds every byte back, and `act.p50` must show it."""

import argparse
import sys
from pathlib import Path

from measuring import Bench, goal, open_bench

sys.path.append(str(Path(__file__).resolve().parents[1]))
from tests.support.middlebox import delaying

EACH_WAY_MS = 25


def act_p50(bench: Bench, each_way_ms: float, duration: str) -> float:
    """Both runs go through the relay, so that its own cost cancels out."""
    with delaying(bench.server.url, each_way_ms / 1000) as url:
        run = bench.steady("--tables", "10", "--think", "100ms-300ms", "--duration", duration, target=url)
        act = bench.play(*run).latency_ms["act"]
    print(f"{each_way_ms:g} ms each way: act.p50 {act.p50:.2f} ms over {act.count} actions", flush=True)
    return act.p50


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--duration", default="15s", help="of each run (default: %(default)s)")
    flags = parser.parse_args()
    with open_bench() as bench:
        plain, delayed = (act_p50(bench, ms, flags.duration) for ms in (0, EACH_WAY_MS))
    added = 2 * EACH_WAY_MS
    return int(not goal("Rise in ms", delayed - plain, least=0.9 * added, most=1.1 * added))


if __name__ == "__main__":
    sys.exit(main())
