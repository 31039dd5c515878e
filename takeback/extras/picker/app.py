"""`takeback ui`: the turns, and their diff beside or below them. Only this command imports Textual."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from rich.text import Text
from textual.app import App, ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal, VerticalScroll
from textual.timer import Timer
from textual.widgets import Footer, Input, Static, Tree
from textual.widgets.tree import TreeNode

from ...agents.resume import obstacle
from ...basics import words
from ...basics.errors import TakebackError
from ...basics.record import Record, replace
from ...browse.read import Reader, offer_with_git
from ...cli.present import excerpt, marks, why_left_out
from ...history.rows import Row
from ...model.entries import Change
from ...model.records import REDO, TO, UNDO, Hunk, Request
from ...project import Project
from ...restore.conversations import conversation_of, turn_to_resume
from ...restore.plan import Outcome
from ...restore.run import Consent, restore
from ...wording import git
from ...wording import outcome as show
from ...wording.place import AT_THE_ROOT, Place
from ...wording.questions import explained
from ..blame.lines import blame_of, file_meant_by
from .dialogs import Blame, Confirm

PAGE = 60
_WIDE, _LIST = 140, 64  # columns from which the diff fits beside the list, and that the list then takes
_LOOK_EVERY = 1.0  # seconds


class Item(Record):
    row: Row
    path: str = ""  # one file of the row
    hunk: Hunk | None = None  # and one hunk of that

    @property
    def paths(self) -> tuple[str, ...]:
        return (self.path,) if self.path else ()

    @property
    def changes(self) -> list[Change]:
        return [change for change in self.row.changes if self.path in ("", change.path)]

    @property
    def key(self) -> tuple[object, ...]:
        """It lasts while the history grows, though a running turn gets another id."""
        return self.row.kind, self.row.start.id, self.path, self.hunk


def _all_nodes(top: TreeNode[Item]) -> Iterator[TreeNode[Item]]:
    for node in top.children:
        yield node
        yield from _all_nodes(node)


def _label(row: Row, columns: int) -> Text:
    """An undone turn hangs beside the main line, where it can be visited again."""
    sign = {"save": "★ ", "turn": "● ", "restore": "↩ "}.get(row.kind, "· ")
    label = Text("" if row.files or row.steps else "  ")  # where the others have their arrow
    label.append(*(("├─○ undone ", "magenta") if row.undone else (sign, "green")))
    label.append("partly " if row.partly_undone else "", "magenta")
    age = f"  {row.agent}, {words.age(row.time)}" if columns > 50 else f"  {words.age(row.time)}"
    room = columns - len(label.plain.lstrip()) - len(age) - 4  # for the arrow and the scroll bar
    label.append(words.short(row.label, max(room, 5)), "dim" if row.undone else "")
    return label.append(age, "dim")


class Picker(App[str]):
    """It returns the id of a turn whose conversation is to be resumed, if one is."""

    ENABLE_COMMAND_PALETTE = False
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (_WIDE, "-wide")]
    CSS = """
    #turns { width: 64; overflow-x: hidden; }
    #right { border-left: solid $primary; padding: 0 1; }
    .-narrow Horizontal { layout: vertical; }
    .-narrow #turns { width: 100%; height: auto; max-height: 45%; }
    .-narrow #right { border-left: none; border-top: solid $primary; }
    #search { display: none; }
    #dialog {
        width: 90%; height: auto; max-height: 90%; padding: 0 1;
        border: round $accent; background: $surface;
    }
    #dialog VerticalScroll { height: auto; max-height: 70vh; }
    #keys { margin-top: 1; }
    #lines { height: auto; max-height: 60vh; border: none; text-wrap: nowrap; text-overflow: ellipsis; }
    Confirm, Blame { align: center middle; }
    """
    BINDINGS = [
        Binding("u", "undo", "Take back"),
        Binding("t", "jump", "Go to"),
        Binding("r", "redo", "Redo"),
        Binding("b", "blame", "Blame"),
        Binding("c", "resume", "Resume"),
        Binding("slash", "search", "Search"),
        Binding("escape", "clear_search", show=False),
        Binding("right,l", "open(True)", "Open", key_display="→"),
        Binding("left,h", "open(False)", show=False),
        Binding("q", "quit", "Quit"),
    ]

    def __init__(self, project: Project, place: Place = AT_THE_ROOT) -> None:
        super().__init__()
        self.place = place
        self.project = project
        self._tip = project.store.tip_id() if project.store.exists() else b""
        self.reader = Reader(project)
        self.done: list[str] = []  # printed after the screen is gone
        self.turns: Tree[Item] = Tree("turns", id="turns")
        self.turns.show_root, self.turns.guide_depth = False, 2
        self.details = Static(id="diff")
        self.search = Input(placeholder="Search prompts, paths and content", id="search", compact=True)
        self._wanted = PAGE
        self._typing: Timer | None = None

    def compose(self) -> ComposeResult:
        yield self.search
        with Horizontal():
            yield self.turns
            with VerticalScroll(id="right"):
                yield self.details
        yield Footer()

    def on_mount(self) -> None:
        self._reload()
        self.turns.focus()
        self.set_interval(_LOOK_EVERY, self.catch_up)

    def on_resize(self) -> None:
        for node in self.turns.root.children:
            if node.data:
                node.set_label(_label(node.data.row, self._columns()))

    def _columns(self) -> int:
        """Of the list, as its style says."""
        return _LIST if self.size.width >= _WIDE else self.size.width

    def catch_up(self) -> None:
        """Shows the turns that have arrived, and leaves the cursor on what it was on."""
        with suppress(TakebackError, OSError):  # as during a clean-up; the next look tries again
            if len(self.screen_stack) > 1 or (tip := self.project.store.tip_id()) == self._tip:
                return
            self.project.store.close()
            self.reader, self._tip = Reader(self.project), tip
            self._refresh()

    def _refresh(self) -> None:
        cursor = self.turns.cursor_node.data if self.turns.cursor_node else None
        opened = {node.data.key for node in _all_nodes(self.turns.root) if node.data and node.is_expanded}
        self._reload(self._wanted)
        for node in _all_nodes(self.turns.root):
            if node.data and node.data.key in opened:
                self._fill(node.expand())
            if node.data and cursor and node.data.key in (cursor.key, replace(cursor, hunk=None).key):
                self.call_after_refresh(self.turns.move_cursor, node)

    def _reload(self, count: int = PAGE) -> None:
        self.turns.clear()
        self._wanted = count
        self._add_rows()
        if self.turns.root.children:
            self.turns.cursor_line = 0
            self._show(self.turns.root.children[0].data)
        else:
            self.details.update("Nothing matches." if self.search.value else "No turn has changed a file.")

    def _add_rows(self) -> None:
        rows = self.reader.find.search(self.search.value.strip())
        for row in islice(rows, len(self.turns.root.children), self._wanted):
            can_open = bool(row.files or row.steps)
            self.turns.root.add(_label(row, self._columns()), Item(row), allow_expand=can_open)

    def on_tree_node_expanded(self, event: Tree.NodeExpanded[Item]) -> None:
        self._fill(event.node)

    def _fill(self, node: TreeNode[Item]) -> None:
        if not (item := node.data) or node.children:
            return
        if item.path:
            for hunk in self._hunks(item)[:1000]:
                node.add_leaf(
                    Text(f"hunk, lines {hunk.new[0] + 1}-{hunk.new[1]}", "cyan"), replace(item, hunk=hunk)
                )
            return
        for step in item.row.steps:
            sign = ("! ", "red") if step.call.is_beyond else ("$ ", "cyan")
            label = Text.assemble(sign, (words.short(step.label), "dim" if step.undone else ""))
            node.add(label, Item(step), allow_expand=bool(step.files))
        edited = {change.path for change in item.row.changes if change.before and change.after}
        for path in item.row.files[:1000]:
            node.add(Text(words.plain(path)), Item(item.row, path), allow_expand=path in edited)

    def _hunks(self, item: Item) -> list[Hunk]:
        try:
            return [hunk for one in self.reader.printable(item.changes)[0] for hunk in self.reader.hunks(one)]
        except TakebackError:
            return []  # the diff says what is wrong

    def on_tree_node_highlighted(self, event: Tree.NodeHighlighted[Item]) -> None:
        rows = self.turns.root.children
        if len(rows) == self._wanted and event.node in rows[-10:]:
            self._wanted *= 2
            self._add_rows()
        self._show(event.node.data)

    def _show(self, item: Item | None) -> None:
        if item is None:
            return
        row = item.row
        text = Text.assemble((words.short(row.label, 300), "bold"), "\n", (row.id, "yellow"))
        text.append(f" · {row.agent} · {words.age(row.time)}\n", "dim")
        beyond = [f"{words.short(one.label)}: {marks(one)}" for one in row.steps if one.call.is_beyond]
        for remark in filter(None, [marks(row), *beyond]):
            text.append(f"{remark}\n", "red")
        for did in git.did(row.git)[:50] if not item.path else ():
            text.append(f"git: {did}\n", "magenta")
        changes = item.changes
        try:
            for path, lines in excerpt(self.reader, changes, 1000 if item.path else 200, 600, item.hunk):
                text.append(f"\n{words.plain(path)}\n", "bold underline")
                for line, colour in lines:
                    text.append(f"{line}\n", colour)
        except TakebackError as error:
            text.append(words.plain(str(error)), "red")
        if left_out := self.reader.printable(changes)[1]:
            text.append("\n".join(["", *why_left_out(changes, left_out)]), "dim")
        self.details.update(text)
        self.query_one("#right").scroll_home(animate=False)

    def action_open(self, wide: bool) -> None:
        if node := self.turns.cursor_node:
            if wide:
                node.expand()
            elif node.is_expanded:
                node.collapse()
            elif node.parent and node.parent.data:
                self.turns.move_cursor(node.parent)

    def action_undo(self) -> None:
        if (node := self.turns.cursor_node) and (item := node.data):
            turn, step = ("", item.row.id) if item.row.kind == "step" else (item.row.id, None)
            self._propose(Request(UNDO, item.paths, (item.hunk,) if item.hunk else (), turn, step))

    def action_blame(self) -> None:
        if not (node := self.turns.cursor_node) or not (item := node.data):
            return
        if not (path := item.path or "".join(item.row.files if len(item.row.files) == 1 else ())):
            self.notify("Open the turn with →, and pick one of its files.")
            return
        try:
            lines = blame_of(self.reader, file_meant_by(self.reader, path, path))
        except (TakebackError, OSError) as error:
            self._tell(error)
            return
        earliest = item.hunk.new[0] if item.hunk else 0
        own = (
            number
            for number, line in enumerate(lines)
            if line.author.id == item.row.id and number >= earliest
        )
        self.push_screen(Blame(path, lines, next(own, earliest)), self._go_to)

    def _go_to(self, row_id: str | None) -> None:
        found = [node for node in self.turns.root.children if node.data and node.data.row.id == row_id]
        if found:
            self.turns.move_cursor(found[0])
        elif row_id:
            self.search.display, self.search.value = True, row_id

    def action_resume(self) -> None:
        if (node := self.turns.cursor_node) and (item := node.data):
            try:
                turn = turn_to_resume(self.reader.history, item.row.id)
            except TakebackError as error:
                self._tell(error)
                return
            if why := obstacle(conversation_of(self.reader.history, turn)):
                self._tell(TakebackError(why))
            else:
                self.exit(turn.name)

    def action_jump(self) -> None:
        if (node := self.turns.cursor_node) and (item := node.data):
            self._propose(Request(TO, item.paths, target=item.row.id))

    def action_redo(self) -> None:
        self._propose(Request(REDO))

    def _propose(self, request: Request) -> None:
        try:
            if offer := offer_with_git(self.project, request):
                self._confirm(offer.record.request, offer, offers_git=True)
            else:
                planned = Reader(self.project).plan(request)
                is_a_choice = planned.record.verb == UNDO and not planned.resumed
                self._confirm(request, planned, offers_git=is_a_choice and bool(planned.plan.git.actions))
        except (TakebackError, OSError) as error:
            self._tell(error)

    def _confirm(self, request: Request, planned: Outcome, offers_git: bool = False) -> None:
        def answered(answer: str | None) -> None:
            if answer == "files":
                self._propose(replace(request, with_git="no"))
            if answer != "yes":
                return
            try:
                outcome = restore(self.project, request, consent=Consent(shown=planned.fingerprint))
                if not outcome.applied:
                    self.notify(show.CHANGED_MEANWHILE, severity="warning")
                    self._confirm(request, outcome)
                    return
                self._tip = self.project.store.tip_id()
                self.reader = Reader(self.project)
            except (TakebackError, OSError) as error:
                self._tell(error)
                return
            self.done += [show.headline(outcome), *show.body(outcome, lambda text, _: text, self.place)]
            self.done.append(show.way_back(outcome, self.place))
            if request.hunks:  # the next one is likely to be beside it
                self._refresh()
            else:
                self._reload()
            if failed := words.listed(list(show.not_restored(outcome))):
                self.notify(f"Not restored: {failed}", severity="warning", markup=False)
            else:
                self.notify(show.headline(outcome), markup=False)

        self.push_screen(Confirm(planned, self.place, offers_git), answered)

    def _tell(self, error: Exception) -> None:
        problem = str(explained(error, self.place) if isinstance(error, TakebackError) else error)
        self.notify("\n".join(map(words.plain, problem.split("\n"))), severity="error", markup=False)

    def action_search(self) -> None:
        self.search.display = True
        self.search.focus()

    def action_clear_search(self) -> None:
        self.search.value, self.search.display = "", False
        self.turns.focus()

    def on_input_changed(self) -> None:
        if self._typing:
            self._typing.stop()
        self._typing = self.set_timer(0.3, self._reload) if self.search.value else None
        if not self.search.value:
            self._reload()

    def on_input_submitted(self) -> None:
        if self._typing:
            self._typing.stop()
        self._reload()
        self.turns.focus()
