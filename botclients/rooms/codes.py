"""The platform's refusal codes that a client has to tell apart, and the limits behind them."""

NOT_FOUND = "http_404"  # a room or a replay, over REST
ROOM_NOT_FOUND = "room_not_found"  # on the hub
ROOM_FULL = "room_full"
NOT_SEATED = "not_seated"
GAME_NOT_ROOMS = "game_not_rooms"
# To a host it means what it says. To `Act` it means the opposite: no hand is being played.
HAND_IN_PROGRESS = "hand_in_progress"
ACTION_INVALID = "action_invalid"

LONGEST_HISTORY = 20  # hands
LONGEST_ACTION = 4096  # characters of JSON
REACTIONS = ("wave", "laugh", "wow", "clap", "hurry", "gg", "sad", "heart")
REACTION_GAP_S = 1.5  # a seat's further reactions within this long are dropped
LIMITED_CALLS = frozenset({"create_device", "create_profile", "challenge", "room_by_code"})  # by address
PROXY_STATUSES = (502, 504)  # what a proxy answers while the API behind it is down
