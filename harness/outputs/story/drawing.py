"""What a game makes of a view for people: groups of cards, a picture such as a board, or both."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from botclients.errors import GameMistake
from botclients.game import Card, Game


@dataclass(frozen=True)
class Drawing:
    cards: Mapping[str, Sequence[Card]] = field(default_factory=dict)
    picture: str = ""

    def __bool__(self) -> bool:
        return bool(self.cards or self.picture)


def drawing_of(game: Game | None, value: object) -> Drawing:
    """The value may be anything. A mistake of the game's is shown in its place, and costs no report."""
    if game is None or not isinstance(value, dict):
        return Drawing()
    try:
        return Drawing(game.cards_in(value), game.draw(value))
    except GameMistake as mistake:
        return Drawing(picture=str(mistake))
