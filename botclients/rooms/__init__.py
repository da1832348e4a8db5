"""A typed client for the rooms platform: identities, the REST API and the hub."""

from botclients.browser.pool import open_session
from botclients.rooms.accounts import Accounts
from botclients.rooms.api import CallRecord, RoomsApi
from botclients.rooms.errors import ContractMismatch, Refused, RoomsError, ServerFault, Unreachable
from botclients.rooms.hub import RoomsHub
from botclients.rooms.identity import Account, Device, Identity
from botclients.rooms.mailpit import Mailpit
from botclients.rooms.maker import IdentityMaker
from botclients.rooms.models import (
    BoardEntry,
    Config,
    HistoryEntry,
    Invitation,
    Me,
    Profile,
    Room,
    RoomSettings,
    RoomSummary,
    SeatInfo,
    Stats,
    Totals,
)
from botclients.rooms.pacer import Pacer
from botclients.rooms.pushes import (
    ClosedPush,
    LobbyChangedPush,
    Push,
    PushDecoder,
    ReactionPush,
    RoomPush,
    ViewPush,
)
from botclients.rooms.seat import Seat, SeatSetup, retry_delays
from botclients.rooms.seat_events import SeatListener, SeatState, SentAction

__all__ = [
    "Account",
    "Accounts",
    "BoardEntry",
    "CallRecord",
    "ClosedPush",
    "Config",
    "ContractMismatch",
    "Device",
    "HistoryEntry",
    "Identity",
    "IdentityMaker",
    "Invitation",
    "LobbyChangedPush",
    "Mailpit",
    "Me",
    "Pacer",
    "Profile",
    "Push",
    "PushDecoder",
    "ReactionPush",
    "Refused",
    "Room",
    "RoomPush",
    "RoomSettings",
    "RoomSummary",
    "RoomsApi",
    "RoomsError",
    "RoomsHub",
    "Seat",
    "SeatInfo",
    "SeatListener",
    "SeatSetup",
    "SeatState",
    "SentAction",
    "ServerFault",
    "Stats",
    "Totals",
    "Unreachable",
    "ViewPush",
    "open_session",
    "retry_delays",
]
