"""Takes a PowerShell command apart into the simple commands that it would run. Nothing is executed."""

from __future__ import annotations

import os
import re
from collections.abc import Callable

from .bash import MAX_PIPELINE, MAX_ROUNDS, MAX_VALUE, Simple, State, text_of
from .cmdlets import Argument, as_posix
from .effects import UNKNOWN_TEXT
from .feeds import fed_by
from .parsers import parser_for

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tree_sitter import Node

_PARSER = parser_for("tree_sitter_pwsh")
_MAX_NODES = 100_000
_LISTS = ("bareword_argument_list", "array_literal_expression", "array_expression")
_METHODS = {"delete": "rm", "move": "mv", "copy": "cp", "writealltext": "tee", "writeallbytes": "tee"}
_METHODS |= {"writealllines": "tee", "downloadstring": "curl"}
_HARMLESS_METHODS = r"to\w+|trim\w*|split|replace|substring|contains|\w+with|get\w+|read\w+|exists|join|round"


def _core(node: Node) -> Node:
    """The grammar wraps each value in a dozen levels of precedence."""
    while node.named_child_count == 1 and node.named_children[0].byte_range == node.byte_range:
        if node.type in ("command", "expandable_string_literal"):
            break
        node = node.named_children[0]
    return node


# What PowerShell takes and the grammar trips over, and another way to write it.
_REPAIRS = {
    r"(?<=\s)(--?|[\w/-]+@\{\w+\}|--?[\w.-]+=[\w.,:/-]*,[\w.,:/-]*)(?=[\s;|)]|$)": r"'\1'",
    r"""(?<=\s)(--?[\w.-]+=)(["'])""": r"\2\1",
    r"(?<=\s)(\d?>>?) *(\$[\w:]+[\\/][^\s;|)]*)": r'\1 "\2"',
    r"(?m)(?<=\s)&[ \t]*$": "",
    r"""\} +(?=(?:default|\d+|'[^']*'|"[^"]*") *\{)""": "}; ",  # in a `switch` on one line
}
_REDIRECTION = re.compile(r"[\d*]?(>>?)(?!&)(.*)")
_NAME_TEST = re.compile(r"""(?i)[\s{]*(?:\$_\.)?(name|extension) +-(?:eq|like) +(["'])([^"'$]+)\2[\s}]*""")
_BETWEEN = "\x1f"  # the items of an array in a variable


def _for_the_grammar(text: str) -> str:
    for pattern, repair in _REPAIRS.items():
        text = re.sub(pattern, repair, text)
    return text


