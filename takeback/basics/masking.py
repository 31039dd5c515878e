"""Hides obvious secrets in prompts and commands before they are stored."""

MASK = "***"
_KEYWORDS = ("key", "token", "secret", "pass", "pwd", "credential", "auth")
_HINTS = (*_KEYWORDS, "://", "bearer", " -u", " -p", "--user")
_NAME = rf"[\w.-]{{0,40}}(?:{'|'.join(_KEYWORDS)})(?:word|wd|phrase|s)?(?:[_.-][\w.-]{{0,40}})?"
_VALUE = r"""(?:"[^"\n]+"|'[^'\n]+'|[^\s"',;&]+)"""
# Group 1 is what stays in front of the mask.
_SHAPES = (
    r"()-----BEGIN [A-Z ]*PRIVATE KEY-----[\s\S]*?(?:-----END [A-Z ]*PRIVATE KEY-----|\Z)",
    r"()\b(?:[sprw]k[-_]|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|npm_|hf_|pypi-|whsec_)(?=\S*[\dA-Z])[\w-]{16,}",
    r"()\b(?:(?:AKIA|ASIA)[A-Z0-9]{16}\b|AIza[\w-]{30,}|eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*)",
    r"(://[^\s/:@]*:)[^\s/]+(?=@)",
    r"(?i)(\bauthorization[\"']?:\s*[\"']?(?:(?:bearer|basic|token) +)?)[\w.~+/=-]{6,}",
    r"(?i)(\bbearer +)(?=\S*\d)[\w.~+/=-]{8,}",
    rf"(?i)(\b{_NAME}[\"']?\s*=\s*|\b{_NAME}[\"']\s*:\s*|--{_NAME} +(?!-)){_VALUE}",
    rf"(?i)(\b{_NAME}(?:\s*:\s*| is ))(?=[^\s]*[\d!@#$%^*])(?=\S{{6}}){_VALUE}",
    r"(\bcurl\b[^\n|;]*? (?:-u|--user) *[\"']?[^\s:]+:)[^\s\"']+",
    rf"(\b(?:mysql\w*\b[^\n|;]*? -p|(?:sshpass|docker login)\b[^\n|;]*? -p +)){_VALUE}",
)


def mask(text: str, limit: int) -> str:
    """`text` with its secrets hidden, cut to `limit` characters."""
    text = text[: limit + 500]  # a secret that straddles the limit must still be recognised
    lowered = text.lower()
    # Most prompts hold nothing suspect, and are spared the import and the compiling.
    if any(hint in lowered for hint in _HINTS) or any(len(word) >= 19 for word in text.split()):
        import re

        for shape in _SHAPES:
            text = re.sub(shape, rf"\g<1>{MASK}", text)
    return text if len(text) <= limit else text[: limit - 1] + "…"


def is_secret_name(name: str) -> bool:
    return name.lower().removesuffix("word").endswith((*_KEYWORDS, "authorization", "cookie"))
