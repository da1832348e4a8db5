"""Makes text from a user or a server safe to show."""

import unicodedata

# Controls, format characters (some reverse the text), surrogates, unassigned code points and line breaks.
_INVISIBLE = frozenset({"Cc", "Cf", "Cs", "Cn", "Zl", "Zp"})


def printable(text: str) -> str:
    """One line, with whatever a terminal or an XML parser would act on spelt out as an escape."""
    return "".join(
        char.encode("unicode_escape").decode() if unicodedata.category(char) in _INVISIBLE else char
        for char in text
    )
