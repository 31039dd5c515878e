"""PowerShell's cmdlets and cmd.exe's built-ins, as the POSIX commands that do the same to files.

All shells then share one table of programs.
"""

import os
import re
from contextlib import suppress
from fnmatch import fnmatchcase

from ..basics.record import Record
from .bash import matching
from .effects import UNKNOWN_TEXT


class Cmdlet(Record):
    aliases: str
    like: str  # the POSIX command
    positions: str = "path"  # the parameters that its bare arguments stand for


_CMDLETS = {
    "remove-item": Cmdlet("rm ri del erase rd rmdir", "rm"),
    "move-item": Cmdlet("mv mi move", "mv", "path destination"),
    "copy-item": Cmdlet("cp cpi copy", "cp", "path destination"),
    "rename-item": Cmdlet("ren rni", "mv", "path newname"),
    "set-content": Cmdlet("", "tee", "path value"),
    "add-content": Cmdlet("ac", "tee -a", "path value"),
    "clear-content": Cmdlet("clc", "tee"),
    "out-file": Cmdlet("", "tee"),
    "tee-object": Cmdlet("tee", "tee"),
    "export-csv": Cmdlet("epcsv", "tee"),
    "export-clixml": Cmdlet("", "tee"),
    "new-item": Cmdlet("ni", "touch"),
    "mkdir": Cmdlet("md", "mkdir"),
    "compress-archive": Cmdlet("", "zip", "path destination"),
    "expand-archive": Cmdlet("", "unzip", "path destination"),
    "set-location": Cmdlet("cd sl chdir", "cd"),
    "push-location": Cmdlet("pushd", "pushd"),
    "pop-location": Cmdlet("popd", "popd"),
    "get-childitem": Cmdlet("ls gci dir", "find", "path filter"),
    "get-item": Cmdlet("gi", "ls"),
    "invoke-webrequest": Cmdlet("iwr", "curl", "uri"),
    "invoke-restmethod": Cmdlet("irm", "curl", "uri"),
    "start-process": Cmdlet("start saps", "", "path argumentlist"),
}
_BY_NAME = {alias: one for name, one in _CMDLETS.items() for alias in (name, *one.aliases.split())}
_READERS = re.compile(
    r"(get|select|where|foreach|sort|group|measure|compare|format|test|write|resolve|join|split|convertto"
    r"|convertfrom)-\w+|out-(string|null|host)|import-csv|start-sleep|[%?]|select|where|foreach|sort|measure"
    r"|set-(executionpolicy|strictmode)|group|sls|gc|type|gl|gcm|ft|fl|write|cls"
)
# Such a cmdlet acts beyond this machine's files, as the program that it is mapped to does.
_OUTWARD = {
    "ssh": r"(enter|new)-pssession",
    "sendmail": r"send-mailmessage",
    "npm publish": r"publish-(module|script|psresource)",
    "az delete": r"(remove|new|set|stop|update)-az\w+",
    "sqlcmd": r"invoke-sqlcmd",
    "mkfs": r"(format-volume|clear-disk|(stop|restart)-computer|(remove|set)-service)",
}
_VALUED = """path literalpath filepath destination destinationpath newname name value itemtype filter include
    exclude encoding uri method body infile form outfile headers contenttype argumentlist workingdirectory
    verb depth erroraction warningaction inputobject target delimiter timeoutsec"""
_SWITCHES = "force recurse whatif append file directory confirm verbose wait"
_SAME_AS = {"literalpath": "path", "lp": "path", "filepath": "path", "destinationpath": "destination"}
_SAME_AS |= {"ea": "erroraction", "type": "itemtype", "args": "argumentlist", "r": "recurse"}

Argument = list[str]  # several for `a, b`


def _parameter(word: str) -> str:
    """PowerShell takes any beginning of a name that only one has."""
    name = word[1:].lower()
    names = [*_VALUED.split(), *_SWITCHES.split()]
    fitting = [name] if name in names or name in _SAME_AS else [one for one in names if one.startswith(name)]
    found = "force" if "force" in fitting else next(iter(fitting), name)
    return _SAME_AS.get(found, found)


def _bound(cmdlet: Cmdlet, arguments: list[Argument]) -> dict[str, list[str]]:
    named: dict[str, list[str]] = {}
    bare, waiting = [], ""
    for argument in arguments:
        if not waiting and argument and re.fullmatch(r"-[a-zA-Z]\w*", argument[0]):
            name = _parameter(argument[0])
            named[name], waiting = [], name if name in _VALUED.split() else ""
        elif waiting:
            named[waiting], waiting = argument, ""
        else:
            bare.append(argument)
    for name in [one for one in cmdlet.positions.split() if one not in named]:
        named |= {name: bare.pop(0)} if bare else {}
    return named | (
        {"path": [*named.get("path", []), *(word for one in bare for word in one)]} if bare else {}
    )


