"""Reads values as people type them. Every error quotes the input, and so does every question."""

import difflib
import re
from collections.abc import Iterable
from decimal import Decimal

from harness.base.errors import CannotStart
from harness.base.questions import question

LONGEST_S = 366 * 86400
_UNIT_NAMES = {
    0.000001: "us µs μs",
    0.001: "ms msec msecs millis millisecond milliseconds",
    1.0: "s sec secs second seconds",
    60.0: "m min mins minute minutes",
    3600.0: "h hr hrs hour hours",
    86400.0: "d day days",
}
_UNITS = {name: seconds for seconds, names in _UNIT_NAMES.items() for name in names.split()}
NUMBER = r"(?:\d{1,12}(?:\.\d{0,9})?|\.\d{1,9})"
_PART = re.compile(rf"({NUMBER})\s*([a-zµμ]+)\s*")
_GROUPED = re.compile(r"\d+(?:[.,]\d+|[\s_'’]\d{3}(?!\d))+")
_THOUSANDS = re.compile(r"([1-9]\d{0,2}([.,\s_'’])\d{3}(?:\2\d{3})*)(?:(?!\2)[.,](\d+))?")
_POINT_OR_THOUSANDS = re.compile(r"[1-9]\d{0,2}\.\d{3}")
# Below this, difflib calls words alike that share only a letter or two, as `host` and `out` do.
_ALIKE = 0.75


def plain(number: float | str) -> str:
    """With no exponent and no needless zero, so that it can be typed."""
    return f"{Decimal(f'{float(number):.12g}'):f}"


def read_number(digits: str) -> float:
    """`digits` match NUMBER. In much of the world, the point of 5.000 marks thousands."""
    if _POINT_OR_THOUSANDS.fullmatch(digits):
        whole = digits.replace(".", "")
        question(
            f"{digits} was read as {plain(digits)}, with a decimal point: for {whole}, leave the point out"
        )
    return float(digits)


def _without_thousands(number: re.Match[str]) -> str:
    grouped = _THOUSANDS.fullmatch(number[0])
    if grouped is None or _POINT_OR_THOUSANDS.fullmatch(number[0]):
        return number[0].replace(",", ".")
    return re.sub(r"\D", "", grouped[1]) + (f".{grouped[3]}" if grouped[3] else "")


def separator_advice(text: str) -> str | None:
    """How to write `text`, if its numbers have separators. The comma of 1,500 can mean two things."""
    typed = text.strip()
    whole = _GROUPED.sub(_without_thousands, typed)
    decimal = re.sub(r"(?<=\d),(?=\d)", ".", typed)
    if whole == typed or re.search(r"\.\d+\.\d", whole):
        return None
    if whole == decimal:
        return f"write decimals with a point, as in {whole}"
    if re.search(r"\.000|\.\d+\.\d", decimal) or decimal == typed:
        return f"write {whole}, with no thousands separator"
    shorter = re.sub(r"\d+\.\d+", lambda it: plain(it[0]), decimal)
    return f"write {whole}, or {shorter} if the comma marks decimals"


def parse_duration(text: str, usual_s: float = LONGEST_S) -> float:
    """Seconds from `90`, `90s`, `1m30s`, `250 ms` or `1.5h`.

    Past `usual_s`, a bare number and a lone `m` are questioned, since milliseconds may have been meant.
    """
    typed = text.strip().lower()
    bare = re.fullmatch(NUMBER, typed) is not None
    parts = [(typed, "s")] if bare else _PART.findall(typed)
    if not parts or (not bare and _PART.sub("", typed)) or any(unit not in _UNITS for _, unit in parts):
        raise CannotStart(f"{text!r} is not a duration: {separator_advice(text) or _duration_advice(typed)}")
    seconds = sum(read_number(number) * _UNITS[unit] for number, unit in parts)
    if seconds > LONGEST_S:
        raise CannotStart(f"{text!r} is longer than a year")
    if len({_UNITS[unit] for _, unit in parts}) < len(parts):
        question(f"{text!r} has one unit twice, and was read as the sum, {plain(seconds)} s")
    elif seconds > usual_s and len(parts) == 1 and (bare or parts[0][1] == "m"):
        number, unit = parts[0][0], "seconds" if bare else "minutes"
        question(f"{text!r} was read in {unit}: for milliseconds, write {number}ms")
    return seconds


def _duration_advice(typed: str) -> str:
    if clock := re.fullmatch(r"(\d+):(\d\d)(?::(\d\d))?", typed):
        first, second, third = clock.groups()
        return f"write {first}h{second}m" + (f"{third}s" if third else f" or {first}m{second}s")
    if unfinished := re.fullmatch(r"(?:\d+h\s*)?\d+([hm])\s*\d+", typed):
        return f"its last number needs a unit, as in {typed}{'m' if unfinished[1] == 'h' else 's'}"
    return "write it like 90s, 1m30s or 250ms"


