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
from typing import Any

from ...basics import progress, words
from ...browse.read import Reader
from ...cli.present import excerpt, row_json
from ...history.rows import Row
from ...system import files
from ...system.repositories import is_in_one_by_name
from ...wording import git
from .redacting import program_of, without_arguments

Json = dict[str, Any]  # the export itself, as it is written
_SIGNATURE = "takeback replay"
_MAX_LINES = 200_000  # in the whole file


def collect(reader: Reader, start: str = "", end: str = "", *, commands: bool) -> Json:
    """The rows from `start` to `end`, both included, oldest first."""
    found, room = list(reader.rows_between(start, end)), _MAX_LINES

    def describe(whole: Row) -> Json:
        nonlocal room
        row = whole if commands else without_arguments(whole)
        own = [one for one in row.changes if not is_in_one_by_name(one.path)]  # as a remote's password may be
        shown = excerpt(reader, own, 400, min(room, 3000))
        diff = [{"path": path, "lines": [text for text, _ in lines]} for path, lines in shown]
        room -= sum(len(one["lines"]) for one in diff)
        steps = [describe(step) for step in reversed(row.steps)]
        lost = [f"{one.path} is lost: there is no copy" for one in row.lost]
        for one in (whole, *reversed(whole.steps)):
            if one.call.is_beyond and not one.call.denied:
                lost.append(
                    f"{one.label}: it {one.call.reason}" if commands else without_arguments(one).label
                )
        hidden = set(reader.printable(row.changes)[1])
        about = {"files": [path for path in row.files if path not in hidden], "diff": diff}
        about["in_git"] = list(git.did(row.git))
        more = {"program": program_of(whole), "cannot_be_undone": lost, "steps": steps}
        return row_json(row, steps=False) | about | more

    turns: list[Json] = []
    for row in found:  # newest first, so that it is the oldest diffs that are cut
        progress.report("Reading turns", len(turns), len(found))
        turns.append(describe(row))
    project = os.path.basename(reader.history.now.root)
    return {"generator": _SIGNATURE, "project": project, "turns": turns[::-1]}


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
    opening = next((at for at, one in enumerate(frames) if one["kind"] == "turn" and one["diff"]), 0)
    (script,) = re.findall(r"<script>(.*)</script>", template, re.DOTALL)
    return Template(template).substitute(
        project=_text(data["project"]),
        opening=opening,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        links="\n".join(map(_link, frames, range(len(frames)))),
        frames="\n".join(map(_frame, frames, range(len(frames)))) or "<p>No turn has changed a file yet.</p>",
    )


def _badges(one: Json) -> str:
    found = {"undone": one["undone"], "partly undone": one["partly_undone"]}
    found["beyond undo"] = one["cannot_be_undone"]
    found[f"guard: {one.get('answer')}"] = one.get("answer") not in (None, "", "allow")
    return "".join(f' <span class="badge">{_text(badge)}</span>' for badge, holds in found.items() if holds)


def _link(one: Json, number: int) -> str:
    text = _text(words.short(one["label"], 70)) + _badges(one)
    return f'<li class="{one["kind"]}"><a href="#n{number}">{text}</a></li>'


def _frame(one: Json, number: int) -> str:
    when = time.strftime("%Y-%m-%d %H:%M", time.localtime(one["time"]))
    facts = [one["id"], one["agent"], when, words.count(len(one["files"]), "file")]
    if one["kind"] == "step":
        facts.append(f"{one['reach']}: it {one['reason']}" if one["reason"] else one["reach"])
        facts += [f"guard: {one['answer']}" if one["answer"] else "", one["result"]]
    parts = [f"<h2>{_text(one['label'])}{_badges(one)}</h2>"]
    parts.append(f'<p class="facts">{_text(" · ".join(filter(None, facts)))}</p>')
    for lost in one["cannot_be_undone"]:
        parts.append(f'<p class="lost"><b>Cannot be undone:</b> {_text(lost)}</p>')
    parts += [f'<p class="facts">git: {_text(did)}</p>' for did in one["in_git"]]
    for file in one["diff"]:
        kinds = {"+": "add", "-": "del", "@": "hunk", " ": ""}
        lines = [f'<span class="{kinds.get(one[:1], "note")}">{_text(one)}\n</span>' for one in file["lines"]]
        text = f'<pre tabindex="0">{"".join(lines)}</pre>'
        parts.append(f"<details open><summary>{_text(file['path'])}</summary>{text}</details>")
    return f'<section id="n{number}">{"".join(parts)}</section>'
