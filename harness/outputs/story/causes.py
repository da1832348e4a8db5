"""What the terminal, summary.md, junit.xml and the report say of a likely cause."""

import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from harness.formats.causes import DURING, Cause, Occasion, Shared, Subject
from harness.formats.summary import Summary

# After these, a cause is given without what led up to it and without the server's lines.
CAUSES_IN_FULL = 4

_OCCASIONS = {
    Occasion.ACTION: "other actions",
    Occasion.CALL: "other calls",
    Occasion.DEAL: "other deals and ends of hands",
    Occasion.SECOND: "the tables' other seconds",
    Occasion.WALK: "the walkers' other seconds",
}


@dataclass(frozen=True)
class Told:
    cause: Cause
    title: str
    in_common: list[str]
    file: str | None
    repro: str | None

    @property
    def when(self) -> str:
        into_run = "" if self.cause.at_s is None else f", {self.cause.at_s:.0f} s into the run"
        return self.cause.time + into_run

    def text(self, brief: bool = False) -> list[str]:
        """The lines under the title."""
        return [*self.in_common, *self.details(brief)]

    def details(self, brief: bool) -> Iterator[str]:
        if self.cause.lead_up and not brief:
            yield f"Before the one at {self.when}:"
            yield from (f"  {line}" for line in self.cause.lead_up)
        elif self.file:
            yield f"At {self.when}"
        if self.cause.server_log and not brief:
            yield "The server's log then:"
            yield from (f"  | {line}" for line in self.cause.server_log)
        if self.file:
            yield f"Evidence: {self.file}"
        if self.repro:
            yield f"Repro: {self.repro}"


def told_causes(summary: Summary, folder: Path, absolute: bool = False) -> list[Told]:
    """Those that fail the run come first, and then the earlier, which may have brought the later about.

    Unless `absolute`, a path is from the current directory if the run is under it.
    """
    shown, failed = folder.resolve(), summary.failed_checks
    if not absolute and shown.is_relative_to(Path.cwd()):
        shown = shown.relative_to(Path.cwd())
    told = []
    for cause in sorted(
        summary.causes, key=lambda it: (it.check not in failed, it.at_s is None, it.at_s or 0)
    ):
        everything = summary.violations.get(cause.check, cause.times)
        count = f"x{cause.times:,}" if cause.times == everything else f"{cause.times:,} of {everything:,}"
        title = f"{cause.check} {count}{f', at {cause.call}' if cause.call else ''}"
        file = str(shown / cause.files[0]) if cause.files else None
        if file and file.startswith("-"):
            file = f"./{file}"
        repro = None
        if file and cause.has_story:
            repro = shlex.join(["rooms-harness", "repro", file, *summary.repro_flags])
        in_common = [shared_words(it, everything) for it in cause.shared]
        told.append(
            Told(cause, f"{title}: {cause.message}" if cause.message else title, in_common, file, repro)
        )
    return told


def shared_words(shared: Shared, violations: int) -> str:
    it, share = shared.circumstance, shared.others_with / shared.others
    named = f"{'an' if it.name.startswith(tuple('aeiou')) else 'a'} {it.name}".strip()
    subject = {
        Subject.BEHAVIOUR: named,
        Subject.DEPLOY: f"{named} deploy" + ("" if it.within_s == DURING else "'s end"),
        Subject.CALL: f"a call of {it.name}",
        Subject.SOCKET_LOST: "a lost socket",
        Subject.PAUSE: "a pause of the harness",
    }[it.subject]
    window = f"{it.within_s * 1000:.0f} ms" if it.within_s < 1 else f"{it.within_s:g} s"
    when = "during" if it.within_s == DURING else f"within {window} of"
    rate = f"none of {shared.others:,}" if not share else "under 1% of" if share < 0.01 else f"{share:.0%} of"
    others = _OCCASIONS[shared.occasion]
    others = others if share else others.removeprefix("the tables' ").removeprefix("the walkers' ")
    return f"{shared.times:,} of {violations:,} came {when} {subject}; {rate} {others} did"
