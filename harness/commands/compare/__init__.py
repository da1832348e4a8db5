"""Says whether a run is worse than an earlier one, beyond a tolerance and the runs' own noise."""

from harness.commands.compare.comparison import Comparison, compare_runs
from harness.commands.compare.runs import StoredRun
from harness.commands.compare.show import as_markdown, print_comparison

__all__ = ["Comparison", "StoredRun", "as_markdown", "compare_runs", "print_comparison"]
