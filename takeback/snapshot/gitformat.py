"""What a repository's own config says about its layout. Git follows no includes for this.

It has to be read from checkpoints too, where there is no file to give to libgit2.
"""

import os

_SECTION = r"\[(?P<section>[^\]\n]*)\]"
_SETTING = r'(?P<name>[A-Za-z][\w-]*)[ \t]*(?:=(?P<value>(?:"[^"\n]*"|[^\n#;])*))?'
_COMMENT = r"[#;].*"


def is_true(value: str) -> bool:
    return value.lower() in ("true", "yes", "on") or (value.lstrip("-").isdecimal() and int(value) != 0)


def _last(config: bytes, key: str) -> str:
    import re  # a usual hook does not come here

    section, value = "", ""
    for found in re.finditer(f"{_SECTION}|{_SETTING}|{_COMMENT}", os.fsdecode(config)):
        section = found["section"] or section
        if f"{section}.{found['name']}".lower() == key:
            value = "true" if found["value"] is None else found["value"].strip().replace('"', "")
    return value


def is_bare(config: bytes, worktree_config: bytes) -> bool:
    if is_true(_last(config, "extensions.worktreeconfig")):
        config += b"\n" + worktree_config
    return is_true(_last(config, "core.bare"))


def refs_elsewhere(config: bytes) -> str:
    """The place in `extensions.refStorage = FORMAT://PLACE`. A relative one counts from the git folder."""
    if b"refstorage" not in config.lower():
        return ""
    place = _last(config, "extensions.refstorage").partition("://")[2]
    return "" if os.path.normpath(place) == "." else place
