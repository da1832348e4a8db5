"""What players do for company: react, and look back at their hands."""

from harness.checks.catalog import Check
from harness.checks.deadlines import FOLLOW_UP_S
from harness.faults.conduct import NotNow, Occasion

REACTIONS = ("wave", "laugh", "wow", "clap", "hurry", "gg", "sad", "heart")
REACTION_GAP_S = 1.5
BURST = 3


async def react(occasion: Occasion) -> None:
    """One reaction, or a burst of which only the first may get through."""
    table, player, clock = occasion.table, occasion.player, occasion.table.shared.clock
    began, seat, faults = clock(), player.at.view.seat, table.shared.disturbances.faults
    if began - player.reacted_at < REACTION_GAP_S + 0.1 or table.shared.disturbances.down:
        raise NotNow
    names = occasion.rng.sample(REACTIONS, occasion.rng.choice((1, BURST)))
    audience = {it: it.at.prompt_since for it in table.presences if it.at.prompt_since is not None}
    table.reactions.clear()
    try:
        for name in names:
            await player.call("react", lambda hub: hub.react(table.room_id, name))  # noqa: B023
    finally:
        player.reacted_at = clock()
    within_one_gap = player.reacted_at - began < REACTION_GAP_S - 0.1
    occasion.release()
    await table.until(lambda: audience.keys() <= {heard_by for heard_by, _ in table.reactions}, FOLLOW_UP_S)
    if table.shared.disturbances.faults != faults or table.calm_since(clock()) > began:
        return
    for listener, prompt_since in audience.items():
        heard = [(push.seat, push.name) for heard_by, push in table.reactions if heard_by is listener]
        if listener.at.prompt_since == prompt_since:
            seen, expected = heard if within_one_gap else heard[:1], [(seat, names[0])]
            problem = f"seat {seat} reacted with {', '.join(names)}, and a seat or watcher heard {seen}"
            table.findings.require(seen == expected, Check.REACTIONS, problem, expected, seen)


async def read_history(occasion: Occasion) -> None:
    """Statistics, history, and the replay of one old hand, which may be from a room long closed."""
    table, shared, who = occasion.table, occasion.table.shared, occasion.player.who
    await table.caller.ask(lambda: shared.api.stats(who, shared.game.id))
    history = await table.caller.ask(lambda: shared.api.history(who, shared.game.id))
    if not history:
        raise NotNow
    entry = occasion.rng.choice(history)
    replay = await table.caller.ask(lambda: shared.api.replay(who, entry.room_id, entry.hand))
    result = replay.get("result")
    points = result.get("points") if isinstance(result, dict) else None
    seen = points[entry.seat : entry.seat + 1] if isinstance(points, list) else None
    problem = f"history and the replay of hand {entry.hand} give a player different points"
    table.findings.require(seen == [entry.points], Check.HISTORY, problem, [entry.points], seen)
