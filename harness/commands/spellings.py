"""Flags as people know them from Locust and k6: read as ours if they mean the same, and else explained."""

import re
from collections.abc import Collection, Mapping, Sequence

from harness.base.errors import CannotStart
from harness.base.parsing import nearest

SAME_AS = {
    **dict.fromkeys(("--host", "-H"), "--target"),
    **dict.fromkeys(("--run-time", "-t", "-d"), "--duration"),
    "-r": "--spawn-rate",
    "--master-bind-port": "--master-port",
}
_BEFORE_A_SCENARIO, _WITH_A_SCENARIO = ("-f", "--locustfile"), ("run", "worker", "capacity")
_USERS = "--users --user -u --vus --vu --max-vus --clients --players --bots --concurrency --rooms"
# Their flags; one of ours that the command must have for the advice to apply; the advice.
_NOT_THE_SAME = (
    (_USERS, "--tables", "a user could be a table or a bot. --tables N counts tables, of up to four bots"),
    (_USERS, "--bots", "--bots N counts the bots that take a seat"),
    (_USERS, "--most", "a search chooses its own numbers of tables, from --start N to --most N"),
    ("--tables", "--most", "a search chooses its own numbers of tables, from --start N to --most N"),
    (
        "--duration --run-time -t -d",
        "--hold",
        "each step of a search lasts for --settle TIME and --hold TIME",
    ),
    ("--spawn-rate -r --ramp", "--settle", "a step opens its tables in the first half of --settle TIME"),
    ("--hatch-rate", "--spawn-rate", "--spawn-rate N opens N tables a second"),
    ("--iterations -i", "--hands", "--hands N stops after N hands in all"),
    ("--rps --rate", "--arrivals", "--arrivals sets the new tables a second, and --think the bots' pace"),
    ("--wait-time --sleep --speed", "--think", "--think RANGE sets the time before each action"),
    ("--stage --stages -s", "--ramp", "--ramp TIME opens the tables slowly, and a scenario can have stages"),
    ("--tags -T --exclude-tags -E", "--only", "--only keeps some of a scenario's behaviours"),
    ("--time", "--duration", "--duration TIME says how long to go on"),
    ("--url --base-url --server", "--target", "--target URL names the server"),
    ("--port", "--target", "the port is part of --target, as in --target localhost:4720"),
    ("--target", "--host", "the stand-in is the server, and listens at --host and --port"),
    (
        "--insecure --insecure-skip-tls-verify -k",
        "--ca-file",
        "name the certificate to trust: --ca-file FILE",
    ),
    ("--scenario", "--processes", "name the scenario with no flag before it"),
    ("--no-web", "--web", "a run serves no page unless it has --web"),
    ("--autostart", "--web", "--web serves Locust's page, and the run starts at once"),
    ("--web-host --master-bind-host", "--bind", "--bind ADDRESS is where the page and the master listen"),
    ("--master", "--expect-workers", "--expect-workers N makes a run wait for N workers"),
    ("--worker --master-host", "--expect-workers", "start a worker with `rooms-harness worker`"),
    ("--workers", "--processes", "--processes N starts N engines on this machine"),
    (
        "--html --csv --json --json-file --summary-export --logfile --log -o --output",
        "--threshold",
        "every run writes report.html, summary.json and its logs to the folder that --out DIR names",
    ),
)
_FLAG = re.compile(r"(--?[A-Za-z][^\s=]*)(=.*)?", re.DOTALL)


def in_our_spelling(command: str, words: Sequence[str], flags_of: Mapping[str, Collection[str]]) -> list[str]:
    """`flags_of` has each command's flags. Refuses any other, before argparse takes its value for a name."""
    known = flags_of[command]
    spelt: list[str] = []
    for place, word in enumerate(words):
        if word in ("--", "-h", "--help"):
            return [*spelt, *words[place:]]
        if re.match(r"-[\d.]", word) and spelt and spelt[-1] in known:
            spelt[-1] += f"={word}"  # Or argparse would say that the value is missing.
        elif (typed := _FLAG.fullmatch(word)) is None or typed[1] in known:
            spelt.append(word)
        elif typed[1] in _BEFORE_A_SCENARIO and command in _WITH_A_SCENARIO:
            if typed[2]:
                spelt.append(typed[2][1:])
            elif place + 1 == len(words) or words[place + 1].startswith("-"):
                raise CannotStart(f"{word} needs a locustfile after it")
        elif (ours := SAME_AS.get(typed[1])) in known:
            spelt.append(f"{ours}{typed[2] or ''}")
        elif (ours := SAME_AS.get(word[:2])) in known and _has_value_attached(word):
            spelt.append(f"{ours}={word[2:]}")
        else:
            flag = word[:2] if _has_value_attached(word) else typed[1]
            raise CannotStart(f"{command} has no flag {flag}: {_advice(command, flag, flags_of)}")
    return spelt


def _has_value_attached(word: str) -> bool:
    """As `-t30s` and `-Hlocalhost:4720` have, while `-tables` only lacks a dash."""
    return re.match(r"-[A-Za-z][a-z]*[\d:.]", word) is not None


def _advice(command: str, flag: str, flags_of: Mapping[str, Collection[str]]) -> str:
    known = flags_of[command]
    folded = flag if len(flag) == 2 else "--" + flag.lstrip("-").lower().replace("_", "-")
    if (meant := SAME_AS.get(folded, folded)) in known:
        return f"write {meant}"
    for theirs, needed, advice in _NOT_THE_SAME:
        if folded in theirs.split() and needed in known:
            return advice
    if others := [name for name, flags in flags_of.items() if meant in flags]:
        return f"{meant} is for {', '.join(others)}"
    spellings = {it: it for it in known} | {it: ours for it, ours in SAME_AS.items() if ours in known}
    if near := nearest(folded, [it for it in spellings if it.startswith("--")]):
        return f"did you mean {spellings[near]}?"
    return f"see rooms-harness {command} --help"
