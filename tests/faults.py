"""Makes a write, sync or rename fail, in a child process."""

import errno
import os

CALLS = ("write", "fsync", "replace", "rename", "mkdir", "link", "symlink", "unlink", "rmdir", "chmod")
NEVER_REACHED = 77


def with_fault(number, fault, operation):
    """Run in a child whose nth call fails. False if it made fewer calls than that."""
    child = os.fork()
    if child == 0:
        count = 0

        def failing(name, real):
            def call(*arguments, **options):
                nonlocal count
                count += 1
                if count == number and name == "write":
                    real(arguments[0], arguments[1][: len(arguments[1]) // 2])
                if count == number and fault == "death":
                    os._exit(0)
                if count >= number and name not in ("unlink", "rmdir", "chmod"):  # a full disk stays full
                    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
                return real(*arguments, **options)

            return call

        for name in CALLS:
            setattr(os, name, failing(name, getattr(os, name)))
        code = 1
        try:
            operation()
            code = 0
        except OSError as error:
            code = error.errno != errno.ENOSPC
        finally:
            os._exit(NEVER_REACHED if count < number and not code else code)
    code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert code in (0, NEVER_REACHED)
    return code == 0
