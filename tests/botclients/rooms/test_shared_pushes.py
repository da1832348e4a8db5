"""A push is decoded alike, whether or not the other views of its move came before it."""

import random
from typing import ClassVar

import msgspec
import pytest
from msgspec import Raw
from msgspec.structs import astuple

from botclients.rooms import ContractMismatch, PushDecoder
from botclients.rooms.pushes import WholeViewPush
from tests.support.vectors import GAME

SERVER = GAME.deal(4, 1_234_567, GAME.options({}), None)


def text_of(seat):
    return msgspec.json.encode(["r", SERVER.view(seat), [{"type": "pass", "seat": 3}], 7, 20_000])


def decoded(*texts):
    """What a new decoder makes of the last of them, and whether it takes that to be whole."""
    decoder = PushDecoder(GAME.view_type, share=True)
    for text in texts[:-1]:
        decoder.decode("View", Raw(text))
    try:
        push = decoder.decode("View", Raw(texts[-1]))
    except ContractMismatch as error:
        return str(error), False
    return astuple(push), type(push) is WholeViewPush


@pytest.mark.parametrize("seat", [1, None])
def test_the_views_of_one_move_share_all_but_their_own_fields(seat):
    decoder = PushDecoder(GAME.view_type, share=True)
    first, second = (decoder.decode("View", Raw(text_of(it))) for it in (0, seat))
    assert (first.view, second.view) == (SERVER.view(0), SERVER.view(seat))
    assert first.events is second.events
    assert type(first) is type(second) is WholeViewPush


@pytest.mark.parametrize("first_too", [False, True])
@pytest.mark.parametrize(
    ("old", "new"),
    [
        (b',"hand":', b',"new":1,"hand":'),
        (b',"hand":', b',"hand":[1],"hand":'),
        (b',"counts":', b',"new":1,"counts":'),
        (b',"moves":', b',"new":1,"moves":'),
        (b',"moves":', b',"seat":3,"moves":'),
        (b'"options":{', b'"options":{"new":1,'),
        (b"20000]", b"20000,1]"),
    ],
)
def test_a_view_with_anything_more_is_read_in_full_and_is_not_whole(old, new, first_too):
    first, second = text_of(0).replace(old, new if first_too else old), text_of(1).replace(old, new)
    assert decoded(first, second) == decoded(second)
    assert not decoded(second)[1]


@pytest.mark.parametrize(
    ("old", "new"), [(b'"seat":1', b'"seat":"1"'), (b'"seats":4,', b""), (b'["r",', b'["r","r",')]
)
def test_a_misshapen_start_is_the_same_mismatch(old, new):
    second = text_of(1).replace(old, new)
    assert decoded(text_of(0), second) == decoded(second)
    assert isinstance(decoded(second)[0], str)


def test_a_damaged_push_is_decoded_as_by_a_decoder_that_shares_nothing():
    def outcome(decoder, text):
        try:
            return astuple(decoder.decode("View", Raw(text)))
        except ContractMismatch as error:
            return str(error)

    rng, texts = random.Random(1), [text_of(seat) for seat in (0, 1, None)]
    sharing, apart = PushDecoder(GAME.view_type, share=True), PushDecoder(GAME.view_type)
    for _ in range(5000):
        text, other = rng.choice(texts), rng.choice(texts)
        place, source = (rng.randrange(rng.choice([80, len(it)])) for it in (text, other))
        piece = other[source : source + rng.choice([0, 1, 1, 9, 12])]
        damaged = text[:place] + piece + text[place + rng.choice([0, 1, 9]) :]
        for it in (other, damaged):
            assert outcome(sharing, it) == outcome(apart, it), it


def test_unless_it_is_asked_to_share_a_decoder_gives_pushes_that_may_be_changed():
    decoder = PushDecoder(GAME.view_type)
    decoder.decode("View", Raw(text_of(0))).events.clear()
    assert decoder.decode("View", Raw(text_of(1))).events


def test_a_hand_that_can_be_changed_belongs_to_one_view():
    class Listed(msgspec.Struct):
        OWN_FIELDS: ClassVar[int] = 2
        seat: int
        hand: list[int]
        moves: int

    decoder = PushDecoder(Listed, share=True)
    for moves in (1, 2):
        for seat in (0, 1):
            push = decoder.decode("View", Raw(msgspec.json.encode(["r", Listed(seat, [5], moves), [], 7, 0])))
            assert push.view == Listed(seat, [5], moves)
            push.view.hand.pop()
