"""The layers with no I/O: frames, records and the Ack and Sequence bookkeeping, on an injected clock."""

import json
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st
from websockets.frames import DATA_OPCODES, Opcode
from websockets.protocol import Protocol, Side

from botclients.signalr import HubSettings
from botclients.signalr.framing import Framing, text_frame
from botclients.signalr.outcomes import ProtocolFault
from botclients.signalr.protocol import HubProtocol
from botclients.signalr.records import RecordSplitter, call_body
from tests.support.badserver import completion, frame, push, records


def connected(stateful=True, **settings):
    protocol = HubProtocol(HubSettings(**settings), stateful, now=0)
    protocol.send_greeting(0)
    feed(protocol, records({}))
    return protocol


def feed(protocol, data, now=0):
    taken = (protocol.receive_record(line, now) for line in protocol.receive_data(data, now))
    return [json.loads(bytes(record.arguments or record.result)) for record in taken if record]


def cut(data, points):
    edges = [0, *sorted(point % (len(data) + 1) for point in points), len(data)]
    return [data[start:end] for start, end in zip(edges, edges[1:], strict=False)]  # noqa: RUF007


def test_every_pair_of_splits_reads_the_same():
    text = '{"type":1,"target":"T","arguments":["Tiến lên"]}\x1e'.encode()
    stream = frame(b"{}\x1e" + text[:41], fin=False) + frame(b"", Opcode.PING) + frame(text[41:], Opcode.CONT)
    stream += frame(records({"type": 6}, push("x" * 80))) + frame(records(completion("0", 7)))
    for first in range(len(stream)):
        for second in range(first, len(stream), 7):
            framing, protocol = Framing(1 << 20), HubProtocol(HubSettings(), True, now=0)
            pieces = cut(stream, [first, second])
            seen = [value for piece in pieces for value in feed(protocol, framing.receive(piece))]
            assert seen == [["Tiến lên"], ["x" * 80], 7]
            assert not framing.mid_frame


payloads = st.binary(max_size=8) | st.sampled_from([125, 126, 65535, 65536]).map(lambda size: b"\x81" * size)
opcodes = st.sampled_from([Opcode.TEXT] * 4 + [Opcode.CONT, Opcode.BINARY])
frames = st.builds(frame, payloads, opcodes, st.sampled_from([True, True, False]))
odd_frames = st.sampled_from([b"\x89\x00", b"\x88\x00", b"\x81\x7e\x00\x01x", b"\x81\x81mask!"])


@given(st.lists(frames | frames | odd_frames | st.binary(max_size=6), max_size=8), st.lists(st.integers(0)))
def test_the_short_cut_agrees_with_websockets(chunks, points):
    stream = b"".join(chunks)
    reference = Protocol(Side.CLIENT, max_size=(None, 1 << 20))
    reference.receive_data(stream)
    expected = b"".join(event.data for event in reference.events_received() if event.opcode in DATA_OPCODES)
    for pieces in (chunks, cut(stream, points)):
        framing = Framing(1 << 20)
        assert b"".join(framing.receive(piece) for piece in pieces if not framing.fault) == expected
        assert bool(framing.fault) == bool(reference.parser_exc)


json_values = st.recursive(st.none() | st.integers() | st.text(max_size=3), st.lists, max_leaves=3)
fields = st.sampled_from(["target", "arguments", "invocationId", "result", "error", "sequenceId"])
near_records = st.builds(
    lambda kind, rest: records({"type": kind, **rest}),
    st.integers(0, 10),
    st.dictionaries(fields, json_values),
)


@given(st.lists(st.binary() | near_records | st.just(b"\x1e")))
def test_any_bytes_give_usable_records_or_a_protocol_fault(chunks):
    protocol = connected()
    with suppress(ProtocolFault):
        for line in protocol.receive_data(b"".join(chunks), 0):
            if record := protocol.receive_record(line, 0):
                assert record.type in (1, 3, 7)
                assert record.type != 1 or isinstance(json.loads(bytes(record.arguments)), list)


