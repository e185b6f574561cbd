"""The failures that are reported in one line. Any other exception is a bug."""

from collections.abc import Iterable
from difflib import get_close_matches


class WardgraphError(Exception):
    """A failure whose message names its cause."""

    exit_code = 1


class InputError(WardgraphError):
    """A file, name or option is wrong, or an earlier step has not been run."""

    exit_code = 2


class ListedError(InputError):
    """Several things are wrong at once, and each has a line of its own."""

    def __init__(self, summary: str, faults: Iterable[str], advice: str) -> None:
        self.lines = [summary, *(f"- {fault}" for fault in faults), advice]
        super().__init__(" ".join(self.lines))


class UnfinishedError(InputError):
    """Another job has to finish first. The same input may then be given again."""


class OperationalError(WardgraphError):
    """The request was sound, but the server or the machine could not carry it out."""


class DiskFullError(OperationalError):
    """Nothing is wrong with the input."""


class LoginError(OperationalError):
    """The server refused the credentials, so trying again cannot help."""


def unknown(kind: str, name: str, known: Iterable[str]) -> InputError:
    """The error for a mistyped name, with the nearest real one."""
    names = sorted(known)
    if nearest := get_close_matches(name, names, n=1):
        return InputError(f"Unknown {kind} {name!r}. Did you mean {nearest[0]!r}?")
    return InputError(f"Unknown {kind} {name!r}. Choose from: {', '.join(names) or 'none'}.")
