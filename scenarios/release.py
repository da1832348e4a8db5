"""The run before shipping: mixed tables, flaky phones, rule-breakers and two deploys."""

from harness.bridge import TableUser
from harness.scenario import FLAKY_PHONES, RULE_BREAKERS, Deploy, Scenario, TableKind

OTHER_RULES = {"chopChain": False, "endAtFirstOut": True, "pairsBeatTwoPair": True}


class Release(TableUser):
    scenario = Scenario(
        name="release",
        needs_named_target=True,
        tables=30,
        duration=50,
        absences=6,
        ramp=10,
        think=(0.2, 0.6),
        kinds=[
            TableKind(weight=6, behaviours=FLAKY_PHONES),
            TableKind(weight=2, behaviours=RULE_BREAKERS | {"change-rules": 4}),
            TableKind(weight=2, seats=3, options=OTHER_RULES, behaviours=FLAKY_PHONES),
            TableKind(weight=2, seats=2, strategies=["reckless", "normal"], behaviours={"change-rules": 10}),
            TableKind(weight=2, behaviours={"absence": 6, "oversleep": 6}),
            TableKind(clients=3, spectators=1, behaviours={"blip": 10, "react": 10}),
        ],
        deploys=[Deploy("graceful", at=0.45), Deploy("kill", at=0.75, aim_at_last_action=True)],
        thresholds=["act_calm.p99<250ms", "recovery.max<30s"],
        promises=[
            "views-agree",
            "same-deal",
            "view-delivery",
            "action-once",
            "illegal-refused",
            "turn-timer",
            "takeover",
            "seat-back",
            "recovery",
            "series-score",
            "history",
            "statistics",
            "hand-closes",
            "series-kept",
            "enter-view",
        ],
    )