@pytest.mark.parametrize("split", range(11))
def test_the_size_limit_counts_the_separator_wherever_the_split(split):
    splitter = RecordSplitter(10)
    fits, too_long = b"123456789\x1e" * 2, b"1234567890\x1e"
    assert splitter.feed(fits[:split]) + splitter.feed(fits[split:]) == [b"123456789"] * 2
    with pytest.raises(ProtocolFault, match="more than 10 bytes"):
        splitter.feed(too_long[:split]) + splitter.feed(too_long[split:])


def test_unknown_records_are_ignored_and_not_numbered():
    protocol = connected()
    assert feed(protocol, records({"type": 99, "target": 5}, {"type": 6}, push(1))) == [[1]]
    assert protocol.send_due(1) == b'{"type":8,"sequenceId":1}\x1e'


def test_an_ack_is_due_a_second_after_the_first_record_and_a_ping_after_silence():
    protocol = connected()
    feed(protocol, records(push(1)), now=3)
    feed(protocol, records(push(2)), now=3.9)
    assert (protocol.next_send_at(), protocol.send_due(3.99)) == (4, b"")
    assert protocol.send_due(4) == b'{"type":8,"sequenceId":2}\x1e'
    assert (protocol.next_send_at(), protocol.send_due(19)) == (19, b'{"type":6}\x1e')


def test_an_ack_is_due_at_once_after_32_kb():
    protocol = connected()
    feed(protocol, records(push("x" * 31_000)))
    assert protocol.send_due(0) == b""
    feed(protocol, records(push("x" * 1000)))
    assert protocol.send_due(0) == b'{"type":8,"sequenceId":2}\x1e'


@pytest.mark.parametrize(("now", "rides"), [(0.1, False), (0.6, True)])
def test_a_nearly_due_ack_rides_in_front_of_a_call(now, rides):
    protocol = connected()
    feed(protocol, records(push(1)))
    _, data = protocol.send_call(call_body("Act", (1,)), now)
    call = b'{"type":1,"invocationId":"0","target":"Act","arguments":[1]}\x1e'
    assert data == b'{"type":8,"sequenceId":1}\x1e' * rides + call


def test_a_plain_connection_never_acks():
    protocol = connected(stateful=False)
    feed(protocol, records(push("x" * 40_000)))
    assert protocol.send_due(5) == b""


def test_a_resume_replays_only_an_unacked_call():
    protocol = connected()
    _, call = protocol.send_call(call_body("Act", ()), 0)
    assert protocol.send_greeting(0) == b'{"type":9,"sequenceId":1}\x1e' + call
    feed(protocol, records({"type": 9, "sequenceId": 1}, {"type": 8, "sequenceId": 1}))
    assert protocol.send_greeting(0) == b'{"type":9,"sequenceId":2}\x1e'


def test_a_resume_drops_what_was_seen_and_the_half_record_of_the_old_socket():
    protocol = connected()
    feed(protocol, records(push(1), push(2)) + b'{"type":1,"tar')
    protocol.send_greeting(0)
    assert feed(protocol, records(push("early"), {"type": 9, "sequenceId": 2}, push(2), push(3))) == [[3]]


def test_only_a_fast_stream_is_a_flood():
    protocol = connected(flood_records=10)
    for second in range(1, 50):
        assert feed(protocol, records(push(1)), now=second) == [[1]]
    with pytest.raises(ProtocolFault, match="flood"):
        for _ in range(25):
            feed(protocol, records(push(1)), now=50)


@pytest.mark.parametrize("size", [0, 1, 125, 126, 127, 65_535, 65_536])
def test_a_server_reads_our_text_frames(size):
    data, server = (b"0123456" * size)[:size], Protocol(Side.SERVER)
    server.receive_data(text_frame(data))
    assert [(it.opcode, it.fin, it.data) for it in server.events_received()] == [(Opcode.TEXT, True, data)]
