"""Engines' batches, made by hand."""

from harness.base.histogram import Histogram
from harness.base.meter import Meter
from harness.formats.messages import Batch


def batch(counts=None, **fields):
    usual = {"meter": Meter(counts or {}), "lag": Histogram(), "seconds": 0.25, "cpu_s": 0.0, "rss_bytes": 0}
    return Batch(**usual | {"tables": {}, "bots": {}} | fields)
