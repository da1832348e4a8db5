"""What a restarted server owes a table: its room, as it was, to whoever enters."""

from harness.judge.check import Check

ENTER_AFTER_RESTART = Check(
    "enter-after-restart", "A restarted server lets a player enter the room at the first try", narrow=True
)
ROOM_KEPT = Check(
    "room-kept", "A room whose house rules were just changed is the same after a restart", narrow=True
)
