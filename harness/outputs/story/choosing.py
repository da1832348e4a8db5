"""Which lines of a story to show: the few that led up to the violation, and the stretch around it."""

from collections.abc import Sequence
from itertools import groupby, takewhile

from harness.formats import story
from harness.formats.evidence import Evidence
from harness.formats.story import DeployStage, Outcome, SocketChange
from harness.outputs.story.drawing import Drawing, drawing_of
from harness.outputs.story.lines import NO_SEAT, Line, Teller, Tone, Way, game_of

LEAD_UP_LINES = 6
FEWEST_OTHER_LINES = 3
LEAD_UP_VIEWS = 3
JUST_BEFORE_S = 0.001
# Longer than the platform's longest absence, after which a disturbance has had its effect.
LEAD_UP_S = 120.0
LINES_BEFORE = 16
LINES_AFTER = 5
# The checks that can be understood only from the cards that were dealt.
ABOUT_THE_DEAL = frozenset({"referee", "same-deal", "hidden-cards", "replay", "fair-deals"})
ABOUT_THE_CARDS = ABOUT_THE_DEAL | {"views-agree", "illegal-refused", "refusal-explained", "server-bots"}
ABOUT_THE_VIEWS = frozenset({"view-delivery", "view-order", "views-agree", "hidden-cards"})

_WHO_MAY_MEET = _OPENING, _CHANGE_OF_ENTRY, _CHILD_COMES = "opening", "change of entry", "child comes"
_CHANGING_CALLS = frozenset(
    {"change_room", "set_seat", "leave", "watch", "delete_profile", "change_profile", "invite"}
)


def lead_up(evidence: Evidence, lines: Sequence[Line]) -> list[Line]:
    """The last line of each kind that could bear on the violation, the nearest ones if there are many."""
    if (told := evidence.story) is None:
        return []
    last: dict[object, Line] = {}
    for line in lines:
        if line.tone is Tone.VIOLATION:
            break
        if line.at_s >= evidence.went_wrong_s - LEAD_UP_S and (kind := _kind(line, told, last)) is not None:
            last.pop(kind, None)
            last[kind] = line
    if evidence.check in ABOUT_THE_VIEWS:
        views = [it for it in lines if isinstance(it.event, story.ViewShown) and it.at_s <= 0]
        last |= {line: line for line in views[-LEAD_UP_VIEWS:]}
    always = [
        it for kind, it in last.items() if isinstance(it.event, story.Deployed) or kind in _WHO_MAY_MEET
    ]
    others = [line for line in last.values() if line not in always]
    chosen = {*always, *others[-max(LEAD_UP_LINES - len(always), FEWEST_OTHER_LINES) :]}
    if told.move_s is not None:
        chosen |= _from_the_move(lines, told.move_s, evidence.move or 0)
    return [line for line in lines if line in chosen]


def _from_the_move(lines: Sequence[Line], move_s: float, move: int) -> set[Line]:
    """The move, and a behaviour in the turn after it.

    With them goes the end of the deploy that it was made in, or else the next deploy, which may have lost it.
    """
    later = [it for it in lines if it.at_s >= move_s]
    turn = takewhile(lambda it: not (isinstance(it.event, story.ViewShown) and it.event.move != move), later)
    behaviours = [it for it in turn if isinstance(it.event, story.Behaved)]
    deploys = [it for it in later if isinstance(it.event, story.Deployed)]
    deploys = [it for it in deploys if getattr(it.event, "stage", None) is not DeployStage.SEATS_BACK]
    return {next(it for it in later if it.tone is Tone.VIOLATION), *behaviours[:1], *deploys[:1]}


def _kind(line: Line, told: story.Story, last: dict[object, Line]) -> object:
    match event := line.event:
        case story.Deployed() if event.stage is not DeployStage.SEATS_BACK:
            if event.stage is DeployStage.BEGAN:
                last.pop(DeployStage.SERVER_BACK, None)
            return event.stage
        case story.Behaved() | story.Paused():
            return type(event)
        case story.Socket() if told.walk and line.lanes == [NO_SEAT]:
            pass
        case story.Socket(change=SocketChange.ENTERED):
            return "entry" if last else None
        case story.Socket() if line.tone is not Tone.PLAIN:
            # A deploy cuts every socket, and its own lines say so.
            lost = event.change in (SocketChange.CUT, SocketChange.ENDED, SocketChange.FAILED)
            if event.by_us or not (lost and DeployStage.BEGAN in last):
                return "disturbance" if event.by_us else event.change
        case story.Asked() if line.way is not Way.TO_SERVER:
            pass
        case story.RoomShown() if line.tone is Tone.ODD:
            return "takeover"
        case story.RoomShown(status="between") if "action" in last and isinstance(
            last["action"].event, story.Acted
        ):
            return "action"  # the hand's end says more than its last move
        case story.RoomShown() if line.at_s > -JUST_BEFORE_S:
            return "room"
        case story.Acted():
            return "action"
        case story.Called() if not event.elsewhere:
            if event.outcome is Outcome.ANSWERED and (kind := _of_accounts(event, told)) is not None:
                return kind
            if event.name in _CHANGING_CALLS or (event.name == "join" and (told.walk or last)):
                return event.name, event.outcome
            if event.outcome is Outcome.FAILED or abs(event.at_s + (event.took_s or 0)) < JUST_BEFORE_S:
                return "call"
            return "entry" if event.name == "enter" else None
    return None


def _of_accounts(event: story.Called, told: story.Story) -> str | None:
    """The calls that decide who may meet in a room, which later calls of the same name must not hide."""
    fields = event.arguments[-1] if event.arguments and isinstance(event.arguments[-1], dict) else {}
    if event.name == "create_room" and fields.get("entry", "named") != "named":
        return _OPENING
    if event.name == "change_room" and "entry" in fields and any(it.account for it in told.people):
        return _CHANGE_OF_ENTRY
    return _CHILD_COMES if event.restricted and event.name in ("join", "watch") else None


def last_views(evidence: Evidence, everyones: bool) -> dict[str, Drawing]:
    """The last view before the violation: everyone's, or that of the person whom it names."""
    told, game = evidence.story, game_of(evidence)
    if told is None or game is None:
        return {}
    views = {
        it.who: drawing
        for it in told.events
        if isinstance(it, story.ViewShown) and it.at_s <= 0 and isinstance(it.view, dict)
        if (everyones or it.who == told.who) and (drawing := drawing_of(game, it.view))
    }
    return {Teller(told, game).name(who): views[who] for who in sorted(views)}


def stretch(evidence: Evidence, lines: Sequence[Line]) -> list[Line | int]:
    """The lines around the violation, and those that led up to it. A number stands for lines left out."""
    # If there are two such lines, the first is the move that the violation is about.
    wrong = [line for line in lines if line.tone is Tone.VIOLATION]
    at = lines.index(wrong[0]) if wrong else 0
    chosen = {*lead_up(evidence, lines), *lines[max(0, at - LINES_BEFORE) : at + 1 + LINES_AFTER], *wrong}
    shown: list[Line | int] = []
    for is_chosen, group in groupby(lines, chosen.__contains__):
        # Saying that one line is left out would take as much room as the line.
        shown += row if len(row := list(group)) == 1 or is_chosen else [len(row)]
    return shown
