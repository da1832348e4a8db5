"""Chooses who tries what, so that every call soon meets every role in every state."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace

from botclients.rooms import Room
from botclients.rooms.identity import Device
from harness.engine.walker.cast import Actor, Cast
from harness.engine.walker.family_tries import FAMILY_TRIES
from harness.engine.walker.routines import ROUTINES
from harness.engine.walker.tries import TRIES, Try, has_takeover, is_full
from harness.judge.observations import Role

IMPOSTOR_SHARE = 0.07
# A room that is closed, or a profile that is deleted, gives nearly every call the same answer.
GONE_WEIGHT = 0.2
# For a call that has not yet met one of the room's traits.
NEW_TRAIT_WEIGHT = 4
_PLAYERS = ("host", "guest", "newcomer")
_IMPOSTORS = (Role.OTHER_DEVICE, Role.OTHER_DEVICE, Role.NO_DEVICE, Role.WRONG_TERMS, Role.NOT_A_UUID)


def standing(actor: Actor, room: Room) -> tuple[str, bool]:
    """The actor's role in the room, and whether it has a connection there."""
    seat = room.seat_of(actor.id)
    if actor.deleted:
        role = "deleted"
    elif seat is None:
        role = "watcher" if actor.id in room.watchers else "former" if room.id in actor.was_in else "outsider"
    elif actor.id == room.host_profile_id:
        role = "host"
    else:
        role = "guest" if seat in room.hand_seats or not room.hand else "newcomer"
    return role, any(room.id in line.rooms for line in actor.lines)


def _kinship(actor: Actor, host: Actor) -> object:
    """All that the rules of accounts ask about a caller."""
    return actor.member and (actor.member.age_band, actor.restricted, actor.account == host.account)


def _traits(room: Room) -> frozenset[str]:
    """What is unusual about the room. By the contract most of it makes no difference to most calls."""
    traits = {
        "locked": room.locked,
        "private": not room.is_public,
        "full": is_full(room),
        "watched": bool(room.watchers),
        "takeover": has_takeover(room),
        "second host": room.seat_of(room.host_profile_id) != 0,
    }
    return frozenset(name for name, holds in traits.items() if holds)


class Chooser:
    """It prefers what has been tried least, over all the walks of an engine."""

    def __init__(self, more: Sequence[Try] = (), accounts: bool = False) -> None:
        """With `accounts` it chooses for casts that have some."""
        self.tries = (*(FAMILY_TRIES if accounts else TRIES), *more)
        self._tried: Counter[object] = Counter()
        self._traits_met: defaultdict[object, set[str]] = defaultdict(set)
        self.routines = list(() if accounts else ROUTINES)  # those that no walker has taken

    def least_tried(self, *kinds: str) -> str:
        kind = min(kinds, key=self._tried.__getitem__)
        self._tried[kind] += 1
        return kind

    def choose(self, cast: Cast, room: Room, waiting: bool, within_limits: bool) -> tuple[Try, Actor]:
        """While `waiting` for a timer, nothing is chosen that would stop it."""
        rng, status = cast.rng, room.status if room.id in cast.rooms else "closed"
        forged = rng.choice(_IMPOSTORS) if rng.random() < IMPOSTOR_SHARE and not cast.has_accounts else None
        # With other terms or another id, a deletion would name no other profile, or none at all.
        may_destroy = forged in (None, Role.OTHER_DEVICE, Role.NO_DEVICE)
        tries = [it for it in self.tries if not (waiting and it.ends_waits)]
        tries = [it for it in tries if within_limits or not it.limited]
        shuffled, host = rng.sample(cast.actors, len(cast.actors)), cast.host(room)
        actors = {(standing(it, room), it.disposable, _kinship(it, host)): it for it in shuffled}
        tried, traits, candidates = self._tried, _traits(room), []
        for it in tries:
            of_room = it.depends_on(room)
            for (role, disposable, kinship), actor in actors.items():
                situation = (of_room, room.entry, kinship) if it.by_kinship else of_room
                if it.destroys and not (disposable and may_destroy):
                    continue
                # A call is first tried once in each broad case, and then in each of its finer ones.
                broad: object = (it.name, status, role[0] in _PLAYERS, situation)
                fine: object = (it.name, status, role, situation)
                if forged or it.anywhere:
                    broad = fine = ((forged and it.hosts) or it.name, forged)
                elif it.hosts and (role[0] != "host" or status not in ("waiting", "between")):
                    broad = fine = (it.hosts, status, role[0])
                elif it.hosts:
                    broad, fine = (it.name, situation), (it.name, status, situation)
                weight = it.weight * (GONE_WEIGHT if status == "closed" or actor.deleted else 1)
                case = (it.name, role[0] in _PLAYERS, situation) if broad is not fine else None
                if case and status != "closed" and not (actor.deleted or traits <= self._traits_met[case]):
                    weight *= NEW_TRAIT_WEIGHT
                score = (tried[broad] / 2 + tried[fine] + rng.random() / 2) / weight
                candidates.append((score, {broad, fine}, case, it, actor))
        _, keys, case, it, actor = min(candidates, key=lambda it: it[0])
        tried.update(keys)
        self._traits_met[case] |= traits
        return it, impostor(cast, actor, forged) if forged else actor


def impostor(cast: Cast, actor: Actor, role: Role) -> Actor:
    who = actor.who
    if role is Role.OTHER_DEVICE:
        who = replace(who, device=next(it.who.device for it in cast.actors if it.who.device != who.device))
    elif role is Role.NO_DEVICE:
        name = who.device.cookie.partition("=")[0]
        who = replace(who, device=Device(cast.rng.choice(("other=cookie", f"{name}=made-up"))))
    elif role is Role.WRONG_TERMS:
        who = replace(who, terms=f"not-{who.terms}"[:32])
    else:
        who = replace(who, profile_id="nobody")
    return Actor(who, role)
