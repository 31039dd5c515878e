"""What `init` and `status` say about rescue copies: of what, where, how much, and how to decline."""

from ..basics import words
from ..project.settings import Settings


def rescue_copies(settings: Settings, folder: str, limit: int | None = None) -> str:
    has_ignored, has_the_rest = settings.wants_copies(of_ignored=True), settings.wants_copies()
    if not (has_ignored or has_the_rest):
        declined = "Rescue copies are declined, so ignored, large and outside files cannot come back."
        return f"{declined} To have them: takeback init --rescue"
    kinds = ["ignored files such as .env"] if has_ignored else []
    kinds += ["large files", "your dotfiles", "outside files that a call mentions"] if has_the_rest else []
    limit = settings.max_standing_size if limit is None else limit
    room = "2 GB a project" if limit is None else words.size(limit)
    decline = "--no-rescue" if has_the_rest else "--no-keep-ignored"
    kept = f"Rescue copies of {words.listed(kinds)} are kept in {folder}"
    return f"{kept}, up to {room}, and old versions for 7 days. To decline: takeback init {decline}"
