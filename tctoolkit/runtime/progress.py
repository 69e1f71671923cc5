"""Progress reporting. The library emits it, and the command line displays it."""

from collections.abc import Callable, Iterable, Iterator, Sized
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar

AdvanceCallback = Callable[[float], None]
ProgressDisplay = Callable[[str, float | None], AbstractContextManager[AdvanceCallback]]

current_display: ContextVar[ProgressDisplay | None] = ContextVar("current_display", default=None)


@contextmanager
def start_task(description: str, total: float | None = None) -> Iterator[AdvanceCallback]:
    """Report a task for the duration of the block.

    Parameters
    ----------
    description
        The label of the progress bar.
    total
        The total amount of work, in any unit; None if it is unknown.

    Yields
    ------
    callable
        The function to call with each completed amount of work.
    """
    display_task = current_display.get()
    if display_task is None:
        yield lambda amount: None
    else:
        with display_task(description, total) as advance_task:
            yield advance_task


def iterate_with_progress[T](items: Iterable[T], description: str, total: float | None = None) -> Iterator[T]:
    """Yield items, and report one unit of progress after each.

    Parameters
    ----------
    items
        The items to yield.
    description
        The label of the progress bar.
    total
        The item count, which is used if `items` has no length.
    """
    with start_task(description, len(items) if isinstance(items, Sized) else total) as advance_task:
        for item in items:
            yield item
            advance_task(1)
