"""Finds the most tables that hold the thresholds, in steps that double and then narrow."""

from harness.capacity.judging import Criteria
from harness.capacity.record import Capacity, Step, StepOutcome
from harness.capacity.search import Search
from harness.capacity.show import print_capacity, write_capacity

__all__ = ["Capacity", "Criteria", "Search", "Step", "StepOutcome", "print_capacity", "write_capacity"]
