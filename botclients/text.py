"""Makes text from a user, a file or a server safe to show."""

import unicodedata

# Controls, format characters (some reverse the text), surrogates, unassigned code points and line breaks.
_INVISIBLE = frozenset({"Cc", "Cf", "Cs", "Cn", "Zl", "Zp"})

# This is enough of a server's or a library's words to recognise them in one of our messages.
QUOTE_LIMIT = 200


def printable(text: str, limit: int | None = None) -> str:
    """Returns one line, with whatever a terminal or an XML parser would act on spelt out as an escape.

    A line of more than `limit` characters is cut to that length, and ends in an ellipsis.
    """
    line = text if limit is None else text[: limit + 1]
    if not line.isprintable():
        line = "".join(
            char.encode("unicode_escape").decode() if unicodedata.category(char) in _INVISIBLE else char
            for char in line
        )
    return line if limit is None or len(line) <= limit else line[: limit - 1] + "…"
