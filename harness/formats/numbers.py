"""The format number of a stored file, which is looked at before anything else in it."""

from pathlib import Path

import msgspec

from harness.base.errors import CannotStart


class NewerFormat(CannotStart):
    """Unlike damage, this is never skipped: what is left would be shown as if it were whole."""


class Numbered(msgspec.Struct):
    format: int


class _PerhapsNumbered(msgspec.Struct):
    format: int = 0


def refuse_newer(path: Path, text: str | bytes, newest: int) -> None:
    """`text` is one JSON object of the file. A newer one may have none of the fields that we know."""
    if (number := msgspec.json.decode(text, type=_PerhapsNumbered).format) > newest:
        raise NewerFormat(f"{path} has format {number}, from a newer release; this one reads {newest}")
