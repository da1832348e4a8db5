"""Turns a tally into the figures of a summary."""

from collections.abc import Iterable
from copy import deepcopy

from msgspec import convert
from msgspec.structs import replace

from harness.base.histogram import Histogram
from harness.base.meter import CAUSES, Family, Meter
from harness.formats.summary import Actions, Hands, KindFigures, Latency, Reconnects, Summary, Tables
from harness.verdict.arrivals import arrivals_in
from harness.verdict.round_trips import RoundTrips
from harness.verdict.tally import Tally

ALWAYS_LISTED = ("act", "fanout", "connect", "enter", "reconnect")
# Those that the outputs show for each named kind of table.
KIND_OPERATIONS = ("act", "fanout", "first_card")


def _latencies(meter: Meter, always: tuple[str, ...] = ()) -> dict[str, Latency]:
    names = [*always, *sorted(meter.latencies.keys() - set(always))]
    return {name: Latency.of(meter.latencies.get(name, Histogram())) for name in names}


def _corrected(meter: Meter) -> dict[str, Latency]:
    return {
        name: Latency.of(RoundTrips.of(meter, name).corrected) for name in sorted({"act", *meter.held_back})
    }


def of_kind(summary: Summary, meter: Meter, calm: Meter) -> Summary:
    """The summary as it would be with only the tables of one kind, which these meters are of."""
    load = summary.load
    if load is not None and load.arrivals is not None:
        load = replace(load, arrivals=arrivals_in(meter))
    return replace(_with_play(summary, meter, calm, []), load=load)


def _kind_figures(summary: Summary, meter: Meter, calm: Meter) -> KindFigures:
    own = _with_play(summary, meter, calm, [])
    return KindFigures(
        tables=replace(own.tables, wanted=0),
        hands=own.hands.finished,
        actions=own.actions.accepted,
        arrivals=arrivals_in(meter) if summary.settings.get("arrivals") else None,
        latency_ms=_latencies(meter, KIND_OPERATIONS),
    )


def _with_play(summary: Summary, meter: Meter, calm: Meter, losses: list[str]) -> Summary:
    tables = {
        **meter.labels(Family.TABLES),
        "wanted": summary.tables.wanted,
        "open_s": meter.value(Family.MILLISECONDS, "open") / 1000,
        "stalled_s": meter.value(Family.MILLISECONDS, "stalled") / 1000,
        "losses": list(losses),
        "lost_to": meter.labels(Family.LOST_TO),
        "open_calm_s": calm.value(Family.MILLISECONDS, "open") / 1000,
        "stalled_calm_s": calm.value(Family.MILLISECONDS, "stalled") / 1000,
    }
    return replace(
        summary,
        hands=convert(meter.labels(Family.HANDS), Hands),
        actions=Actions(
            accepted=meter.value(Family.ACTIONS, "accepted"),
            in_doubt=meter.value(Family.ACTIONS, "in_doubt"),
            refused={cause.value: meter.labels(cause) for cause in CAUSES},
            settled=meter.labels(Family.DOUBTS),
        ),
        tables=convert(tables, Tables),
        reconnects=convert(meter.labels(Family.RECONNECTS), Reconnects),
    )


def with_figures(summary: Summary, tally: Tally) -> Summary:
    meter, own = tally.all, tally.generator
    return replace(
        _with_play(summary, meter, tally.calm, tally.losses),
        kinds={
            name: _kind_figures(summary, part, tally.calm.kinds.get(name, Meter()))
            for name, part in meter.kinds.items()
        },
        latency_ms=_latencies(meter, ALWAYS_LISTED),
        latency_calm_ms=_latencies(tally.calm),
        latency_around_fault_ms=_latencies(tally.around_deploy),
        latency_corrected_ms=_corrected(meter),
        latency_calm_corrected_ms=_corrected(tally.calm),
        latency_apart_ms={name: Latency.of(it) for name, it in sorted(meter.apart_most.items())},
        disconnects=meter.labels(Family.DISCONNECTS),
        checked=dict(sorted(meter.labels(Family.CHECKED).items())),
        violations=dict(sorted(meter.labels(Family.VIOLATIONS).items())),
        other_version=dict(sorted(meter.labels(Family.OTHER_VERSION).items())),
        excused=dict(sorted(meter.labels(Family.EXCUSED).items())),
        refusal_examples=list(tally.refusal_examples.values()),
        behaviours=meter.labels(Family.BEHAVIOURS),
        behaviour_counts=deepcopy(dict(sorted(tally.behaviours.items()))),
        rules_covered=summary.rules_covered | meter.labels(Family.RULES),
        drift=dict(sorted(meter.labels(Family.DRIFT).items())),
        generator=replace(
            summary.generator,
            loop_lag_p99_ms=round(own.lag.percentile(99) * 1000, 2),
            saturated=own.saturated,
            paused_s=round(own.paused_s, 3),
            longest_pause_s=round(own.longest_pause_s, 3),
            timed_by_kernel=tally.timed_by_kernel,
            own_delay_ms=Latency.of(meter.own_delay) if meter.own_delay.count else None,
            held_up_s=round(max(own.held_up_s, 0.0), 3),
            held_up_share=round(own.held_up_share, 4),
            local_errors=meter.labels(Family.LOCAL_ERRORS),
            descriptors=_added(batch.descriptors for batch in tally.latest.values()),
            tasks=_added(batch.tasks for batch in tally.latest.values()),
        ),
    )


def _added(pairs: Iterable[tuple[int, int]]) -> tuple[int, int]:
    before, after = zip((0, 0), *pairs, strict=True)
    return sum(before), sum(after)
