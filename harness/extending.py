"""All that a user's own checks and behaviours import from the harness. The shipped ones use the same."""

from harness.behaviours.behaviour import Skipped, behaviour
from harness.behaviours.context import Context, Moment, Unanswered
from harness.judge import body_of
from harness.judge.check import Check
from harness.judge.judge import on
from harness.judge.observations import (
    ActionAnswered,
    ActionSent,
    BehaviourBegan,
    BehaviourEnded,
    CallAnswered,
    CallRefused,
    CallSent,
    HandEnded,
    ReactionPushed,
    RoomPushed,
    Tick,
    ViewPushed,
)
from harness.judge.users_checks import TableJudge

__all__ = [
    "ActionAnswered",
    "ActionSent",
    "BehaviourBegan",
    "BehaviourEnded",
    "CallAnswered",
    "CallRefused",
    "CallSent",
    "Check",
    "Context",
    "HandEnded",
    "Moment",
    "ReactionPushed",
    "RoomPushed",
    "Skipped",
    "TableJudge",
    "Tick",
    "Unanswered",
    "ViewPushed",
    "behaviour",
    "body_of",
    "on",
]
