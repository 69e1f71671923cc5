"""Parallel processing of chunks, on threads or a Dask cluster, in order and in bounded memory."""

import logging
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from contextvars import copy_context
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING, Any

from threadpoolctl import threadpool_limits

from tctoolkit.runtime import limits
from tctoolkit.runtime.errors import TctError
from tctoolkit.runtime.run_log import log_warning

if TYPE_CHECKING:
    from distributed import Client

_PENDING_CHUNKS_PER_WORKER = 2
_CONNECT_TIMEOUT_S = 10
_WORKER_TIMEOUT_S = 60
_WORKER_POLL_INTERVAL_S = 2


def map_chunks[Chunk, Result](
    function: Callable[[Chunk], Result],
    chunks: Iterable[Chunk],
    workers: int | None = None,
    scheduler: str | None = None,
) -> Iterator[Result]:
    """Apply a function to each chunk in parallel.

    Parameters
    ----------
    function
        Must depend only on its chunk, because a cluster repeats the tasks of a lost worker.
    chunks
        Consumed lazily, about two per worker ahead of the results.
    workers
        The number of chunks to process at once. The default is one per core.
    scheduler
        The address of a Dask scheduler. None uses local threads.

    Returns
    -------
    iterator
        The results, in the order of `chunks`.
    """
    if workers is not None:
        limits.MAX_WORKERS.check_amount(workers, "workers")
        if workers < 1:
            raise TctError(f"workers={workers}: must be at least 1")
    if scheduler is not None:
        return _map_on_cluster(function, chunks, workers, scheduler)
    return _map_on_threads(function, chunks, workers)


def _map_on_threads[Chunk, Result](
    function: Callable[[Chunk], Result], chunks: Iterable[Chunk], workers: int | None
) -> Iterator[Result]:
    from dask.system import CPU_COUNT  # unlike os.process_cpu_count, it respects a container's CPU quota

    workers = workers or CPU_COUNT
    # Each task runs in a copy of the caller's context, so that its warnings reach the current run.
    tasks = (partial(copy_context().run, function, chunk) for chunk in chunks)
    # The chunks already occupy the cores, so additional BLAS threads would only spin.
    with threadpool_limits(1), ThreadPoolExecutor(workers) as executor:
        yield from executor.map(lambda task: task(), tasks, buffersize=_PENDING_CHUNKS_PER_WORKER * workers)


def _map_on_cluster[Chunk, Result](
    function: Callable[[Chunk], Result], chunks: Iterable[Chunk], workers: int | None, scheduler: str
) -> Iterator[Result]:
    try:
        from distributed import Client
        from distributed.utils import silence_logging_cmgr
    except ImportError:
        raise TctError(
            f"scheduler={scheduler!r} needs the `cluster` extra: pip install distributed"
        ) from None
    try:
        client = Client(scheduler, timeout=_CONNECT_TIMEOUT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise TctError(f"scheduler={scheduler!r}: no Dask scheduler answers there ({error})") from error
    with ExitStack() as log_filters, client:
        _wait_for_worker(client, scheduler)
        max_pending = _PENDING_CHUNKS_PER_WORKER * (workers or sum(client.nthreads().values()) or 1)
        # The function is sent once, as a task: unlike scattered data, a task survives the loss of its worker.
        function_future = client.submit(partial(_return_value, function), pure=False)
        futures = (
            client.submit(_apply_to_chunk, function_future, partial(_return_value, chunk), pure=False)
            for chunk in chunks
        )
        try:
            pending = deque(islice(futures, max_pending))
            while pending:
                yield _wait_for_result(client, scheduler, pending.popleft())
                pending.extend(islice(futures, 1))
        except Exception as error:
            if client.status == "running":
                raise
            # Closing a disconnected client logs a traceback.
            log_filters.enter_context(silence_logging_cmgr(logging.CRITICAL))
            raise TctError(f"scheduler={scheduler!r}: the connection to it was lost") from error


def _wait_for_worker(client: Client, scheduler: str) -> None:
    """Return once the cluster has a worker; raise after `_WORKER_TIMEOUT_S` without one."""
    if client.nthreads():
        return
    log_warning(
        f"The Dask scheduler {scheduler} has no workers: waiting up to {_WORKER_TIMEOUT_S} s for one."
    )
    try:
        client.wait_for_workers(1, timeout=_WORKER_TIMEOUT_S)
    except TimeoutError as error:
        raise TctError(
            f"scheduler={scheduler!r}: it has no workers after {_WORKER_TIMEOUT_S} s; "
            "start one with `dask worker`"
        ) from error


def _wait_for_result(client: Client, scheduler: str, future: Any) -> Any:
    """Return the result of a Dask future, which by itself would block forever without workers."""
    while True:
        try:
            return future.result(timeout=_WORKER_POLL_INTERVAL_S)
        except TimeoutError:
            if future.status == "error":  # the task itself raised TimeoutError
                return future.result()
            _wait_for_worker(client, scheduler)


def _return_value[Value](value: Value) -> Value:
    """Return `value`. In a `partial` it is opaque to Dask, which would otherwise search it for tasks."""
    return value


def _apply_to_chunk[Chunk, Result](
    function: Callable[[Chunk], Result], get_chunk: Callable[[], Chunk]
) -> Result:
    return function(get_chunk())
