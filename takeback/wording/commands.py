"""Which module each command lives in. A module is imported only to run one of its commands."""

_MODULES = {
    "cli.restore": ("undo", "redo", "to"),
    "cli.log": ("log", "ls"),
    "cli.history": ("diff", "show", "fork"),
    "cli.recover": ("recover",),
    "cli.capture": ("save", "run", "watch"),
    "cli.setup": ("init", "completion"),
    "cli.status": ("status",),
    "cli.upkeep": ("projects", "prune", "forget"),
    "cli.guard": ("policy", "audit"),
    "cli.demo": ("demo",),
    "extras.bisect.command": ("bisect",),
    "extras.blame.command": ("blame",),
    "extras.picker.command": ("ui",),
    "extras.replay.command": ("export",),
    "extras.resume": ("resume",),
}
COMMANDS = {name: module for module, names in _MODULES.items() for name in names}
