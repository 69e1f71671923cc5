"""Warnings and input files, collected for the run that is in progress."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Protocol

from tctoolkit.runtime.errors import TctError

RECORD_FILE_NAME = "run.json"

# With no NullHandler, a program that configures no logging still shows a dropped row or a skipped file.
_logger = logging.getLogger("tctoolkit")


class RunLog(Protocol):
    """The part of a run that collects its warnings and inputs."""

    notes: list[str]

    def add_input(self, path: Path) -> None:
        """Record `path` as an input of the run."""


current_run: ContextVar[RunLog | None] = ContextVar("current_run", default=None)
_raises_on_warning = ContextVar("raises_on_warning", default=False)


def log_warning(text: str) -> None:
    """Report a repair or a caveat through the `tctoolkit` logger, and once in the run's `run.json`.

    Parameters
    ----------
    text
        The message, on one line.
    """
    if _raises_on_warning.get():
        raise TctError(text)
    run = current_run.get()
    if run is None or text not in run.notes:
        _logger.warning(text)
        if run is not None:
            run.notes.append(text)


@contextmanager
def raise_on_warning() -> Iterator[None]:
    """Make `log_warning` raise `TctError` inside the context, and log nothing."""
    with _raises_on_warning.set(True):
        yield


def record_input(path: Path) -> None:
    """Add a file's checksum to the `run.json` of the run that is in progress, if there is one.

    Parameters
    ----------
    path
        The file that was read.
    """
    if (run := current_run.get()) is not None:
        run.add_input(path)
