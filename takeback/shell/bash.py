"""Takes a shell command apart into the simple commands that it would run. Nothing is executed."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator
from itertools import islice

from ..system import host
from .effects import UNKNOWN_TEXT
from .line import Line
from .parsers import parser_for

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tree_sitter import Node

    from .heredocs import HereDocument

_LONG = 4000  # characters, from which here-documents are not given to the grammar
_MAX_BRACES, _MAX_WORDS, MAX_ROUNDS = 500, 50_000, 500
_MAX_BRACE_PAIRS = 100  # in one word
MAX_PIPELINE = 200
_PIPE, _MANY_PIPES = r"(?<!\|)\|(?!\|)", 1000
MAX_VALUE = 10_000  # `a=$a$a` doubles it each time
_VARIABLE = r"\s*\$\{?(\w+)(?:\[0\])?(?::?[-?][^$`]*)?\}?"
_SUBSTITUTIONS = ("command_substitution", "process_substitution")
_BRANCHING = ("if_statement", "case_statement", "while_statement", "function_definition")


_PARSER = parser_for("tree_sitter_bash")


class State:
    """What earlier parts of a command leave behind for later ones."""

    def __init__(self, cwd: str, variables: dict[str, str]) -> None:
        self.cwd = cwd
        self.variables = variables
        self.previous: list[str] = []

    def copy(self) -> State:
        return State(self.cwd, dict(self.variables))


class Simple:
    """One program with its arguments. With no words, a bare redirection."""

    def __init__(self, text: str, state: State) -> None:
        self.text = text
        self.state = state
        self.words: list[str] = []
        self.assigned: list[str] = []  # each `NAME=value` before its words
        self.outputs: list[tuple[str, bool]] = []  # each file, and whether it is appended to
        self.stdin = ""  # a here-document, or UNKNOWN_TEXT for a file
        self.piped: list[Simple] = []  # what feeds it through a pipe
        self.substituted: list[Simple] = []  # what its words come from


def text_of(node: Node) -> str:
    return (node.text or b"").decode("utf-8", "replace")


def _parsed(text: str) -> Node:
    return _PARSER.parse(text.encode("utf-8", "replace")).root_node


def _with_fewer_pipes(text: str) -> str:
    """The grammar's cost grows with the square of a pipeline, so the pipes past a limit become `;`."""
    if text.count("|") <= _MANY_PIPES:
        return text
    *first, rest = re.split(_PIPE, text, maxsplit=_MANY_PIPES)
    fewer = "|".join([*first, re.sub(_PIPE, ";", rest)])
    are_only_quoted = _parsed(fewer).descendant_count < 4 * _MANY_PIPES
    return text if are_only_quoted else fewer


def _is_left_running(node: Node) -> bool:
    if not (later := node.next_sibling) or later.type != "&":
        return False
    for _ in range(20):
        if not (later := later.next_named_sibling) or text_of(later).startswith("disown"):
            return True
        if re.match(r"wait *($|&&|\|\|)", text_of(later)):
            return False
    return True


