"""The settings that switch an agent's hooks off. Gemini CLI's come from its source, and were not run.

Each function returns the cause in words, or "" if it finds none.
"""

import os
from types import UnionType

from ..system import files
from . import layers
from .base import Json, is_ours, items, table
from .layers import Layer, strongest

_MODES = ("default", "acceptEdits", "plan", "bypassPermissions", "dontAsk", "auto", "manual", "delegate")
_CLAUDE_TYPES: dict[str, type | UnionType] = {
    **dict.fromkeys(["permissions", "env", "statusLine", "enabledPlugins", "sandbox", "attribution"], dict),
    **dict.fromkeys(["includeCoAuthoredBy", "alwaysThinkingEnabled", "disableAllHooks"], bool),
    "model": str,
    "cleanupPeriodDays": int | float,
}
_CLAUDE_VARIABLES = ("CLAUDE_CODE_SIMPLE", "CLAUDE_CODE_SAFE_MODE")


def _is_on(value: object) -> bool:
    return str(value).lower() in ("1", "true", "yes", "on")


def claude_fault(config: Json) -> str:
    """The key for which Claude Code ignores a whole settings file. Its schema is larger than this."""
    for key, kind in _CLAUDE_TYPES.items():
        if key in config and not isinstance(config[key], kind):
            return key
    permissions, line = table(config.get("permissions")), config.get("statusLine")
    groups = table(config.get("hooks")).get("PreToolUse", [])
    holds: dict[str, bool] = {
        "cleanupPeriodDays": config.get("cleanupPeriodDays", 1) > 0,
        "permissions.defaultMode": permissions.get("defaultMode", "default") in _MODES,
        "statusLine": line is None
        or (line.get("type") == "command" and isinstance(line.get("command"), str)),
        "hooks.PreToolUse": isinstance(groups, list) and all(map(_is_hook_group, groups)),
        **{
            f"permissions.{key}": isinstance(permissions.get(key, []), list)
            for key in ("allow", "deny", "ask")
        },
    }
    return next((key for key, is_right in holds.items() if not is_right), "")


def _is_hook_group(group: object) -> bool:
    handlers = table(group).get("hooks")
    if not isinstance(handlers, list) or len(items(handlers)) < len(handlers):
        return False
    commands = [one for one in handlers if one.get("type") == "command"]
    return all("type" in one for one in handlers) and all(
        isinstance(one.get("command"), str) for one in commands
    )


def _claudes_managed() -> list[Layer]:
    folder = files.machine_folder("claude-code", "ClaudeCode")
    parts = layers.in_folder(os.path.join(folder, "managed-settings.d"), ".json")
    return layers.read([os.path.join(folder, "managed-settings.json"), *parts])


def _claudes_project_files(root: str) -> list[str]:
    return [os.path.join(root, ".claude", name) for name in ("settings.json", "settings.local.json")]


def claude_layers(user_file: str, root: str) -> list[Layer]:
    own = layers.read([user_file, *_claudes_project_files(root)] if root else [user_file])
    return [layer for layer in own if not claude_fault(layer.values)] + _claudes_managed()


def claude(user_file: str, root: str, as_plugin: bool) -> str:
    managed, every = _claudes_managed(), claude_layers(user_file, root)
    if broken := [layer for layer in managed if layer.problem]:
        return f"No hook runs while {broken[0].path} is not valid JSON: {broken[0].problem}."
    # A project's shared file can switch hooks off, but not on again.
    not_shared = [layer for layer in every if layer.path != _claudes_project_files(root)[0]]
    switches = [strongest(some, "disableAllHooks") for some in (not_shared, every)]
    for setting in (*switches, strongest(managed, "allowManagedHooksOnly")):
        if setting.value is True:
            return setting.switches_off()
    only_plugins = strongest(managed, "strictPluginOnlyCustomization")
    kinds = only_plugins.value
    if not as_plugin and (kinds is True or (isinstance(kinds, list) and "hooks" in kinds)):
        return f"{only_plugins.switches_off()} It allows takeback's plugin."
    outside_the_project = [layer for layer in every if layer.path == user_file or layer in managed]
    for name in _CLAUDE_VARIABLES:
        if _is_on((setting := strongest(outside_the_project, f"env.{name}")).value):
            return setting.switches_off()
        if _is_on(os.environ.get(name)):
            return f"Hooks are switched off by {name} in the environment."
    return ""


