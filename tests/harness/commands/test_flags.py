"""Every command reads a flag in the same way, and knows the spellings of Locust and k6."""

import argparse
import re
import shlex
import shutil
import socket
from pathlib import Path

import pytest

from harness import pytest_plugin
from harness.base.errors import CannotStart
from harness.base.questions import collecting_questions, repeated_flags
from harness.commands.main import main
from harness.commands.parser import make_parser, parse_command_line
from harness.config.flags import REPEATABLE, RUN_FLAGS, add_run_flags, typed_flags
from harness.config.settings import read_settings
from harness.standin.settings import read_settings as read_stand_in_settings

PARSERS = make_parser()[1]
WITH_VALUES = [flag for flag, (metavar, _) in RUN_FLAGS.items() if metavar]
BEFORE = {"join": ["123456"], "repro": ["script.json"]}
VALUES = (
    "",
    " ",
    "-1",
    "1",
    " 1,000 ",
    "1.000",
    "1,5",
    "500m",
    "25%",
    "Redeal",
    "grace=500m",
    str(2**64 - 1),
)
PLAYING = ("run", "doctor", "capacity", "join", "repro", "explore", "cleanup")


def outcome(read):
    try:
        with collecting_questions() as heard:
            return read(), heard
    except CannotStart as error:
        return str(error)


def settings_of(line):
    return read_settings(typed_flags(parse_command_line(shlex.split(line))))


@pytest.mark.parametrize("flag", WITH_VALUES)
def test_the_commands_and_the_plugin_agree_on_each_flag_that_they_share(flag):
    plugin = argparse.ArgumentParser()
    add_run_flags(lambda it, **how: plugin.add_argument(f"--rooms-{it[2:]}", **how), only=pytest_plugin.FLAGS)
    sharing = [it for it in PLAYING if f"--{flag}" in PARSERS[it]._option_string_actions]
    for value in VALUES:
        typed = [
            typed_flags(PARSERS[it].parse_args([*BEFORE.get(it, []), f"--{flag}={value}"])) for it in sharing
        ]
        if flag in pytest_plugin.FLAGS:
            typed.append(typed_flags(plugin.parse_args([f"--rooms-{flag}={value}"]), "rooms-"))
        # What was typed is all that the one reader gets.
        assert [it[flag] for it in typed] == [[value] if flag in REPEATABLE else value] * len(typed)


