"""The run before shipping: every kind of table and behaviour, the lobby, and three deploys."""

from harness.bridge import TableUser
from harness.scenario import BUSY_HOSTS, FLAKY_PHONES, RULE_BREAKERS, Deploy, Scenario, TableKind

OTHER_RULES = {"chopChain": False, "endAtFirstOut": True, "pairsBeatTwoPair": True}
RECKLESS = ["reckless", "normal"]
COMPANY = {"react": 10.0, "read-history": 4.0}
LOOKING = {"look-around": 20.0, "watch-lobby": 10.0}
HOSTS = dict.fromkeys(BUSY_HOSTS, 6.0)
# These wait for no timer of the server, so their tables go on finishing hands.
QUICK_DROPS = {"blip": 12.0, "second-connection": 3.0}

# The kinds have one weight, so tables take them in this order and `--tables` cuts from the end. What waits
# for a timer has tables of its own, since at the platform's timers a table gets to do it only a few times.
KINDS = [
    TableKind(behaviours={"absence": 20}),
    TableKind(seats=3, spectators=1, behaviours={"oversleep": 20}),
    TableKind(spectators=1, behaviours=QUICK_DROPS | COMPANY),
    TableKind(behaviours=RULE_BREAKERS),
    TableKind(clients=3, spectators=1, behaviours=HOSTS | COMPANY),
    # These spend most of their time between hands or before the first, where the deploys meet them.
    TableKind(seats=2, spectators=1, behaviours={"linger": 60, "change-rules": 10}),
    TableKind(seats=3, public=True, behaviours={"linger": 30, "lock-room": 10, "host-leaves": 5}),
    TableKind(seats=3, rests="changed"),
    TableKind(seats=3, rests="between"),
    TableKind(seats=2, rests="waiting"),
    TableKind(seats=3, ways_in={"quick-play": 1}, hands_per_room=2, behaviours=LOOKING),
    TableKind(behaviours=FLAKY_PHONES),
    TableKind(clients=2, server_bots="normal", behaviours=FLAKY_PHONES | {"leave": 4}),
    TableKind(seats=3, options=OTHER_RULES, public=True, behaviours=FLAKY_PHONES | RULE_BREAKERS),
    TableKind(seats=3, clients=2, turn_seconds=0, behaviours=QUICK_DROPS | {"swap-server-bot": 6}),
    TableKind(strategies=RECKLESS, ways_in={"id": 2, "code": 1}, behaviours={"change-rules": 10} | LOOKING),
    TableKind(seats=3, clients=1, server_bots="easy", behaviours=QUICK_DROPS),
    TableKind(seats=2, clients=1, server_bots="hard"),
    # Its turns run out well before an absent player is taken over, also at the stand-in's short timers.
    TableKind(seats=2, turn_seconds=2, behaviours={"absence": 20}),
]


class Release(TableUser):
    scenario = Scenario(
        name="release",
        needs_named_target=True,
        # With a multiple of the kinds, a table that moves to a new room keeps its kind.
        tables=2 * len(KINDS),
        duration=52,
        absences=3,
        ramp=3,
        think=(0.2, 0.6),
        think_follows_timers=True,
        kinds=KINDS,
        lobby_watchers=2,
        visitors=1,
        walkers=3,
        families=2,
        deploys=[
            Deploy("kill", at=0.3),
            Deploy("graceful", at=0.55),
            Deploy("kill", at=0.8, aim_at_last_action=True),
        ],
        thresholds=[
            "act_calm.p99<250ms",
            "fanout_calm.p99<1s",
            "rest_calm.p95<1s",  # the platform's own alert
            "stalled_calm.share<5%",
            "recovery.max<30s",
            "outage.max<60s",
            "reconnects.stranded<1",
        ],
        # Three are left out. `timer-past-easy-bot` needs a position that few hands have, `fair-deals` needs
        # more hands than a short run has, and `refusal-explained` a call of ours that happens to lose a race.
        promises=[
            "views-agree",
            "same-deal",
            "view-delivery",
            "action-once",
            "illegal-refused",
            "table-moves",
            "turn-timer",
            "takeover",
            "seat-back",
            "recovery",
            "server-stays-up",
            "connection-kept",
            "server-errors",
            "answers-in-time",
            "no-freeze",
            "contract",
            "series-score",
            "history",
            "statistics",
            "room-state",
            "server-bots",
            "spectators",
            "reactions",
            "hand-closes",
            "series-kept",
            "enter-view",
            "call-survives-drop",
            "enter-after-restart",
            "room-kept",
            "timer-not-reset",
            "leave-frees-seat",
            "kick-clears-takeover",
            "refusal-changes-nothing",
        ],
    )
