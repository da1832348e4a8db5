"""A Mailpit's address from whatever form of it was typed or pasted."""

import re

from botclients.address import parse_target
from harness.base.errors import CannotStart

DEV_MAILPIT = "localhost:4760"
# What may have been pasted with the address: one of Mailpit's pages, or a route of its API.
_ROUTE = re.compile(r"(?<!/)/(view/[^/]*|search|api/v1(/.*)?)$")


def parse_mailpit(text: str) -> str:
    try:
        return _ROUTE.sub("", parse_target(text))
    except CannotStart as error:
        words = str(error).replace("the target", "the address", 1)
        raise CannotStart(words.replace("such as http://localhost:4720", f"such as {DEV_MAILPIT}")) from None
