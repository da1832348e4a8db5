import pytest
from hypothesis import given
from hypothesis import strategies as st

from botclients.address import parse_target
from botclients.errors import CannotStart


@pytest.mark.parametrize(
    "typed",
    [
        "localhost:4720",
        "  http://localhost:4720/ \n",
        "HTTP://LOCALHOST:4720/API",
        "localhost:4720/api/",
        "localhost:4720//api",
        "ws://localhost:4720/api/rooms/hub?terms=1",
        "'localhost:4720'",
        ":4720",
        "4720",
    ],
)
def test_forms_of_one_address_agree(typed):
    assert parse_target(typed) == "http://localhost:4720"


@pytest.mark.parametrize(
    ("typed", "url"),
    [
        ("[::1]:4720/api", "http://[::1]:4720"),
        ("::1", "http://[::1]"),
        ("http://[0:0:0:0:0:0:0:1]", "http://[::1]"),
        ("wss://play.localhost:443/", "https://play.localhost"),
        ("api:4740", "http://api:4740"),
        ("http://api/api", "http://api"),
        ("localhost/Play/api/health", "http://localhost/Play"),
        ("localhost/apiary", "http://localhost/apiary"),
        ("localhost:8080/api/cards", "http://localhost:8080/api/cards"),
        ("localhost:8080/api/cards/api/", "http://localhost:8080/api/cards"),
        ("ws://localhost/api/v1/api/rooms/hub/negotiate?id=1", "http://localhost/api/v1"),
        ("localhost/games/api/rooms-2/", "http://localhost/games/api/rooms-2"),
        ("localhost/api/rooms/v2", "http://localhost/api/rooms/v2"),
        ("localhost/api/api", "http://localhost/api/."),
        ("localhost/api/rooms/api", "http://localhost/api/rooms/."),
    ],
)
def test_base_url(typed, url):
    assert parse_target(typed) == parse_target(url) == url


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        (" ", "empty"),
        ("http://me:hunter2@localhost", "password"),
        ("localhost:http?token=hunter2", "port"),
        ("localhost:0", "port"),
        ("localhost:65536", "port"),
        ("localhost:", "port"),
        ("ftp://localhost", "scheme"),
        ("http://", "host name"),
        ("local host", "space"),
        ("example.com\\.localhost", "host name"),
        ("[::1", "IPv6"),
        ("x" * 3000, "longer"),
    ],
)
def test_refusal_names_the_cause_and_no_secret(typed, cause):
    with pytest.raises(CannotStart, match=cause) as refusal:
        parse_target(typed)
    assert "hunter2" not in str(refusal.value)


@given(
    st.lists(st.sampled_from([*":/[]. \n\x1b%é1a", "http://", "::1", "api", "/api", "/rooms", "80"])).map(
        "".join
    )
)
def test_any_text_gives_a_settled_url_or_one_line(typed):
    try:
        url = parse_target(typed)
    except CannotStart as refusal:
        assert str(refusal).isprintable()
    else:
        assert parse_target(url) == url
