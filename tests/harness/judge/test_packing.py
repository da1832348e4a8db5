"""What is packed in memory comes back whole, whichever sample it was packed with."""

import random

from harness.judge.packing import STRETCHES_A_SAMPLE, Packer, unpack


def test_stretches_outlast_their_samples_and_do_not_repeat_what_those_hold():
    rng, packer = random.Random(1), Packer()
    common = rng.randbytes(1000)
    texts = [rng.randbytes(rng.randrange(100)) + common for _ in range(2 * STRETCHES_A_SAMPLE + 1)]
    packed = list(map(packer.pack, texts))
    assert list(map(unpack, packed)) == texts
    assert len({sample for sample, _ in packed}) == 3
    assert max(len(own) for _, own in packed) < 400


def test_a_stretch_may_be_long():
    text = random.Random(1).randbytes(300_000) + bytes(5_000_000)
    assert unpack(Packer().pack(text)) == text
