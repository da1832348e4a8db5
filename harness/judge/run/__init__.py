"""The checks that need many hands, and so span the tables and engines of a run. The master feeds them."""

from harness.judge.run.judge import RunJudge, is_deals_file, judge_deals_again
from harness.judge.run.order import take_in_order

__all__ = ["RunJudge", "is_deals_file", "judge_deals_again", "take_in_order"]
