"""Lays a run's flags over its scenario."""

from msgspec.structs import replace

from botclients.games import game_named
from harness.base.errors import CannotStart
from harness.config.narrowing import narrowed
from harness.config.network import allowing_for
from harness.config.scenario_rules import check_name, strategy_name
from harness.config.settings import Settings
from harness.scenario import Scenario, Timers
from harness.verdict.thresholds import combine, of_known_kind


def apply_settings(scenario: Scenario, settings: Settings, timers: Timers) -> Scenario:
    scenario = narrowed(scenario, settings.only)
    if scenario.think_follows_timers:
        share = min(1.0, timers.longest_absence / Timers().longest_absence)
        shortest, longest = (round(share * seconds, 3) for seconds in scenario.think)
        scenario = replace(scenario, think=(shortest, longest), think_follows_timers=False)
    if scenario.tables_flag_holds and settings.tables is not None and not settings.arrivals:
        scenario = replace(scenario, arrivals=None, stay=None)
    elif settings.arrivals is not None:
        scenario = replace(scenario, arrivals=settings.arrivals or None)
    try:
        for threshold in settings.thresholds:
            of_known_kind(threshold, scenario.kind_names)
    except CannotStart as error:
        raise CannotStart(f"--threshold: {error}") from error
    changes = {name: getattr(settings, name) for name in ("tables", "think", "ramp", "audit")}
    scenario = replace(scenario, **{name: value for name, value in changes.items() if value is not None})
    # Either flag replaces both of the scenario's ends; with both, the run stops at the first.
    if settings.hands is not None or settings.duration is not None:
        scenario = replace(scenario, hands=settings.hands, duration=settings.duration)
    elif scenario.duration is not None:
        scenario = replace(scenario, duration=scenario.duration + scenario.absences * timers.longest_absence)
    if settings.spawn_rate is not None:
        scenario = replace(scenario, ramp=scenario.first_tables / settings.spawn_rate)
    elif settings.ramp is None and scenario.duration is not None:
        scenario = replace(scenario, ramp=min(scenario.ramp, scenario.duration / 4))
    if settings.strategy is not None:
        strategy = strategy_name(settings.strategy, game_named(scenario.game))
        kinds = [replace(kind, strategies=(strategy,)) for kind in scenario.kinds]
        scenario = replace(scenario, kinds=kinds)
    scenario = replace(
        scenario, thresholds=[allowing_for(settings.network, it) for it in scenario.thresholds]
    )
    try:
        allowed = [check_name(name, scenario) for name in settings.allow]
    except CannotStart as error:
        raise CannotStart(f"--allow: {error}") from error
    return replace(scenario, absences=0.0, allow=(*scenario.allow, *allowed))


def warnings_about(scenario: Scenario, settings: Settings) -> list[str]:
    """Those of the flags, and of the scenario's thresholds that count, as they were written."""
    scenario = narrowed(scenario, settings.only)
    thresholds = combine(scenario.thresholds, settings.thresholds, scenario.kind_names)
    return [*settings.warnings, *(warning for it in thresholds if it.of_scenario for warning in it.warnings)]
