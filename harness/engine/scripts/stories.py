"""Turns the story in an evidence file into a script."""

import math
from collections.abc import Iterator

from msgspec.structs import replace

from botclients.games import DEFAULT_GAME, game_named
from harness.engine.scripts.attempts import Missed
from harness.formats import story as told
from harness.formats.evidence import Evidence
from harness.formats.script import AnyStep, Behave, Bot, Deploy, Pause, Play, Script
from harness.formats.story import Behaved, Deployed, DeployStage, Place, Story
from harness.judge.observations import Role
from harness.scenario import TableKind

MOST_BEHAVIOURS = 6
MOST_DEPLOYS = 2
# A behaviour that ended longer ago than this is not taken to have harmed a move.
BEFORE_THE_MOVE_S = 2.0
# A wait between hands that is longer than this changes nothing more, and brings the next deal nearer.
LONGEST_PAUSE_SHARE = 0.4  # of the countdown
_BOTS: dict[str, Bot] = {
    Role.LOBBY_WATCHER: "lobby-watcher",
    Role.NEW_PROFILE: "visitor",
    Role.DELETED_PROFILE: "visitor",
    Role.SIGNING_UP: "sign-ups",
}
Disturbance = Behaved | Deployed


def script_of(evidence: Evidence) -> Script:
    """Raises Missed if the evidence does not hold enough."""
    if (story := evidence.story) is None:
        raise Missed("it has no story: it is from an older release, or from a test across many hands")
    game = evidence.game or DEFAULT_GAME
    script = Script(check=evidence.check, message=evidence.message, game=game, timers=story.timers, steps=[])
    if story.steps is not None:
        return replace(script, steps=story.steps)
    if story.table is not None and story.place is not None:
        # The next hand may have been dealt by the time that a move is found wrong.
        hand = story.place.hand if story.move_s is None else evidence.hand or story.place.hand
        return _at_a_table(script, story, story.table, story.place, hand)
    bot = next((_BOTS[it.role] for it in story.people if it.role in _BOTS), None)
    if bot is None or story.walk:
        raise Missed("its story does not reach back to the opening of the room")
    # Such a bot has a lobby to look at only if some table opens a room.
    deploys = [_deploy(it, None) for it in _near_the_end(story, None) if isinstance(it, Deployed)]
    steps: list[AnyStep] = [Play(), *deploys, Play()]
    return replace(script, table=TableKind(seats=2, public=True), beside=bot, steps=steps)


def _at_a_table(script: Script, story: Story, kind: TableKind, end: Place, hand: int) -> Script:
    marks = _near_the_end(story, hand)
    places = [it.place for it in marks if it.place is not None] + [end]
    at_rest = [it.place.status for it in marks if isinstance(it, Deployed) and it.place] + [end.status]
    rests = kind.rests if set(at_rest) != {"playing"} else None
    rests = "waiting" if "waiting" in at_rest[:-1] else None if rests == "waiting" else rests
    shipped = game_named(script.game).strategies
    dealt = (it for it in story.events if isinstance(it, told.RoomShown) and it.status == "playing")
    kind = replace(
        kind,
        weight=1.0,
        # A file must not make us load code, and moves are chosen anew in any case.
        strategies=[it if it in shipped else TableKind().strategies[0] for it in kind.strategies],
        options=next((it.options for it in dealt if it.hand >= places[0].hand), kind.options),
        behaviours={it.name: 0.0 for it in marks if isinstance(it, Behaved)},
        hands_per_room=None,
        rests=rests,
    )
    # A room's first hand is unlike the others, since nothing is carried over to it.
    lead_in: list[AnyStep] = (
        [Play()] if places[0].hand > 1 and places[0].status == "playing" and not rests else []
    )
    steps = [*lead_in, *_steps(story, marks, end)]
    if rests and end.status != "playing":
        # Nobody was playing, so what went wrong may have taken just this long to come about.
        since = max([_last_change(story, 0.0), *(it.at_s for it in marks)])
        steps.append(Pause(seconds=round(min(max(0.0, -since), 2 * story.timers.longest_absence), 2)))
    return replace(script, table=kind, think=story.think, steps=steps)


