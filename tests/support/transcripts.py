"""Shows the room model a transcript, as the observations that a walker would have made."""

import itertools

import msgspec
from msgspec import Raw

from botclients.rooms import PushDecoder
from botclients.rooms.decoding import failure
from harness.judge import observations as seen
from harness.judge.observations import Call, Carrier, Role
from harness.judge.room.model import RoomModel, RoomNotes
from harness.judge.room.step import Rules
from harness.scenario import Timers
from tests.support.vectors import GAME

DECODER = PushDecoder(GAME.view_type)
# For each operation, the client's method and its arguments.
CALLS = {
    "create": ("create_room", lambda it: [it["body"].get("gameId"), it["body"]]),
    "patch": ("change_room", lambda it: [it["room"], it["body"]]),
    "seat": ("set_seat", lambda it: [it["room"], it["seat"], it["body"].get("bot")]),
    "get": ("get_room", lambda it: [it["room"]]),
    "code": ("room_by_code", lambda it: [it["code"]]),
    "replay": ("replay", lambda it: [it["room"], it["hand"]]),
    "list": ("list_rooms", lambda it: [it.get("game")]),
    "mine": ("my_rooms", lambda it: []),
    "invites": ("invites", lambda it: []),
    "deleteProfile": ("delete_profile", lambda it: []),
    "Act": ("act", lambda it: [it["room"], it["action"]]),
    "React": ("react", lambda it: [it["room"], it["name"]]),
    "WatchLobby": ("watch_lobby", lambda it: [it["game"]]),
    "UnwatchLobby": ("unwatch_lobby", lambda it: [it["game"]]),
    **{op: (op, lambda it: [it.get("game")]) for op in ("history", "stats")},
    **{
        op: (op.lower(), lambda it: [it["room"]])
        for op in ("join", "watch", "leave", "start", "invite", "Enter", "Exit", "Next")
    },
}


def raw(value):
    return Raw(msgspec.json.encode(value))


class Transcript:
    def __init__(self, sequence):
        timers = sequence["timers"]
        timers = Timers(
            grace=timers["graceSeconds"], next_hand=timers["nextHandSeconds"], poll=timers["tickMs"] / 1000
        )
        self.model = RoomModel(RoomNotes(), Rules(GAME, timers, 2, with_hands=True), DECODER)
        self.actors = sequence["actors"]
        self.numbers = itertools.count(1)
        self.connections = {}  # the number and role of those that are open, by name
        for actor in self.actors.values():
            self.model.take(seen.BotAssigned(0, actor["profileId"], actor["name"], actor["avatar"]))

    def role(self, step):
        claim = step["args"].get("as", {})
        if "device" in claim and claim["device"] is None:
            return Role.NO_DEVICE
        if "profile" in claim:
            return Role.NOT_A_UUID
        if claim.get("device", self.actors[step["actor"]]["device"]) != self.actors[step["actor"]]["device"]:
            return Role.OTHER_DEVICE
        return Role.WRONG_TERMS if "terms" in claim else Role.WALKER

    def show(self, step, next_at):
        """Returns what the model finds wrong, once it has been shown the step."""
        take, at, op = self.model.take, step["at"], step["op"]
        # A transcript does not say when an answer came, only that it did before the next step.
        ended = max([next_at, *(push["at"] for push in step["pushes"])])
        call = self.begin(step) if op in CALLS else None
        if op == "connect" and step["status"] == 200:
            number, role = self.connections[step["connection"]] = next(self.numbers), self.role(step)
            take(seen.ClientAdded(at, number, self.actors[step["actor"]]["profileId"], role))
            take(seen.Connected(at, number, step["connection"], False))
        elif op == "close":
            take(seen.ClientRemoved(at, self.connections.pop(step["connection"])[0]))
        elif op == "restart":
            take(seen.DeployBegan(at))
        for push in step["pushes"]:
            if push["connection"] in self.connections:
                number = self.connections[push["connection"]][0]
                arguments = raw(push["arguments"])
                take(seen.Received(push["at"], "", number, Carrier.PUSH, push["target"], arguments))
        if op == "restart":
            for name in list(self.connections):
                take(seen.ClientRemoved(at, self.connections.pop(name)[0]))
            take(seen.ServerReturned(step["answer"]["loadedAt"]))
        if call is not None:
            take(self.answer(step, call, ended))
        verdict = self.model.judge(complete=True)
        assert not (verdict.undecided or verdict.exhausted), step
        faults = [it.problem for it in self.model.faults]
        return [*faults, *self.model.problems, *filter(None, [verdict.problem])]

    def begin(self, step):
        name, arguments = CALLS[step["op"]]
        number, role = (
            self.connections[step["connection"]] if "connection" in step else (None, self.role(step))
        )
        profile, at = self.actors[step["actor"]]["profileId"], step["at"]
        call = Call(next(self.numbers), name, profile, arguments(step["args"]), at, at, number, role)
        self.model.take(seen.CallSent(at, call))
        return call

    def answer(self, step, call, at):
        answer, status = step["answer"], step.get("status")
        if "error" in step:
            return seen.CallRefused(at, call, step["error"].split()[-1], step["error"])
        if status is None and isinstance(answer, str):
            return seen.CallRefused(at, call, answer, answer)
        if status is not None and status >= 400:
            refusal = failure(call.name, status, msgspec.json.encode(answer))
            return seen.CallRefused(at, call, refusal.code, str(refusal), status)
        return seen.CallAnswered(at, call, raw(answer))


def first_problem(sequence):
    """The number of the first step that the model flags, and the problem; or None."""
    number, problems = first_problems(sequence)
    return (number, problems[0]) if problems else None


def first_problems(sequence):
    transcript, steps = Transcript(sequence), sequence["steps"]
    for number, step in enumerate(steps):
        next_at = steps[number + 1]["at"] if number + 1 < len(steps) else step["at"] + 1
        if problems := transcript.show(step, next_at):
            return number, problems
    return None, []
