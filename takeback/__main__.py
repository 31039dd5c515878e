"""The entry point. Hooks leave here before anything heavy is imported."""

import gc
import os
import sys

from .system import process


def main() -> None:
    gc.disable()  # start-up makes many objects and no garbage
    is_hook = sys.argv[1:2] == ["hook"]
    process.claim(for_parent=is_hook)
    if is_hook:
        try:
            from .agents.hook import main as hook

            hook(sys.argv[2:])
        except Exception as error:
            from .project import hooklog

            hooklog.write(error)
        finally:
            os._exit(0)  # any other code would block the prompt or loop the agent
    from .cli.app import main as cli

    cli()


if __name__ == "__main__":
    main()