class PowerShell:
    def __init__(self, visit: Callable[[Simple], None]) -> None:
        self.visit = visit
        self.understood = self.is_well_formed = True
        self._budget = _MAX_NODES

    def script(self, text: str, state: State) -> list[Simple]:
        text = text.replace(UNKNOWN_TEXT, "${TAKEBACK_HOLE}") + "\n"
        root = _PARSER.parse(text.encode("utf-8", "replace")).root_node
        if root.has_error:
            root = _PARSER.parse(_for_the_grammar(text).encode("utf-8", "replace")).root_node
        self.is_well_formed &= not root.has_error
        return self._walk(root, state, [])

    def _walk(self, node: Node, state: State, piped: list[Simple]) -> list[Simple]:
        node, found = _core(node), list[Simple]()
        children, self._budget = node.named_children, self._budget - 1
        if self._budget < 0 or (node.type == "pipeline_chain" and len(children) > MAX_PIPELINE):
            self.understood = False
        elif node.type == "command":
            found = self._command(node, state, piped)
        elif node.type == "invocation_expression":
            found = self._method(node, state)
        elif node.type == "redirection":  # of a plain value, as in `"text" > file`
            simple = Simple(text_of(node), state)
            self._redirect(node, simple)
            self.visit(simple)
        elif node.type == "assignment_expression" and (name := _name_of(children[0])):
            earlier = [] if text_of(children[1]) == "=" else [state.variables.get(name, UNKNOWN_TEXT)]
            value = _BETWEEN.join([*earlier, *self._values(children[-1], state, found)])
            state.variables[name] = value if len(value) <= MAX_VALUE else UNKNOWN_TEXT
        elif node.type == "foreach_statement" and (name := _name_of(children[-3])):
            found += self._for_each(name, self._values(children[-2], state, found), children[-1], state)
        else:
            is_a_pipe = node.type == "pipeline_chain"
            for number, child in enumerate(children):
                if is_a_pipe and not number and children[1:] and _core(child).type != "command":
                    found += self._as_a_listing(child, state)
                else:
                    found += self._walk(child, state, list(found) if is_a_pipe else [])
        return found

    def _as_a_listing(self, value: Node, state: State) -> list[Simple]:
        """What begins a pipeline such as `"a", "b" | Remove-Item`."""
        source = Simple("", state)
        source.words = [
            "ls",
            *(one.replace("\\", "/") for one in self._values(value, state, source.substituted)),
        ]
        return [*source.substituted, source]

    def _for_each(self, name: str, values: list[str], body: Node, state: State) -> list[Simple]:
        if len(values) > MAX_ROUNDS:
            state.variables[name] = UNKNOWN_TEXT
            found = self._walk(body, state, [])
            if all(one.words == ["true"] and not one.outputs for one in found):
                return found  # it only reads, whatever the values are
            self.understood = False
        found = []
        for value in values[:MAX_ROUNDS] or [UNKNOWN_TEXT]:
            state.variables[name] = value
            found += self._walk(body, state, [])
        return found

    def _command(self, node: Node, state: State, piped: list[Simple]) -> list[Simple]:
        simple, arguments = Simple(text_of(node), state), list[Argument]()
        simple.piped, incoming = piped, _paths_from(piped)
        parts = [part for one in node.named_children for part in _parts_of(one)]
        operator = ""  # of a redirection that the grammar took for an argument
        for part in map(_core, parts):
            missed = _REDIRECTION.fullmatch(text_of(part)) if part.type == "generic_token" else None
            if part.type == "redirection":
                self._redirect(part, simple)
            elif missed and not missed[2]:
                operator = missed[1]
            elif missed:
                _add_output(simple, missed[2], missed[1])
            elif part.type == "script_block_expression":
                simple.substituted += self._for_each("_", incoming, part, state)
            elif "operator" in part.type or part.type == "command_argument_sep":
                continue
            elif operator:
                _add_output(simple, "".join(self._values(part, state, simple.substituted)), operator)
                operator = ""
            elif text_of(part).lower() == "$false" and arguments and _follows_a_colon(part, node):
                arguments.pop()  # a switch that is turned off, as in `-WhatIf:$false`
            else:
                arguments.append(self._values(part, state, simple.substituted))
        name = arguments[0][0] if arguments and arguments[0] else "Write-Output"
        if name.lower() in ("?", "where", "where-object"):
            _narrow(piped, simple.text[len(name) :])
        simple.words = as_posix(name, arguments[1:], state.cwd, incoming)
        self.visit(simple)
        return [*simple.substituted, simple]

    def _redirect(self, node: Node, simple: Simple) -> None:
        operator, *rest = node.named_children or [node]
        targets = [part for one in rest for part in _parts_of(one) if part.type != "command_argument_sep"]
        for target in [one for one in targets if text_of(one).lower() != "$null"]:
            _add_output(
                simple, "".join(self._values(target, simple.state, simple.substituted)), text_of(operator)
            )

    def _method(self, node: Node, state: State) -> list[Simple]:
        simple, children = Simple(text_of(node), state), node.named_children
        owner, listed = children[0], children[-1]
        method = text_of(children[-2]).lower() if children[1:] else ""
        inner = simple.substituted
        given = [one for each in listed.named_children for one in each.named_children]
        values = [value for one in given for value in self._values(one, state, inner)]
        is_static = _core(owner).type == "type_literal"
        subject = [] if is_static else self._values(owner, state, inner)
        if like := _METHODS.get(method):
            paths = subject if method == "delete" and subject else values[: 2 if like in ("mv", "cp") else 1]
            simple.words = [like, *(path.replace("\\", "/") for path in paths)]
        else:
            simple.words = ["true"] if re.fullmatch(_HARMLESS_METHODS, method) else [f"{method}()"]
        self.visit(simple)
        return [*inner, simple]

    def _values(self, node: Node, state: State, found: list[Simple]) -> list[str]:
        node = _core(node)
        kind, raw, children = node.type, text_of(node), node.named_children
        is_wrapped = kind in ("parenthesized_expression", "sub_expression") and len(children) == 1
        if kind in _LISTS or is_wrapped:
            return [value for child in children for value in self._values(child, state, found)]
        if kind == "additive_expression" and "+" in [child.type for child in node.children]:
            left, right = (self._values(child, state, found) for child in (children[0], children[-1]))
            return [left[0] + right[0]] if len(left) == len(right) == 1 else left + right
        if name := _name_of(node):
            return [state.cwd] if name == "PWD" else state.variables.get(name, UNKNOWN_TEXT).split(_BETWEEN)
        if kind == "member_access" and text_of(children[-1]).lower() in ("fullname", "path"):
            return self._values(children[0], state, found)
        if kind.startswith("verbatim"):
            return [raw[2:-2].strip("\r\n") if raw.startswith("@") else raw[1:-1].replace("''", "'")]
        if kind.startswith("expandable") or (children and kind.endswith(("bareword", "argument", "token"))):
            return [self._joined(node, state, found)]
        if not children:
            return [re.sub(r"`(.)", r"\1", raw)]
        inner = self._walk(node, state, [])
        found += inner
        if kind == "command" and (known := self._path_made_by(node, state)):
            return known
        return _paths_from(inner) if inner else [UNKNOWN_TEXT]

    def _path_made_by(self, command: Node, state: State) -> list[str]:
        name, *rest = [_core(part) for one in command.named_children for part in _parts_of(one)]
        given = [one for one in rest if one.type not in ("command_argument_sep", "command_parameter")]
        maker = text_of(name).lower()
        if maker in ("get-location", "gl", "pwd"):
            return [state.cwd]
        if maker not in ("join-path", "resolve-path", "convert-path", "rvpa"):
            return []
        values = [value for one in given for value in self._values(one, state, [])]
        return ["/".join(values)] if maker == "join-path" else values

    def _joined(self, node: Node, state: State, found: list[Simple]) -> str:
        source, text, position = node.text or b"", "", 0
        for child in node.named_children:
            text += source[position : child.start_byte - node.start_byte].decode("utf-8", "replace")
            text += " ".join(self._values(child, state, found))[:MAX_VALUE]
            position = child.end_byte - node.start_byte
        text += source[position:].decode("utf-8", "replace")
        return re.sub(r"`(.)", r"\1", text[1:-1] if text.startswith('"') else text)