def parse_think(text: str, usual_s: float = LONGEST_S) -> tuple[float, float]:
    """A range of seconds from `0`, `1s`, `0.6s-1.5s` or `200-500ms`."""
    ends = [end.strip() for end in re.split(r"-|–|\.\.|\bto\b", text.lower())]
    if len(ends) > 2 or not all(ends) or "," in text or separator_advice(text):
        advice = separator_advice(text) or "write it like 0, 1s or 0.6s-1.5s"
        if len(ends) == 1 and re.fullmatch(rf"\s*{NUMBER}[a-z]*,\s*(?!000){NUMBER}[a-z]*\s*", text):
            advice += f"; a range has a dash, as in {'-'.join(it.strip() for it in text.split(','))}"
        raise CannotStart(f"{text!r} is not a thinking time: {advice}")
    last = _PART.fullmatch(ends[-1])
    shared = last[2] if last and re.fullmatch(NUMBER, ends[0]) else ""
    first, ends[0] = ends[0], ends[0] + shared
    times = [parse_duration(end, usual_s) for end in ends]
    if shared and times[0] < float(first) <= times[-1]:
        question(f"{text!r} was read as from {ends[0]}: for seconds, write {first}s-{ends[-1]}")
    if times[0] > times[-1]:
        raise CannotStart(
            f"{text!r} runs backwards, from {plain(times[0])} s to {plain(times[-1])} s: "
            "give each end its unit, and put the shorter first"
        )
    return times[0], times[-1]


def parse_count(text: str, least: int, most: int) -> int:
    """A whole number, with or without thousands separators."""
    typed = text.strip()
    if re.fullmatch(r"\d{1,3}([,_ ]\d{3})+", typed):
        typed = re.sub(r"\D", "", typed)
        if text.strip().startswith("0"):
            question(f"{text!r} was read as the whole number {typed.lstrip('0') or 0}")
    if not re.fullmatch(r"\d{1,20}", typed) or not least <= int(typed) <= most:
        grouped = re.fullmatch(r"[1-9]\d{0,2}([.'’\s]\d{3}){1,6}", typed)
        whole = int(re.sub(r"\D", "", typed)) if grouped else -1
        advice = f": for {whole}, leave the separators out" if least <= whole <= most else ""
        raise CannotStart(f"{text!r} is not a whole number from {least} to {most}{advice}")
    return int(typed)


def parse_seed(text: str) -> int:
    return parse_count(text, 0, 2**64 - 1)


def parse_port(text: str) -> int:
    return parse_count(text, 1, 65535)


def parse_host(text: str) -> str:
    """An IPv6 address may have its brackets."""
    return text.strip().strip("[]")


def parse_host_and_port(text: str) -> tuple[str, int]:
    host, _, port = text.strip().rpartition(":")
    if not host:
        raise CannotStart(f"{text!r} is not HOST:PORT, such as 127.0.0.1:4740")
    return parse_host(host), parse_port(port)


def parse_rate(text: str) -> float:
    """A second, from `2`, `0.5/s` or `30/min`."""
    typed = re.fullmatch(rf"({NUMBER})\s*(?:/\s*([a-z]+))?", text.strip().lower())
    if not typed or (unit := typed[2] or "s") not in _UNITS:
        advice = separator_advice(text) or "write it like 2, 0.5/s or 30/min"
        raise CannotStart(f"{text!r} is not a rate: {advice}")
    return read_number(typed[1]) / _UNITS[unit]


def parse_share(text: str, unusual: float = 1) -> float:
    """A share from 0 to 1, written as `0.25` or `25%`. From `unusual` on, one without % is questioned."""
    typed = text.strip()
    match = re.fullmatch(rf"({NUMBER})\s*(%?)", typed)
    if match and (share := float(match[1]) / (100 if match[2] else 1)) <= 1:
        if not match[2] and share >= unusual:
            question(f"{typed} was read as {plain(share * 100)}%: for {typed} in a hundred, write {typed}%")
        return share
    advice = "write it like 0.25 or 25%"
    if (near := re.fullmatch(rf"({NUMBER})\s*(%?)", typed.replace(",", "."))) and float(near[1]) <= 100:
        advice = f"write {near[1]}{'%' if near[2] or float(near[1]) > 1 else ''}"
    raise CannotStart(f"{text!r} is not a share: {advice}")


def _fold(name: str) -> str:
    return name.strip().lower().replace("_", "-")


def nearest(text: str, names: Iterable[str]) -> str | None:
    """The name of which `text` is a slip of the keys, or the only one of which it is a part."""
    typed, spelt = _fold(text).lstrip("-"), {_fold(name).lstrip("-"): name for name in names}
    if typed.startswith("no-"):  # A name without it would mean the opposite.
        spelt = {it: name for it, name in spelt.items() if "no-" in it}
    # A short word with another first letter is another word, as `name` and `game` are.
    rivals = [it for it in spelt if it[:1] == typed[:1] or len(it) > 5]
    alike = difflib.get_close_matches(typed, rivals, n=1, cutoff=_ALIKE)
    shuffled = [it for it in spelt if sorted(it) == sorted(typed)]
    longer = [it for it in spelt if len(typed) > 2 and f"-{typed}" in f"-{it}"]
    return next((spelt[it] for it in (*alike, *shuffled, *(longer if len(longer) == 1 else ()))), None)


def choose(text: str, names: Iterable[str], what: str) -> str:
    """The name that `text` spells, in any letter case and with `-` or `_`; else an error with the nearest."""
    by_spelling = {_fold(name): name for name in names}
    if _fold(text) in by_spelling:
        return by_spelling[_fold(text)]
    if near := nearest(text, by_spelling.values()):
        raise CannotStart(f"there is no {what} {text!r}: did you mean {near}?")
    raise CannotStart(f"there is no {what} {text!r}: choose from {', '.join(by_spelling.values())}")