def copilot(home: str, root: str) -> str:
    managed = layers.read(
        [os.path.join(files.machine_folder("github-copilot", "GitHubCopilot"), "managed-settings.json")]
    )
    if (setting := strongest(managed, "allowManagedHooksOnly")).value is True:
        return setting.switches_off()
    own = [
        os.path.join(root, ".github", "copilot", name) for name in ("settings.json", "settings.local.json")
    ]
    setting = strongest(
        layers.read([*_claudes_project_files(root), *own] if root else [], True), "disableAllHooks"
    )
    if setting.value is True:
        trusted = strongest(
            layers.read([os.path.join(home, "config.json")], True), "trustedFolders", "trusted_folders"
        )
        folders = (
            [one for one in trusted.value if isinstance(one, str)] if isinstance(trusted.value, list) else []
        )
        is_trusted = _is_on(os.environ.get("COPILOT_ALLOW_ALL")) or any(
            files.contains(one, root) for one in folders
        )
        return setting.switches_off() + (
            "" if is_trusted else " Copilot obeys that once you trust this folder."
        )
    return ""


def codex(home: str, root: str) -> str:
    etc = files.machine_folder("codex", os.path.join("OpenAI", "Codex"), in_etc_on_macos=True)
    required = layers.read([os.path.join(etc, "requirements.toml")])
    if (setting := strongest(required, "allow_managed_hooks_only")).value is True:
        return setting.switches_off()
    own = layers.read([os.path.join(etc, "config.toml"), os.path.join(home, "config.toml")])
    if any(table(table(one.get("projects")).get(root)).get("trust_level") == "trusted" for one in own):
        own += layers.read([os.path.join(root, ".codex", "config.toml")])
    every = own + layers.read([os.path.join(etc, "managed_config.toml")]) + required
    setting = strongest(every, "features.hooks", "features.codex_hooks")
    return setting.switches_off() if setting.value is False else ""


def _four_layers(user_file: str, project_file: str, folder: str, title: str) -> list[Layer]:
    etc = files.machine_folder(folder, title)
    paths = [
        os.path.join(etc, "system-defaults.json"),
        user_file,
        project_file,
        os.path.join(etc, "settings.json"),
    ]
    return layers.read(filter(None, paths), allows_comments=True)


def qwen(user_file: str, project_file: str) -> str:
    setting = strongest(_four_layers(user_file, project_file, "qwen-code", "QwenCode"), "disableAllHooks")
    return setting.switches_off() if setting.value is True else ""


def gemini(user_file: str, project_file: str, root: str) -> str:
    every = _four_layers(user_file, project_file, "gemini-cli", "GeminiCli")
    if (setting := strongest(every, "hooksConfig.enabled")).value is False:
        return setting.switches_off()
    for layer in every:  # these lists add up
        disabled = layer.get("hooksConfig.disabled")
        if isinstance(disabled, list) and any(
            one == "takeback" or is_ours({"command": one}) for one in disabled
        ):
            return layers.Setting("hooksConfig.disabled", disabled, layer.path).switches_off()
    not_the_projects = [layer for layer in every if layer.path != project_file]
    asks_for_trust = strongest(not_the_projects, "security.folderTrust.enabled").value is not False
    trust_file = os.path.join(os.path.dirname(user_file), "trustedFolders.json")
    if root and asks_for_trust and _gemini_distrusts(trust_file, root):
        return f"It does not trust this folder, so no hook runs. Change that in {trust_file}."
    return ""


def _gemini_distrusts(trust_file: str, root: str) -> bool:
    """The longest rule wins. With none, it asks when it starts."""
    if _is_on(os.environ.get("GEMINI_CLI_TRUST_WORKSPACE")):
        return False
    matching = {}
    for layer in layers.read([trust_file], allows_comments=True):
        for folder, level in layer.values.items():
            if files.contains(os.path.dirname(folder) if level == "TRUST_PARENT" else folder, root):
                matching[folder] = level
    return bool(matching) and matching[max(matching, key=len)] == "DO_NOT_TRUST"
