import pytest

from botclients.text import printable


@pytest.mark.parametrize(
    ("text", "limit", "shown"),
    [
        pytest.param("Tiến lên ♠ 🦊", None, "Tiến lên ♠ 🦊", id="letters and symbols stay"),
        pytest.param("a\r\n\x1b[2Jb", None, r"a\r\n\x1b[2Jb", id="controls"),
        pytest.param("\u202e\u2028\ud800\uffff", None, r"\u202e\u2028\ud800\uffff", id="other invisibles"),
        pytest.param("abcd", 4, "abcd", id="at the limit"),
        pytest.param("abcde", 4, "abc…", id="over the limit"),
        pytest.param("\n\n\n", 5, r"\n\n…", id="escapes count towards the limit"),
    ],
)
def test_text_becomes_one_line_that_a_second_pass_leaves_alone(text, limit, shown):
    assert printable(text, limit) == shown
    assert printable(shown, limit) == shown
