"""Command lines for the shells that agents run hooks in. Windows has two kinds, so these go by the shell."""

from . import host

POWERSHELL = "powershell"


def line(arguments: list[str], shell: str) -> str:
    """In PowerShell it still needs `&` in front."""
    import shlex

    words = [host.program_word(arguments[0]), *arguments[1:]]
    if shell == POWERSHELL:
        return " ".join(map(_in_quotes, words))
    return shlex.join(words)


def never_failing(arguments: list[str], shell: str, otherwise: str = "") -> str:
    """It exits with 0 even after takeback is uninstalled, and then prints only `otherwise`."""
    command = line(arguments, shell)
    if shell != POWERSHELL:
        return f"{command} 2>/dev/null || {line(['echo', otherwise], shell) if otherwise else 'true'}"
    if not otherwise:
        return f"try {{ & {command} 2>$null }} catch {{ }}; exit 0"
    # Windows PowerShell drops the double quotes in a command that it is started with.
    text = _in_quotes(otherwise.replace('"', "~")) + ".Replace([char]126, [char]34)"
    return f"try {{ & {command} 2>$null; if ($LASTEXITCODE) {{ throw }} }} catch {{ {text} }}; exit 0"


def _in_quotes(word: str) -> str:
    return "'" + word.replace("'", "''") + "'"


def to_run(text: str, shell: str) -> list[str]:
    """Empty if that shell cannot be found."""
    options = ["-NoProfile", "-Command"] if shell == POWERSHELL else ["-c"]
    return [program, *options, text] if (program := host.find_shell(shell)) else []