class Walker:
    def __init__(self, visit: Callable[[Simple], None]) -> None:
        """`visit` gets each simple command in order, while its state is current."""
        self.visit = visit
        self.understood = True  # no limit kept any of it from being read
        self.is_well_formed = True
        self.leaves_running = False  # it starts something with `&`
        self.has_guessed = False  # at a folder or a variable that depends on how an earlier part went
        self.has_globs = False
        self.captured: set[Simple] = set()  # those whose output a substitution takes
        self._budget = 5000
        self._documents: dict[str, HereDocument] = {}

    def script(self, text: str, state: State) -> list[Simple]:
        text = text.replace(UNKNOWN_TEXT, "${TAKEBACK_HOLE}")
        root = None if len(text) > _LONG else self._tree_of(text)
        if not root or root.has_error:
            root = self._repaired(text) or root or self._tree_of(text)
        self.is_well_formed &= not root.has_error
        return self._walk(root, state, [], [])

    def _tree_of(self, text: str) -> Node:
        fewer = _with_fewer_pipes(text)
        self.understood &= fewer == text
        return _parsed(fewer)

    def _repaired(self, text: str) -> Node | None:
        """Without what bash takes and the grammar does not. None if that is no help."""
        from .heredocs import lifted

        text, documents = lifted(text, len(self._documents))
        text = re.sub(r"(?<=\d)#(?=\$)", "+", text)  # a number's base, as in `10#$day`
        root = self._tree_of(re.sub(r"(?<=<)<<", "", text))  # a here-string becomes a plain redirection
        source = root.text or b""
        for name in documents:
            at = root.start_byte + source.find(f"< {name} ".encode())
            if not (sign := root.descendant_for_byte_range(at, at + 1)) or sign.type != "<":
                return None  # it was only quoted
        self._documents |= documents
        return None if root.has_error else root

    def _here_document(self, document: HereDocument, simple: Simple) -> None:
        simple.stdin = document.body
        if document.is_expanded:
            from .heredocs import substitutions_in

            for command in substitutions_in(document.body):
                if self._budget >= 0:
                    simple.substituted += self.script(command, simple.state.copy())

    def _walk(self, node: Node, state: State, piped: list[Simple], redirects: list[Node]) -> list[Simple]:
        kind, children = node.type, node.named_children
        self._budget -= 1
        if self._budget < 0 or (kind == "pipeline" and len(children) > MAX_PIPELINE):
            self.understood = False
            return []
        self.leaves_running |= _is_left_running(node)
        if kind == "command":
            return self._command(node, state, piped, redirects)
        if kind == "redirected_statement":
            return self._redirected(node, state, piped, redirects)
        if kind == "variable_assignment":
            found: list[Simple] = []
            name, value = node.child_by_field_name("name"), node.child_by_field_name("value")
            self.has_guessed |= any(child.type == "+=" for child in node.children)
            if name:
                text = self._word(value, state, found)[0] if value else ""
                state.variables[text_of(name)] = text if len(text) <= MAX_VALUE else UNKNOWN_TEXT
            return found
        if kind == "for_statement":
            return self._loop(node, state)
        found = []
        if self._is_ruled_out(node, state):
            return found
        if kind in ("pipeline", "list") and children:  # the grammar hangs a redirection on the whole of these
            for child in children:
                own = redirects if child == children[-1] else []
                piping = kind == "pipeline"
                feeding = piped + found if piping else piped
                walk = self._walk if piping or child == children[0] else self._walk_perhaps
                found += walk(child, state.copy() if piping else state, feeding, own)
            return found
        if redirects:
            found += self._command(None, state, piped, redirects)
        inner = state.copy() if kind in ("subshell", "function_definition", *_SUBSTITUTIONS) else state
        for child in children:
            found += (self._walk_perhaps if kind in _BRANCHING else self._walk)(child, inner, piped, [])
        return found

    def _walk_perhaps(
        self, node: Node, state: State, piped: list[Simple], redirects: list[Node]
    ) -> list[Simple]:
        """A part that may not run."""
        was = state.copy()
        found = self._walk(node, state, piped, redirects)
        self.has_guessed |= (was.cwd, was.variables) != (state.cwd, state.variables)
        return found

    def _is_ruled_out(self, node: Node, state: State) -> bool:
        """As in `[ -f .env ] || cp .env.example .env`, which leaves a file that exists alone."""
        if node.type not in ("list", "if_statement") or len(node.named_children) != 2:
            return False
        test, rest = node.named_children
        check = re.fullmatch(r"(?:\[\[?|test) +(! +)?-[ef] +([\w./-]+)(?: +\]\]?)?", text_of(test))
        if not check or rest.type in ("else_clause", "elif_clause") or UNKNOWN_TEXT in state.cwd:
            return False
        runs_if_missing = bool(check[1]) != any(child.type == "||" for child in node.children)
        return runs_if_missing and os.path.isfile(os.path.join(state.cwd, check[2]))

    def _redirected(self, node: Node, state: State, piped: list[Simple], outer: list[Node]) -> list[Simple]:
        body = node.child_by_field_name("body")
        redirects = [child for child in node.named_children if child != body] + outer
        if body:
            found = self._walk(body, state, piped, redirects)
        else:
            found = self._command(None, state, piped, redirects)
        for heredoc in (child for child in node.named_children if child.type == "heredoc_redirect"):
            for rest in heredoc.named_children:  # the remainder of the line lies inside this node
                if rest.type == "pipeline" or rest == heredoc.child_by_field_name("right"):
                    found += self._walk(rest, state, list(found) if rest.type == "pipeline" else [], [])
        return found

    def _loop(self, node: Node, state: State) -> list[Simple]:
        found: list[Simple] = []
        listed = node.children_by_field_name("value")
        values = [word for value in listed for word in self._words(value, state, found)]
        name, body = node.child_by_field_name("variable"), node.child_by_field_name("body")
        self.understood &= len(values) <= MAX_ROUNDS
        if not (name and body):
            return found
        for value in values[:MAX_ROUNDS] or [UNKNOWN_TEXT]:
            state.variables[text_of(name)] = value
            found += self._walk(body, state, [], [])
        return found

    def _command(
        self, node: Node | None, state: State, piped: list[Simple], redirects: list[Node]
    ) -> list[Simple]:
        simple = Simple(text_of(node) if node else "", state)
        simple.piped = list(piped)
        for child in (node.named_children if node else []) + redirects:
            if child.type.endswith("_redirect"):
                self._redirect(child, simple)
            elif child.type == "variable_assignment":
                own, name = state.copy(), text_of(child).partition("=")[0]
                simple.substituted += self._walk(child, own, [], [])
                simple.assigned.append(f"{name}={own.variables.get(name, UNKNOWN_TEXT)}")
            elif child.type == "subshell":
                simple.substituted += self._walk(child, state, [], [])
            else:
                simple.words += self._words(child, state, simple.substituted)
        self.visit(simple)
        return [*simple.substituted, simple]

    def _redirect(self, node: Node, simple: Simple) -> None:
        state = simple.state
        if node.type == "file_redirect":
            operator = next((child.type for child in node.children if not child.is_named), "")
            destinations = node.children_by_field_name("destination")
            targets = [self._word(one, state, simple.substituted)[0] for one in destinations]
            simple.words += targets[1:]  # words after a redirection are still arguments
            if ">" in operator and targets and not (operator == ">&" and targets[0].rstrip("-").isdigit()):
                simple.outputs.append((targets[0], ">>" in operator))
                simple.text += f" {text_of(node)}"
            elif operator == "<":
                simple.stdin = UNKNOWN_TEXT
                if document := self._documents.get("".join(targets[:1])):
                    self._here_document(document, simple)
            return
        starts = [text_of(child) for child in node.children if child.type == "heredoc_start"]
        quoted = re.search("['\"\\\\]", "".join(starts))
        for child in node.named_children:
            if child.type == "file_redirect":
                self._redirect(child, simple)
            elif child.type == "heredoc_body":
                simple.stdin = text_of(child)
                if not quoted:
                    simple.substituted += self._walk(child, state.copy(), [], [])
                    for inner in re.findall(r"(?<!\\)`([^`]+)`", simple.stdin):  # the grammar misses these
                        simple.substituted += self.script(inner, state.copy())
            elif node.type == "herestring_redirect":
                simple.stdin = self._word(child, state, simple.substituted)[0]

    def _words(self, node: Node, state: State, found: list[Simple]) -> list[str]:
        text, pattern = self._word(node, state, found)
        if UNKNOWN_TEXT in text or UNKNOWN_TEXT in state.cwd or not re.search(r"[*?[{]", pattern):
            return [text]
        if pattern.count("{") > _MAX_BRACE_PAIRS:
            self.understood = False
            return [UNKNOWN_TEXT]
        self.has_globs |= bool(re.search(r"[*?[]", pattern))
        patterns = list(islice(_braces(pattern), _MAX_BRACES + 1))
        words = [word for one in patterns for word in matching(one, state.cwd)]
        self.understood &= len(patterns) <= _MAX_BRACES and len(words) < _MAX_WORDS
        return words[:_MAX_WORDS]

    def _word(self, node: Node, state: State, found: list[Simple]) -> tuple[str, str]:
        """A word's text, and the same with its quoted wildcards hidden."""
        kind, raw = node.type, text_of(node)
        if kind in ("concatenation", "command_name"):
            parts = [self._word(child, state, found) for child in node.children]
            return "".join(text for text, _ in parts), "".join(pattern for _, pattern in parts)
        if kind == "string":
            text, position, source = "", node.start_byte + 1, node.text or b""
            for child in (one for one in node.named_children if one.type != "string_content"):
                text += _unescaped(source[position - node.start_byte : child.start_byte - node.start_byte])
                text += (" " if text_of(child).startswith(" ") else "") + self._word(child, state, found)[0]
                position = child.end_byte
            text += _unescaped(source[position - node.start_byte : -1])
        elif kind in ("raw_string", "ansi_c_string"):
            text = raw.partition("'")[2][:-1]
        elif kind in ("simple_expansion", "expansion") and (name := re.fullmatch(_VARIABLE, raw)):
            text = state.cwd if name[1] == "PWD" else state.variables.get(name[1], UNKNOWN_TEXT)
        elif node.named_children or kind in _SUBSTITUTIONS:
            inner = self._walk(node, state, [], [])
            found += inner
            self.captured.update(inner)
            text = _output_of(inner[-1], state) if kind == "command_substitution" and inner else UNKNOWN_TEXT
        else:
            if raw == "~" or raw.startswith("~/"):
                raw = state.variables.get("HOME", UNKNOWN_TEXT).replace(os.sep, "/") + raw[1:]
            elif raw.startswith("~"):
                raw = os.path.expanduser(raw).replace(os.sep, "/")
            return re.sub(r"\\(.)", r"\1", raw), re.sub(r"\\(.)", lambda escaped: _hidden(escaped[1]), raw)
        return text, _hidden(text)


