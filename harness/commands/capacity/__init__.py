"""Finds the most tables that hold the thresholds, in steps that double and then narrow."""

from harness.commands.capacity.judging import Criteria
from harness.commands.capacity.page import write_capacity
from harness.commands.capacity.search import Search
from harness.commands.capacity.show import print_capacity
from harness.formats.capacity import Capacity, Step, StepOutcome

__all__ = ["Capacity", "Criteria", "Search", "Step", "StepOutcome", "print_capacity", "write_capacity"]
