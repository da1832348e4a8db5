"""The findings of Tiến lên, which name cards."""

from collections.abc import Sequence

from botclients.game import Event, Mismatch
from botclients.rules.findings import Contradiction as Contradiction
from botclients.rules.findings import require_view
from botclients.tienlen.plausibility import Rules, first_broken
from botclients.tienlen.view import View
from botclients.tienlen.words import field_words


def require(rules: Rules, state: View, earlier: View | None = None) -> None:
    if broken := first_broken(rules):
        when = f"between moves {earlier.moves} and {state.moves}" if earlier else f"at move {state.moves}"
        raise Contradiction(Mismatch.RULES, f"{when} {broken}", earlier, state)


def require_state(expected: View, seen: View, source: str, kind: Mismatch = Mismatch.RULES) -> None:
    """`source` says where the expected state comes from, as in "the rules give"."""
    require_view(expected, seen, source, kind, field_words)


def require_events(expected: Sequence[Event], seen: Sequence[Event], move: int) -> None:
    """No events are always right: the view may answer an Enter."""
    if not seen or seen == expected:
        return
    kinds, seen_kinds = (", ".join(event["type"] for event in events[:12]) for events in (expected, seen))
    if kinds != seen_kinds:
        detail = f"the events are {seen_kinds}, but should be {kinds}"
    else:
        wrong = [(ours, theirs) for ours, theirs in zip(expected, seen, strict=False) if ours != theirs]
        ours, theirs = wrong[0] if wrong else (expected[-1], seen[-1])
        field = next((key for key in ours if ours[key] != theirs.get(key)), "type")
        shown, right = (field_words(field.replace("combo", "table"), e.get(field)) for e in (theirs, ours))
        detail = f"the {ours['type']} event's {field} is {shown}, but should be {right}"
    raise Contradiction(Mismatch.RULES, f"at move {move} {detail}", expected, seen)
