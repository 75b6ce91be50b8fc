"""Failures that a user can act on."""


class TareError(Exception):
    """Its message names the cause and the next step, and is shown as it is."""


class TurnFailed(TareError):
    """The message is in the log, and the transcript shows this error."""


def explain(error: BaseException) -> str:
    """One line for the user about any failure."""
    if isinstance(error, TareError):
        return str(error)
    if isinstance(error, OSError):
        place = f"{error.filename}: " if error.filename else ""
        return f"{place}{error.strerror or error}. Fix that and try again."
    return f"Tare hit a fault of its own ({type(error).__name__}: {error}). Please report it."