_HIDE = {ord(char): 0xF0000 + ord(char) for char in "*?[]{},"}
_SHOW = {hidden: shown for shown, hidden in _HIDE.items()}


def _hidden(text: str) -> str:
    return text.translate(_HIDE)


def _unescaped(source: bytes) -> str:
    return re.sub(r'\\([$`"\\\n])', r"\1", source.decode("utf-8", "replace"))


def _output_of(simple: Simple, state: State) -> str:
    """The few substitutions whose result we can tell."""
    words = simple.words
    if words[:1] == ["mktemp"] and not any("/" in word or word == "-p" for word in words[1:]):
        return os.path.join(state.variables["TMPDIR"], "tmp.XXXXXXXXXX")
    if words[:1] == ["dirname"] and len(words) == 2 and UNKNOWN_TEXT not in words[1]:
        return os.path.dirname(words[1].rstrip("/")) or "."
    if words == ["pwd"]:
        return simple.state.cwd
    if words == ["git", "rev-parse", "--show-toplevel"]:
        return state.variables.get("TAKEBACK_ROOT", UNKNOWN_TEXT)
    return " ".join(words[1:]) if words[:1] == ["echo"] and not simple.piped else UNKNOWN_TEXT


def _braces(pattern: str) -> Iterator[str]:
    pending = [pattern]
    while pending:
        one = pending.pop()
        if found := re.search(r"\{([^{},]*,[^{}]*)\}", one):
            head, tail = one[: found.start()], one[found.end() :]
            pending += [head + choice + tail for choice in reversed(found[1].split(","))]
        else:
            yield one


def matching(pattern: str, cwd: str) -> list[str]:
    if not re.search(r"[*?[]", pattern):
        return [pattern.translate(_SHOW)]
    import glob

    literal = {hidden: glob.escape(chr(shown)) for hidden, shown in _SHOW.items()}
    found = islice(
        glob.iglob(host.from_shell(pattern.translate(literal)), root_dir=cwd, recursive="**/" in pattern),
        _MAX_WORDS,
    )
    return sorted(found) or [pattern.translate(_SHOW)]


def input_of(simple: Simple) -> str:
    """What a command reads on stdin, where that is written out in the call."""
    source = simple.piped[-1] if simple.piped else None
    if simple.stdin or source is None:
        return simple.stdin
    if source.words[:1] in (["echo"], ["printf"]):
        return " ".join(Line(source.words).operands)
    return source.stdin or UNKNOWN_TEXT
