"""Every view is the one that the rules give. A view that is not is rejected, and no bot plays from it."""

from typing import Any

from botclients.game import Finding, Follower, Mismatch
from botclients.rooms import ViewPush
from harness.judge.check import Check, Kind, has_secrets
from harness.judge.checks.secrecy import HIDDEN_CARDS
from harness.judge.excuses import ALREADY_REPORTED
from harness.judge.findings import EnterAgain, Violation
from harness.judge.judge import Judge, on
from harness.judge.observations import Phase, PlayFailed, Role
from harness.judge.state import Client, Hand

REFEREE = Check("referee", "Every view and event is the one that our referee gives", always_promised=True)
VIEWS_AGREE = Check("views-agree", "All views of one move show the same public state")
SAME_DEAL = Check(
    "same-deal", "A returning player, and the replay, show the cards that were dealt", applies_to=has_secrets
)
VIEW_DELIVERY = Check(
    "view-delivery", "An unbroken connection is sent every view, and one at Enter", Kind.STRAIN
)

_CHECK_FOR = {
    Mismatch.RULES: REFEREE,
    Mismatch.VIEWS: VIEWS_AGREE,
    Mismatch.DEAL: SAME_DEAL,
    Mismatch.LEAK: HIDDEN_CARDS,
}
# The view itself, the one that an Enter gave in its place, and that of the next move.
MOST_REJECTIONS = 3


def accepts(judge: Judge, hand: Hand, follower: Follower, client: Client, push: ViewPush) -> bool:
    view, checked = push.view, judge.checked
    checked[REFEREE] += 1
    if view.moves <= hand.moves:
        checked[VIEWS_AGREE] += 1
    # One more move for the same seat needs no new right to its cards.
    if client.position is None or client.view.seat != view.seat or not push.events:
        if client.position is None and hand.moves >= 0 and view.seat is not None and judge.game.has_secrets:
            checked[SAME_DEAL] += 1
        if not _is_for_its_seat(judge, hand, client, view):
            return False
    return settles(judge, hand, client, push, follower.observe(view, push.events))


def settles(judge: Judge, hand: Hand, client: Client, push: ViewPush, found: Finding | None) -> bool:
    """Takes what the follower made of a view, and returns whether the view is accepted."""
    view = push.view
    if found is not None and not _referee_starts_again(judge, hand, client, push):
        hand.disputed_move = view.moves
        report_finding(judge, hand, found, client.number, view.moves)
        return False
    if hand.disputed_move is not None and view.moves > hand.disputed_move:
        hand.disputed_move = None
    return True


def wrong_seat_check(judge: Judge) -> Check:
    """Where nothing is hidden, another seat's view gives nothing away. It is only the wrong one."""
    return HIDDEN_CARDS if judge.game.has_secrets else REFEREE


def _is_for_its_seat(judge: Judge, hand: Hand, client: Client, view: Any) -> bool:
    dealt_in = client.profile in hand.profiles and client.role is not Role.WATCHER
    own = hand.profiles.index(client.profile) if dealt_in else None
    if view.seat == own or view.over:
        return True
    if view.seat is None:
        check, problem = VIEW_DELIVERY, f"seat {own} was sent a watcher's view"
        problem += ", without its cards" if judge.game.has_secrets else ""
    else:
        whom = "someone with no seat" if own is None else f"seat {own}"
        check, problem = wrong_seat_check(judge), f"{whom} was sent the view of seat {view.seat}"
    judge.report_once(hand, Violation(check, problem, own, view.seat, client.number, hand.number, view.moves))
    return False


def _referee_starts_again(judge: Judge, hand: Hand, client: Client, push: ViewPush) -> bool:
    """If the server keeps to a state that was reported, the rest of the hand is judged from that state.

    It keeps to it when a later view, or the same one asked for again, makes sense by itself.
    """
    if hand.disputed_move is None or (push.view.moves == hand.disputed_move and not client.rejections):
        return False
    follower = judge.game.follow(hand.options, None)
    if follower.observe(push.view, push.events) is not None:
        return False
    judge.grant(ALREADY_REPORTED)
    judge.followers[hand.number], hand.disputed_move = follower, None
    return True


def report_finding(
    judge: Judge, hand: Hand, found: Finding, connection: int | None, move: int | None
) -> None:
    violation = Violation(
        _CHECK_FOR[found.kind],
        found.message,
        found.expected,
        found.seen,
        connection,
        hand.number,
        move,
        of_rules=found.kind is Mismatch.RULES,
    )
    judge.report_once(hand, violation)


def reject(judge: Judge, hand: Hand | None, client: Client) -> None:
    """The client is then like a fresh connection: its next view need not follow from its last."""
    state = judge.state
    client.position = None
    client.rejections += 1
    state.moved_at = state.now
    if hand is not None:
        hand.disrupted = True
    if client.rejections >= MOST_REJECTIONS:
        judge.give_up("the server keeps sending views that no bot can play from")
    elif client.rejections == 1 and state.phase is not Phase.LEAVING:
        judge.listener.on_request(EnterAgain(client.number))


def makes_sense(judge: Judge, hand: Hand, client: Client, view: Any) -> bool:
    """Judges one view by itself. With the live checks off, that is done only after trouble."""
    judge.ran(REFEREE)
    if found := judge.game.follow(hand.options, None).observe(view, ()):
        report_finding(judge, hand, found, client.number, view.moves)
    return found is None


@on(PlayFailed)
def _play_failed(judge: Judge, it: PlayFailed) -> None:
    client, hand = judge.state.clients[it.connection], judge.state.hand
    if hand is not None and not makes_sense(judge, hand, client, client.view):
        reject(judge, hand, client)
