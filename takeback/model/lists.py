"""The lists of names that decide something about files. All else is learnt by looking."""

from .entries import IGNORED, SQLITE_NAMES, Change, Entry

# Tool-owned: a tool makes all of it again, so it is never copied.
DEPENDENCIES = frozenset(
    {"node_modules", ".venv"}
)  # these two kinds are skipped even if no rule ignores them
CLUTTER = frozenset({"__pycache__", ".DS_Store", ".aider.chat.history.md", ".aider.input.history"})
_CACHES = CLUTTER | {
    *(".cache", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".hypothesis", ".parcel-cache", ".turbo"),
    *(".eslintcache", ".sass-cache", ".nyc_output", ".gradle", ".next", ".nuxt", ".svelte-kit", ".angular"),
    *(".dart_tool", ".tox", ".nox", ".eggs", ".vite", ".astro", "DerivedData"),
}
TOOL_OWNED = DEPENDENCIES | _CACHES
SIGNS_OF_A_TOOL = ("CACHEDIR.TAG", "pyvenv.cfg", "conda-meta")

# Output, among ignored paths: it is copied last, and never causes a question or counts as lost.
_BUILT = {
    *(
        "dist",
        "build",
        "out",
        "target",
        "obj",
        "bin",
        "_build",
        ".build",
        ".output",
        "vendor",
        "Pods",
        "venv",
    ),
    *("bower_components", ".terraform", "coverage", "htmlcov", "coverage.xml", ".coverage", "test-results"),
    "playwright-report",
}
_BUILT_ENDS = (".pyc", ".o", ".a", ".so", ".dylib", ".dll", ".class", ".egg-info", ".tsbuildinfo")
_LOGS = {"log", "logs", "tmp"}
_LOG_ENDS = (".log", ".out")
_RUNNING = {".idea", ".vscode", "settings.local.json", "Thumbs.db"}
_RUNNING_ENDS = (".pid", ".swp", ".swo")
_OUTPUT, _OUTPUT_ENDS = TOOL_OWNED | _BUILT | _LOGS | _RUNNING, _BUILT_ENDS + _LOG_ENDS + _RUNNING_ENDS
_NEVER_OUTPUT = (".pem", ".key", ".git", *SQLITE_NAMES)  # whatever the folder is called that they lie in

_LOCK_FILES = {
    *("package-lock.json", "npm-shrinkwrap.json", "pnpm-lock.yaml", "yarn.lock", "bun.lock", "bun.lockb"),
    *("uv.lock", "poetry.lock", "Pipfile.lock", "pdm.lock", "pylock.toml", "requirements.txt", "pixi.lock"),
    *("Cargo.lock", "go.sum", "Gemfile.lock", "composer.lock", "mix.lock", "Podfile.lock", "pubspec.lock"),
    *("deno.lock", "packages.lock.json", "Package.resolved", "gradle.lockfile"),
}
_MANIFESTS = _LOCK_FILES | {"package.json", "pnpm-workspace.yaml", ".yarn", "pyproject.toml", "Pipfile"}


def is_lock_file(path: str) -> bool:
    return path.rpartition("/")[2] in _LOCK_FILES


def is_a_package_managers(path: str) -> bool:
    names = path.split("/")
    return any(name in _MANIFESTS or name.startswith(".pnp.") or name.endswith(".egg-info") for name in names)


def is_cache(path: str) -> bool:
    return not _CACHES.isdisjoint(path.split("/"))


def is_tool_owned(path: str) -> bool:
    return not TOOL_OWNED.isdisjoint(path.split("/"))


def _telling_names(path: str) -> list[str]:
    """`apps/build/.env` is no output."""
    names = path.split("/")
    is_precious = names[-1].startswith(".env") or names[-1].removesuffix("-wal").endswith(_NEVER_OUTPUT)
    return names[-1:] if is_precious else names


def is_kept_by_a_program(path: str) -> bool:
    """The output in which editors, agents and servers keep their own state."""
    return any(name in _RUNNING or name.endswith(_RUNNING_ENDS) for name in _telling_names(path))


def is_routine(change: Change) -> bool:
    """Programs rewrite their own state all day, and remove the files which say that they are running."""
    return is_kept_by_a_program(change.path) if change.after else change.path.endswith(_RUNNING_ENDS)


def is_log(path: str) -> bool:
    return any(name in _LOGS or name.endswith(_LOG_ENDS) or ".log." in name for name in _telling_names(path))


def looks_like_output(path: str) -> bool:
    names = _telling_names(path)
    return not _OUTPUT.isdisjoint(names) or any(map(_has_its_form, names))


def _has_its_form(name: str) -> bool:
    return name.endswith(_OUTPUT_ENDS) or ".log." in name or name.startswith("cmake-build-")


def is_output(path: str, entry: Entry | None) -> bool:
    is_ignored = entry is not None and (entry.why == IGNORED or (entry.private and not entry.why))
    return is_ignored and looks_like_output(path)


def is_of_output(change: Change) -> bool:
    return is_output(change.path, change.before or change.after)
