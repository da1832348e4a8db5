"""A script that takes commands as far as the product does before it starts or sends anything.

Its argument is a JSON list of places and words. It imports only the product, to run from the wheel.
"""

import locust.argument_parser  # isort: skip  (It patches `ssl`, so it must come first.)

import json
import runpy
import sys

from harness.base.errors import CannotStart
from harness.base.parsing import parse_share
from harness.bridge import TableUser
from harness.commands.parser import parse_command_line
from harness.commands.scenarios import find_scenario
from harness.config.flags import typed_flags
from harness.config.games import named_game, with_game
from harness.config.overlay import apply_settings
from harness.config.scenario_rules import check_name, checked
from harness.config.settings import read_settings
from harness.deploys.choose import choose_drivers
from harness.master.server import check_intent
from harness.scenario import Scenario, Timers
from harness.standin.settings import read_settings as read_stand_in_settings


def scenario_in(typed):
    defined = runpy.run_path(str(find_scenario(typed))).values()
    (user,) = [it for it in defined if isinstance(it, type) and TableUser in it.__bases__]
    return checked(user.scenario)


def read(words):
    if words[0] == "locust":
        flags = locust.argument_parser.get_parser(default_config_files=[]).parse_args(words[1:])
        flags.command, flags.scenario = "run", flags.locustfile
    else:
        flags = parse_command_line(words[1:] if words[0] == "rooms-harness" else ["serve", *words[3:]])
    if flags.command == "serve":
        named_game(read_stand_in_settings(flags, {}).game)
        return
    if flags.command == "compare":
        parse_share(flags.tolerance)
    # Under Locust, a flag that its page shows is empty by default.
    settings = read_settings({flag: it for flag, it in typed_flags(flags).items() if it != ""})
    if hasattr(flags, "scenario"):
        scenario = checked(with_game(scenario_in(flags.scenario), settings.game))
        check_intent(scenario, settings)
        apply_settings(scenario, settings, Timers())
    else:
        named_game(settings.game)
        choose_drivers(settings.deploy, notify=print)
        for name in settings.allow:
            check_name(name, Scenario(name="any", tables=1))


if __name__ == "__main__":
    refusals = []
    for place, words in json.loads(sys.argv[1]):
        try:
            read(words)
        except (CannotStart, SystemExit) as error:
            refusals.append(f"{place}: {' '.join(words)}: {error}")
    sys.exit("\n".join(refusals) or None)
