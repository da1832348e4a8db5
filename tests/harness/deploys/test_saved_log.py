from contextlib import nullcontext
from types import SimpleNamespace

from harness.deploys.container import DockerDriver


def test_a_containers_log_is_saved_without_secrets_wherever_docker_cuts_it(tmp_path, monkeypatch):
    log = 'Tiến lên\nset tohe.session=SECRET; path=/\n{"password":"SECRET"}\n'
    log += "2026-01-01T10:00:00.1Z     123 456\n"
    container = SimpleNamespace(logs=lambda **_: (bytes([it]) for it in log.encode()))
    monkeypatch.setattr("harness.deploys.container._client", nullcontext)
    monkeypatch.setattr(DockerDriver, "_find", lambda *_: container)
    assert DockerDriver(SimpleNamespace(context=None), "tohe", "api", print).save_log(tmp_path / "log")
    assert (tmp_path / "log").read_text("utf-8") == log.replace("SECRET", "…").replace("123 456", "…")
