"""How much slack the deadlines give a right server."""

# For the server to act on a timer that is due, and for the news to reach us.
DELIVERY_S = 1.5
# For the second of two things that the server does back to back.
FOLLOW_UP_S = 5.0
# A `hard` server bot's longest look-ahead, during which its room may do nothing else.
HARD_BOT_S = 1.7
# A server that is stopping cuts some sockets at once, and may serve others for 30 s more.
STOPPING_S = 35.0
# Timers on two machines may run at slightly different rates.
CLOCK_SKEW_S = 0.05


def least_turn_ms(whole_ms: int) -> float:
    """What the view of a move must leave of the next turn, however busy the server is."""
    return min(whole_ms / 2, whole_ms - 1000 * DELIVERY_S)
