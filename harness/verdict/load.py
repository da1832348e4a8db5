"""Compares the tables that were open with those that the run asked for, and finds the cause of a shortfall.

Only the time in which Locust's target is at its highest is judged. A timed run must have the load for a
part of that time, and then keep most of it. A run that ends by its hands must only have had it once.
With arrivals the target is only a ceiling, and `arrivals.py` judges the load instead.
"""

from dataclasses import dataclass

from harness.formats.messages import Load
from harness.formats.summary import LoadDelivered, Shortfall
from harness.scenario import Scenario

REACHED_SHARE_OF_TABLES = 0.9
REACHED_SHARE_OF_TIME = 0.2
KEPT_SHARE_OF_TABLES = 0.75


@dataclass(frozen=True)
class Demand:
    """What Locust asks for at one moment."""

    target: int
    started: int  # the users that its ramp has started so far
    set_by_user: bool = False  # and not by the scenario


@dataclass
class _Stretch:
    """Some of the time outside deploys. All but `seconds` are table-seconds."""

    seconds: float = 0.0
    open: float = 0.0
    missing: float = 0.0
    slow: float = 0.0
    held: float = 0.0
    unstarted: float = 0.0


@dataclass
class _Peak:
    """The time at the highest target so far."""

    target: int
    whole: _Stretch
    since_reached: _Stretch | None = None
    seconds: float = 0.0
    reached_s: float = 0.0
    most_open: int = 0
    most_open_or_done: int = 0


def tables_asked(scenario: Scenario) -> int:
    """Returns the tables of the highest stage. Before the first stage, all of them play."""
    return max([scenario.first_tables, *(scenario.tables_at(stage) for stage in scenario.stages)])


class LoadTally:
    def __init__(self, scenario: Scenario) -> None:
        self._scenario = scenario
        self._asked = tables_asked(scenario)
        self._peak = _Peak(0, _Stretch())
        self._set_by_user = False
        self._hands_ran_out = False

    def add(self, seconds: float, demand: Demand, load: Load, around_deploy: bool) -> None:
        """Takes how all the engines' tables stood for `seconds`, before the finish began."""
        self._set_by_user |= demand.set_by_user
        self._hands_ran_out |= load.done > 0
        target = demand.target if self._set_by_user else min(demand.target, self._asked)
        if target > self._peak.target:
            self._peak = _Peak(target, _Stretch())
        peak = self._peak
        if not target or target < peak.target:
            return
        wanted = self._playable(target)
        peak.seconds += seconds
        peak.most_open = max(peak.most_open, load.open)
        self.add_while_finishing(load)
        if not self._scenario.arrivals and load.open / wanted >= REACHED_SHARE_OF_TABLES:
            peak.reached_s += seconds
            peak.since_reached = peak.since_reached or _Stretch()
        for stretch in () if around_deploy else filter(None, (peak.whole, peak.since_reached)):
            stretch.seconds += seconds
            stretch.open += seconds * min(load.open, wanted)
            stretch.missing += seconds * max(wanted - load.open - load.done, 0)
            stretch.slow += seconds * load.slow
            stretch.held += seconds * load.held
            stretch.unstarted += seconds * max(wanted - demand.started, 0)

    def add_while_finishing(self, load: Load) -> None:
        """A run of a few hands can be over before a batch has shown its tables open."""
        self._peak.most_open_or_done = max(self._peak.most_open_or_done, load.open + load.done)

    def delivered(
        self, hands_finished: int, tables_lost: int, saturated: bool, cut_short: bool
    ) -> LoadDelivered:
        peak, hands = self._peak, self._scenario.hands
        by_hands = (
            hands is not None
            and not self._scenario.arrivals
            and (self._scenario.duration is None or self._hands_ran_out or hands_finished >= hands)
        )
        steady = peak.since_reached or peak.whole
        load = LoadDelivered(
            asked=self._playable(peak.target if self._set_by_user else self._asked),
            wanted=self._playable(peak.target),
            by_hands=by_hands,
            most_open=peak.most_open_or_done if by_hands else peak.most_open,
            mean_open=round(steady.open / steady.seconds, 2) if steady.seconds else None,
            judged_s=round(peak.seconds, 2),
            reached_s=round(peak.reached_s, 2),
        )
        if (short := self._short_stretch(load)) is not None:
            load.shortfall = _cause(short, tables_lost, saturated, cut_short)
        elif load.wanted < load.asked:
            load.shortfall = Shortfall.TARGET
        return load

    def _playable(self, tables: int) -> int:
        """A table needs a hand to play."""
        return min(tables, self._scenario.hands or tables)

    def _short_stretch(self, load: LoadDelivered) -> _Stretch | None:
        """Returns the time in which the tables were too few, if they were."""
        peak, kept = self._peak, self._peak.since_reached
        if not load.wanted:
            return peak.whole
        if load.by_hands:
            return peak.whole if load.most_open / load.wanted < REACHED_SHARE_OF_TABLES else None
        if kept is None or peak.reached_s < REACHED_SHARE_OF_TIME * peak.seconds:
            return peak.whole
        return kept if kept.open < KEPT_SHARE_OF_TABLES * load.wanted * kept.seconds else None


def _cause(short: _Stretch, tables_lost: int, saturated: bool, cut_short: bool) -> Shortfall:
    if short.slow > short.missing / 2:
        # In the rest of a run that was cut short, the server might have caught up.
        return Shortfall.GENERATOR if saturated else Shortfall.TOO_SHORT if cut_short else Shortfall.SERVER
    otherwise = Shortfall.LOST if tables_lost else Shortfall.GENERATOR if saturated else Shortfall.TOO_SHORT
    shares = {
        otherwise: max(short.missing - short.slow - short.held - short.unstarted, 0),
        Shortfall.PACING: short.held,
        Shortfall.RAMP: short.unstarted,
    }
    return max(shares, key=shares.__getitem__)
