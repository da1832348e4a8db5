"""When each of a scenario's deploys is due."""

import random
from collections.abc import Sequence

from msgspec.structs import replace

from harness.scenario import Deploy

REST_BETWEEN_S = 1.0


def schedule(deploys: Sequence[Deploy], seed: int) -> list[Deploy]:
    rng = random.Random(f"{seed}/deploys")
    moved = [
        replace(it, at=min(1.0, max(0.0, it.at + rng.uniform(-it.scatter, it.scatter)))) for it in deploys
    ]
    return sorted(moved, key=lambda deploy: deploy.at)


class DeploySchedule:
    def __init__(self, deploys: Sequence[Deploy], seed: int) -> None:
        self.remaining = schedule(deploys, seed)
        self._rested_at_s = 0.0

    def take_due(self, now_s: float, share: float, hands_are_live: bool, deploying: bool) -> Deploy | None:
        """`share` is how much of the run has passed."""
        if deploying:
            self._rested_at_s = now_s + REST_BETWEEN_S
        elif (
            self.remaining and self.remaining[0].at <= share and hands_are_live and now_s >= self._rested_at_s
        ):
            return self.remaining.pop(0)
        return None
