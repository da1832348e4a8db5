"""Compresses short stretches of text that are kept in memory, each with the help of an earlier one.

On its own, a stretch spends a third of its packed size on words that every other one has too.
"""

from isal import isal_zlib

SAMPLE_BYTES = 3000
# A sample is shared by this many stretches, and then gives way, since what is being kept changes with time.
STRETCHES_A_SAMPLE = 256
_NO_HEADER = -15

Packed = tuple[bytes, bytes]  # a sample, and the stretch that refers to it


class Packer:
    __slots__ = ("_sample", "_uses_left")

    def __init__(self) -> None:
        self._sample, self._uses_left = b"", 0

    def pack(self, text: bytes) -> Packed:
        if not self._uses_left:
            self._sample, self._uses_left = text[-SAMPLE_BYTES:], STRETCHES_A_SAMPLE
        self._uses_left -= 1
        deflate = isal_zlib.compressobj(1, wbits=_NO_HEADER, zdict=self._sample)
        # Joining always copies. What isal returns is the start of a large buffer, and keeping it would
        # leave a hole in the heap that the next such buffer does not fit.
        return self._sample, b"".join([deflate.compress(text), deflate.flush()])


def unpack(packed: Packed) -> bytes:
    return isal_zlib.decompressobj(_NO_HEADER, zdict=packed[0]).decompress(packed[1])
