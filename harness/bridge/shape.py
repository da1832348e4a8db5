"""Fits a LoadTestShape to a run: its clock starts with the run's, and its end is the run's end."""

from typing import Any

from locust import LoadTestShape, User
from locust.runners import Runner

from botclients.user_code import MISTAKES, describe_mistake
from harness.formats.summary import Ground, Reason
from harness.master.run import Run


class ShapeOfRun:
    """Locust asks this for its ticks, in place of the user's shape."""

    def __init__(self, shape: LoadTestShape, runner: Runner, table: type[User]) -> None:
        self._shape, self._runner, self._table = shape, runner, table
        self._users_tick = shape.tick
        self._run: Run | None = None
        self.name = type(shape).__name__
        self.ended = False
        self.why_no_run: str | None = None
        vars(shape).update(tick=self._tick)

    def begin(self, run: Run) -> None:
        """The bots have signed in."""
        self._shape.reset_time()
        self._run = run

    def _tick(self) -> Any:
        held = self._runner.shape_last_tick
        if held is None:
            return self._first_tick()
        if (run := self._run) is None:
            return held
        if not (self.ended or run.done.is_set()):
            tick, mistake = self._ask()
            if tick is not None:
                return tick
            self.ended = True
            if mistake is not None:
                run.doubt(Reason(Ground.SCENARIO, mistake))
            run.end()
        # None makes Locust stop every user at once, so it waits until the hands have been played out.
        return None if run.done.is_set() else held

    def _first_tick(self) -> Any:
        self._run, self.ended = None, False
        tick, mistake = self._ask()
        if tick is None:
            self.why_no_run = mistake or f"{self.name} ended before it had asked for a table"
        return tick

    def _ask(self) -> tuple[tuple[int, float] | None, str | None]:
        """Returns the user's tick, and what was wrong with it."""
        try:
            if (tick := self._users_tick()) is None:
                return None, None
            tables, rate, *rest = tick
            if not (tables >= 0 and 0 < rate < float("inf")):
                return None, f"{self.name} asked for {tables} users at a rate of {rate}"
            if rest and rest[0] is not None and set(rest[0]) != {self._table}:
                return None, f"{self.name} picks user classes, but a shape sets only the number of tables"
            return (int(tables), rate), None
        except MISTAKES as error:
            return None, f"{self.name} raised {describe_mistake(error, self._users_tick)}"
