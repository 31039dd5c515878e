"""The entry point. Hooks leave here before anything heavy is imported."""

import gc
import os
import sys

from . import system


def main() -> None:
    gc.disable()  # start-up makes many objects and no garbage
    system.may_fork = True
    if sys.argv[1:2] == ["hook"]:
        try:
            from .agents.hook import main as hook

            hook(sys.argv[2:])
        finally:
            os._exit(0)  # any other code would block the prompt or loop the agent
    from .cli.app import main as cli

    cli()


if __name__ == "__main__":
    main()
