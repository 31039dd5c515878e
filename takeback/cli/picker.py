"""`takeback ui`: the turns on the left, their diff on the right. Only this command imports Textual."""

from rich.text import Text
from textual.app import App, ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal, Vertical, VerticalScroll
from textual.screen import ModalScreen
from textual.timer import Timer
from textual.widgets import Footer, Input, Static, Tree

from ..basics import words
from ..basics.errors import TakebackError
from ..basics.record import Record
from ..history.plan import Outcome
from ..history.records import REDO, TO, UNDO, Request
from ..history.rows import Row
from ..wording import outcome as show
from ..wording.place import AT_THE_ROOT, Place
from ..wording.questions import explained
from ..workspace import Workspace
from .present import excerpt, marks
from .terminal import ansi

PAGE = 60


class Item(Record):
    row: Row
    path: str = ""  # one file of the row

    @property
    def paths(self) -> tuple[str, ...]:
        return (self.path,) if self.path else ()


def _describe(outcome: Outcome, place: Place) -> list[str]:
    lines = [show.headline(outcome), *show.body(outcome, ansi, place), *show.decisions(outcome, ansi, place)]
    if outcome.calls:
        lines.append("  To also run your rules' compensations, use `takeback --compensate`.")
    return lines


def _label(row: Row) -> Text:
    """An undone turn hangs beside the main line, where it can be visited again."""
    sign = {"save": "★ ", "turn": "● ", "restore": "↩ "}.get(row.kind, "· ")
    label = Text("" if row.files or row.steps else "  ")  # where the others have their arrow
    label.append(*(("├─○ undone ", "magenta") if row.undone else (sign, "green")))
    label.append("partly " if row.partly_undone else "", "magenta")
    label.append(words.short(row.label), "dim" if row.undone else "")
    return label.append(f"  {row.agent}, {words.age(row.time)}", "dim")


class Confirm(ModalScreen[bool]):
    BINDINGS = [Binding("y", "answer(True)", "Go ahead"), Binding("n,escape,q", "answer(False)", "Cancel")]

    def __init__(self, outcome: Outcome, place: Place) -> None:
        super().__init__()
        self.place = place
        self.outcome = outcome

    def compose(self) -> ComposeResult:
        with Vertical(id="dialog"):
            with VerticalScroll():
                yield Static(Text.from_ansi("\n".join(_describe(self.outcome, self.place))), id="plan")
            yield Static(Text.assemble(("y", "bold"), " go ahead    ", ("n", "bold"), " cancel"), id="keys")

    def action_answer(self, yes: bool) -> None:
        self.dismiss(yes)


class Picker(App[None]):
    ENABLE_COMMAND_PALETTE = False
    CSS = """
    #turns { width: 45%; min-width: 36; max-width: 64; overflow-x: hidden; }
    #right { border-left: solid $primary; padding: 0 1; }
    #search { display: none; }
    #dialog {
        width: 90%; height: auto; max-height: 90%; padding: 0 1;
        border: round $accent; background: $surface;
    }
    #dialog VerticalScroll { height: auto; max-height: 70vh; }
    #keys { margin-top: 1; }
    Confirm { align: center middle; }
    """
    BINDINGS = [
        Binding("u", "undo", "Take back"),
        Binding("t", "jump", "Go to"),
        Binding("r", "redo", "Redo"),
        Binding("slash", "search", "Search"),
        Binding("escape", "clear_search", show=False),
        Binding("right,l", "open(True)", "Open", key_display="→"),
        Binding("left,h", "open(False)", show=False),
        Binding("q", "quit", "Quit"),
    ]

    def __init__(self, workspace: Workspace, place: Place = AT_THE_ROOT) -> None:
        super().__init__()
        self.place = place
        self.workspace = workspace
        self.reader = workspace.read()
        self.done: list[str] = []  # printed after the screen is gone
        self.turns: Tree[Item] = Tree("turns", id="turns")
        self.turns.show_root, self.turns.guide_depth = False, 2
        self.details = Static(id="diff")
        self.search = Input(placeholder="Search prompts and paths", id="search", compact=True)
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

    def _reload(self) -> None:
        self.turns.clear()
        self._wanted = PAGE
        self._add_rows()
        if self.turns.root.children:
            self.turns.cursor_line = 0
            self._show(self.turns.root.children[0].data)
        else:
            self.details.update("Nothing matches." if self.search.value else "No turn has changed a file.")

    def _add_rows(self) -> None:
        rows = self.reader.log(self._wanted, steps=True, search=self.search.value.strip())
        for row in rows[len(self.turns.root.children) :]:
            self.turns.root.add(_label(row), Item(row), allow_expand=bool(row.files or row.steps))

    def on_tree_node_expanded(self, event: Tree.NodeExpanded[Item]) -> None:
        node, item = event.node, event.node.data
        if item and not node.children:
            for step in item.row.steps:
                sign = ("! ", "red") if step.call.is_beyond else ("$ ", "cyan")
                label = Text.assemble(sign, (words.short(step.label), "dim" if step.undone else ""))
                node.add(label, Item(step), allow_expand=bool(step.files))
            for path in item.row.files[:1000]:
                node.add_leaf(Text(words.plain(path)), Item(item.row, path))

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
        changes = [change for change in row.changes if item.path in ("", change.path)]
        try:
            for path, lines in excerpt(self.reader, changes, 1000 if item.path else 200, in_all=600):
                text.append(f"\n{words.plain(path)}\n", "bold underline")
                for line, colour in lines:
                    text.append(f"{line}\n", colour)
        except TakebackError as error:
            text.append(words.plain(str(error)), "red")
        if left_out := self.reader.printable(changes)[1]:
            text.append(f"\nIgnored or skipped: {words.listed(left_out)}", "dim")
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
            self._propose(Request(UNDO, item.paths, turn=turn, step=step))

    def action_jump(self) -> None:
        if (node := self.turns.cursor_node) and (item := node.data):
            self._propose(Request(TO, item.paths, target=item.row.id))

    def action_redo(self) -> None:
        self._propose(Request(REDO))

    def _propose(self, request: Request) -> None:
        try:
            self._confirm(request, self.workspace.plan(request))
        except (TakebackError, OSError) as error:
            self._tell(error)

    def _confirm(self, request: Request, planned: Outcome) -> None:
        def answered(yes: bool | None) -> None:
            if not yes:
                return
            try:
                outcome = self.workspace.restore(request, shown=planned.fingerprint)
                if not outcome.applied:
                    self.notify(show.CHANGED_MEANWHILE, severity="warning")
                    self._confirm(request, outcome)
                    return
                self.reader = self.workspace.read()
            except (TakebackError, OSError) as error:
                self._tell(error)
                return
            self.done += [show.headline(outcome), *show.body(outcome, lambda text, _: text, self.place)]
            self.done.append(show.way_back(outcome, self.place))
            self._reload()
            if failed := words.listed(list(show.not_restored(outcome))):
                self.notify(f"Not restored: {failed}", severity="warning", markup=False)
            else:
                self.notify(show.headline(outcome), markup=False)

        self.push_screen(Confirm(planned, self.place), answered)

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
