import json
import math
import random
import shutil
import tracemalloc
from pathlib import Path

import pytest

from harness.commands import main
from harness.commands.capacity import StepOutcome
from harness.commands.compare import StoredRun
from harness.commands.compare.changes import Judgement, Series, judge_series
from harness.formats.summary import DeployRecord, Generator
from tests.support.browser import chromium
from tests.support.searches import write_search
from tests.support.timelines import ticks, write_run

CREEP = [50, 54, 58, 63, 68]
RELEASED = Path(__file__).parents[3] / "released/0.1.0/capacity.json"


def judged(values, **more):
    return judge_series(Series("figure", values, essential=True, **more), 0.1)


TRENDS = {
    "creep": (CREEP, "worse"),
    "slow-creep": ([50 + n / 2 for n in range(20)], "worse"),
    "creep-after-a-calm-time": ([50] * 10 + CREEP, "worse"),
    "three": ([50, 58, 68], "worse"),
    "uneven-but-ever-worse": ([50, 51, 60, 62, 80], "worse"),
    "doubling": ([50, 100, 200, 400, 800], "worse"),
    "the-last": ([50, 51, 49, 50, 68], "worse"),
    "an-old-step": ([50, 51, 68, 67, 69, 68], "worse"),
    "a-loss-after-a-gain": ([100, 50, 51, 50, 68], "worse"),
    "from-zero": ([0, 0, 0, 0, 5], "worse"),
    "with-gaps": ([50, None, 58, math.inf, 68], "worse"),
    "never": ([50, 50, math.inf], "worse"),
    "gains": (CREEP[::-1], "better"),
    "within-the-tolerance": ([50, 51, 52, 53, 54], "same"),
    "zeros": ([0, 0, 0], "same"),
    "mended": ([50] * 10 + [68] * 10 + [50], "same"),
    "one-slow-run": ([50, 50, 90, 50, 50], "same"),
    "up-and-down": ([50, 60, 49, 61, 50, 59], "within noise"),
    "likely-but-scattered": ([50, 58, 56, 70, 69], "cannot tell"),
    "far-worse-and-wild": ([50, 200, 100, 300], "cannot tell"),
    "last-not-measured": ([50, 50, None], "cannot tell"),
}


@pytest.mark.parametrize(("values", "judgement"), TRENDS.values(), ids=TRENDS)
def test_the_trend_of_a_figure(values, judgement):
    assert judged(values).judgement == judgement


def test_a_run_that_is_unsure_of_itself_makes_no_trend():
    assert judged([50, 50, 50, 50, 68], errors=[0, 0, 0, 0, 8]).judgement == "cannot tell"


@pytest.mark.parametrize("earlier", [[0, 0, 0, 0], [0, 0.7, 0, 0.7]])
def test_one_more_rare_event_is_no_trend(earlier):
    series = Series("raced", [*earlier, 1.4], errors=[*earlier, 1], rare=True)
    assert judge_series(series, 0.1).judgement == "within noise"


@pytest.mark.parametrize(("scatter", "most"), [(0.02, 0), (0.05, 0.01), (0.1, 0.05)])
def test_noise_is_rarely_flagged(scatter, most):
    rng = random.Random(1)
    series = ([50 * rng.lognormvariate(0, scatter) for _ in range(rng.randint(3, 10))] for _ in range(500))
    assert sum(judged(it).judgement is Judgement.WORSE for it in series) <= most * 500


@pytest.fixture
def compared(capsys):
    def compare(*arguments):
        code, said = main(["compare", *map(str, arguments)]), capsys.readouterr()
        return code, " ".join((said.out + said.err).split())

    return compare


@pytest.fixture
def runs(tmp_path):
    def write(*fields):
        short = {"timeline": ticks(seconds=11, rate=10)}
        return [write_run(tmp_path / f"run-{n}", **short | it) for n, it in enumerate(fields)]

    return write


def builds(folder, medians):
    return [write_run(folder / f"build-{n}", ticks(ms=ms, seed=n)) for n, ms in enumerate(medians)]


def test_five_builds_that_are_each_like_the_last_are_flagged_and_drawn(compared, tmp_path):
    paths, page, notes = builds(tmp_path, CREEP), tmp_path / "trend.html", tmp_path / "trend.md"
    assert compared(*paths[2:4])[0] == 0
    code, said = compared(*paths, "--html", page, "--markdown", notes)
    assert code == 1 and "FAIL: run 5 is worse" in said and "little by little since run 1" in said, said
    assert "| act p50 (ms) | ▁▃▄▆█ |" in notes.read_text()
    assert page.read_text().count("<svg") >= 7


def killed(recovery_s):
    return {
        "deploys": [
            DeployRecord(
                kind="kill",
                at_s=5,
                happened=True,
                hands_live=3,
                hands_resumed=3,
                downtime_s=1,
                recovery_s=recovery_s,
            )
        ]
    }


