"""Takes a cmd.exe command apart. It has no grammar worth the name: words, quotes, `^`, `%NAME%` and `&`."""

import os
import re
from collections.abc import Callable

from .bash import Simple, State
from .cmdlets import name_tests, paths_in
from .effects import UNKNOWN_TEXT

_TOKEN = re.compile(r'\d?>&\d|\d?>>?|<|&&?|\|\|?|\r?\n|[()]|(?:"[^"]*"?|\^.|[^\s"&|<>()])+', re.DOTALL)
_LIKE = {"rm": "del erase rd rmdir", "mv": "move", "cp": "copy xcopy", "mkdir": "md mkdir", "cd": "cd chdir"}
_LIKE |= {"pushd": "pushd", "true": "dir type echo echo. findstr where ver cls rem set more title pause"}
_BY_NAME = {name: like for like, names in _LIKE.items() for name in names.split()}


_LOOP = re.compile(r"(?i)\bfor +(?:/d +)?(%%?\w) +in *\(([^()]*)\) *do +(.*)")


def _unrolled(loop: re.Match[str]) -> str:
    """The built-ins expand wildcards themselves, so those can stay."""
    return " & ".join(loop[3].replace(loop[1], value) for value in loop[2].replace(",", " ").split()[:50])


def walk(text: str, state: State, visit: Callable[[Simple], None]) -> list[Simple]:
    found: list[Simple] = []
    simple, redirection = Simple("", state), ""
    for token in [*_TOKEN.findall(_LOOP.sub(_unrolled, text)), "&"]:
        if token.strip() in ("&", "&&", "|", "||", "", "(", ")"):
            simple.text, simple.words = " ".join(simple.words), _as_posix(simple.words, state)
            visit(simple)
            found.append(simple)
            simple = Simple("", state)
            simple.piped = found[-1:] if token == "|" else []
        elif re.fullmatch(r"\d?>>?|<|\d?>&\d", token):
            redirection = "" if "&" in token else token
        else:
            word = _expanded(token, state)
            if ">" in redirection and word.lower() != "nul":
                simple.outputs.append((word.replace("\\", "/"), ">>" in redirection))
            simple.words += [] if redirection else [word]
            redirection = ""
    return found


def _expanded(token: str, state: State) -> str:
    def value(found: re.Match[str]) -> str:
        name = (found[1] or "").upper()
        return state.cwd if name == "CD" else state.variables.get(name, UNKNOWN_TEXT)

    return re.sub(r"%(\w+)%|%%?~?\w\b", value, re.sub(r'\^(.)|"', r"\1", token))


def _as_posix(words: list[str], state: State) -> list[str]:
    lower = [word.lower().lstrip("@") for word in words]
    if lower[:1] in (["call"], ["do"], ["else"], ["start"]):
        return _as_posix([word for word in words[1:] if word], state)
    if lower[:1] == ["if"]:
        after_not = 1 + (lower[1:2] == ["not"])
        return _as_posix(words[after_not + (1 if "==" in "".join(lower[after_not:][:1]) else 2) :], state)
    name, options = (
        "".join(lower[:1]).removesuffix(".exe"),
        [one for one in lower if re.fullmatch(r"(/-?[\w:]{1,7})+", one)],
    )
    paths = paths_in(
        [word for word in words[1:] if word.lower() not in options or os.path.exists(word)], state.cwd
    )
    if name in ("ren", "rename") and len(paths) == 2:
        return ["mv", paths[0], os.path.join(os.path.dirname(paths[0]), paths[1])]
    if name == "robocopy" and len(paths) > 1:
        deletes = ["--delete"] if "/mir" in options or "/purge" in options else []
        return ["rsync", *deletes, f"{paths[0]}/", paths[1]]
    if name in ("del", "erase") and "/s" in options:
        each = [os.path.split(word.replace("\\", "/")) for word in words[1:] if word.lower() not in options]
        tests = name_tests([pattern for _, pattern in each])
        return ["find", *{folder or "." for folder, _ in each}, *tests, "-delete"]
    return [_BY_NAME[name], *paths] if name in _BY_NAME else words
