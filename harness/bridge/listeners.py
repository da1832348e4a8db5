"""Notices that a listener has raised, which Locust only logs."""

import locust.event
from locust import log

from harness.formats.summary import Ground, Reason

LISTENER_RAISED = Reason(
    Ground.SCENARIO, "a listener of the locustfile raised: Locust's log has the traceback"
)


class _Listeners:
    """Locust sets one flag for these and for its own greenlets, whose errors need not spoil a run."""

    raised = False

    def _note(self, raised: bool) -> None:
        self.raised = log.unhandled_greenlet_exception = raised

    unhandled_greenlet_exception = property(fset=_note)


listeners = _Listeners()
vars(locust.event).update(log=listeners)
