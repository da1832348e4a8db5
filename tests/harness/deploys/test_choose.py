import pytest

from harness.base.errors import CannotStart
from harness.deploys.choose import choose_driver
from harness.deploys.kinds import Kind


def chosen(*specs):
    return choose_driver(specs, stand_in=None, notify=print)


@pytest.mark.parametrize(
    ("specs", "kinds"),
    [
        (["docker:tohe/api"], set(Kind)),
        ([" Docker: tohe / api "], set(Kind)),
        (["MANUAL"], {Kind.GRACEFUL, Kind.KILL}),
        (["command:restart a:b"], {Kind.GRACEFUL, Kind.KILL}),
        (["command.kill:x"], {Kind.KILL}),
        (["command:x", "command.freeze:y", "command.thaw:z"], set(Kind)),
    ],
)
def test_kinds_follow_from_the_values(specs, kinds):
    assert chosen(*specs).kinds == kinds


@pytest.mark.parametrize(
    ("specs", "cause"),
    [
        ([], "--deploy docker:PROJECT/SERVICE"),
        ([""], "driver's name"),
        (["docker compose restart api"], "driver's name"),
        (["dokcer:tohe/api"], "did you mean docker"),
        (["docker:api"], "PROJECT/SERVICE"),
        (["command: "], "needs a command"),
        (["command.freeze:x"], "go together"),
        (["command.thaw:x"], "go together"),
        (["command:x", "command:y"], "twice"),
        (["manual", "command:x"], "cannot be combined"),
        (["manual:x"], "no value"),
    ],
)
def test_a_wrong_value_names_the_cause(specs, cause):
    with pytest.raises(CannotStart, match=cause):
        chosen(*specs)


def test_check_reads_a_command_without_running_it(tmp_path):
    chosen(f"command:touch {tmp_path}/ran").check()
    assert not (tmp_path / "ran").exists()
    with pytest.raises(CannotStart, match="syntax check"):
        chosen("command:echo 'open").check()


def test_a_missing_engine_is_one_line(tmp_path, monkeypatch):
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/none")
    driver = chosen("docker:tohe/api")
    with pytest.raises(CannotStart, match="engine cannot be reached"):
        driver.check()
    assert not driver.save_log(tmp_path / "log")
