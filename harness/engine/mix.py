"""Draws by weight, evenly: even a short run meets every item about as often as its weight says."""

import random
from collections.abc import Iterator, Sequence


def mix(weights: Sequence[float], rng: random.Random | None = None) -> Iterator[int]:
    """Endless indices into `weights`, by smooth weighted round robin. `rng` shuffles where it starts."""
    total = sum(weights)
    credits = [rng.uniform(0, total) if rng and weight else 0.0 for weight in weights]
    offset = sum(credits) / total
    credits = [credit - offset * weight for credit, weight in zip(credits, weights, strict=True)]
    while True:
        for index, weight in enumerate(weights):
            credits[index] += weight
        chosen = max(range(len(weights)), key=credits.__getitem__)
        credits[chosen] -= total
        yield chosen
