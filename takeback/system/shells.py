"""Command lines for the shells that agents run hooks in. Windows has two kinds, so these go by the shell."""

from . import host

POWERSHELL = "powershell"


def line(arguments: list[str], shell: str) -> str:
    """In PowerShell it still needs `&` in front."""
    import shlex

    words = [host.program_word(arguments[0]), *arguments[1:]]
    if shell == POWERSHELL:
        return " ".join("'" + word.replace("'", "''") + "'" for word in words)
    return shlex.join(words)


def never_failing(arguments: list[str], shell: str) -> str:
    """It exits with 0, in silence, even after takeback is uninstalled."""
    if shell == POWERSHELL:
        return f"try {{ & {line(arguments, shell)} 2>$null }} catch {{ }}; exit 0"
    return f"{line(arguments, shell)} 2>/dev/null || true"


def to_run(text: str, shell: str) -> list[str]:
    """Empty if that shell cannot be found."""
    options = ["-NoProfile", "-Command"] if shell == POWERSHELL else ["-c"]
    return [program, *options, text] if (program := host.find_shell(shell)) else []
