"""A history made in memory, for tests of the code that reads one. Files are a dict of path to text."""

from takeback.basics.record import replace
from takeback.history import rows, sessions
from takeback.history.timeline import History
from takeback.model import events
from takeback.model.entries import FILE, Change, Entry
from takeback.model.records import CallRecord, Checkpoint, RestoreRecord, next_id
from takeback.restore.which import choose, passing

EVENTS = {one.kind: one for one in (events.Prompt, events.Stop, events.CallStart, events.CallEnd)}


class NoTraces:
    def in_other_trees(self, who):
        return []

    def other_projects(self, turn):
        return []

    def destroys(self, change):
        return True

    def git_elsewhere(self, who):
        return []


class Story:
    def __init__(self):
        self.checkpoints = []
        self.files = {}
        self._states = {}

    def _draft(self, kind, **fields):
        tip = self.checkpoints[-1] if self.checkpoints else None
        new = Checkpoint(
            id=next_id(tip.id) if tip else "00000001",
            kind=kind,
            time=float(len(self.checkpoints)),
            inode="1:1",
            sessions=tip.sessions if tip else {},
            **fields,
        )
        self._states[new.id] = dict(self.files)
        return new

    def event(self, kind, label="", session="one", call=None, **fields):
        new = self._draft(kind, agent="claude", session=session, call=call)
        of_sender = {name: fields.pop(name) for name in events.Sender.FIELDS if name in fields}
        by = events.Sender("claude", session, **of_sender)
        new = sessions.place(EVENTS[kind](by, **fields, **({"label": label} if label else {})), new)
        self.checkpoints.append(new)
        return new

    def prompt(self, label, **fields):
        return self.event("prompt", label, **fields)

    def stop(self, **fields):
        return self.event("end", **fields)

    def call(self, kind, name, paths=(), mentions=(), **fields):
        writes = "its paths" if paths else "anywhere"
        return self.event(
            kind,
            call=CallRecord(name, label=name, writes=writes, paths=paths, mentions=mentions),
            **fields,
        )

    def save(self, label=""):
        self.checkpoints.append(self._draft("save", label=label))
        return self.checkpoints[-1]

    def write(self, **files):
        self.files |= files

    def turn(self, label, **files):
        self.prompt(label)
        self.write(**files)
        return self.stop()

    def restore(self, verb, files, done=True, **about):
        before = self._draft("before")
        self.checkpoints.append(replace(before, restore=RestoreRecord(before.id, verb, **about)))
        self.files = files
        if done:
            self.checkpoints.append(self._draft("restore", restore=RestoreRecord(before.id, done=True)))
        return before.id

    def _compare(self, before, after):
        old, new = self._states[before.id], self._states[after.id]
        return [
            Change(path, _entry(old.get(path)), _entry(new.get(path)))
            for path in sorted(old.keys() | new.keys())
            if old.get(path) != new.get(path)
        ]

    def history(self):
        return History(self._draft("now"), reversed(self.checkpoints), self._compare)

    def log(self):
        return [(row.label, list(row.files)) for row in rows.rows(self.history())]

    def undone(self):
        return [row.label for row in rows.rows(self.history()) if row.undone]

    def next_undo(self):
        turn = passing.Chooser(self.history(), choose.Selection(), NoTraces()).newest_turn().turn
        return turn and turn.label


def _entry(text):
    return None if text is None else Entry(FILE, 0o644, text.encode())
