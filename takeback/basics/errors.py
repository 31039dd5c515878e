"""Errors that name their cause and the next step."""


class TakebackError(Exception):
    """takeback could not do it, and changed nothing."""

    exit_code = 1

    def __init__(self, message: str, hint: str = "") -> None:
        super().__init__(message)
        self.message = message
        self.hint = hint

    def __str__(self) -> str:
        return f"{self.message} {self.hint}".strip()


class UsageError(TakebackError):
    exit_code = 2


class DecisionNeeded(TakebackError):
    """A restore stopped before changing anything. `force` answers it."""

    exit_code = 3


class PartlyDone(TakebackError):
    """It comes after files have changed."""

    exit_code = 4

    def __init__(self, cause: str) -> None:
        hint = "`takeback` finishes it, and `takeback redo` reverses it."
        super().__init__(f"The restore stopped partway: {cause}.", hint)


class FilesAreNotBack(TakebackError):
    """After a bisect."""

    exit_code = 4

    def __init__(self, cause: str, hint: str) -> None:
        message = (
            f"The bisect could not put your files back, so some are older versions: {cause.rstrip('.')}."
        )
        super().__init__(message, f"Nothing was lost. {hint}")


class DamagedStore(TakebackError):
    def __init__(self, detail: str) -> None:
        hint = "Your files were not touched. `takeback status --check` shows how far the damage goes."
        super().__init__(f"The checkpoint store is damaged: {detail}.", hint)
        self.detail = detail


class CleanedMeanwhile(TakebackError):
    """Readers take no lock, so an object may go from under them. That is no damage."""

    def __init__(self) -> None:
        super().__init__("A clean-up dropped old versions while this was reading them.", "Run it again.")


class BisectIsRunning(TakebackError):
    def __init__(self) -> None:
        super().__init__("A bisect is running here.", "Wait for it, or stop it with Ctrl-C.")


class Busy(TakebackError):
    def __init__(self) -> None:
        hint = "Try again when it is done. If you stopped one with Ctrl-Z, `fg` lets it finish."
        super().__init__("Another takeback process is still working on this project.", hint)


class StoreIsReadOnly(TakebackError):
    """As it is in an agent's sandbox."""


class NoCheckpoints(TakebackError):
    pass


class TooBig(TakebackError):
    """A folder that hooks do not start on by themselves."""


def cause_of(error: Exception) -> str:
    return str(getattr(error, "strerror", None) or error) or type(error).__name__
