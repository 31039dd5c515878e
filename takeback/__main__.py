"""The entry point. Hooks leave here before anything heavy is imported."""

import gc
import os
import sys


def main() -> None:
    gc.disable()  # start-up makes many objects and no garbage
    if sys.argv[1:2] == ["hook"]:
        _hook()
    from .cli.app import main as cli
    from .system import process

    process.claim()
    cli()


def _hook() -> None:
    try:
        from .bundle import Bundle

        sys.meta_path.insert(0, bundle := Bundle())
        from .agents.hook import main as hook
        from .system import process

        process.claim(for_parent=True)
        hook(sys.argv[2:])
        bundle.save()
    except Exception as error:
        from .project import hooklog

        hooklog.write(error)
    finally:
        os._exit(0)  # any other code would block the prompt or loop the agent


if __name__ == "__main__":
    main()
