"""The commands behind a real Caddy that has TLS, a path prefix, compression and a sticky cookie."""

import pytest

from harness.base.errors import CannotStart
from harness.target.probe import probe
from tests.support.cli import rooms_harness, run
from tests.support.proxy import running_caddy
from tests.support.standin import running_standin

pytestmark = pytest.mark.slow

PREFIX = "/api/cards"


def test_a_healthy_server_under_a_prefix_passes_and_each_wrong_address_is_named(tmp_path):
    with (
        running_standin(tmp_path) as standin,
        running_caddy(tmp_path / "caddy", standin.url, PREFIX) as caddy,
    ):
        url = caddy.url + PREFIX
        flags = ("--target", url, "--ca-file", caddy.ca_file)
        done = run(tmp_path, "smoke", *flags)
        assert (done.code, done.summary["target"]) == (0, url), done
        cleaned = rooms_harness("cleanup", *flags, cwd=tmp_path)
        assert cleaned.code == 0 and "deleted: 0" not in " ".join(cleaned.stdout.split()), cleaned

        standin.kill()
        for wrong, cause in [
            (url.replace("https", "http"), f"speaks TLS, not plain HTTP: try {url}"),
            (url.replace("127.0.0.1", "localhost"), "certificate for localhost|another name than localhost"),
            (caddy.url, "no site for this host name or path"),
            (url, f"the API behind it is down: {PREFIX}/api/health answered 502"),
        ]:
            with pytest.raises(CannotStart, match=cause):
                probe(wrong, caddy.ca_file)


def test_a_bad_server_under_a_prefix_fails(tmp_path):
    with (
        running_standin(tmp_path, "--defect", "wrong-score") as standin,
        running_caddy(tmp_path / "caddy", standin.url, PREFIX) as caddy,
    ):
        done = run(tmp_path, "smoke", "--target", caddy.url + PREFIX, "--ca-file", caddy.ca_file)
    assert (done.code, "series-score" in done.summary["violations"]) == (1, True), done
