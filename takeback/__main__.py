"""The entry point. Hooks leave here before anything heavy is imported."""

import gc
import os
import sys

_SCANNING = ("", "-n", "undo", "redo", "to", "diff", "recover")


def main() -> None:
    gc.disable()  # start-up makes many objects and no garbage
    if sys.argv[1:2] == ["hook"]:
        _hook()
    from .system import process

    process.claim()
    if "".join(sys.argv[1:2]) in _SCANNING:
        _start_the_scan()
    from .cli.app import main as cli

    cli()


def _start_the_scan() -> None:
    """In a large project the other core can look at many files while this one imports."""
    from .recording.locate import project_at
    from .snapshot.scouting import send_ahead

    try:
        project = project_at(os.getcwd())
    except Exception:  # the command will say what is wrong
        return
    send_ahead(project.store, project.root)


def _hook() -> None:
    try:
        from .bundle import Bundle

        sys.meta_path.insert(0, bundle := Bundle())
        from .agents.hook import main as hook
        from .system import process

        process.claim(for_parent=True)
        hook(sys.argv[2:])
        bundle.save()
        process.leave(0)
    except Exception as error:
        from .project import hooklog

        hooklog.write(error)
    finally:
        os._exit(0)  # any other code would block the prompt or loop the agent


if __name__ == "__main__":
    main()
