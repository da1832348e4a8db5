"""Reads a threshold's limit in the unit of its figure."""

import re

from harness.base.errors import CannotStart
from harness.base.parsing import NUMBER, parse_duration, parse_rate, read_number, separator_advice
from harness.base.questions import question

SIZE_PATTERN = r"(\d{1,12}(?:\.\d+)?)\s*([kmg])(i?b?)"
_MIB_IN = {"k": 1 / 1024, "m": 1, "g": 1024}
# Nobody waits longer for a server to come back.
_USUAL_TIME_S = 600.0


def _refusal(text: str, what: str, example: str) -> CannotStart:
    return CannotStart(f"{text!r} is not {what}: {separator_advice(text) or f'write it like {example}'}")


def read_time(text: str, usual_s: float = _USUAL_TIME_S) -> float:
    if re.fullmatch(r"[\d.,]+", text):
        in_ms = separator_advice(f"{text}ms")
        raise CannotStart(f"{text!r} needs a unit: {in_ms or f'{text}ms or {text}s'}")
    return parse_duration(text, usual_s)


def read_rate(text: str) -> float:
    if text.endswith("%"):
        raise CannotStart(f"{text!r} is a share, and a rate is a number a second: see refused.share")
    return parse_rate(text)


def read_count(text: str) -> float:
    if not (number := re.fullmatch(rf"({NUMBER})\s*(/\s*s)?", text)):
        raise _refusal(text, "a number", "3")
    if number[2]:
        question(f"{text!r} was read as {number[1]} in all, and not in each second")
    elif 0 < float(number[1]) < 1:
        question(f"{number[1]} was read as a count, and not as a share")
    return read_number(number[1])


def read_size(text: str) -> float:
    """In MiB. As in Docker, MB and MiB are the same."""
    if not (size := re.fullmatch(SIZE_PATTERN, text)):
        raise _refusal(text, "a size", "512MiB or 1.5GiB")
    return read_number(size[1]) * _MIB_IN[size[2]]


def read_growth(text: str) -> float:
    """In MiB an hour."""
    size, slash, time = (it.strip() for it in text.partition("/"))
    if (
        not slash
        or separator_advice(text)
        or not (seconds := parse_duration(time if time[:1].isdigit() else f"1{time}"))
    ):
        raise _refusal(text, "a size in a time", "50MiB/h or 1MiB/min")
    return read_size(size) * 3600 / seconds


def read_cpu(text: str) -> float:
    """In cores. A bare 80 could mean either, and as cores it could never break."""
    share = re.fullmatch(r"(\d{1,6}(?:\.\d+)?)\s*(%|cores?|)", text)
    if not share or (not share[2] and float(share[1]) > 1):
        raise _refusal(text, "an amount of CPU", "80% (of one core) or 1.5cores")
    return read_number(share[1]) / (100 if share[2] == "%" else 1)
