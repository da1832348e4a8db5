"""Phones blip, lock, change network, oversleep, leave and come back."""

from harness.bridge import TableUser
from harness.scenario import FLAKY_PHONES, Scenario, TableKind


class FlakyPhones(TableUser):
    scenario = Scenario(
        name="flaky-phones",
        tables=20,
        duration=15,
        absences=2,
        think=(0.1, 0.4),
        kinds=[TableKind(behaviours=FLAKY_PHONES)],
        promises=["recovery", "seat-back", "same-deal"],
    )
