"""Whether the text of a call names a path. It errs toward yes: `forget` must not leave a secret behind."""

import re
from collections.abc import Mapping


def names_path(value: object, path: str) -> bool:
    """`value` is a string, or lists and tables of them. Their keys do not count."""
    if isinstance(value, Mapping):
        value = list(value.values())
    if isinstance(value, list | tuple):
        return any(names_path(item, path) for item in value)
    if not isinstance(value, str):
        return False
    *folders, name = path.split("/")
    for found in re.finditer(rf"(?<![\w.-]){re.escape(name)}(?![\w-]|\.\w)", value):
        word = re.split(r"""[\s'"=<>|;&(]""", value[: found.start()])[-1]
        pairs = zip(reversed(re.split(r"[/\\]", word)[:-1]), reversed(folders), strict=False)
        if not any(re.fullmatch(r"\w[\w.-]*", said) and said not in folder for said, folder in pairs):
            return True  # unless it plainly lies in another folder
    return False
