"""Hides obvious secrets in prompts and commands before they are stored."""

MASK = "***"
_KEYWORDS = ("key", "token", "secret", "pass", "pwd", "credential", "auth")
_PREFIXES = """sk- sk_ pk- pk_ rk- rk_ wk- wk_ ghp_ gho_ ghu_ ghs_ ghr_ github_pat_ glpat- xox
    npm_ hf_ pypi- whsec_"""
_NAME = rf"[\w.-]{{0,40}}(?:{'|'.join(_KEYWORDS)})(?:word|wd|phrase|s)?(?:[_.-][\w.-]{{0,40}})?"
_VALUE = r"""(?:"[^"\n]+"|'[^'\n]+'|[^\s"',;&]+)"""
_TOKEN = r"(?:[sprw]k[-_]|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|npm_|hf_|pypi-|whsec_)"
_PASSWORD_OPTION = r"(?:mysql\w*\b[^\n|;]*? -p|(?:sshpass|docker login)\b[^\n|;]*? -p +)"
_NAMES = " ".join(_KEYWORDS)
# Words of which a match holds one, and the pattern. Its group 1 is what stays in front of the mask.
_SHAPES = (
    ("-----begin", r"()-----BEGIN [A-Z ]*PRIVATE KEY-----[\s\S]*?(?:-----END [A-Z ]*PRIVATE KEY-----|\Z)"),
    (_PREFIXES, rf"()\b{_TOKEN}(?=\S*[\dA-Z])[\w-]{{16,}}"),
    ("akia asia aiza", r"()\b(?:(?:AKIA|ASIA)[A-Z0-9]{16}\b|AIza[\w-]{30,})"),
    ("eyj", r"()\beyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*"),
    ("://", r"(://[^\s/:@]*:)[^\s/]+(?=@)"),
    ("authorization", r"(?i)(\bauthorization[\"']?:\s*[\"']?(?:(?:bearer|basic|token) +)?)[\w.~+/=-]{6,}"),
    ("bearer", r"(?i)(\bbearer +)(?=\S*\d)[\w.~+/=-]{8,}"),
    (_NAMES, rf"(?i)(\b{_NAME}[\"']?\s*=\s*|\b{_NAME}[\"']\s*:\s*|--{_NAME} +(?!-)){_VALUE}"),
    (_NAMES, rf"(?i)(\b{_NAME}(?:\s*:\s*| is ))(?=[^\s]*[\d!@#$%^*])(?=\S{{6}}){_VALUE}"),
    ("curl", r"(\bcurl\b[^\n|;]*? (?:-u|--user) *[\"']?[^\s:]+:)[^\s\"']+"),
    ("mysql sshpass docker", rf"(\b{_PASSWORD_OPTION}){_VALUE}"),
)


def mask(text: str, limit: int) -> str:
    """`text` with its secrets hidden, cut to `limit` characters."""
    text = text[: limit + 500]  # a secret that straddles the limit must still be recognised
    lowered = text.lower()
    for hints, shape in _SHAPES:
        if any(hint in lowered for hint in hints.split()):  # most texts are spared the compiling
            import re

            text = re.sub(shape, rf"\g<1>{MASK}", text)
    return text if len(text) <= limit else text[: limit - 1] + "…"


def is_secret_name(name: str) -> bool:
    return name.lower().removesuffix("word").endswith((*_KEYWORDS, "authorization", "cookie"))
