"""The stand-in against transcripts of the platform's own room code."""

import json
from collections import defaultdict

from tests.support.transcript_player import play, room_of
from tests.support.vectors import vectors

VARYING = {"at", "loadedAt", "finishedAt", "traceId", "gameVersion", "fault"}


def with_recorded_ids(played, recorded):
    text = json.dumps(played)
    for ours, theirs in zip(played["steps"], recorded["steps"], strict=True):
        if ours["op"] == "create" and ours["status"] == theirs["status"] == 200:
            for field in ("id", "code"):
                text = text.replace(f'"{ours["answer"][field]}"', f'"{theirs["answer"][field]}"')
    return json.loads(text, object_hook=without_varying)


def without_varying(value):
    return {key: item for key, item in value.items() if key not in VARYING}


def comparable(step):
    op, answer = step["op"], step["answer"]
    if op in ("health", "config") or step.get("status") == 422:
        answer = None
    elif op in ("list", "mine") and step["status"] == 200:
        answer = [summary | {"code": None} for summary in answer]
        if op == "mine":
            answer.sort(key=lambda summary: summary["id"])
    pushes, stored = defaultdict(list), defaultdict(list)
    for push in step["pushes"]:
        arguments = push["arguments"]
        if push["target"] == "View":
            arguments = [*arguments[:4], arguments[4] is not None]
        pushes[push["connection"], room_of(push)].append([push["target"], *arguments])
    for row in step.get("stored", ()):
        stored[row["room"]].append(row)
    return {
        "status": step.get("status"),
        "answer": answer,
        "error": step.get("error"),
        "pushes": dict(pushes),
        "stored": dict(stored),
    }
