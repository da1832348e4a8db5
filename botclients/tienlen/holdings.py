"""Who was dealt which card, as far as it has been seen, and what follows from that."""

from collections.abc import Sequence

from botclients.game import Carry, Mismatch
from botclients.tienlen.cards import DECK, HAND_SIZE, Cards, is_card, names
from botclients.tienlen.deal import blank_state, carried_leader, instant_win, opening_state
from botclients.tienlen.findings import Contradiction, require, require_state
from botclients.tienlen.plausibility import Rules
from botclients.tienlen.timeline import Timeline
from botclients.tienlen.view import View

# By seat, the cards known to have been dealt to it, played or not.
Owned = Sequence[set[int]]


def gather(held: Sequence[Cards], timeline: Timeline) -> Owned:
    owned = [set(cards) for cards in held]
    for seat, cards in timeline.shown_cards():
        owned[seat].update(cards)
    return owned


def check_same_deal(owned: Owned, seat: int, view: View) -> None:
    """Raises if the view gives its seat cards that cannot be its own."""
    mine, hand = owned[seat], set(view.hand)
    strangers = hand - mine
    if not strangers:
        return
    unplayed = mine.difference(view.played)
    others = strangers & set().union(*owned)
    if others and unplayed and unplayed <= hand and len(hand) > max(view.counts[seat : seat + 1], default=0):
        message = f"seat {seat}'s hand also shows {names(sorted(others))}, which another seat was dealt"
        raise Contradiction(Mismatch.LEAK, message, sorted(unplayed), view.hand)
    if others or unplayed - hand or len(mine | hand) > HAND_SIZE:
        message = f"at move {view.moves} seat {seat} holds {names(sorted(strangers))}, which it was not dealt"
        raise Contradiction(Mismatch.DEAL, message, sorted(unplayed), view.hand)


def hand_rules(view: View, seat: int) -> Rules:
    hand, whose = view.hand, f"seat {seat}'s hand"
    yield all(map(is_card, hand)) and list(hand) == sorted(set(hand)), f"{whose} is not ascending cards"
    yield set(hand).isdisjoint(view.played), f"{whose} holds a card that was played"
    yield (
        len(hand) == view.counts[seat],
        f"{whose} has {len(hand)} cards, not the {view.counts[seat]} counted",
    )
    yield view.revealed is None or view.revealed[seat] == hand, f"{whose} is not the one revealed"


def check_holdings(owned: Owned, timeline: Timeline) -> None:
    """A move takes cards from its own seat alone, so counts that are right at the anchors stay right."""
    seen: set[int] = set()
    for seat, cards in enumerate(owned):
        if twice := seen & cards:
            message = f"{names(sorted(twice))} turned up with both seat {seat} and another seat"
            raise Contradiction(Mismatch.RULES, message, seen=sorted(twice))
        seen |= cards
    for state, _ in timeline.anchors.values():
        for seat, count in enumerate(state.counts):
            left = owned[seat].difference(state.played)
            if len(left) > count or len(owned[seat]) - len(left) > HAND_SIZE - count:
                message = (
                    f"seat {seat} was seen with {names(sorted(owned[seat]))}, "
                    f"which does not fit its count of {count} at move {state.moves}"
                )
                raise Contradiction(Mismatch.RULES, message, seen=sorted(owned[seat]))


def check_opening(owned: Owned, state: View, carry: Carry) -> None:
    """Holds the earliest state seen against the deal. A carry of None is one that is not known."""
    rules, seats = state.options, state.seats
    whole = {seat: tuple(sorted(owned[seat])) for seat in range(seats) if len(owned[seat]) == HAND_SIZE}
    leader = carried_leader(carry, seats)
    if carry is not None and state.first != (leader is None):
        message = f"first is {state.first}, which does not follow from the hand before"
        raise Contradiction(Mismatch.RULES, message, leader is None, state.first)
    if leader is None and not state.first:
        leader = state.turn
    if state.moves == 0 and len(whole) == seats:
        require_state(opening_state(list(whole.values()), rules, leader), state, "the deal gives")
        return
    if win := instant_win(whole, rules, state.first):
        message = f"seat {win.seat} was dealt {win.win} ({names(whole[win.seat])}), but the hand went on"
        raise Contradiction(Mismatch.RULES, message, win, state.instant)
    if state.moves == 0:
        must_include = state.must_include if state.first and rules.first_lead_three else None
        turn = state.turn if leader is None else leader
        require_state(blank_state(seats, rules, state.first, turn, must_include), state, "a deal has")
    if state.first:
        require(_first_lead_rules(owned, state), state)


def _first_lead_rules(owned: Owned, state: View) -> Rules:
    known = set(state.played).union(*owned)
    lowest = 0 if state.seats * HAND_SIZE == len(DECK) else min(known, default=DECK[-1])
    if state.options.first_lead_three:
        opener = state.played[0] if state.moves else state.must_include
        yield opener is not None and opener <= lowest, "the first play is not bound to the lowest card dealt"
        lowest = opener or 0
    if state.moves == 0:
        leader = owned[state.turn]
        possible = len(leader) < HAND_SIZE and (lowest not in known or lowest > 0)
        if state.must_include is not None:
            possible = possible and lowest not in known
        yield lowest in leader or possible, f"seat {state.turn} leads without the lowest card dealt"


def hands_at(owned: Owned, state: View) -> tuple[list[Cards], frozenset[int]]:
    """Each seat's cards at the latest state, and the seats for which they are certain.

    Any other seat is given every card that it could hold.
    """
    hands = [tuple(sorted(owned[seat].difference(state.played))) for seat in range(state.seats)]
    certain = frozenset(seat for seat, hand in enumerate(hands) if len(hand) == state.counts[seat])
    free = tuple(set(DECK).difference(state.played, *owned))
    return [hand if seat in certain else hand + free for seat, hand in enumerate(hands)], certain
