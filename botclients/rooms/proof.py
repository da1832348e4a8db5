"""The proof of work that the platform can ask of a new profile."""

import asyncio
import hashlib

from botclients.rooms.errors import ContractMismatch
from botclients.rooms.models import Challenge, Proof

# The platform asks for 50,000; this many take some seconds.
MAX_NUMBER = 10_000_000
_HASHES_PER_TURN = 1000  # about a millisecond


async def solve(challenge: Challenge) -> Proof:
    """Find the number whose decimal digits, after the salt, hash to the challenge."""
    if challenge.max_number > MAX_NUMBER:
        raise ContractMismatch("challenge", "$.maxNumber", f"more than {MAX_NUMBER:,} hashes")
    salt = challenge.salt.encode()
    for number in range(challenge.max_number + 1):
        if hashlib.sha256(b"%b%d" % (salt, number)).hexdigest() == challenge.challenge:
            return Proof(challenge.token, number)
        if number % _HASHES_PER_TURN == 0:
            await asyncio.sleep(0)
    raise ContractMismatch("challenge", "$.challenge", "no number up to maxNumber gives this SHA-256")
