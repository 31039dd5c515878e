"""`takeback export`: the turns as data, and that data as one self-contained page."""

import base64
import hashlib
import json
import os
import re
import time
from html import escape
from pathlib import Path
from string import Template

from ..basics import progress, words
from ..basics.errors import UsageError
from ..history import choose
from ..history.checkpoint import Json
from ..history.rows import Row, rows
from ..history.timeline import Timeline, is_loss
from ..system import files
from ..workspace import read
from ..workspace.view import View
from .present import excerpt, row_json

_SIGNATURE = "takeback replay"
_MAX_LINES = 200_000  # in the whole file


def collect(view: View, start: str = "", end: str = "") -> Json:
    """The rows from `start` to `end`, both included, oldest first."""

    def chosen(timeline: Timeline) -> list[Row]:
        if not start and not timeline.complete:
            raise choose.NeedOlder
        first = choose.position_of(timeline, start) if start else 0
        last = choose.position_of(timeline, end) if end else timeline.now
        if first > last:
            raise UsageError(f"{start} is newer than {end}.", "Give the older id first.")
        if first == 0 and not timeline.complete:
            raise choose.NeedOlder
        first += start.endswith("^")
        return [row for row in rows(timeline, steps=True) if first <= timeline.index[row.id] <= last]

    found, room = view.ask(chosen), _MAX_LINES

    def describe(row: Row) -> Json:
        nonlocal room
        diff = [
            {"path": path, "lines": [text for text, _ in lines]}
            for path, lines in excerpt(view, row.changes, 400, min(room, 3000))
        ]
        room -= sum(len(one["lines"]) for one in diff)
        lost = [
            f"{change.path} was destroyed, and there is no copy" for change in row.changes if is_loss(change)
        ]
        for one in (row, *reversed(row.steps)):
            if one.call.get("reach") == "beyond" and not one.call.get("denied"):
                lost.append(f"{one.label}: it {one.call['reason']}")
        hidden = set(read.printable(row.changes)[1])
        about = {
            "files": [path for path in row.files if path not in hidden],
            "diff": diff,
            "cannot_be_undone": lost,
        }
        return (
            row_json(row, steps=False) | about | {"steps": [describe(step) for step in reversed(row.steps)]}
        )

    turns: list[Json] = []
    for row in found:  # newest first, so that it is the oldest diffs that are cut
        progress.report("Reading turns", len(turns), len(found))
        turns.append(describe(row))
    return {"generator": _SIGNATURE, "project": os.path.basename(view.project.root), "turns": turns[::-1]}


def is_export(path: str) -> bool:
    with open(path, "rb") as file:
        return _SIGNATURE.encode() in file.read(400)


def write(data: Json, path: str) -> None:
    text = json.dumps(data, indent=2) + "\n" if path.lower().endswith(".json") else _page(data)
    files.write_durably(os.path.abspath(path), text.encode())


def _text(value: str) -> str:
    return escape("\n".join(map(words.plain, value.replace("\r\n", "\n").expandtabs(4).split("\n"))))


def _page(data: Json) -> str:
    template = Path(__file__).with_name("replay.html").read_text(encoding="utf-8")
    frames = [one for turn in data["turns"] for one in (turn, *turn["steps"])]
    (script,) = re.findall(r"<script>(.*)</script>", template, re.DOTALL)
    return Template(template).substitute(
        project=_text(data["project"]),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        links="\n".join(map(_link, frames, range(len(frames)))),
        frames="\n".join(map(_frame, frames, range(len(frames)))) or "<p>No turn has changed a file yet.</p>",
    )


def _badges(one: Json) -> str:
    found = [
        "undone" * one["undone"],
        "partly undone" * one["partly_undone"],
        "beyond undo" * bool(one["cannot_be_undone"]),
    ]
    found.append(f"guard: {one['answer']}" if one.get("answer") not in (None, "", "allow") else "")
    return "".join(f' <span class="badge">{_text(badge)}</span>' for badge in found if badge)


def _link(one: Json, number: int) -> str:
    return (
        f'<li class="{one["kind"]}"><a '
        f'href="#n{number}">{_text(words.short(one["label"], 70))}{_badges(one)}</a></li>'
    )


def _frame(one: Json, number: int) -> str:
    when = time.strftime("%Y-%m-%d %H:%M", time.localtime(one["time"]))
    facts = [one["id"], one["agent"], when, words.count(len(one["files"]), "file")]
    if one["kind"] == "step":
        facts += [
            f"{one['reach']}: it {one['reason']}" * bool(one["reach"]),
            f"guard: {one['answer']}" * bool(one["answer"]),
            one["result"],
        ]
    parts = [
        f"<h2>{_text(one['label'])}{_badges(one)}</h2>",
        f'<p class="facts">{_text(" · ".join(filter(None, facts)))}</p>',
    ]
    parts += [
        f'<p class="lost"><b>Cannot be undone:</b> {_text(lost)}</p>' for lost in one["cannot_be_undone"]
    ]
    for file in one["diff"]:
        kinds = {"+": "add", "-": "del", "@": "hunk", " ": ""}
        lines = "".join(
            f'<span class="{kinds.get(line[:1], "note")}">{_text(line)}\n</span>' for line in file["lines"]
        )
        parts.append(
            f'<details open><summary>{_text(file["path"])}</summary><pre tabindex="0">{lines}</pre></details>'
        )
    return f'<section id="n{number}">{"".join(parts)}</section>'
