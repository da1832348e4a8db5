"""The platform's refusal codes that a client has to tell apart, and the limits behind them."""

NOT_FOUND = "http_404"  # a room or a replay, over REST
ROOM_NOT_FOUND = "room_not_found"  # on the hub
ROOM_FULL = "room_full"
NOT_SEATED = "not_seated"
GAME_NOT_ROOMS = "game_not_rooms"
# To a host it means what it says. To `Act` it means the opposite: no hand is being played.
HAND_IN_PROGRESS = "hand_in_progress"
ACTION_INVALID = "action_invalid"

GAME_TOO_YOUNG = "game_too_young"
ROOM_ACCOUNT_ONLY = "room_account_only"  # the room is for its host's account
ACCOUNT_REQUIRED = "account_required"
PARENT_PERMISSION = "parent_permission"
PARENT_GATE_REQUIRED = "parent_gate_required"  # step up first
STEP_UP_REQUIRED = "step_up_required"
PROFILE_REQUIRED = "profile_required"  # the session has chosen none
NOT_IN_ACCOUNT = "not_in_account"
PROFILE_NOT_FOUND = "profile_not_found"
INVITES_CLOSED = "invites_closed"
INVITEE_LIMIT = "invitee_limit"
INVITE_LIMIT = "invite_limit"
INVALID_CREDENTIALS = "invalid_credentials"
AGE_BANDS = ("3-5", "6-8", "9-12", "13-17")

LONGEST_HISTORY = 20  # hands
LONGEST_ACTION = 4096  # characters of JSON
REACTIONS = ("wave", "laugh", "wow", "clap", "hurry", "gg", "sad", "heart")
REACTION_GAP_S = 1.5  # a seat's further reactions within this long are dropped
# These are limited by address.
LIMITED_CALLS = frozenset(
    {"create_device", "create_profile", "challenge", "room_by_code"}
    | {"register", "confirm", "login", "step_up", "choose_profile"}
)
PROXY_STATUSES = (502, 504)  # what a proxy answers while the API behind it is down
