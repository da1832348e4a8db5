"""A bot that tells the judge all that it hears and does."""

from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, TypeVar

from msgspec import Raw

from botclients.bots import Bot
from botclients.game import Action
from botclients.rooms import Identity, SentAction, ViewPush
from harness.behaviours.context import Unanswered
from harness.engine.observed_seat import ObservedSeat
from harness.judge import observations as seen

if TYPE_CHECKING:
    from harness.engine.judged.table import JudgedTable

T = TypeVar("T")


class JudgedBot(ObservedSeat, Bot):
    table: "JudgedTable"

    def __init__(self, table: "JudgedTable", who: Identity) -> None:
        super().__init__(table, who)
        self.number = table.observer.next_number()
        self._now = table.now
        self._observe(seen.ClientAdded(self._now(), self.number, who.profile_id, seen.Role.PLAYER))

    def _observe(self, observation: seen.Observation) -> None:
        if not self.gone:
            with self._judging():
                self.table.observer.observe(observation)

    @contextmanager
    def _judging(self) -> Iterator[None]:
        """A connection only logs its listener's errors, and a table whose judge has crashed must not pass."""
        try:
            yield
        except Exception as error:
            self.table.fail(error)

    def detach(self) -> None:
        if self.seat.sent is not None:
            self._observe(seen.ActionUnanswered(self._now(), self.number))
        self._observe(seen.ClientRemoved(self._now(), self.number))
        super().detach()

    async def _call_hub(self, method: Callable[..., Awaitable[T]], *arguments: object) -> T:
        try:
            return await self.table.caller.hub(self.number, self.seat.connection, self.who, method, arguments)
        except Unanswered as error:
            raise error.__cause__ or error from None

    def _send(self, action: Action) -> SentAction:
        # No strategy gets an illegal action this far, so it is a test's own, and meant to be refused.
        provoked = self.table.game.refusal(self.view, action) is not None
        sent = super()._send(action)
        self._observe(seen.ActionSent(sent.sent_at, self.number, sent.hand, action, provoked))
        return sent

    def on_view(self, hand: int, push: ViewPush, raw: Raw) -> None:
        """A view that the judge rejects is not played from."""
        pushed = seen.ViewPushed(self._now(), self.number, hand, raw)
        with self._judging():
            if not self.gone and self.table.observer.recorder.observe_view(pushed, push):
                super().on_view(hand, push, raw)

    def on_answer(self, sent: SentAction, refusal: str | None) -> None:
        self._observe(seen.ActionAnswered(self._now(), self.number, refusal))
        super().on_answer(sent, refusal)

    def on_doubt(self, sent: SentAction) -> None:
        self._observe(seen.ActionUnanswered(self._now(), self.number))
        super().on_doubt(sent)
