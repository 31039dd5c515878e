"""The picker's two dialogs: a plan to agree to, and a file's lines with their authors."""

from collections.abc import Sequence

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Vertical, VerticalScroll
from textual.screen import ModalScreen
from textual.widgets import OptionList, Static

from ...basics import words
from ...cli.terminal import ansi
from ...restore.plan import Outcome
from ...wording import outcome as show
from ...wording.place import Place
from ..blame.lines import Line


def _describe(outcome: Outcome, place: Place) -> list[str]:
    lines = [show.headline(outcome), *show.body(outcome, ansi, place), *show.decisions(outcome, ansi, place)]
    if outcome.calls:
        lines.append("  To also run your rules' compensations, use `takeback --compensate`.")
    return lines


class Confirm(ModalScreen[str]):
    """Its answer is "yes", "files" for the same without git, or ""."""

    BINDINGS = [
        Binding("y", "answer('yes')", "Go ahead"),
        Binding("f", "answer('files')", "Files only"),
        Binding("n,escape,q", "answer('')", "Cancel"),
    ]

    def __init__(self, outcome: Outcome, place: Place, offers_git: bool) -> None:
        super().__init__()
        self.place = place
        self.outcome = outcome
        self.offers_git = offers_git

    def compose(self) -> ComposeResult:
        only_files: list[str | tuple[str, str]] = (
            [("f", "bold"), " leave git alone    "] if self.offers_git else []
        )
        keys = Text.assemble(("y", "bold"), " go ahead    ", *only_files, ("n", "bold"), " cancel")
        with Vertical(id="dialog"):
            with VerticalScroll():
                yield Static(Text.from_ansi("\n".join(_describe(self.outcome, self.place))), id="plan")
            yield Static(keys, id="keys")

    def action_answer(self, answer: str) -> None:
        if answer != "files" or self.offers_git:
            self.dismiss(answer)


class Blame(ModalScreen[str]):
    """Its answer is the id of the row to go to, or ""."""

    BINDINGS = [Binding("escape,q,b", "dismiss('')", "Close")]

    def __init__(self, path: str, lines: Sequence[Line], start: int) -> None:
        super().__init__()
        self._path, self._lines, self._start = path, lines, start
        self._about = Static(id="about")
        self._list = OptionList(*map(self._option, lines), id="lines")

    def _option(self, line: Line) -> Text:
        author, text = line.author, words.plain(line.text.expandtabs(4))[:300]
        margin = f"{author.id if author.agent else '':<9} {author.agent:<7}"
        return Text.assemble((margin, "yellow"), (f"{line.number:>5} ", "dim"), text)

    def compose(self) -> ComposeResult:
        with Vertical(id="dialog"):
            yield Static(Text(words.plain(self._path), "bold"))
            yield self._list
            yield self._about
            yield Static(Text.assemble(("Enter", "bold"), " go to that turn    ", ("Esc", "bold"), " close"))

    def on_mount(self) -> None:
        self._list.highlighted = min(self._start, len(self._lines) - 1) if self._lines else None

    def on_option_list_option_highlighted(self, event: OptionList.OptionHighlighted) -> None:
        author = self._lines[event.option_index].author
        facts = f" · {author.agent} · {words.age(author.time)}" if author.agent else ""
        facts += " · or a turn that ran beside it" if author.rivals else ""
        self._about.update(Text.assemble((words.short(author.label, 100), "cyan"), (facts, "dim")))

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        author = self._lines[event.option_index].author
        self.dismiss(author.id if author.agent else "")
