"""The flags of a run, which `rooms-harness run` and plain `locust` both take."""

from collections.abc import Callable, Iterable
from typing import Any

from harness.base.questions import LastCounts, repeated_flags, values_given

# Each flag's metavar (None for a switch) and help. Values stay text here: `settings` reads them.
RUN_FLAGS: dict[str, tuple[str | None, str]] = {
    "target": ("URL", "the server to test, such as localhost:4720"),
    "stand-in": (None, "start a stand-in for this run"),
    "defect": (
        "NAME",
        "plant a defect, or a wrong game as module:name, in the stand-in; implies --stand-in; repeatable",
    ),
    "mailpit": (
        "URL",
        "where the target's mail is caught, such as localhost:4760, so that bots get accounts",
    ),
    "allow-remote": (None, "accept a target, a Mailpit or a Docker engine elsewhere, and the platform's UAT"),
    "ca-file": ("FILE", "trust the certificates in this PEM file"),
    "game": ("MODULE:NAME", "a game of your own, in place of Tiến lên"),
    "tables": ("N", "tables at once"),
    "arrivals": (
        "RATE",
        "new tables a second, such as 2 or 30/min, with --tables as the ceiling; 0 for none",
    ),
    "hands": ("N", "stop after this many hands in all"),
    "duration": ("TIME", "stop after this long, such as 90s or 1m30s"),
    "think": ("RANGE", "thinking time, such as 0.6s-1.5s; 0 is flat out"),
    "ramp": ("TIME", "open the tables over this long"),
    "strategy": ("NAME", "easy, normal, hard, reckless or module:name, for every bot"),
    "only": ("BEHAVIOURS", "just these of the scenario's behaviours, and more often, such as blip,absence"),
    "seed": ("N", "repeats the bots' choices and the deploys"),
    "deploy": (
        "HOW",
        "docker:PROJECT/SERVICE, command:'…', command.KIND:'…' or manual; "
        "after postgres= or proxy=, for that service and not the API; repeatable",
    ),
    "network": ("LINK", "a slow link for every phone, each way, such as 'delay=150ms,jitter=50ms'"),
    "timer": ("NAME=TIME", "a timer of the target that is not the default, such as grace=10s; repeatable"),
    "recovery-deadline": ("TIME", "how long a seat may take to be back once the server is"),
    "threshold": ("RULE", "such as 'act.p99<250ms'; repeatable"),
    "allow": ("CHECK", "only warn when this check breaks; repeatable"),
    "same-rules": (None, "the game has our referee's rules whatever its version, so a disagreement fails"),
    "fail-fast": (None, "stop at the first violation that fails the run"),
    "audit": ("SHARE", "the share of hands whose replay is refereed, such as 10%%"),
    "no-live-checks": (None, "do not referee the views as they come"),
    "history": (
        "failed|all",
        "store the histories of the tables that failed a check (the default), or of all",
    ),
    "out": ("DIR", "the folder for the results; runs/<time>-<scenario> by default"),
    "metrics-port": ("PORT", "serve Prometheus metrics on this port"),
    "bind": ("ADDRESS", "where the metrics, the page and the master listen; 127.0.0.1 by default"),
    "server-metrics": ("URL", "the server's own /metrics, or docker:PROJECT/SERVICE for only CPU and memory"),
    "server-log": ("FILE", "the file that the server is logging to; its lines near a violation are shown"),
}
REPEATABLE = frozenset({"defect", "deploy", "timer", "threshold", "allow", "only"})
# Beside the flags, `typed_flags` has under this key what was questioned before they are read.
WARNINGS = "warnings"


def add_run_flags(
    add_argument: Callable[..., object],
    extra: Callable[[str], dict[str, Any]] | None = None,
    only: Iterable[str] = tuple(RUN_FLAGS),
) -> None:
    for flag in only:
        metavar, help_text = RUN_FLAGS[flag]
        how: dict[str, Any] = {"action": "store_true"}
        if metavar is not None:
            how = {"metavar": metavar, "action": "append" if flag in REPEATABLE else LastCounts}
        add_argument(f"--{flag}", help=help_text, **how, **(extra(flag) if extra else {}))


def typed_flags(namespace: object, prefix: str = "") -> dict[str, Any]:
    """The run flags that were given, by name."""
    values = {flag: getattr(namespace, (prefix + flag).replace("-", "_"), None) for flag in RUN_FLAGS}
    # Under Locust, a flag that its page shows is empty by default, and so counts as not given if it is.
    empty = [flag for flag, given in values_given(namespace).items() if not given[-1] and flag != "--bind"]
    left_out = [f"{flag} is empty, so it was left out" for flag in empty if flag[2:] in RUN_FLAGS]
    values[WARNINGS] = [*repeated_flags(namespace), *left_out] or None
    return {flag: value for flag, value in values.items() if value is not None and value is not False}