@pytest.mark.parametrize("command", PLAYING)
def test_each_command_refuses_a_value_in_the_readers_words(command, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    flags = [
        it for it in WITH_VALUES if f"--{it}" in PARSERS[command]._option_string_actions and it != "bind"
    ]
    # These take a name, which only a later step can know to be wrong.
    names = ("game", "strategy", "only", "deploy", "allow", "out", "server-metrics")
    with socket.create_server(("127.0.0.1", 0)) as ours:
        target = f"127.0.0.1:{ours.getsockname()[1]}"
        for flag in flags:
            value = " " if flag in names else "1,5 ,"
            with pytest.raises(CannotStart, match=f"--{flag}") as refusal:
                read_settings({flag: value})
            named = [] if flag == "target" else ["--target", target]
            assert main([command, *BEFORE.get(command, []), *named, f"--{flag}", value]) == 2
            assert capsys.readouterr().err == f"rooms-harness: {refusal.value}\n"


@pytest.mark.parametrize(
    ("flag", "field"),
    [("seed", "seed"), ("defect", "defects"), ("game", "game"), ("metrics-port", "metrics_port")],
)
def test_serve_agrees_with_a_run(flag, field):
    for value in VALUES:
        served = PARSERS["serve"].parse_args([f"--{flag}={value}"])
        by_serve = outcome(lambda it=served: getattr(read_stand_in_settings(it, {}), field))
        by_run = outcome(lambda it=served: getattr(read_settings(typed_flags(it)), field))
        # Only the stand-in says which port it has picked, so only it takes 0.
        assert str(by_serve).replace("from 0", "from 1") == str(by_run).replace("from 0", "from 1")


@pytest.mark.parametrize(
    ("flag", "typed", "seconds", "words"),
    [
        ("--delay", "1.000", 0.001, "for 1000"),
        ("--delay", "5m", 300, "write 5ms"),
        ("--delay", "", 0, "empty"),
    ],
)
def test_serve_questions_its_own_flags(flag, typed, seconds, words):
    settings, (warning,) = outcome(
        lambda: read_stand_in_settings(PARSERS["serve"].parse_args([flag, typed]), {})
    )
    assert (settings.delay, warning.startswith(flag), words in warning) == (seconds, True, True)


def test_any_flag_of_any_command_that_is_given_twice_is_questioned():
    for command, parser in PARSERS.items():
        required = ["1" for it in parser._actions if not it.option_strings and it.required]
        for action in parser._actions:
            if (
                action.option_strings
                and action.nargs is None
                and not isinstance(action, argparse._AppendAction)
            ):
                flag = action.option_strings[0]
                assert repeated_flags(parser.parse_args([*required, flag, "2", flag, "2"])) == []
                assert repeated_flags(parser.parse_args([*required, flag, "2", flag, "3"])) == [
                    f"{flag} was given more than once, and only the last counts: 3"
                ], command


def test_a_command_with_no_summary_prints_each_warning_once(capsys, tmp_path):
    assert main(["compare", str(tmp_path), str(tmp_path), "--tolerance=5%", "--tolerance=1"]) == 2
    assert main(["repro", str(tmp_path), "--seed=1", "--seed=2"]) == 2
    assert [it for it in capsys.readouterr().err.splitlines() if it.startswith("Warning")] == [
        "Warning: --tolerance was given more than once, and only the last counts: 1",
        "Warning: --tolerance: 1 was read as 100%: for 1 in a hundred, write 1%",
        "Warning: --seed was given more than once, and only the last counts: 2",
    ]


def test_an_empty_path_is_the_working_folder_as_in_the_first_release(capsys, tmp_path, monkeypatch):
    stored = min((Path(__file__).parents[2] / "released/0.1.0").rglob("summary.json")).parent
    monkeypatch.chdir(shutil.copytree(stored, tmp_path / "run"))
    Path("report.html").unlink(missing_ok=True)
    assert main(["report", ""]) == 0
    assert Path("report.html").exists()
    assert capsys.readouterr().err == "Warning: an empty path was read as the working folder\n"


def test_an_empty_source_of_metrics_is_left_out_as_in_the_first_release():
    settings = settings_of("capacity --server-metrics ''")
    assert settings.server_metrics is None
    assert settings.warnings == ("--server-metrics is empty, so it was left out",)


@pytest.mark.parametrize(
    ("theirs", "ours"),
    [
        ("run --host localhost:1 --run-time 1h30m", "run --target localhost:1 --duration 1h30m"),
        ("run -H localhost:1 -t 90 -r 2", "run --target localhost:1 --duration 90 --spawn-rate 2"),
        ("run -Hlocalhost:1 -t30s", "run --target localhost:1 --duration 30s"),
        ("run --tables 2 -f mine.py -d=1m", "run mine.py --tables 2 --duration 1m"),
        ("doctor --host=localhost:1", "doctor --target localhost:1"),
        ("explore -t 1m", "explore --duration 1m"),
    ],
)
def test_locusts_and_k6s_flags_are_read_as_ours(theirs, ours):
    assert parse_command_line(theirs.split()) == parse_command_line(ours.split())


def test_a_locust_users_command_line_is_read():
    settings = settings_of("run --headless -H localhost:1 -t 1h30m")
    assert (settings.target, settings.duration, settings.warnings) == ("http://localhost:1", 5400, ())
    assert parse_command_line(["serve", "--host", "::1"]).host == "::1"


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("run --users 10", "a user could be a table or a bot. --tables N"),
        ("run -u10", "--tables N"),
        ("run --vus 10", "--tables N"),
        ("join --users 3", "--bots N"),
        ("capacity --users 3", "--start N"),
        ("capacity -t 1m", "--hold TIME"),
        ("run --iterations 5", "--hands N"),
        ("run --html x", "report.html"),
        ("run -tables 3", "write --tables"),
        ("run --Run_Time 3", "write --duration"),
        ("run --tabels 3", "did you mean --tables?"),
        ("run --name x", "see rooms-harness run --help"),
        ("run --timeout 3", "see rooms-harness run --help"),
        ("doctor --run-time 3", "--duration is for run, repro, explore"),
        ("run --duration -5s", "'-5s' is not a duration"),
        ("run -f --tables 2", "-f needs a locustfile"),
        ("run --headless --web", "not allowed with"),
        ("--tables 3", "the command comes before --tables"),
        ("run --user 3", "--tables N"),
        ("run --no-thresholds", "see rooms-harness run --help"),
        ("run --no-web", "no page unless"),
        ("run --no-live-check", "did you mean --no-live-checks?"),
    ],
)
def test_a_flag_that_is_not_ours_is_told_what_is(line, words):
    with pytest.raises(CannotStart, match=re.escape(words)):
        settings_of(line)
