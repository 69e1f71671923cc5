"""Errors that a user can correct. The command line shows each on one line."""

from collections.abc import Iterable
from difflib import get_close_matches
from os import PathLike

_MAX_LISTED_NAMES = 20


class TctError(Exception):
    """Invalid input or configuration. The message names the cause."""


def create_file_error(path: str | PathLike[str], cause: str, line: int | None = None) -> TctError:
    """Create an error about a file.

    Parameters
    ----------
    path
        The file.
    cause
        What is wrong, starting in lower case.
    line
        The line number, counted from 1, if it is known.
    """
    return TctError(f"{path}: {cause}" if line is None else f"{path}, line {line}: {cause}")


def create_unknown_name_error(kind: str, name: str, known: Iterable[str]) -> TctError:
    """Create an error that suggests the closest valid names, and lists all of them if there are at most 20.

    Parameters
    ----------
    kind
        What the name should denote, such as "region".
    name
        The name that was received.
    known
        The valid names.
    """
    names_by_lowercase = {known_name.lower(): known_name for known_name in known}
    matches = get_close_matches(name.lower(), names_by_lowercase, n=3)
    message = f"unknown {kind} {name!r}."
    if matches:
        message += f" Did you mean {' or '.join(names_by_lowercase[match] for match in matches)}?"
    if 0 < len(names_by_lowercase) <= _MAX_LISTED_NAMES:
        message += f" Known: {', '.join(sorted(names_by_lowercase.values()))}."
    return TctError(message)