def _parts_of(node: Node) -> list[Node]:
    return node.named_children if node.type in ("command_elements", "redirected_file_name") else [node]


def _follows_a_colon(part: Node, command: Node) -> bool:
    return (command.text or b"")[: part.start_byte - command.start_byte].endswith(b":")


def _add_output(simple: Simple, target: str, operator: str) -> None:
    if target.lower() not in ("", "$null", "nul"):
        simple.outputs.append((os.path.expanduser(target.replace("\\", "/")), ">>" in operator))


def _narrow(piped: list[Simple], condition: str) -> None:
    """A filter that tests only the name is added to the listing that feeds it."""
    test = _NAME_TEST.fullmatch(condition)
    listing = next((one for one in piped if one.words[:1] == ["find"]), None)
    if test and listing and "-name" not in listing.words:
        listing.words = [
            *listing.words,
            "-name",
            f"*{test[3]}" if test[1].lower() == "extension" else test[3],
        ]


def _name_of(node: Node) -> str:
    """Of a variable. Case does not count, and `$env:HOME` is as good as `$HOME`."""
    found = re.fullmatch(r"(?:\[[\w.\[\]]+\] *)?\$\{?(?:env:)?(\w+)\}?", text_of(node), re.IGNORECASE)
    return {"PSITEM": "_"}.get(found[1].upper(), found[1].upper()) if found else ""


def _paths_from(commands: list[Simple]) -> list[str]:
    """What most filters let through is unknown, so it counts as all that the listing has."""
    listings = [one.words for one in commands if one.words[:1] in (["find"], ["ls"])]
    if not listings:
        return [UNKNOWN_TEXT] if commands else []
    program, *paths = listings[0]
    return paths if program == "ls" and paths else fed_by(listings[0])  # these are written out
