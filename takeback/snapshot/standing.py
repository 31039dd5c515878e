"""Which files have standing copies, and how far the copying has got."""

from __future__ import annotations

from ..basics import MB
from ..basics.record import Record, fields_of, replace
from ..model import entries as e
from ..model.entries import FILE, size_and_time
from ..store import markers
from ..system import copying, files, host
from . import watched
from .copier import Copier, in_order
from .pool import Pool
from .trees import Trees, top_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

    from ..model.records import Checkpoint
    from ..project import Project
    from .versions import Version

_USUAL_LIMIT = 2000 * MB
_UNLIMITED = 1 << 62


class Standing(Record):
    fitting: list[Version]  # in the order in which they are copied
    too_many: list[Version]
    limit: int


class CopyTotals(Record):
    """What hooks go by, so that they need not list every file. It may be lost at any time."""

    settings: str = ""  # under which the rest was found
    room: int = 0  # for further standing copies
    is_full: bool = False
    count: int = 0  # of the files
    size: int = 0  # of the pool, when copies last expired
    added: int = 0  # since then


def settings_of(project: Project) -> str:
    settings = project.settings
    consent = settings.wants_copies(), settings.wants_copies(of_ignored=True)
    return f"{consent} {settings.max_standing_size} {settings.max_rescue_size}"


def counted(project: Project, totals: CopyTotals, found: Standing) -> CopyTotals:
    """Where the settings have changed, the user may have declined some copies."""
    is_declined = not (project.settings.wants_copies() and project.settings.wants_copies(of_ignored=True))
    if (
        totals.settings != settings_of(project)
        and (totals.settings or is_declined)
        and Pool(project.store).names()
    ):
        markers.place(project.store, markers.EXPIRE)
    room = found.limit - sum([size_and_time(entry)[0] for _, entry in found.fitting])
    count = len(found.fitting) + len(found.too_many)
    return replace(
        totals, settings=settings_of(project), room=room, is_full=bool(found.too_many), count=count
    )


def load_totals(project: Project) -> CopyTotals:
    return CopyTotals(**files.load_cache(project.store.cache_path("rescue")) or {})


def save_totals(project: Project, totals: CopyTotals) -> None:
    files.save_cache(project.store.cache_path("rescue"), fields_of(totals))


def versions_in(checkpoint: Checkpoint, read: Callable[[bytes], bytes]) -> Iterator[Version]:
    """Every file in it whose content is not in the store."""
    for some in (Trees(read).private(top_of(checkpoint)), watched.read(checkpoint, read).entries.items()):
        yield from (version for version in some if version[1].kind == FILE and version[1].why)


def standing(project: Project, checkpoint: Checkpoint, read: Callable[[bytes], bytes]) -> Standing:
    copier, watched_files = Copier(project), watched.read(checkpoint, read)
    always = {one.path for one in watched_files.watches if not one.call}
    every = versions_in(checkpoint, read)
    wanted = [one for one in every if one[1].why in (e.IGNORED, e.TOO_LARGE) or e.is_under(one[0], always)]
    wanted = in_order([one for one in wanted if copier.may_copy(*one)])
    found = Standing([], [], _limit(project, copier, wanted))
    room = found.limit
    for version in wanted:
        size = size_and_time(version[1])[0]
        (found.fitting if size <= room else found.too_many).append(version)
        room -= size if size <= room else 0
    return found


def _limit(project: Project, copier: Copier, wanted: list[Version]) -> int:
    limit = project.settings.max_standing_size
    if limit is None:
        # The copies themselves must not count against it, or each one would shrink it.
        free = host.disk_space(files.nearest_existing(project.store.folder))[0] + load_totals(project).size
        limit = min(_USUAL_LIMIT, free // 20)
    limit = min(limit, project.settings.max_rescue_size)  # or a copy would go just when it is needed
    is_over = sum([size_and_time(entry)[0] for _, entry in wanted]) > limit
    return _UNLIMITED if is_over and _has_clones(project, copier, wanted) else limit


def _has_clones(project: Project, copier: Copier, wanted: list[Version]) -> bool:
    largest = max(wanted, key=lambda one: size_and_time(one[1])[0])[0]
    try:
        draft = copier.pool.new_draft()
        has_clones = copying.clone(project.full(largest), draft)
        host.remove(draft)
    except OSError:
        return False
    return has_clones
