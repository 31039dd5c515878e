"""`takeback ui`: the turns on the left, their diff on the right. Only this command imports Textual."""

from dataclasses import dataclass

from rich.text import Text
from textual.app import App, ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal, Vertical, VerticalScroll
from textual.screen import ModalScreen
from textual.timer import Timer
from textual.widgets import Footer, Input, Static, Tree

from ..basics import words
from ..basics.errors import TakebackError
from ..history.rows import Row
from ..history.timeline import REDO, TO, UNDO
from ..wording import outcome as show
from ..workspace import read, restore
from ..workspace.planning import Outcome, Request
from ..workspace.view import View
from .present import excerpt, marks
from .terminal import ansi

PAGE = 60


@dataclass
class Item:
    row: Row
    path: str = ""  # one file of the row


def _describe(outcome: Outcome) -> list[str]:
    asked = [] if outcome.applied else show.decisions(outcome, ansi, "")
    offsets = ["  To also run your rules' compensations, use `takeback --compensate`."] * bool(outcome.calls)
    return [show.headline(outcome), *show.body(outcome, ansi), *asked, *offsets]


class Confirm(ModalScreen[bool]):
    BINDINGS = [Binding("y", "answer(True)", "Go ahead"), Binding("n,escape,q", "answer(False)", "Cancel")]

    def __init__(self, outcome: Outcome) -> None:
        super().__init__()
        self.outcome = outcome

    def compose(self) -> ComposeResult:
        with Vertical(id="dialog"):
            with VerticalScroll():
                yield Static(Text.from_ansi("\n".join(_describe(self.outcome))), id="plan")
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

    def __init__(self, view: View) -> None:
        super().__init__()
        self.history = view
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
            self.details.update(
                "Nothing matches." if self.search.value else "No turn has changed a file yet."
            )

    def _add_rows(self) -> None:
        rows = read.log(self.history, self._wanted, steps=True, search=self.search.value.strip())
        for row in rows[len(self.turns.root.children) :]:
            # An undone turn hangs beside the main line, where it can be visited again.
            sign = "├─○ " if row.undone else {"save": "★ ", "turn": "● ", "restore": "↩ "}.get(row.kind, "· ")
            label = Text.assemble(
                (sign, "magenta" if row.undone else "green"), (words.short(row.label), "dim" * row.undone)
            )
            if row.undone or row.partly_undone:
                label = Text.assemble(
                    label[: len(sign)],
                    ("undone " if row.undone else "partly ", "magenta"),
                    label[len(sign) :],
                )
            label.append(f"  {row.agent}, {words.age(row.time)}", "dim")
            self.turns.root.add(
                label if row.files or row.steps else Text("  ") + label,
                Item(row),
                allow_expand=bool(row.files or row.steps),
            )

    def on_tree_node_expanded(self, event: Tree.NodeExpanded[Item]) -> None:
        node, item = event.node, event.node.data
        if item and not node.children:
            for step in item.row.steps:
                sign = ("! ", "red") if step.call.get("reach") == "beyond" else ("$ ", "cyan")
                node.add(
                    Text.assemble(sign, (words.short(step.label), "dim" * step.undone)),
                    Item(step),
                    allow_expand=bool(step.files),
                )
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
        text = Text.assemble(
            (words.short(row.label, 300), "bold"),
            "\n",
            (row.id, "yellow"),
            (f" · {row.agent} · {words.age(row.time)}\n", "dim"),
        )
        for remark in filter(
            None,
            [
                marks(row),
                *(
                    f"{words.short(one.label)}: {marks(one)}"
                    for one in row.steps
                    if one.call.get("reach") == "beyond"
                ),
            ],
        ):
            text.append(f"{remark}\n", "red")
        changes = [change for change in row.changes if item.path in ("", change.path)]
        try:
            for path, lines in excerpt(
                self.history, changes, per_file=1000 if item.path else 200, in_all=600
            ):
                text.append(f"\n{words.plain(path)}\n", "bold underline")
                for line, colour in lines:
                    text.append(f"{line}\n", colour)
        except TakebackError as error:
            text.append(words.plain(str(error)), "red")
        if left_out := read.printable(changes)[1]:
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
            request = Request(UNDO, [item.path] if item.path else [])
            request.turn, request.step = ("", item.row.id) if item.row.kind == "step" else (item.row.id, None)
            self._propose(request)

    def action_jump(self) -> None:
        if (node := self.turns.cursor_node) and (item := node.data):
            self._propose(Request(TO, [item.path] if item.path else [], target=item.row.id))

    def action_redo(self) -> None:
        self._propose(Request(REDO))

    def _propose(self, request: Request) -> None:
        try:
            self._confirm(request, restore.preview(self.history.project, request))
        except (TakebackError, OSError) as error:
            self._tell(str(error))

    def _confirm(self, request: Request, planned: Outcome) -> None:
        def answered(yes: bool | None) -> None:
            if not yes:
                return
            try:
                outcome = restore.restore(self.history.project, request, answered=planned.decisions)
                if not outcome.applied:  # something changed while the question was open
                    self._confirm(request, outcome)
                    return
                self.history = View(self.history.project)
            except (TakebackError, OSError) as error:
                self._tell(str(error))
                return
            self.done += [
                show.headline(outcome),
                *show.body(outcome, lambda text, _: text),
                f"  Changed your mind? {outcome.way_back}",
            ]
            self._reload()
            problem = (
                f" Not restored: {words.listed(list(outcome.not_restored()))}"
                if outcome.not_restored()
                else ""
            )
            self.notify(
                show.headline(outcome) + problem,
                severity="warning" if problem else "information",
                markup=False,
            )

        self.push_screen(Confirm(planned), answered)

    def _tell(self, problem: str) -> None:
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
