"""The part of a summary that is known before the run begins."""

import platform
from importlib import metadata

import msgspec
import psutil

from botclients.games import game_named
from harness.base.version import VERSION
from harness.formats.messages import Plan
from harness.formats.summary import Generator, Summary, Tables
from harness.judge import CHECKS, use_checks
from harness.judge.check import not_applicable
from harness.master.server import Server
from harness.scenario import ACCOUNT_CHECKS


def _promised(plan: Plan) -> list[str]:
    scenario = plan.scenario
    implied = {"replay": scenario.audit == 1, "lobby": scenario.lobby_watchers, "profiles": scenario.visitors}
    families = scenario.families if plan.mailpit else 0
    implied |= {"access": scenario.walkers + families, **dict.fromkeys(ACCOUNT_CHECKS, families)}
    always = (name for name, check in CHECKS.items() if check.always_promised and plan.live_checks)
    return sorted({*scenario.promises, *always, *(name for name, asked in implied.items() if asked)})


def blank_summary(plan: Plan, server: Server, command: str) -> Summary:
    scenario, game = plan.scenario, game_named(plan.scenario.game)
    return Summary(
        scenario=scenario.name,
        seed=plan.seed,
        target=server.url,
        target_kind=server.kind,
        tables=Tables(wanted=scenario.tables),
        promised=[name for name in _promised(plan) if name not in not_applicable(game)],
        not_applicable=not_applicable(game),
        allowed=sorted({*scenario.allow, *(name for name, check in CHECKS.items() if check.warns)}),
        users_checks={check.name: check.promise for check in use_checks(scenario.checks).values()},
        rules_covered=dict.fromkeys(game.rare_rules, 0),
        generator=Generator(engines=plan.engines),
        settings={
            **msgspec.to_builtins(scenario),
            "timers": msgspec.to_builtins(plan.timers),
            "recovery_deadline": plan.recovery_s,
            "live_checks": plan.live_checks,
            "same_rules": plan.same_rules,
            "network": msgspec.to_builtins(plan.network) if plan.network.delay else None,
            "engines": plan.engines,
            "defect": server.defect,
        },
        versions={
            "rooms-harness": VERSION,
            "server": server.version,
            "referee": f"{game.id} {game.versions[-1]}",
            "python": platform.python_version(),
            "locust": metadata.version("locust"),
            "system": f"{platform.system()} {platform.machine()}, {psutil.cpu_count()} cores",
        },
        command=command,
    )
