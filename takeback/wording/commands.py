"""Which module each command lives in. A module is imported only to run one of its commands."""

_MODULES = {
    "restore": ("undo", "redo", "to"),
    "log": ("log", "ls"),
    "history": ("diff", "show", "fork", "export", "ui"),
    "find": ("recover", "blame"),
    "bisect": ("bisect",),
    "resume": ("resume",),
    "capture": ("save", "run", "watch"),
    "setup": ("init", "completion"),
    "status": ("status",),
    "upkeep": ("projects", "prune", "forget"),
    "guard": ("policy", "audit"),
    "demo": ("demo",),
}
COMMANDS = {name: module for module, names in _MODULES.items() for name in names}
