"""Finds the figure that a threshold names, also in the spellings of Locust and k6."""

import re
from collections.abc import Collection

from harness.base.errors import CannotStart
from harness.base.meter import OPERATIONS
from harness.base.parsing import nearest, plain
from harness.base.questions import question
from harness.verdict.round_trips import REST

CALM = "_calm"
_ROUND_TRIPS = [name + when for when in ("", CALM) for name in (*OPERATIONS, REST)]
_USUAL = ("p50", "p95", "p99", "mean", "max")
_PERCENTILE = re.compile(r"p\(?(\d{1,2}(?:\.\d{1,3})?)\)?|(\d{1,2}(?:\.\d{1,3})?)(?:%|th)")
_SAME = {
    **dict.fromkeys(("avg", "average"), "mean"),
    **dict.fromkeys(("med", "median"), "p50"),
    **dict.fromkeys(("maximum", "p100", "p(100)", "100%"), "max"),
}
# What other tools measure by these names is not quite any figure of ours.
_OURS_FOR = {
    r"http_req_(duration|waiting)|(\w+_)?response_time|latency": "a round trip is named by its call, "
    "as in act.p95 for a move, or rest.p95 for all REST calls",
    r"http_req_failed|fail_ratio|fail(ure)?s?|errors?(_rate)?|checks": "an error of the server fails a run "
    "by itself, and refused.share is the share of actions that it refused",
    r"http_reqs|requests|reqs|(\w+_)?rps|throughput": "actions.rate counts the accepted actions a second",
    r"iterations": "hands.rate counts the finished hands a second",
    r"dropped_iterations": "turned_away.count counts the arrivals that found no room",
    r"ws_connecting": "connect.p95 and the like time the opening of a connection",
}


def figure_named(typed: str, figures: Collection[str]) -> str:
    """`typed` is in lower case. `figures` are those that are not round trips."""
    spelt = typed.replace("-", "_")
    subject, _, statistic = spelt.rpartition(".") if spelt.startswith("server.") else spelt.partition(".")
    statistic = _SAME.get(statistic, statistic)
    if (figure := f"{subject}.{statistic}") in figures:
        return figure
    if subject in _ROUND_TRIPS and (found := _statistic(statistic)):
        _question_percentile(subject, found)
        return f"{subject}.{found}"
    raise CannotStart(f"there is no figure {typed!r}: {_advice(spelt, subject, statistic, figures)}")


def _statistic(typed: str) -> str | None:
    if (percentile := _PERCENTILE.fullmatch(typed)) and (percent := float(percentile[1] or percentile[2])):
        return f"p{percent:g}"
    return typed if typed in ("mean", "max") else None


def _question_percentile(operation: str, statistic: str) -> None:
    if statistic.startswith("p") and (percent := float(statistic[1:])) < 10:
        meant = "max" if percent == 1 else f"p{plain(percent * (100 if percent < 1 else 10))}"
        question(
            f"{statistic} was read as the time of the fastest {percent:g}% of the calls: "
            f"did you mean {operation}.{meant}?"
        )


def _advice(spelt: str, subject: str, statistic: str, figures: Collection[str]) -> str:
    if alone := _statistic(_SAME.get(spelt, spelt)):
        return f"name the round trip too, as in act.{alone} for a move, or rest.{alone} for all REST calls"
    if re.fullmatch(r"(action|move)s?", subject) and (found := _statistic(statistic)):
        return f"did you mean act.{found}?"
    for theirs, ours in _OURS_FOR.items():
        if re.match(rf"({theirs})(?!\w)", subject):
            return ours
    if (joined := re.fullmatch(r"(\w+?)[_:]?(p[\d(].*|avg|med|mean|max)", spelt)) and (
        joined[1] in _ROUND_TRIPS and (found := _statistic(_SAME.get(joined[2], joined[2])))
    ):
        return f"did you mean {joined[1]}.{found}?"
    statistics: dict[str, list[str]] = {name: list(_USUAL) for name in _ROUND_TRIPS}
    for name, _, last in (it.rpartition(".") for it in figures):
        statistics.setdefault(name, []).append(last)
    known = next((it for it in (spelt, subject, f"server.{subject}") if it in statistics), None)
    if (known := known or nearest(subject, statistics)) is None:
        return f"use one like act.p99, or {', '.join(figures)}"
    if meant := _meant(statistic, statistics[known], known in _ROUND_TRIPS):
        return f"did you mean {known}.{meant}?"
    rate = "; actions.rate counts the actions a second" if statistic in ("rate", "rps", "count") else ""
    return f"choose from {', '.join(f'{known}.{it}' for it in statistics[known])}{rate * (known == 'act')}"


def _meant(typed: str, statistics: list[str], round_trip: bool) -> str | None:
    """A percentile is never mended to a neighbour, which would be another figure."""
    digits = re.fullmatch(r"p?\(?(0?[.,]|0)?(\d+)(?:[.,_](\d+))?\)?(?:%|th)?", typed)
    if digits is None:
        return nearest(typed, statistics)
    whole = digits[2].ljust(2, "0") if digits[1] else digits[2]
    if not round_trip or (whole[2:] and not whole.startswith("99")):
        return None
    return _statistic(f"p{whole[:2]}.{whole[2:]}{digits[3] or ''}".rstrip("."))
