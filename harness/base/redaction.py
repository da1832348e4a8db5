"""Takes what would let a reader sign in out of a server's log."""

import re

_COLOUR = re.compile(r"\x1b\[[0-9;:?]*[A-Za-z]")  # or a move of the cursor
_IS = r"""[\\"']* \s* [:=] \s*"""
# Each alternative has one group, for what comes before the secret.
_SECRET = re.compile(
    rf"""(?ix) (?: (?=[acmpt?&\\]) | ^ )  # Most places are passed over by their first letter, for speed.
    (?: ((?:cookie|authorization)s? {_IS}) .*
    | (tohe\.\w+= | (?:[?&]|\\u0026) (?:id|access_token)= | (?:connectionToken|password) {_IS} [\\"']*)
      [^\s&;"'\\]+
    # A sign-up's code, as its link and its request have it, and as a mail's subject or text does.
    | (code {_IS} [\\"']*) \d{{3}} \ ? \d{{3}} \b
    | ((?:mã \ [^:]{{0,40}}: | ^ (?:\S+Z)?) \s*) \d{{3}} \  \d{{3}} \b (?!\.\d) )"""
)


def without_secrets(line: str) -> str:
    """Colours go too, since they can stand between a name and its secret."""
    return _SECRET.sub(lambda found: f"{found[found.lastindex or 0]}…", _COLOUR.sub("", line))
