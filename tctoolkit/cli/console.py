"""Console output: progress and warnings on stderr, results on stdout."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from numbers import Real
from pathlib import Path
from typing import TYPE_CHECKING

from rich import box
from rich.console import Console
from rich.progress import Progress, TextColumn, TimeElapsedColumn
from rich.table import Table
from rich.text import Text

from tctoolkit.report.text import format_cell
from tctoolkit.runtime import progress

if TYPE_CHECKING:
    import pandas as pd

_PIPE_WIDTH = 200


def create_stdout_console() -> Console:
    """Create a console without markup, because storm and file names may contain brackets."""
    console = Console(markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = _PIPE_WIDTH
    return console


@contextmanager
def show_progress_and_warnings() -> Iterator[None]:
    """Display warnings on stderr within the block, and progress progress_bars too if stderr is a terminal."""
    console = Console(stderr=True, markup=False, highlight=False, emoji=False)
    columns = (*Progress.get_default_columns()[1:3], TimeElapsedColumn())

    progress_bars = Progress(
        TextColumn("{task.description}", markup=False),
        *columns,
        console=console,
        transient=True,
        redirect_stdout=False,
    )

    @contextmanager
    def show_task(description: str, total: float | None) -> Iterator[progress.AdvanceCallback]:
        task = progress_bars.add_task(description, total=total)
        progress_bars.start()
        try:
            yield lambda amount: progress_bars.advance(task, amount)
        finally:
            progress_bars.remove_task(task)
            if not progress_bars.tasks:
                progress_bars.stop()

    class WarningHandler(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            console.print(Text.assemble(("Note: ", "yellow"), record.getMessage()), soft_wrap=True)

    logger, handler = logging.getLogger("tctoolkit"), WarningHandler(logging.WARNING)
    logger.addHandler(handler)
    token = progress.current_display.set(show_task if console.is_terminal else None)
    try:
        yield
    finally:
        progress.current_display.reset(token)
        logger.removeHandler(handler)
        if progress_bars.live.is_started:
            progress_bars.stop()


def print_text(text: str) -> None:
    """Print `text` to stdout without wrapping."""
    create_stdout_console().print(text, soft_wrap=True)


def print_table(frame: pd.DataFrame, title: str) -> None:
    """Print the columns of `frame`, without its index, under `title`."""
    print_rows(title, list(map(str, frame.columns)), list(frame.itertuples(index=False)))


def print_rows(title: str, header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    """Print `title`, and a table of `rows` under `header` unless there are no rows."""
    console = create_stdout_console()
    console.print(Text(title, "bold"))
    if rows:
        table = Table(box=box.SIMPLE_HEAD, pad_edge=False)
        for name, value in zip(header, rows[0], strict=True):
            table.add_column(name, justify="right" if isinstance(value, Real) else "left", overflow="fold")
        for row in rows:
            table.add_row(*map(format_cell, row))
        console.print(table)


def print_paths(paths: Iterable[Path]) -> None:
    """Print one line for each of the `paths` that a run wrote."""
    for path in paths:
        print_text(f"Wrote {path}")