def as_posix(name: str, arguments: list[Argument], cwd: str, piped: list[str]) -> list[str]:
    """`piped` are the paths that come down the pipe. A program that is no cmdlet stays as it is."""
    lower, words = name.lower(), [word for argument in arguments for word in argument]
    if outward := next((like for like, names in _OUTWARD.items() if re.fullmatch(names, lower)), ""):
        return outward.split()
    if lower in ("invoke-command", "icm") and any(
        word.lower().startswith(("-comp", "-sess")) for word in words
    ):
        return ["ssh"]
    if lower in ("invoke-expression", "iex"):
        return ["iex", *[word for word in words if word.lower() != "-command"]]
    if lower.removesuffix(".exe") in ("robocopy", "xcopy"):
        return ["cmd", "/c", name, *words]
    if not (cmdlet := _BY_NAME.get(lower)):
        return ["true"] if _READERS.fullmatch(lower) else [name.replace("\\", "/"), *words]
    given = _bound(cmdlet, arguments)
    return ["true"] if "whatif" in given else _translated(cmdlet, given, cwd, piped)


def _translated(cmdlet: Cmdlet, given: dict[str, list[str]], cwd: str, piped: list[str]) -> list[str]:
    like = cmdlet.like.split()
    if like == ["curl"]:
        sends = ["-d", "data"] if {"body", "infile", "form"} & given.keys() else []
        method = ["-X", given["method"][0].upper()] if given.get("method") else []
        output = ["-o", *paths_in(given["outfile"], cwd)] if given.get("outfile") else []
        return ["curl", *method, *sends, *output, *given.get("uri", [UNKNOWN_TEXT])]
    if not like:
        program = [*given.get("path", [UNKNOWN_TEXT]), *" ".join(given.get("argumentlist", [])).split()]
        return (
            ["sudo", *program] if "runas" in map(str.lower, given.get("verb", [])) else ["setsid", *program]
        )
    paths = paths_in(given["path"], cwd) if "path" in given else piped
    patterns = [*given.get("filter", []), *given.get("include", [])]
    names = [one.replace("\\", "/") for one in given.get("path", []) if UNKNOWN_TEXT not in one + cwd]
    if (
        like == ["find"]
        and "recurse" in given
        and len(names) == 1
        and not os.path.isdir(os.path.join(cwd, *paths[:1]))
    ):
        folder, name = os.path.split(names[0])  # what is no folder is looked for at every depth
        paths, patterns = paths_in([folder or "."], cwd), [*patterns, name]
    tests = name_tests(patterns)
    if like == ["find"]:
        return ["find", *(paths or ["."]), *tests]
    if like == ["rm"] and tests:
        return ["find", *paths, *tests, "-delete"]
    if given.get("name"):
        paths = [os.path.join(path, given["name"][0]) for path in paths or ["."]]
    if (
        like == ["touch"]
        and "force" in given
        and "directory" not in map(str.lower, given.get("itemtype", []))
    ):
        like = ["tee"]  # it empties a file that is there
    if given.get("newname") and paths:
        return ["mv", paths[0], os.path.join(os.path.dirname(paths[0]), given["newname"][0])]
    destination = paths_in(given.get("destination") or ["."], cwd)[:1]
    if like in (["zip"], ["unzip"]):
        return ["zip", *destination] if like == ["zip"] else ["unzip", *paths, "-d", *destination]
    appends = ["-a"] if "append" in given else []
    return [*like, *appends, *paths, *(destination if "destination" in cmdlet.positions else [])]


def name_tests(patterns: list[str]) -> list[str]:
    """The arguments with which `find` matches any of them."""
    return [word for one in patterns for word in ("-o", "-name", one)][1:]


def paths_in(words: list[str], cwd: str) -> list[str]:
    """Cmdlets and built-ins take `\\` on every system, and expand wildcards themselves, quoted or not."""
    found = []
    for word in [one.replace("\\", "/") for one in words if not re.match(r"(?i)(env|variable|alias):", one)]:
        word = os.path.expanduser(word) if word == "~" or word.startswith("~/") else word
        word = f"./{word}" if word.startswith("-") else word
        found += [word] if UNKNOWN_TEXT in word + cwd else _with_hidden(word, cwd)
    return found


def _with_hidden(pattern: str, cwd: str) -> list[str]:
    """These wildcards ignore case, and a leading dot hides nothing, so `*` takes in `.env`."""
    folder, name = os.path.split(pattern)
    if not re.search(r"[*?]", name) or "[" in name:
        return matching(pattern, cwd)
    found = []
    for one in matching(folder, cwd):
        with suppress(OSError):
            names = sorted(os.listdir(os.path.join(cwd, one)))
            found += [os.path.join(one, it) for it in names if fnmatchcase(it.lower(), name.lower())]
    return found or [pattern]
