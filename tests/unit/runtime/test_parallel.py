from itertools import count, islice
from threading import Event

import pytest

from tctoolkit import TctError
from tctoolkit.runtime.parallel import map_chunks


@pytest.mark.parametrize("workers", [1, 3])
def test_map_chunks_preserves_order_and_consumes_chunks_lazily(workers):
    chunks = count()
    assert list(islice(map_chunks(lambda index: [index, "chunk-0"], chunks, workers), 7)) == [
        [index, "chunk-0"] for index in range(7)
    ]
    assert next(chunks) <= 7 + 2 * workers


def test_map_chunks_starts_the_next_chunk_before_it_is_requested():
    started = [Event(), Event()]
    results = map_chunks(Event.set, started, workers=1)
    next(results)
    assert started[1].wait(10)


def test_map_chunks_propagates_exceptions():
    with pytest.raises(ZeroDivisionError):
        list(map_chunks(lambda index: 1 / index, range(-9, 9), workers=2))


@pytest.mark.parametrize("workers", [0, 10**6])
def test_map_chunks_rejects_an_invalid_worker_count(workers):
    with pytest.raises(TctError, match="workers"):
        map_chunks(abs, [1], workers)
