"""Reads values as people type them. Every error quotes the input."""

import difflib
import re
from collections.abc import Iterable

from harness.base.errors import CannotStart

LONGEST_S = 366 * 86400
_UNIT_NAMES = {
    0.001: "ms msec millisecond milliseconds",
    1.0: "s sec secs second seconds",
    60.0: "m min mins minute minutes",
    3600.0: "h hr hrs hour hours",
    86400.0: "d day days",
}
_UNITS = {name: seconds for seconds, names in _UNIT_NAMES.items() for name in names.split()}
_NUMBER = r"(?:\d{1,12}(?:\.\d{0,9})?|\.\d{1,9})"
_PART = re.compile(rf"({_NUMBER})\s*([a-z]+)\s*")


def parse_duration(text: str) -> float:
    """Seconds from `90`, `90s`, `1m30s`, `250 ms` or `1.5h`."""
    typed = text.strip().lower()
    if re.fullmatch(_NUMBER, typed):
        typed += "s"
    parts = _PART.findall(typed)
    if not parts or _PART.sub("", typed) or any(unit not in _UNITS for _, unit in parts):
        hint = "write decimals with a point" if "," in typed else "write it like 90, 90s, 1m30s or 250ms"
        raise CannotStart(f"{text!r} is not a duration: {hint}")
    seconds = sum(float(number) * _UNITS[unit] for number, unit in parts)
    if seconds > LONGEST_S:
        raise CannotStart(f"{text!r} is longer than a year")
    return seconds


def parse_think(text: str) -> tuple[float, float]:
    """A range of seconds from `0`, `1s`, `0.6s-1.5s` or `200-500ms`."""
    ends = [end.strip() for end in re.split(r"-|–|\.\.|\bto\b", text.lower())]
    if len(ends) > 2 or not all(ends):
        raise CannotStart(f"{text!r} is not a thinking time: write it like 0, 1s or 0.6s-1.5s")
    shared_unit = _PART.fullmatch(ends[-1])
    if shared_unit and re.fullmatch(_NUMBER, ends[0]):
        ends[0] += shared_unit[2]
    low, high = parse_duration(ends[0]), parse_duration(ends[-1])
    if low > high:
        raise CannotStart(f"the thinking time {text!r} runs backwards: put the shorter time first")
    return low, high


def parse_count(text: str, least: int, most: int) -> int:
    """A whole number, with or without thousands separators."""
    typed = text.strip()
    if re.fullmatch(r"\d{1,3}([,_ ]\d{3})+", typed):
        typed = re.sub(r"\D", "", typed)
    if not re.fullmatch(r"\d{1,20}", typed) or not least <= int(typed) <= most:
        raise CannotStart(f"{text!r} is not a whole number from {least} to {most}")
    return int(typed)


def parse_host_and_port(text: str) -> tuple[str, int]:
    host, _, port = text.strip().rpartition(":")
    if not host:
        raise CannotStart(f"{text!r} is not HOST:PORT, such as 127.0.0.1:4740")
    return host.strip("[]"), parse_count(port, 1, 65535)


def parse_share(text: str) -> float:
    """A share from 0 to 1, written as `0.25` or `25%`."""
    match = re.fullmatch(rf"({_NUMBER})\s*(%?)", text.strip())
    if not match or (share := float(match[1]) / (100 if match[2] else 1)) > 1:
        raise CannotStart(f"{text!r} is not a share: write it like 0.25 or 25%")
    return share


def choose(text: str, names: Iterable[str], what: str) -> str:
    """The name that `text` spells, in any letter case and with `-` or `_`; else an error with the nearest."""

    def fold(name: str) -> str:
        return name.strip().lower().replace("_", "-")

    by_spelling = {fold(name): name for name in names}
    if fold(text) in by_spelling:
        return by_spelling[fold(text)]
    nearest = difflib.get_close_matches(fold(text), by_spelling, n=1, cutoff=0.5)
    if nearest:
        raise CannotStart(f"there is no {what} {text!r}: did you mean {by_spelling[nearest[0]]}?")
    raise CannotStart(f"there is no {what} {text!r}: choose from {', '.join(by_spelling.values())}")
