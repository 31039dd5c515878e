"""The changes during and after a turn that count as yours, though a command of its own may have made them."""

import posixpath
from collections.abc import Iterator, Sequence
from itertools import dropwhile

from ...history.changes import counts, counts_for, without_folders
from ...history.timeline import History
from ...history.turns import Span, Turn
from ...model import entries as e
from ...model import losses
from ...model.entries import Change
from .. import notes as n
from .choose import YOURS, Selection, until_next_prompt

_FIT_A_COMMAND = 8  # paths


def left_as_yours(
    history: History, turn: Turn, selection: Selection, in_calls: bool = False
) -> tuple[str, ...]:
    """With `in_calls`, only what changed during a test run or an install, which may have done it."""
    spans = history.between(turn.start, turn.end)
    if in_calls:
        spans = [one for one in spans if any(it.about.scope and it.about.scope.uncovered for it in one.calls)]
    changes = [one for one in selection.live_in(history, spans, None) if counts(one)]
    return tuple(sorted({change.path for change in without_folders(changes)}))


def afterwards(
    history: History, turn: Turn, selection: Selection, since_undo: bool = False
) -> Iterator[n.Afterwards]:
    """What counts as yours after this turn, if a command of its own may have done it."""
    if not turn.still_running:
        return
    stretches = until_next_prompt(history, turn.end)
    for spans in stretches[1:] if since_undo else stretches:
        yield from _late_in(history, turn, spans, selection)
    # After the next prompt, only what the command named.
    near = {span.id for spans in stretches for span in spans}
    later = history.between(turn.end, history.now)
    for span in dropwhile(lambda one: since_undo and not one.restore, later):
        if span.id not in near and not span.restore and any(call.about.mentions for call in turn.calls):
            yield from _late_in(history, turn, [span], selection, only_named=True)


def _late_in(
    history: History, turn: Turn, spans: Sequence[Span], selection: Selection, only_named: bool = False
) -> Iterator[n.Afterwards]:
    first, changes, lost = "", list[Change](), list[str]()
    lingering = [call for call in turn.calls if call.about.background or not call.about.result]
    named = {path for call in lingering for path in call.about.mentions}
    for span in spans:
        yours = selection.live_of(history, span, None)
        yours = [one for one in yours if not e.is_under(one.path, selection.excepted)]
        yours = [one for one in yours if not only_named or (one.is_private and e.is_under(one.path, named))]
        changes += [
            one
            for one in yours
            if counts(one) or (e.is_under(one.path, named) and counts_for(lingering, one))
        ]
        lost += [one.path for one in losses.losses([one for one in yours if not one.after])]
        if changes and not first:
            first = span.before.id
    if paths := sorted({change.path for change in without_folders(changes)}):
        yield n.Afterwards(tuple(paths), turn, first + YOURS, _in_short(paths, selection))
    if lost:
        yield n.Afterwards(tuple(sorted(set(lost))), turn, "", (), are_lost=True)


def _in_short(paths: Sequence[str], selection: Selection) -> tuple[str, ...]:
    if len(paths) <= _FIT_A_COMMAND or selection.excepted:
        return tuple(paths)
    by_top: dict[str, list[str]] = {}
    for path in paths:
        by_top.setdefault(path.partition("/")[0] or path, []).append(path)
    return selection.paths or tuple(posixpath.commonpath(group) for group in by_top.values())
