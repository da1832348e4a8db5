"""Says whether a run is worse than an earlier one, beyond a tolerance and the runs' own noise."""

from harness.compare.comparison import Comparison, compare_runs
from harness.compare.runs import StoredRun
from harness.compare.show import as_markdown, print_comparison

__all__ = ["Comparison", "StoredRun", "as_markdown", "compare_runs", "print_comparison"]
