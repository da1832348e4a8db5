import gzip
import io
import json
from pathlib import Path

import msgspec
import pytest

from harness.judge import history as storage
from harness.judge import observations as seen
from harness.judge.history import judge_again
from harness.judge.observations import OBSERVATIONS, Role
from harness.judge.packing import unpack
from tests.support.histories import INSTANT_WIN, PASS, START, Findings, History, Observed, judged_again

FORMAT_1 = Path(__file__).with_name("format-1.jsonl")
FIELDS_1 = Path(__file__).with_name("format-1-fields.txt")


def lines_of(stored):
    return gzip.decompress(stored).splitlines()


def judged(lines):
    findings = Findings()
    return findings, [header for header, _ in judge_again(lines, findings.counts, findings)]


def test_a_segment_ends_with_the_audit_and_not_while_a_hand_is_open():
    table = History(INSTANT_WIN).end_hand()
    table.recorder.end_segment_if_at_rest()
    assert table.segments == []
    assert len(table.audit().deal(INSTANT_WIN).finish().segments) == 2


def test_only_a_segment_with_a_violation_is_kept_and_it_can_be_judged_alone():
    table = History(INSTANT_WIN, every_segment=False).finish()
    table.deal(INSTANT_WIN).end_hand(scores=[0] * 4).audit().deal(INSTANT_WIN).finish()
    findings, (header,) = judged(lines_of(table.stored()))
    assert findings.broken == [it.check for it in header.found] == ["series-score"]


def test_a_hand_that_is_too_long_is_cut_and_its_cards_are_still_known_after_the_cut(monkeypatch):
    monkeypatch.setattr(storage, "LARGEST_SEGMENT_BYTES", 20_000)
    table = History(every_segment=False).play(30).go_away(0)

    def swap_a_card(view):
        view["hand"] = sorted([table.server.view(1).hand[0], *view["hand"][1:]])

    table.recorder.end_segment()
    table.come_back(0, alter=swap_a_card)
    assert judged_again(table.stored()).broken == table.broken == ["same-deal"]


@pytest.mark.parametrize("as_views", [True, False])
def test_a_segment_never_grows_far_past_its_bound(monkeypatch, as_views):
    monkeypatch.setattr(storage, "LARGEST_SEGMENT_BYTES", 30_000)
    table = History()
    for _ in range(40):
        table.push_views() if as_views else table.push_room()
    sizes = [sum(map(len, lines_of(segment)[1:])) for segment in table.segments]
    assert len(sizes) >= 2
    assert all(30_000 - 100 < size < 70_000 for size in sizes)


def test_what_the_judge_remembers_does_not_grow_with_hands_calls_or_connections():
    table, sizes = History(seed=None), []
    for _ in range(33):
        table.deal(INSTANT_WIN).finish()
        connection = table.hand + 50
        table.see(seen.ClientAdded, connection, "p0", Role.SECOND_SCREEN).after(61).deploy().wait(0)
        table.see(seen.ClientRemoved, connection)
        sizes.append(len(msgspec.json.encode(table.judge.state)))
    assert sizes[-1] < sizes[20] + 60
    assert table.judge.followers == {}


def test_hands_that_pass_unaudited_are_forgotten_beyond_a_bound():
    table = History(seed=None, players=2)
    for hand in range(1, 70):
        table.push_room([0], hand=hand, status="playing", handSeats=[0, 1])
    assert sorted(table.judge.state.hands) == sorted(table.judge.followers) == list(range(6, 70))


def test_the_recent_observations_are_the_last_ones_in_order():
    bot = Observed()
    assert bot.recorder.recent() == []
    for number in range(400):
        bot.wait(1)
        if number == 351:
            bot.recorder.end_segment()
    assert bot.recorder.recent() == bot.observations[-336:]


def test_a_line_break_in_the_servers_json_does_not_break_the_line():
    bot = Observed()
    bot.see(seen.CallAnswered, bot.call("my_rooms", role=Role.NEW_PROFILE), msgspec.Raw(b"[\n1\n]"))
    assert judged_again(bot.stored()).broken == ["profiles"]


def test_nothing_is_stored_of_a_table_that_observed_nothing():
    assert Observed().stored() == b""


def test_a_newer_format_is_refused_whatever_else_it_holds():
    with pytest.raises(ValueError, match="format 2, from a newer release"):
        judged([b'{"format": 2}'])


def test_a_history_with_no_snapshot_is_refused():
    with pytest.raises(ValueError, match="does not begin with a snapshot"):
        judged([msgspec.json.encode(seen.Tick(START))])


def test_a_history_stored_in_format_1_still_gives_its_findings():
    findings, headers = judged(FORMAT_1.read_bytes().splitlines())
    assert [header.format for header in headers] == [1, 1]
    found = [(it.check, it.message) for header in headers for it in header.found]
    assert [(it.check.name, it.message) for it in findings.violations] == found
    assert findings.broken == ["refusal-explained", "server-errors"]
    assert findings.excused == {"deploy": 1}


def test_the_tags_and_fields_of_format_1_keep_their_order_and_new_fields_have_defaults():
    kinds = {kind.__struct_config__.tag: msgspec.structs.fields(kind) for kind in OBSERVATIONS}
    for tag, *names in map(str.split, FIELDS_1.read_text().splitlines()):
        assert [it.name for it in kinds[tag][: len(names)]] == names
        assert not any(it.required for it in kinds[tag][len(names) :])


def test_a_segment_holds_the_violations_that_were_found_in_it_and_no_earlier_ones():
    bot = Observed()
    for kind in ("error", "timeout"):
        bot.fail(bot.call("my_rooms"), kind).recorder.end_segment()
    _, headers = judged(lines_of(bot.stored()))
    assert [[it.check for it in header.found] for header in headers] == [
        ["server-errors"],
        ["answers-in-time"],
    ]


def test_the_same_observations_are_stored_as_the_same_bytes_with_no_time_of_day():
    stored = Observed().wait(1).stored()
    with gzip.GzipFile(fileobj=io.BytesIO(stored)) as file:
        file.read()
        assert file.mtime == 0
    assert stored == Observed().wait(1).stored()


def test_a_bot_may_play_from_a_view_unless_the_judge_rejected_it():
    table = History().play(to=[1]).push_views(to=[0], alter=lambda view: view.update(turn=7))
    assert (table.playable[0], table.playable[1]) == (False, True)


def test_views_are_packed_as_often_as_other_observations():
    table = History(players=2)
    table.recorder.end_segment()
    for _ in range(16):
        table.push_views()
    packed = unpack(table.recorder._members[0]).splitlines()
    assert [json.loads(line)[0] for line in packed] == ["ViewPushed"] * 32


def test_an_action_that_awaits_its_answer_across_a_snapshot_is_judged_as_it_was_live():
    table = History().play().after(19.75).send(PASS).time_out(0.25)
    table.recorder.end_segment()
    table.answer("not_your_turn")
    assert judged_again(table.stored()).excused == table.excused == {"table-moved-on": 1}


def test_a_stored_call_or_action_that_does_not_say_otherwise_was_a_first_try_and_not_provoked():
    call = {"number": 1, "name": "start", "profile": "p0", "arguments": [], "sent_at": 0, "first_sent_at": 0}
    assert not msgspec.convert(call, seen.Call).repeated
    assert not msgspec.convert(["ActionSent", 0, 1, 1, PASS], seen.ActionSent).provoked
