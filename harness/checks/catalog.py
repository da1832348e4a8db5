"""Every check: its name, and what it holds the server to."""

from enum import StrEnum


class Check(StrEnum):
    promise: str

    def __new__(cls, name: str, promise: str = "") -> "Check":
        check = str.__new__(cls, name)
        check._value_ = name
        check.promise = promise
        return check

    REFEREE = "referee", "Every view and event is the one that our referee gives"
    VIEWS_AGREE = "views-agree", "All views of one move show the same public state"
    SAME_DEAL = "same-deal", "A returning player, and the replay, show the cards that were dealt"
    HIDDEN_CARDS = "hidden-cards", "No seat or watcher is sent another's cards or the seed"
    VIEW_ORDER = "view-order", "Hand and move numbers never go back"
    VIEW_DELIVERY = "view-delivery", "An unbroken connection is sent every view"
    ACTION_KEPT = "action-kept", "An acknowledged action is played, survives a restart and is in the replay"
    ACTION_ONCE = "action-once", "No action runs twice, runs though refused, or comes from nowhere"
    REFUSAL_EXPLAINED = (
        "refusal-explained",
        "Every refusal was provoked, or lost a race that the record shows",
    )
    ILLEGAL_REFUSED = "illegal-refused", "Illegal actions and calls get the right refusal and change nothing"
    TABLE_MOVES = "table-moves", "No table is stuck, or closed under its players"
    TURN_TIMER = "turn-timer", "The turn timer plays neither early nor late"
    TAKEOVER = "takeover", "A server bot takes a seat after the grace period, and only then"
    SEAT_BACK = "seat-back", "A returning player gets the seat back"
    RECOVERY = "recovery", "Every seat is back at its table by the recovery deadline"
    SERVER_STAYS_UP = "server-stays-up", "The server neither restarts nor goes away outside a planned fault"
    CONNECTION_KEPT = "connection-kept", "The server ends no connection outside a planned fault"
    SERVER_ERRORS = "server-errors", "No 5xx, redirect or hub exception outside a planned fault"
    ANSWERS_IN_TIME = "answers-in-time", "No call times out outside a planned fault"
    CONTRACT = "contract", "Every message is well formed, with the fields and types that clients rely on"
    REPLAY = "replay", "A finished hand's replay exists, follows from its seed and matches what was seen"
    SERIES_SCORE = "series-score", "The room's scores are the sum of its hands"
    HISTORY = "history", "A player's history shows the hand with the right seat, place and points"
    STATISTICS = "statistics", "A player's statistics change by exactly the hands played"
    ROOM_STATE = "room-state", "A room is as its host set it, seats who joins, and closes when all have left"
    LOBBY = "lobby", "The lobby lists public rooms, hides private ones and announces changes"
    SPECTATORS = "spectators", "A watcher is admitted, also again after a restart"
    REACTIONS = "reactions", "A reaction reaches the room, and those above the limit are dropped"
    PROFILES = "profiles", "A new profile works at once, and a deleted one no longer does"
    # Each of these is one suspected fault of the platform: narrow, so that allowing it hides nothing else.
    HAND_CLOSES = "hand-closes", "A hand whose last action was played gets its result and its replay"
    SERIES_KEPT = "series-kept", "A hand that has its replay also reaches the room's scores and status"
    ENTER_VIEW = "enter-view", "Entering during a hand gives a view"
    TIMER_NOT_RESET = "timer-not-reset", "An Enter, a leave or a takeover does not restart the turn timer"
    TIMER_PAST_EASY_BOT = "timer-past-easy-bot", "An easy server bot does not hold up the turn timer"


WARN_BY_DEFAULT = frozenset({Check.TIMER_NOT_RESET, Check.TIMER_PAST_EASY_BOT})

# Any run that plays a hand with the live checks on must have run these.
ALWAYS_PROMISED = (Check.REFEREE, Check.HIDDEN_CARDS, Check.VIEW_ORDER, Check.ACTION_KEPT)
