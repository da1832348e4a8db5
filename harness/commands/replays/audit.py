"""The `audit` command: referees stored replays again."""

import json
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from botclients.game import Game, knows_rules
from botclients.games import DEFAULT_GAME, game_named
from botclients.text import printable
from harness.base.errors import CannotStart, ExitCode
from harness.commands.replays.own_files import own_file
from harness.commands.replays.reading import read_replays

LINE_LIMIT = 2000
# More than the largest file holds of real ones. Each is kept until the end.
MOST_BAD = 100_000


def audit_files(paths: Sequence[Path], as_json: bool, same_rules: bool = False) -> int:
    """Returns 0 if every replay is right, 1 if any is bad, and 2 if a file cannot be read."""
    checked = 0
    bad: list[dict[str, Any]] = []
    try:
        if not paths:
            raise CannotStart("name at least one file of replays")
        for path in paths:
            for replay in read_replays(path):
                if (kind := own_file(replay)) is not None:
                    raise kind.refusal(path, "a file of replays")
                if reason := _fault(replay, same_rules):
                    bad.append({"index": checked, "reason": reason[:LINE_LIMIT], "file": str(path)})
                if len(bad) > MOST_BAD:
                    raise CannotStart(
                        f"gave up in {path} after {MOST_BAD:,} bad records, such as: {bad[0]['reason']}"
                    )
                checked += 1
    except CannotStart as error:
        return refuse(error)
    if as_json:
        print(json.dumps({"checked": checked, "bad": bad}))
    else:
        for entry in bad:
            print(printable(f"{entry['file']}: replay {entry['index']}: {entry['reason']}", LINE_LIMIT))
        print(f"{checked} {'replay' if checked == 1 else 'replays'} checked, {len(bad)} bad")
    return ExitCode.FAIL if bad else ExitCode.PASS


def refuse(error: CannotStart) -> int:
    print(printable(str(error), LINE_LIMIT), file=sys.stderr)
    return ExitCode.CANNOT_START


def game_of(replay: Mapping[str, Any]) -> Game:
    """Raises LookupError for a game that has no referee here."""
    return game_named(str(replay.get("gameId", DEFAULT_GAME)))


def version_note(replay: Mapping[str, Any], game: Game, same_rules: bool) -> str:
    """What to add to a disagreement that may only be a change of rules."""
    version = replay.get("gameVersion")
    if same_rules or version is None or knows_rules(game, str(version)):
        return ""
    return f" (the replay is of version {version!s:.40}; the referee knows {', '.join(game.versions)})"


def _fault(replay: Mapping[str, Any], same_rules: bool) -> str | None:
    try:
        game = game_of(replay)
    except LookupError as error:
        return str(error)
    fault = game.audit(replay)
    return fault.reason + version_note(replay, game, same_rules) if fault else None
