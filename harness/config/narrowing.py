"""`--only`: a scenario cut down to some of its behaviours."""

from collections.abc import Sequence

from msgspec.structs import replace

from harness.base.errors import CannotStart
from harness.base.parsing import choose
from harness.behaviours import behaviour_named
from harness.scenario import Scenario
from harness.verdict.thresholds import of_known_kind, parse_threshold

MORE_OFTEN = 4


def only_behaviours(scenario: Scenario, typed: Sequence[str]) -> list[str]:
    """The names that were typed, each as its behaviour declares it."""
    names = [name for kind in scenario.kinds for name, rate in kind.behaviours.items() if rate]
    known = {it: behaviour_named(name).name for name in names for it in (name, behaviour_named(name).name)}
    if typed and not known:
        raise CannotStart(f"--only: the scenario {scenario.name} has no behaviours")
    try:
        return list(dict.fromkeys(known[choose(it, known, f"behaviour of {scenario.name}")] for it in typed))
    except CannotStart as error:
        raise CannotStart(f"--only: {error}") from error


def narrowed(scenario: Scenario, typed: Sequence[str]) -> Scenario:
    """Keeps the kinds of table that do one of these behaviours, and has them do nothing else."""
    if not (names := only_behaviours(scenario, typed)):
        return scenario
    kinds = [
        replace(kind, behaviours={name: rate * MORE_OFTEN for name, rate in kept.items()})
        for kind in scenario.kinds
        if (
            kept := {
                it: rate for it, rate in kind.behaviours.items() if rate and behaviour_named(it).name in names
            }
        )
    ]
    # The promised checks may need a behaviour that is gone. The verdict asks for the named ones instead.
    left = replace(scenario, kinds=kinds, promises=())
    # A kind that is gone takes its thresholds with it.
    gone = set(scenario.kind_names) - set(left.kind_names)
    thresholds = [
        text
        for text in scenario.thresholds
        if of_known_kind(parse_threshold(text), scenario.kind_names).kind not in gone
    ]
    return replace(left, thresholds=thresholds)