def _near_the_end(story: Story, hand: int | None) -> list[Disturbance]:
    """The disturbances of the violation's hand, and the recent ones of the hand before."""
    move_s, recent = story.move_s, -2 * story.timers.longest_absence

    def is_near(it: Disturbance) -> bool:
        is_recent = it.at_s + (getattr(it, "took_s", None) or 0) >= recent + (move_s or 0)
        if hand is None or it.place is None:
            return is_recent
        return it.place.hand >= hand or (is_recent and it.place.hand == hand - 1)

    behaviours = [it for it in story.events if isinstance(it, Behaved) and it.moment and is_near(it)]
    at_the_move = [it for it in behaviours if move_s is not None and _bears_on(it, move_s)][-1:]
    # A try must be short enough to be made several times, so those before the last one have a budget.
    while sum(it.took_s or 0 for it in behaviours[:-1]) > story.timers.longest_absence:
        behaviours.pop(0)
    behaviours = [it for it in behaviours[:-1] if it.at_s >= recent] + behaviours[-1:]
    others = [it for it in behaviours if it not in at_the_move][len(at_the_move) - MOST_BEHAVIOURS :]
    deploys = [it for it in _deploys(story) if is_near(it)]
    if move_s is not None:
        # Of the deploys after the move that went wrong, only the first is likely to have lost it.
        deploys = deploys[: 1 + sum(it.at_s <= move_s for it in deploys)]
    marks: list[Disturbance] = [*at_the_move, *others, *deploys[-MOST_DEPLOYS:]]
    return sorted(marks, key=lambda it: it.at_s)


def _bears_on(behaviour: Behaved, move_s: float) -> bool:
    took_s = math.inf if behaviour.took_s is None else behaviour.took_s
    return 0 <= move_s - behaviour.at_s <= took_s + BEFORE_THE_MOVE_S


def _deploys(story: Story) -> list[Deployed]:
    return [it for it in story.events if isinstance(it, Deployed) and it.stage is DeployStage.BEGAN]


def _steps(story: Story, marks: list[Disturbance], end: Place) -> Iterator[AnyStep]:
    first = marks[0].place if marks and marks[0].place else end
    at, aimed = Place("playing", first.hand, 0), _at_last_action(story, marks, end)
    for before, it, after in zip([None, *marks], marks, [*marks[1:], None], strict=False):
        place = it.place or at
        if it is aimed:
            place = end
        elif before is not None and _overlaps(before, it):
            yield _pause(story, it.at_s - before.at_s, place)
        else:
            yield from _play(at, place)
            if isinstance(it, Deployed) and place.status != "playing":
                yield _pause(story, it.at_s - _last_change(story, it.at_s), place)
        if isinstance(it, Deployed):
            yield _deploy(it, it.place, it is aimed)
        else:
            yield Behave(
                name=it.name,
                moment=it.moment or "",
                seed=it.seed,
                by_host=it.who == _host(story, it.at_s),
                may_be_skipped=it.took_s is not None and not it.done,
                until_deploy=after is not None and after is not aimed and _overlaps(it, after),
            )
        at = place
    if not marks or (end.hand, end.status) != (at.hand, at.status):
        yield from _play(at, end)


def _at_last_action(story: Story, marks: list[Disturbance], end: Place) -> Deployed | None:
    """The deploy that came in the last turn of the violation's hand, whether it was aimed there or not."""
    last = next((it for it in _deploys(story)[-1:] if it in marks), None)
    in_hand = last and last.place and (last.place.hand, last.place.status) == (end.hand, "playing")
    return last if in_hand and story.ended_near_kill else None


def _play(since: Place, to: Place) -> Iterator[Play]:
    """However many hands lay between, one stands for them."""
    if to.status == "waiting":
        return
    moved_on = (to.hand, to.status) != (since.hand, since.status)
    if moved_on and (since.status == "playing" or to.status == "between"):
        yield Play()
    if to.status == "playing" and (moves := to.moves - since.moves * (to.hand == since.hand)) > 0:
        yield Play(moves=moves)


def _pause(story: Story, seconds: float, until: Place) -> Pause:
    """In a hand the wait is kept, since it decides how soon after a deploy an absent player comes back."""
    timers = story.timers
    longest = timers.longest_absence if until.status == "playing" else LONGEST_PAUSE_SHARE * timers.next_hand
    return Pause(seconds=round(min(max(0.0, seconds), longest), 2))


def _overlaps(behaviour: Disturbance, deploy: Disturbance) -> bool:
    if not (isinstance(behaviour, Behaved) and isinstance(deploy, Deployed)):
        return False
    return behaviour.took_s is None or behaviour.at_s + behaviour.took_s > deploy.at_s


def _deploy(it: Deployed, place: Place | None, aimed: bool = False) -> Deploy:
    meets = place.status if place else None
    return Deploy(kind=it.how, hold_s=it.hold_s, service=it.service, meets=meets, aimed=aimed)


def _rooms_before(story: Story, at_s: float) -> list[told.RoomShown]:
    return [it for it in story.events if isinstance(it, told.RoomShown) and it.at_s <= at_s]


def _host(story: Story, at_s: float) -> int | None:
    shown = _rooms_before(story, at_s)
    return shown[-1].host if shown else story.room.opened_by if story.room else None


def _last_change(story: Story, at_s: float) -> float:
    """When the room came to the status that it had at this time."""
    shown = _rooms_before(story, at_s)
    alike = (it for it in shown if (it.hand, it.status) == (shown[-1].hand, shown[-1].status))
    return next((it.at_s for it in alike), at_s)
