"""Work on several photographs at once. The libraries that do the work release Python's lock."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")

MOST_THREADS = 4
"""Each holds a whole photograph, so this bounds the memory."""


def in_threads(
    work: Callable[[T], R], items: Iterable[T], threads: int | None = None, start: Callable[[], None] | None = None
) -> Iterator[R]:
    """`map(work, items)`, in order. Unlike `Executor.map`, it runs only a few items ahead of the reader."""
    threads = threads or min(MOST_THREADS, os.cpu_count() or 1)
    pool = ThreadPoolExecutor(threads, initializer=start)
    running: deque[Future[R]] = deque()
    try:
        for item in items:
            running.append(pool.submit(work, item))
            if len(running) >= 2 * threads:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