WRONG, SATURATED = {"violations": {"referee": 1}}, {"generator": Generator(saturated=True)}
SERIES = {
    "a-spoilt-run-is-left-out": ([{}, SATURATED | killed(30), {}, {}], 0, "run 2 is left out: the generator"),
    "the-last-is-spoilt": ([{}, {}, {}, SATURATED], 3, "run 4: the generator"),
    "too-few-are-left": ([SATURATED, {}, {}], 3, "run 1: the generator"),
    "a-fault-that-stayed": ([{}, WRONG, WRONG], 1, "violations of referee went from 0 to 1"),
    "a-fault-that-came-back": ([WRONG, {}, WRONG], 1, "violations of referee went from 0 to 1"),
    "a-fault-that-was-mended": ([{}, WRONG, {}], 0, "PASS"),
    "slower-recovery": (
        [killed(1), killed(1.1), killed(9)],
        1,
        "recovery (s) went from 1.05 to 9.00 at run 3",
    ),
    "worse-than-the-last-only": (
        list(map(killed, (6, 6, 9, 1, 8))),
        0,
        "recovery (s) is worse than in run 4",
    ),
    "out-of-order": ([{"started_at": f"200{n}"} for n in (2, 1, 3)], 0, "run 2 was made before run 1"),
    "a-pair-out-of-order": ([{"started_at": f"200{n}"} for n in (2, 1)], 0, "NEW was made before OLD"),
    "an-order-that-hides-a-loss": (
        [killed(seconds) | {"started_at": f"200{n}"} for n, seconds in ((3, 9), (1, 1), (2, 1))],
        3,
        "recovery (s) is worse in the order in which they were made",
    ),
    "other-settings": ([{"settings": {"tables": n}} for n in (5, 5, 9)], 0, "(5 in run 2, 9 in run 3)"),
}


@pytest.mark.parametrize(("fields", "code", "words"), SERIES.values(), ids=SERIES)
def test_the_verdict_on_runs(compared, runs, fields, code, words):
    exit_code, said = compared(*runs(*fields))
    assert exit_code == code and words in said, said


SEARCHES = {
    "falling": ([(100,), (92,), (85,), (78,), (71,)], 1, "tables held went from"),
    "steady": ([(100,), (96,), (104,), (99,)], 0, "PASS: search 4"),
    "two": ([(100,), (60,)], 1, "tables held went from 100 to 60"),
    "within-one-step": ([(4,), (3,)], 0, "within noise"),
    "after-a-rough-search": ([(100, 5000, None, 1), (45,)], 1, "tables held went from 80 to 45"),
    "a-rough-search": ([(75,), (45, 5000, None, 1)], 3, "lower --within"),
    "none-held": ([(100,), (100,), (0.5,)], 1, "tables held went from"),
    "stopped-by-most": ([(100,), (100, 50)], 3, "raise --most"),
    "cut-short": ([(100,), (100, 5000, StepOutcome.UNKNOWN)], 3, "NEW: At least 10 tables held"),
    "wrong": ([(100,), (100, 5000, StepOutcome.WRONG)], 1, "in NEW the server was wrong: why"),
}


@pytest.mark.parametrize(("searches", "code", "words"), SEARCHES.values(), ids=SEARCHES)
def test_the_verdict_on_searches(compared, tmp_path, monkeypatch, searches, code, words):
    monkeypatch.setattr("harness.commands.capacity.page._charts", lambda _: [])  # they take most of the time
    exit_code, said = compared(*(write_search(tmp_path / str(n), *it) for n, it in enumerate(searches)))
    assert exit_code == code and words in said, said


def test_a_search_of_the_first_release_is_read_under_any_name(compared, tmp_path):
    assert compared(RELEASED, shutil.copy(RELEASED, tmp_path / "build-7.json"))[0] == 0


def test_only_settings_that_are_in_use_differ_from_those_of_the_first_release(compared, runs, tmp_path):
    later = {"tables": 5, "walkers": 0, "network": "slow"}
    _, said = compared(
        *runs(*({"settings": it, "versions": {"server": "1"}} for it in ({"tables": 5}, later)))
    )
    assert "differ: network" in said and "walkers" not in said
    search = json.loads(RELEASED.read_text()) | {"settings": later, "versions": {"system": "Linux"}}
    (tmp_path / "later.json").write_text(json.dumps(search))
    assert "differ" not in compared(RELEASED, tmp_path / "later.json")[1]


def test_bad_series_are_exit_2(compared, runs, tmp_path):
    (run,), newer = runs({}), tmp_path / "newer.json"
    newer.write_text(json.dumps({"format": 99}))
    for arguments, words in (
        ([run, RELEASED], "give only one kind"),
        ([RELEASED, newer], "format 99"),
        ([RELEASED, shutil.copy(run / "summary.json", tmp_path / "a.json")], "give the whole folder"),
        ([run] * 201, "at most 200"),
        ([run, run, "--html", tmp_path], "--html"),
    ):
        code, said = compared(*arguments)
        assert code == 2 and words in said, said


def test_a_timeline_is_never_held_whole(tmp_path):
    path = write_run(tmp_path / "run", ticks(seconds=2))
    line = (path / "timeline.jsonl").read_text().splitlines(keepends=True)[-1]
    (path / "timeline.jsonl").write_text(line * 500)
    tracemalloc.start()
    try:
        assert sum(1 for _ in StoredRun.read(path).steady_ticks()) == 500
        assert tracemalloc.get_traced_memory()[1] < len(line) * 500 / 2
    finally:
        tracemalloc.stop()


@pytest.mark.slow
def test_the_pages_of_a_trend_and_of_a_search_fit_a_phone(compared, tmp_path):
    trend, search = tmp_path / "trend.html", write_search(tmp_path / "search", 1450) / "capacity.html"
    compared(*builds(tmp_path / "<script>", CREEP), "--html", trend)
    with chromium() as visit:
        for page, shown in (
            (trend, ["FAIL: run 5", "<script>", "worse above"]),
            (search, ["1,440 tables, 5,760 players", "The server's CPU gave out first"]),
        ):
            tab = visit(page.as_uri(), width=360)
            assert [it for it in shown if it not in tab.text] == [] and tab.errors == []
            overflows = "it => it.getBoundingClientRect().right > it.parentNode.getBoundingClientRect().right"
            assert not tab.page.evaluate(f"[...document.querySelectorAll('table')].some({overflows})")
            assert tab.page.evaluate("document.documentElement.scrollWidth") <= 360
        assert "act.p95<250ms" in tab.page.locator("figure").first.text_content()
