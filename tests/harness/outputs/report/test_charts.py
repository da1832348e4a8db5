import re
from datetime import datetime
from xml.etree import ElementTree

import pytest

from harness.outputs.report.charts import Limit, Mark, line_chart
from tests.support.reports import MARKUP


def drawn(x, series, **how):
    markup = line_chart("title", x, series, x_label="x", y_label="y", **how)
    return ElementTree.fromstring(str(markup).replace(' xmlns="http://www.w3.org/2000/svg"', ""))


def lines(figure):
    paths = [it.get("d") for it in figure.iter("path") if "nofill" in it.get("class")]
    return [[(float(x), float(y)) for x, y in re.findall(r"([\d.]+) ([\d.]+)", d)] for d in paths]


def test_a_gap_breaks_the_line_and_a_lone_point_is_still_seen():
    values = [1.0] * 10 + [None, 5.0, None] + [1.0] * 12
    figure = drawn(range(25), {"p99": values})
    assert [len(line) for line in lines(figure)] == [10, 12]
    assert len(list(figure.iter("circle"))) == 1


def test_a_band_lies_between_its_x_values():
    figure = drawn([0, 10, 20, 30], {"a": [1, 2, 3, 4]}, marks=[Mark(10, "kill", 20, "deploy")])
    (line,), band = lines(figure), figure.find(".//g[@class='mark deploy band']/rect")
    assert float(band.get("x")) == pytest.approx(line[1][0])
    assert float(band.get("x")) + float(band.get("width")) == pytest.approx(line[2][0])


def test_a_limit_is_drawn_at_its_height_also_above_every_value():
    figure = drawn([1, 2], {"a": [10, 20]}, limits=[Limit(30, "under 30")])
    ((_, at_10), (_, at_20)), limit = lines(figure)[0], figure.find(".//g[@class='mark bad limit']")
    assert 0 < float(limit.find("rect").get("y")) == pytest.approx(2 * at_20 - at_10)
    assert limit.find("text").text == "under 30"


def test_a_logarithmic_scale_spaces_tenfold_steps_evenly():
    (line,) = lines(drawn([1, 2, 3, 4], {"a": [1, 10, 100, 0]}, logarithmic=True))
    low, middle, high = (y for _, y in line)
    assert low - middle == pytest.approx(middle - high)
    assert low > middle


@pytest.mark.parametrize("values", [[], [None], [float("nan"), float("inf")]])
def test_a_chart_of_nothing_says_so(values):
    assert "Nothing was measured" in "".join(drawn(range(len(values)), {"a": values}).itertext())


def test_names_stay_text():
    markup = line_chart(MARKUP, [1], {MARKUP: [0]}, x_label=MARKUP, y_label=MARKUP, marks=[Mark(1, MARKUP)])
    assert "<script" not in markup and "<img" not in markup
    assert "".join(ElementTree.fromstring(str(markup)).itertext()).count(MARKUP) >= 5


@pytest.mark.parametrize(
    ("seconds", "ticks"),
    [
        pytest.param(0.3, ["23:59:50"], id="under a second"),
        pytest.param(40, ["00:00:00", "00:00:10", "00:00:20", "00:00:30"], id="across midnight"),
        pytest.param(3600, ["00:00", "00:15", "00:30", "00:45"], id="an hour"),
        pytest.param(4 * 86400, ["03-02", "03-03", "03-04", "03-05"], id="days"),
    ],
)
def test_the_axis_shows_round_times_of_day(seconds, ticks):
    began = datetime.fromisoformat("2027-03-01T23:59:50.5Z").timestamp()
    figure = drawn([0, seconds], {"a": [1, 2]}, began=began)
    assert [it.text for it in figure.findall(".//g[@class='axis x']//text")] == ticks
    assert "UTC, from 2027-03-01" in "".join(figure.itertext())
