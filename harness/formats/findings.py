"""Takes the findings out of a batch."""

from msgspec.structs import replace

from harness.base.meter import Meter
from harness.formats.messages import Batch


def without_findings(batch: Batch) -> Batch:
    """Once our own disk or the user's game has failed, what an engine sees says nothing about a server."""
    return replace(
        batch,
        meter=Meter(),
        evidence=[],
        broke=[],
        histories=[],
        deals=[],
        losses=[],
        refusal_examples=[],
        doubts=[],
        behaviours={},
    )
