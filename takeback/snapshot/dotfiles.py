"""What in the home folder always has a copy, and what never has one unless a known program destroys it."""

import os

from ..system import files

START_UP = (
    *(".bashrc", ".bash_profile", ".bash_aliases", ".profile", ".zshrc", ".zprofile", ".zshenv"),
    *(".config/fish/config.fish", ".config/powershell/Microsoft.PowerShell_profile.ps1"),
    *(f"Documents/{name}/Microsoft.PowerShell_profile.ps1" for name in ("PowerShell", "WindowsPowerShell")),
)
CONFIGURATION = (
    *(".gitconfig", ".config/git/config", ".config/git/ignore", ".ssh/config", ".ssh/authorized_keys"),
    *(".aws/config", ".aws/credentials", ".azure/config", ".config/gcloud/configurations/config_default"),
    *(".kube/config", ".docker/config.json", ".npmrc"),
)


def is_private_key(full: str, size: int) -> bool:
    name = os.path.basename(full)
    if name.endswith((".key", ".p12", ".pfx", ".ppk")) or (name.startswith("id_") and "." not in name):
        return True
    return size < 32_000 and b"PRIVATE KEY" in files.read_optional(full)
