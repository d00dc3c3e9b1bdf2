"""The exceptions. Each one's text names the cause."""

from typing import Any


class Error(Exception):
    """The base of every exception of cuprobe's."""


class ArgumentError(Error, ValueError):
    """An argument makes no sense, such as the name of a GPU that does not exist."""


class InputError(Error, OSError):
    """An input is missing, unreadable, damaged, or past a documented limit."""

    result: Any = None
    """What the call found in the other inputs, if there were any that it could go on to."""


class UnavailableError(Error):
    """The driver or the system could not give what the call needs."""
