"""What is written on a chart: the ticks of a clock, and where a label has room."""

import math
from datetime import UTC, datetime

FONT_SIZE = 13
# Wide enough for the digits and letters of common fonts, which differ between systems.
_LETTER_WIDTH = FONT_SIZE * 0.62
_GAP = 4
_MOST_CLOCK_TICKS = 5
_MINUTE, _HOUR, _DAY = 60, 3600, 86400
_CLOCK_STEPS_S = (
    *(1, 2, 5, 10, 15, 30),
    *(minutes * _MINUTE for minutes in (1, 2, 5, 10, 15, 30)),
    *(hours * _HOUR for hours in (1, 2, 3, 6, 12)),
)


def clock_ticks(began: float, left_s: float, right_s: float) -> dict[float, str]:
    """Round times in UTC, each by its seconds after the Unix time `began`."""
    least = (right_s - left_s) / _MOST_CLOCK_TICKS
    step = next((it for it in _CLOCK_STEPS_S if it > least), _DAY * math.ceil(least / _DAY))
    form = "%H:%M:%S" if step < _MINUTE else "%H:%M" if step < _DAY else "%m-%d"
    first, last = math.ceil((began + left_s) / step), math.floor((began + right_s) / step)
    return {
        at - began: format(datetime.fromtimestamp(at, UTC), form)
        for at in range(first * step, last * step + 1, step)
    }


def width_of(label: str) -> float:
    return len(label) * _LETTER_WIDTH


class Space:
    """The places in one chart that labels have taken."""

    def __init__(self) -> None:
        self._taken: list[tuple[float, float, float]] = []

    def take(self, label: str, left: float, baseline: float) -> bool:
        """Returns False, and takes nothing, if the label would touch another."""
        right = left + width_of(label)
        if any(
            left < other_right + _GAP and other_left < right + _GAP and abs(baseline - other) <= FONT_SIZE + 1
            for other_left, other_right, other in self._taken
        ):
            return False
        self._taken.append((left, right, baseline))
        return True
